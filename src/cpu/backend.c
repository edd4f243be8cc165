/* The CPU as a back end. Its kernel list is every engine with every method, and then the narrow
 * kernels. */
#include "core/backend.h"

#include "core/arithmetic.h"
#include "core/device.h"
#include "core/error.h"
#include "cpu/complex.h"
#include "cpu/driver.h"
#include "cpu/groups.h"
#include "cpu/machine.h"
#include "cpu/measure.h"
#include "cpu/narrow/blocking.h"
#include "cpu/narrow/list.h"
#include "cpu/on_stack.h"
#include "cpu/quantized/layout.h"
#include "cpu/scheduler.h"
#include "cpu/shortcut.h"
#include "cpu/weights.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

typedef struct cpu_kernel {
    kernel entry;
    const engine *e;
    method method;
    char name[32];
} cpu_kernel;

_Static_assert((MAX_ENGINES * METHODS) <= MAX_KERNELS, "a device lists every CPU kernel");

static cpu_kernel kernels[MAX_ENGINES * METHODS];

static const char *bid(const kernel *self, const problem *p, offer *result) {
    const cpu_kernel *own = self->traits;
    if (own->e->routines->type != p->accumulator)
        return own->e->routines->type == WEFT_F32 ? "it sums in f32" : "it sums in f64";
    if (is_quantized(p->b_format))
        return "it takes no quantised weights";
    if (is_fp8(p->a.type))
        return "it takes no fp8";
    if (p->reproducible && keeper_of_order(p))
        return "a matrix unit sets the reproducible order of these types";
    if (p->reproducible && !own->e->routines->fused)
        return "the reproducible order needs a fused multiply-add";
    if (!own->e->is_best[p->reproducible] && !p->kernel_is_named)
        return "a faster ISA is at hand";
    if (own->method == DIRECT && fits_on_stack(own->e, p)) {
        *(schedule *)&result->schedule = (schedule){.e = own->e, .single_call = true, .threads = 1};
        result->unbeatable = true;
        result->seconds = 0;
        return NULL;
    }
    problem form;
    return make_schedule(own->e, own->method, real_form(p, &form), result);
}

static bool is_portable(const kernel *entry) {
    return as_narrow(entry) ? is_portable_narrow(entry)
                            : ((const cpu_kernel *)entry->traits)->e->is_portable;
}

static const char *why_generic(const problem *p, const kernel *chosen) {
    if (is_fp8(p->a.type))
        return "fp8 is widened to f32";
    return is_portable(chosen) ? "the kernel is portable C" : NULL;
}

static void settle(const problem *p, offer *chosen) {
    problem form;
    chosen->fallback = why_generic(p, chosen->kernel);
    if (as_narrow(chosen->kernel))
        settle_blocking(p, chosen);
    else if (!((const schedule *)&chosen->schedule)->single_call)
        settle_schedule(real_form(p, &form), chosen);
}

static weft_status run(const problem *p, const offer *chosen) {
    const schedule *s = (const schedule *)&chosen->schedule;
    if (s->single_call && (is_complex(p->c.type) || p->triangle)) {
        multiply_on_stack(s->e, p);
        return WEFT_OK;
    }
    problem form;
    return run_schedule(real_form(p, &form), chosen);
}

static void describe(const problem *p, const offer *chosen, char *text, size_t capacity) {
    const schedule *s = (const schedule *)&chosen->schedule;
    const tile_family *tiles = tiles_of(s);
    problem form;
    p = real_form(p, &form);
    char blocks[128] = "no blocks";
    if (!s->single_call)
        snprintf(blocks, sizeof blocks,
                 "%" PRId64 "x%" PRId64 "x%" PRId64 " blocks, k in %" PRId64 " piece%s", s->block_m,
                 s->block_n, min_i64(s->block_k, p->k), s->pieces, s->pieces == 1 ? "" : "s");
    snprintf(text, capacity, "%dx%d tiles%s, %s%s%s, %d thread%s", tiles->rows[tiles->width],
             tiles->width * tiles->unit, s->swapped ? " of the transpose" : "", blocks,
             (s->swapped ? s->stage_right : s->stage_left) ? ", a copied" : "",
             (s->swapped ? s->stage_left : s->stage_right) ? ", b copied" : "", s->threads,
             s->threads == 1 ? "" : "s");
}

static weft_status open_cpu(weft_device *device, int32_t index) {
    static const char *const method_names[METHODS] = {
        [DIRECT] = "direct", [PACKED] = "packed", [DOT] = "dot"};
    (void)index;
    probe_machine();
    const engine *engines;
    device->kernel_count = find_engines(&engines) * METHODS;
    for (int32_t i = 0; i < device->kernel_count; i++) {
        cpu_kernel *own = &kernels[i];
        *own = (cpu_kernel){.entry = {own->name, own, bid, run, describe},
                            .e = &engines[i / METHODS],
                            .method = (method)(i % METHODS)};
        snprintf(own->name, sizeof own->name, "%s_%s_%s", own->e->isa_name,
                 weft_type_name(own->e->routines->type), method_names[own->method]);
        device->kernels[i] = &own->entry;
        device->unavailable[i] = own->e->unavailable;
    }
    list_narrow_kernels(device);
    open_shortcut();
    describe_machine(best_engine(WEFT_F32)->isa_name, device->description,
                     sizeof device->description);
    return WEFT_OK;
}

int32_t weft_default_threads(void) {
    device_or_cpu(NULL);
    return this_machine.threads;
}

static weft_status allocate(weft_device *device, size_t bytes, void **memory) {
    (void)device;
    const bool huge =
        bytes >= HUGE_PAGE; /* packing then faults less, and products miss the TLB less */
    if (posix_memalign(memory, huge ? HUGE_PAGE : 256, bytes) != 0)
        return fail(WEFT_NO_MEMORY, "there is no memory for %zu bytes", bytes);
    if (huge)
        madvise(*memory, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return WEFT_OK;
}

static void release(weft_device *device, void *memory) {
    (void)device;
    free(memory);
}

static weft_status transfer(weft_device *device, void *to, const void *from, size_t bytes,
                            void *stream) {
    (void)device, (void)stream;
    memmove(to, from, bytes);
    return WEFT_OK;
}

static weft_status synchronize(weft_device *device, void *stream) {
    (void)device, (void)stream;
    return WEFT_OK;
}

static size_t workspace_bound(const problem *largest) {
    const size_t wide = scratch_bound(largest), narrow = narrow_scratch_bound(largest);
    return wide > narrow ? wide : narrow;
}

const backend cpu_backend = {
    .interface = BACKEND_INTERFACE,
    .has_addresses = true,
    .open = open_cpu,
    .alloc = allocate,
    .free = release,
    .upload = transfer,
    .download = transfer,
    .synchronize = synchronize,
    .workspace_bound = workspace_bound,
    .choose_format = choose_weight_format,
    .pack = pack_weights,
    .packed_offset = weight_offset,
    .put_codes = put_codes,
    .get_codes = get_codes,
    .measure_peak = measure_cpu_peak,
    .measure_bandwidth = measure_cpu_bandwidth,

    .settle = settle,
    .groups = &cpu_groups,
};
