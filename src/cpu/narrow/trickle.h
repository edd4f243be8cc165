/* Prefetches runs of memory into L2 at an even pace, a line or two at each step of a kernel. */
#ifndef WEFT_CPU_NARROW_TRICKLE_H
#define WEFT_CPU_NARROW_TRICKLE_H

#include "core/arithmetic.h"
#include "cpu/narrow/kernel.h"

/* Addresses are integers, as the last may lie past the operand's end. */
typedef struct trickle {
    uintptr_t next, run_end;
    int64_t runs_left, run_bytes, stride;
    int64_t lines_per_step; /* 0 once it has ended */
} trickle;

static inline trickle start_trickle(panel_set runs, int64_t steps) {
    if (runs.count == 0)
        return (trickle){0};
    const uintptr_t first = (uintptr_t)runs.data;
    const int64_t lines = runs.count * divide_up(runs.bytes, CACHE_LINE);
    return (trickle){first,       first + (uintptr_t)runs.bytes, runs.count, runs.bytes,
                     runs.stride, divide_up(lines, steps)};
}

static inline __attribute__((always_inline)) void advance_trickle(trickle *t) {
    for (int64_t i = t->lines_per_step; i > 0; i--) {
        __builtin_prefetch((const void *)t->next, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
        t->next += CACHE_LINE;
    }
    if (t->lines_per_step && t->next >= t->run_end) {
        t->run_end += (uintptr_t)t->stride;
        t->next = t->run_end - (uintptr_t)t->run_bytes;
        if (--t->runs_left == 0)
            t->lines_per_step = 0;
    }
}

#endif
