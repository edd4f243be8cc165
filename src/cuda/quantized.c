#include "cuda/quantized.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "cuda/grid.h"
#include "cuda/orientation.h"
#include "cuda/quantized_cost.h"
#include "cuda/quantized_launch.h"
#include "cuda/run.h"
#include "cuda/staging.h"

#include <inttypes.h>
#include <stdio.h>

/* Its K counts the stored rows. */
static product product_of(const kernel *chosen, const problem *p) {
    const quantization *q = &p->b_format->quantization;
    product x;
    describe_product(p, chosen->traits, &x);
    x.k = q->depth;
    if (q->reordered)
        x.a.is_unfit = x.a.stays = true; /* until reorder_activations */
    return x;
}

static const char *refusal(const kernel_traits *traits, const problem *p) {
    /* As in the dense kernels, this leaves room for a ragged tile. */
    const int64_t tma_limit = INT32_MAX - 1024;
    if (!is_quantized(p->b_format))
        return "b is not quantised";
    if (p->k == 0)
        return "there is nothing to multiply";
    if (!(traits->serves & permitted_arithmetic(p)))
        return traits->serves == MATH_F32 ? "a is not f32" : "a is neither f16 nor bf16";
    if (p->is_grouped && p->batch.count > INT32_MAX)
        return "there are 2^31 groups or more";
    if (p->reproducible && traits->code == &fma_quantized_8x128)
        return "its threads share out K, against the published order of reproducible";
    if (traits->family != FAMILY_WGMMA)
        return NULL;
    if (p->reproducible && traits->code->rows == THIN_ROWS)
        return "it scales sums and not weights, so its bits differ from the other tiles'";
    if (is_beyond_copying(p))
        return "the inputs are too large to copy";
    const int64_t down = divide_up(p->m, traits->code->rows), count = p->batch.count;
    const int64_t tiles = (p->is_grouped ? down + count : down * count) * panel_count(p->b_format);
    if (max_i64(max_i64(p->m, p->n), max_i64(p->b_format->quantization.depth, tiles)) > tma_limit)
        return "a size is beyond TMA's 32-bit coordinates";
    return NULL;
}

const char *bid_quantized(const kernel *self, const problem *p, offer *result) {
    /* Families may differ in their bits. This puts them in a fixed order, whatever the shape. */
    const double family_penalty = 1e4;
    const kernel_traits *traits = self->traits;
    const char *reason = refusal(traits, p);
    if (reason)
        return reason;
    const product x = product_of(self, p);
    if (traits->family != FAMILY_WGMMA && mma_shared_bytes(&x) > x.gpu->shared_bytes)
        return "the GPU has too little shared memory for such weights";
    schedule s;
    result->seconds = choose_quantized_schedule(&x, &s);
    result->seconds += p->reproducible ? family_penalty * traits->family : 0;
    memcpy(result->schedule.bytes, &s, sizeof s);

    /* a may turn out to be misaligned. */
    const int64_t bytes = partial_bytes(&x, s.splits) + copy_bytes(&x, &x.a) + reorder_bytes(&x);
    if ((double)(bytes + WORKSPACE_ALIGNMENT) > scratch_limit(p))
        return "a copy of a in its alignment and order would outgrow the operands";
    result->workspace = bytes ? (size_t)bytes + WORKSPACE_ALIGNMENT : 0;
    return NULL;
}

weft_status run_quantized(const problem *p, const offer *chosen) {
    if (((uintptr_t)p->b.data + (uintptr_t)(p->b.offset * type_size(p->b.type))) % VECTOR_BYTES)
        return p->device->fail(WEFT_INVALID, "quantised weights must lie at a multiple of %d bytes",
                               VECTOR_BYTES);
    const schedule s = schedule_of(chosen);
    product x = product_of(chosen->kernel, p);
    return run_product(&x, &s);
}

void describe_quantized(const problem *p, const offer *chosen, char *text, size_t capacity) {
    static const char *const decoders[] = {
        [DECODE_NIBBLES] = "nibble", [DECODE_MIXED_NIBBLES] = "mixed nibble",
        [DECODE_E2M1] = "e2m1",      [DECODE_BYTES] = "byte",

        [DECODE_SCALED] = "general", [DECODE_STEPPED_4] = "Q4_K",
        [DECODE_STEPPED_5] = "Q5_K", [DECODE_STEPPED_6] = "Q6_K"};
    const schedule s = schedule_of(chosen);
    const product x = product_of(chosen->kernel, p);
    const int64_t tiles = x.matrices * tiles_down(&x, &s) * tiles_across(&x, &s);
    char splits[DESCRIPTION_CAPACITY];
    describe_splits(&s, splits);
    snprintf(text, capacity,
             "%s%" PRId64 " tiles of %dx%d, %" PRId64 " blocks of %d threads, "
             "the %s decoder%s%s",
             p->is_grouped ? "about " : "", tiles, x.kernel->code->rows, s.columns,
             s.blocks ? s.blocks : tiles * s.splits, x.kernel->code->entry.threads,
             scales_sums(&x) ? "factored" : decoders[decoder_for(&x)], splits,
             reorder_bytes(&x)  ? ", a reordered first"
             : needs_copy(&x.a) ? ", a copied first"
                                : "");
}

int64_t quantized_copy_bound(const problem *largest) {
    const problem *p = largest;
    const quantization *q = &p->b_format->quantization;
    const int64_t matrices = q->reordered && !p->is_grouped
                                 ? p->batch.count
                                 : matrix_count(&p->batch, p->a.batch_stride);
    if (is_beyond_copying(p))
        return 0;
    const double limit = scratch_limit(p);
    if ((double)(matrices * p->m) * (double)q->depth > limit)
        return (int64_t)limit;
    return min_i64(copy_bytes_bound((arithmetic)permitted_arithmetic(p), matrices * p->m, q->depth),
                   (int64_t)limit);
}
