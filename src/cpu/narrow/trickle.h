/* Prefetches runs of memory into L2 at an even pace, a line or two at each step of a kernel. */
#ifndef WEFT_CPU_NARROW_TRICKLE_H
#define WEFT_CPU_NARROW_TRICKLE_H

#include "core/arithmetic.h"
#include "core/macros.h"
#include "cpu/narrow/kernel.h"

static inline panel_set runs_of(view v, int64_t rows, int64_t columns) {
    const int64_t size = type_size(v.type);
    if (v.column_stride == 1)
        return (panel_set){v.data, rows, columns * size, v.row_stride * size};
    if (v.row_stride == 1)
        return (panel_set){v.data, columns, rows * size, v.column_stride * size};
    return (panel_set){0};
}

static inline panel_set joined(panel_set runs) {
    return runs.count > 1 && runs.bytes == runs.stride
               ? (panel_set){runs.data, 1, runs.count * runs.bytes, 0}
               : runs;
}

/* What the nest is about to store, if anything. Only a matrix unit is fast enough for the wait for
 * those lines to outweigh prefetching them. */
static inline panel_set output_runs(const strip_product *product) {
    const input_block *b = product->block;
    if (!product->finishes || is_scattered(b->p))
        return (panel_set){0};
    const view output = matrix_view(&b->p->c, &b->p->batch, b->batch);
    return joined(runs_of(view_from(output, product->row, b->first), product->rows, b->count));
}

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
    /* No step goes on from one run to the next. */
    const int64_t lines = divide_up(runs.bytes, CACHE_LINE),
                  steps_per_run = max_i64(steps / runs.count, 1);
    return (trickle){first,       first + (uintptr_t)runs.bytes,  runs.count, runs.bytes,
                     runs.stride, divide_up(lines, steps_per_run)};
}

INLINE void advance_trickle_for(const bool writing, trickle *t) {
    for (int64_t i = t->lines_per_step; i > 0; i--) {
        const void *line = (const void *)t->next; /* NOLINT(performance-no-int-to-ptr) */
        if (!writing)
            __builtin_prefetch(line, 0, 2);
        else if (t->next < t->run_end) /* what lies beyond may be another thread's */
            __builtin_prefetch(line, 1, 2);
        t->next += CACHE_LINE;
    }
    if (t->lines_per_step && t->next >= t->run_end) {
        t->run_end += (uintptr_t)t->stride;
        t->next = t->run_end - (uintptr_t)t->run_bytes;
        if (--t->runs_left == 0)
            t->lines_per_step = 0;
    }
}

INLINE void advance_trickle(trickle *t) {
    advance_trickle_for(false, t);
}

#endif
