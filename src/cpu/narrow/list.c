#include "cpu/narrow/list.h"

#include "cpu/narrow/blocking.h"
#include "cpu/narrow/nest.h"

#include <inttypes.h>
#include <stdio.h>

/* Portable kernels bid as if the compiler had vectorised them, but RISC-V's base has no vectors. */
#ifdef __riscv
static const double PORTABLE_SLOWDOWN = 4;
#else
static const double PORTABLE_SLOWDOWN = 1;
#endif

static kernel entries[MAX_KERNELS];
static const kernel *first_portable; /* those after it are portable too */
/* The best kernel with an order of its own that this CPU can run: for plain weights, and for
 * quantised ones. */
static const narrow_kernel *own_orders[2];

const narrow_kernel *keeper_of_order(const problem *p) {
    const narrow_kernel *own_order = own_orders[is_quantized(p->b_format)];
    offer unused;
    const bool may_apply = own_order && p->reproducible && !p->kernel_is_named;
    return may_apply && !make_blocking(own_order, p, &unused) ? own_order : NULL;
}

static const char *bid(const kernel *self, const problem *p, offer *result) {
    const narrow_kernel *own = self->traits;
    if (p->reproducible && !p->kernel_is_named &&
        keeper_of_order(p) != (own->has_own_order ? own : NULL))
        return "it does not sum in the order that `reproducible` has for these types here";
    const char *refusal = make_blocking(own, p, result);
    if (!refusal && is_portable_narrow(self))
        result->seconds *= PORTABLE_SLOWDOWN;
    return refusal;
}

static void describe(const problem *p, const offer *chosen, char *text, size_t capacity) {
    static const char *const keepings[] = {
        [RESTAGED] = "by strip", [KEPT_BY_SEAT] = "once a thread", [SHARED] = "once"};
    const blocking *s = (const blocking *)&chosen->schedule;
    snprintf(text, capacity,
             "strips of %" PRId64 ", %" PRId64 "x%" PRId64 "x%" PRId64
             " blocks, a copied %s%s, %d thread%s",
             s->shape.strip, min_i64(s->block_m, p->m), min_i64(s->block_n, output_columns(p)),
             min_i64(s->shape.block_k, s->shape.depth), keepings[s->keeping],
             s->b_bytes ? ", b copied" : "", s->threads, s->threads == 1 ? "" : "s");
}

static void append(weft_device *device, const narrow_kernel *const *list) {
    for (; *list && device->kernel_count < MAX_KERNELS; list++) {
        const int32_t index = device->kernel_count++;
        entries[index] = (kernel){(*list)->name, *list, bid, run_blocking, describe};
        device->kernels[index] = &entries[index];
        device->unavailable[index] = isa_unavailable((*list)->isa);
        const narrow_kernel **own_order = &own_orders[(*list)->takes_quantized];
        if (!*own_order && (*list)->has_own_order && !device->unavailable[index])
            *own_order = *list;
    }
}

void list_narrow_kernels(weft_device *device) {
    append(device, vector_narrow_kernels);
    first_portable = entries + device->kernel_count;
    append(device, generic_narrow_kernels);
}

const narrow_kernel *as_narrow(const kernel *entry) {
    return entry->bid == bid ? entry->traits : NULL;
}

bool is_portable_narrow(const kernel *entry) {
    return entry >= first_portable;
}
