#include "cuda/kernels.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "cuda/cost.h"
#include "cuda/grid.h"
#include "cuda/orientation.h"
#include "cuda/quantized.h"
#include "cuda/run.h"
#include "cuda/staging.h"
#include "cuda/zero_points.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static const char *type_refusal(const kernel_traits *traits, const problem *p) {
    if (traits->serves & MATH_BYTES)
        return traits->serves == MATH_INT8  ? "a and b are not integers"
               : traits->serves == MATH_FP8 ? "a and b are not fp8"
                                            : "a and b are neither integers nor fp8";
    if (type_size(p->a.type) == 1)
        return "it takes no 8-bit inputs";
    if (traits->serves == MATH_F64)
        return "no tensor of the call is f64";
    if (p->accumulator == WEFT_F64)
        return "the call has an f64 tensor, so its sums are f64";
    if (traits->serves == MATH_SPLIT)
        return "it needs an f32 input and the split precision, without reproducible";
    if (traits->serves == MATH_TF32)
        return "it needs an f32 input and the tf32 precision, or f16 by bf16, without reproducible";
    if (traits->serves & MATH_TF32)
        return "it needs 16-bit inputs, or the tf32 precision without reproducible";
    if (traits->serves == (MATH_F16 | MATH_BF16))
        return "a and b are neither both f16 nor both bf16";
    return traits->serves == MATH_F16 ? "a and b are not both f16" : "a and b are not both bf16";
}

static const char *wgmma_refusal(const kernel_traits *traits, const problem *p) {
    /* TMA's coordinates have 32 bits, which leaves room for a ragged double tile. */
    const int64_t tma_limit = INT32_MAX - 1024;
    const int64_t down = divide_up(p->m, WARP), count = p->batch.count;
    const int64_t tiles = (p->is_grouped ? down + count : down * count) * divide_up(p->n, WARP);
    if (max_i64(max_i64(p->m, p->n), max_i64(p->k, tiles * SPLIT_PLANES)) > tma_limit)
        return "a size is beyond TMA's 32-bit coordinates";
    if (traits->code->alternates && promotes_fp8(p))
        return "a consumer that has the tensor cores to itself would leave them idle to promote "
               "sums";
    if (p->scaling.kind == BLOCK_SCALES && p->gate != NO_GATE && p->n % traits->code->gate_columns)
        return "the gate's second half begins where its tiles would straddle blocks of scales";
    /* Only such rows can need copies that are too large, and the other family has other bits. */
    if (p->reproducible && is_fp8(p->a.type) && p->k % VECTOR_BYTES)
        return "reproducible fp8 takes it only if K is a multiple of 16";
    return NULL;
}

static const char *refusal(const kernel_traits *traits, const problem *p) {
    if (decodes_weights(p))
        return "it takes no quantised weights";
    if (!(traits->serves & permitted_arithmetic(p)))
        return type_refusal(traits, p);
    if (p->is_grouped && p->batch.count > INT32_MAX)
        return "there are 2^31 groups or more";
    if (traits->code == &fma_f32_4x32 && (p->a.type != WEFT_F32 || p->b.type != WEFT_F32))
        return "a and b are not both f32";
    if (traits->code == &fma_f32_4x32 && p->reproducible)
        return "its threads share out K, against the published order of reproducible";
    if (traits->family == FAMILY_FMA || traits->family == FAMILY_MMA)
        return NULL;
    if (p->k == 0)
        return "there is nothing to multiply";
    if (p->reproducible && p->accumulator == WEFT_F64)
        return "tensor cores do not follow the published order of reproducible";
    if (p->reproducible && traits->family == FAMILY_THIN)
        return "its order of summation follows b's layout, which reproducible forbids";
    if (is_beyond_copying(p))
        return "the inputs are too large to copy";
    return traits->family == FAMILY_WGMMA ? wgmma_refusal(traits, p) : NULL;
}

static const char *why_generic(const kernel_traits *traits, const problem *p) {
    if (traits->family == FAMILY_FMA && type_size(p->a.type) == 2 && type_size(p->b.type) == 2)
        return "16-bit inputs go without tensor cores";
    if (traits->family == FAMILY_FMA && traits->serves == MATH_INT8)
        return "integers go without tensor cores";
    return traits->serves == MATH_FP8 ? "fp8 is widened to f16" : NULL;
}

static const char *bid(const kernel *self, const problem *p, offer *result) {
    /* Families differ in their bits. This puts them in a fixed order, whatever the shape. */
    const double family_penalty = 1e4;
    const kernel_traits *traits = self->traits;
    const char *reason = refusal(traits, p);
    if (reason)
        return reason;
    product x;
    schedule s;
    describe_product(p, traits, &x);
    result->seconds = choose_schedule(&x, &s);
    result->fallback = why_generic(traits, p);
    if (p->reproducible && (permitted_arithmetic(p) & (MATH_F16 | MATH_BF16 | MATH_FP8)))
        result->seconds += family_penalty * traits->family;
    memcpy(result->schedule.bytes, &s, sizeof s);

    /* Any input may turn out to be misaligned. */
    int64_t bytes = partial_bytes(&x, s.splits) + copy_bytes(&x, &x.a) + copy_bytes(&x, &x.b);
    if ((double)(bytes + WORKSPACE_ALIGNMENT) > scratch_limit(p))
        return "copies of the inputs in its type and alignment would outgrow the operands";
    bytes += zero_term_bytes(&x);
    if ((double)(bytes + WORKSPACE_ALIGNMENT) > scratch_limit(p))
        return "the terms of its zero points would outgrow the operands";
    result->workspace = bytes ? (size_t)bytes + WORKSPACE_ALIGNMENT : 0;
    return NULL;
}

static weft_status run(const problem *p, const offer *chosen) {
    const schedule s = schedule_of(chosen);
    product x;
    describe_product(p, chosen->kernel->traits, &x);
    return run_product(&x, &s);
}

static void describe(const problem *p, const offer *chosen, char *text, size_t capacity) {
    static const char *const copies[] = {"", ", a copied first", ", b copied first",
                                         ", a and b copied first"};
    const schedule s = schedule_of(chosen);
    product x;
    describe_product(p, chosen->kernel->traits, &x);
    const tile_kernel *code = x.kernel->code;
    const int64_t tiles =
        x.matrices * tiles_down(&x, &s) * tiles_across(&x, &s) * (s.shared ? 2 : 1);
    char ring[DESCRIPTION_CAPACITY] = "", splits[DESCRIPTION_CAPACITY];
    if (x.kernel->family == FAMILY_WGMMA)
        snprintf(ring, sizeof ring, ", %d stages%s", s.stages,
                 s.shared == SHARE_NONE               ? ""
                 : (s.shared == SHARE_A) != x.swapped ? ", clusters of 2 share a"
                                                      : ", clusters of 2 share b");
    describe_splits(&s, splits);
    snprintf(text, capacity,
             "%s%" PRId64 " tiles of %dx%d%s, %" PRId64 " blocks of %d threads%s%s%s",
             p->is_grouped ? "about " : "", tiles, code->rows, s.columns,
             x.swapped ? " of the transpose" : "",
             s.blocks ? s.blocks : tiles * s.splits * s.sharers, code->entry.threads, ring, splits,
             copies[needs_copy(&x.a) << x.swapped | needs_copy(&x.b) << !x.swapped]);
}

size_t workspace_bound(const problem *largest) {
    const problem *p = largest;
    const int64_t size = type_size(p->accumulator);
    const int64_t splits = p->reproducible || p->is_grouped ? 1 : p->k / MIN_SPLIT_DEPTH;
    /* Padding the rows of the transpose at most doubles them. */
    const double partials = 2.0 * (double)(splits * size) * (double)(p->batch.count * p->m) *
                            (double)round_up(p->n, VECTOR_BYTES / size);
    int64_t bytes = 2 * WORKSPACE_ALIGNMENT;
    if (splits > 1)
        bytes += partials < MAX_PARTIAL_BYTES ? (int64_t)partials : MAX_PARTIAL_BYTES;

    if (decodes_weights(p))
        return (size_t)(bytes + quantized_copy_bound(p));
    const arithmetic math = (arithmetic)(permitted_arithmetic(p) & ~(unsigned)MATH_F32);
    bytes += zero_term_bytes_bound(p);
    if (math && !(math == MATH_F64 && p->reproducible) && !is_beyond_copying(p))
        bytes += copy_bytes_bound(math, matrix_count(&p->batch, p->a.batch_stride) * p->m, p->k) +
                 copy_bytes_bound(math, matrix_count(&p->batch, p->b.batch_stride) * p->n, p->k);
    return (size_t)fmin((double)bytes, scratch_limit(p));
}

#define KERNEL(code, family, serves, efficiency)                                                   \
    { #code, &(const kernel_traits){family, serves, &(code), efficiency }, bid, run, describe }

#define QUANTIZED_KERNEL(code, family, serves, efficiency)                                         \
    {                                                                                              \
#code, &(const kernel_traits){family, serves, &(code), efficiency }, bid_quantized,        \
                                      run_quantized, describe_quantized                            \
    }

enum { HALVES = MATH_F16 | MATH_BF16, WGMMA_TYPES = HALVES | MATH_TF32 };

static const kernel kernels[] = {
    KERNEL(wgmma_128x256, FAMILY_WGMMA, WGMMA_TYPES, 1.00),
    KERNEL(wgmma_128x192, FAMILY_WGMMA, WGMMA_TYPES, 0.99),
    KERNEL(wgmma_128x160, FAMILY_WGMMA, WGMMA_TYPES, 0.96),
    KERNEL(wgmma_128x128_turns, FAMILY_WGMMA, WGMMA_TYPES, 1.0),
    KERNEL(wgmma_128x128, FAMILY_WGMMA, WGMMA_TYPES, 0.99),
    KERNEL(wgmma_128x96, FAMILY_WGMMA, WGMMA_TYPES, 0.94),
    KERNEL(wgmma_64x128, FAMILY_WGMMA, WGMMA_TYPES, 0.82),
    KERNEL(wgmma_64x64, FAMILY_WGMMA, WGMMA_TYPES, 0.73),
    KERNEL(wgmma_split, FAMILY_WGMMA, MATH_SPLIT, 0.95),
    KERNEL(wgmma_8bit_128x128_turns, FAMILY_WGMMA, MATH_BYTES, 1.0),
    KERNEL(wgmma_8bit_128x128, FAMILY_WGMMA, MATH_BYTES, 0.97),
    KERNEL(wgmma_8bit_64x128, FAMILY_WGMMA, MATH_BYTES, 0.75),
    KERNEL(wgmma_8bit_64x64, FAMILY_WGMMA, MATH_BYTES, 0.65),
    KERNEL(dmma_128x128, FAMILY_DMMA, MATH_F64, 1.0),
    KERNEL(dmma_64x128, FAMILY_DMMA, MATH_F64, 0.98),
    KERNEL(dmma_32x128, FAMILY_DMMA, MATH_F64, 0.8),
    KERNEL(wmma_f16, FAMILY_WMMA, MATH_F16, 0.4),
    KERNEL(wmma_bf16, FAMILY_WMMA, MATH_BF16, 0.4),
    KERNEL(wmma_tf32, FAMILY_WMMA, MATH_TF32, 0.2),
    KERNEL(wmma_f64, FAMILY_WMMA, MATH_F64, 0.95),
    KERNEL(mma_thin_64x128, FAMILY_THIN, HALVES, 0.8),
    KERNEL(mma_thin_8x16, FAMILY_THIN, HALVES, 1.0),
    KERNEL(mma_int8, FAMILY_MMA, MATH_INT8, 0.4),
    KERNEL(mma_fp8, FAMILY_MMA, MATH_FP8, 0.1),
    KERNEL(plain_int8, FAMILY_FMA, MATH_INT8, 0.001),
    KERNEL(fma_f32_128x128, FAMILY_FMA, MATH_F32, 0.9),
    KERNEL(fma_f32_32x128, FAMILY_FMA, MATH_F32, 0.6),
    KERNEL(fma_f32_4x32, FAMILY_FMA, MATH_F32, 0.13),
    KERNEL(fma_f64_32x128, FAMILY_FMA, MATH_F64, 0.7),
    QUANTIZED_KERNEL(wgmma_quantized_256x128, FAMILY_WGMMA, HALVES, 0.9),
    QUANTIZED_KERNEL(wgmma_quantized_128x128, FAMILY_WGMMA, HALVES, 0.9),
    QUANTIZED_KERNEL(wgmma_quantized_64x128, FAMILY_WGMMA, HALVES, 0.65),
    QUANTIZED_KERNEL(mma_tma_quantized_16x128, FAMILY_WGMMA, HALVES, 0.8),
    QUANTIZED_KERNEL(mma_quantized_64x128, FAMILY_MMA, HALVES, 0.3),
    QUANTIZED_KERNEL(mma_quantized_16x128, FAMILY_MMA, HALVES, 0.2),
    QUANTIZED_KERNEL(fma_quantized_64x128, FAMILY_MMA, MATH_F32, 0.7),
    QUANTIZED_KERNEL(fma_quantized_16x128, FAMILY_MMA, MATH_F32, 0.5),
    QUANTIZED_KERNEL(fma_quantized_8x128, FAMILY_MMA, MATH_F32, 0.5),
};

static const char *why_unavailable(const gpu *g, const kernel_traits *traits) {
    const bool needs_hopper = traits->family == FAMILY_WGMMA || traits->family == FAMILY_DMMA;
    if (needs_hopper && g->architecture != HOPPER)
        return "it runs on Hopper (sm_90) alone";
    if (traits->code->entry.shared_bytes > g->shared_bytes)
        return "the GPU has too little shared memory";
    return NULL;
}

/* Asking about a kernel loads it, which a launch must not have to do: loading can synchronise. */
static weft_status load(const gpu *g, const entry_point *entry, int32_t shared_bytes) {
    return check_cuda(g,
                      cudaFuncSetAttribute(entry->function,
                                           cudaFuncAttributeMaxDynamicSharedMemorySize,
                                           shared_bytes),
                      "loading a kernel");
}

weft_status list_kernels(weft_device *device) {
    static const entry_point *const helpers[] = {
        &reduce_f32, &reduce_f64, &copy_f32, &copy_f64, &sum_zero_terms, &reorder_columns.entry};
    const gpu *g = gpu_of(device);
    const visit previous = enter_gpu(g);
    weft_status status = WEFT_OK;
    device->kernel_count = COUNT_OF(kernels);
    for (int32_t i = 0; i < COUNT_OF(kernels) && status == WEFT_OK; i++) {
        const kernel_traits *traits = kernels[i].traits;
        const entry_point *entry = &traits->code->entry;
        device->kernels[i] = &kernels[i];
        device->unavailable[i] = why_unavailable(g, traits);
        /* A kernel that names no size has one that follows its schedule, or static memory. */
        const bool is_fixed =
            entry->shared_bytes || traits->family == FAMILY_THIN || traits->family == FAMILY_FMA;
        if (!device->unavailable[i])
            status = load(g, entry, is_fixed ? entry->shared_bytes : g->shared_bytes);
    }
    for (int32_t i = 0; i < COUNT_OF(helpers) && status == WEFT_OK; i++)
        status = load(g, helpers[i], 0);
    leave_gpu(g, previous);
    return status;
}
