/* The outer-product kernel for a few strips against a b that lies in plain rows. With so little
 * work for each element, a separate copy would take up to a third of the time. Instead the first
 * strip leaves each panel in L1 for the others, and between their FMAs all of them fetch the next.
 * The bits are those of outer. */
#ifndef WEFT_CPU_VECTOR_COPYING_H
#define WEFT_CPU_VECTOR_COPYING_H

#include "cpu/vector/outer.h"

enum { LINE_ELEMENTS = CACHE_LINE / sizeof(real), PANEL_LINES = PANEL / LINE_ELEMENTS };
_Static_assert(PANEL_LINES <= (int)OUTER_UNROLL, "a step fetches at most one line");

typedef struct panel_task {
    const real *a, *b;
    real *c, *copy;
    const real *ahead;
} panel_task;

INLINE void copying_step(outer_sums sums, const outer_shape tile, const row_cursor *a, const int k,
                         const real *b, real *copy, const bool is_first) {
    UNROLL
    for (int64_t j = 0; j < PANEL_VECTORS; j++) {
        if (is_first)
            vec_store(copy + j * LANES, vec_load(b + j * LANES));
    }
    outer_step(sums, tile, a, k, copy);
}

INLINE void copying_tile(const int rows, const bool is_first, const block_product *block,
                         const panel_task *task) {
    const outer_shape tile = {rows, PANEL_VECTORS, 0};
    const int64_t stride = block->b_stride;
    const real *b = task->b, *ahead = task->ahead;
    real *copy = task->copy;
    outer_sums sums;
    clear_sums(sums, tile);
    row_cursor a = start_rows(task->a, block->a_stride, rows);
    int64_t left = block->k;
    for (; left >= OUTER_UNROLL; left -= OUTER_UNROLL, ahead = stepped(ahead, stride)) {
        OPAQUE(left);
        UNROLL
        for (int k = 0; k < OUTER_UNROLL; k++, copy += PANEL) {
            if (k < PANEL_LINES)
                __builtin_prefetch((const char *)ahead + (ptrdiff_t)k * CACHE_LINE, 0, 2);
            copying_step(sums, tile, &a, k, b, copy, is_first);
            b = is_first ? stepped(b, stride) : b;
        }
        advance_rows(&a, rows, OUTER_UNROLL);
    }
    for (; left > 0; left--, copy += PANEL, b = stepped(b, stride)) {
        OPAQUE(left);
        copying_step(sums, tile, &a, 0, b, copy, is_first);
        advance_rows(&a, rows, 1);
    }
    blend_sums(sums, tile, block, task->c);
}

typedef void copying_function(const block_product *block, const panel_task *task);

#define COPYING_HEIGHTS(X) X(2) X(3) X(4) X(5) X(6)
#define DEFINE_COPYING_TILES(rows)                                                                 \
    static void copying_##rows(const block_product *block, const panel_task *task) {               \
        copying_tile(rows, true, block, task);                                                     \
    }                                                                                              \
    static void copied_##rows(const block_product *block, const panel_task *task) {                \
        copying_tile(rows, false, block, task);                                                    \
    }
#define COPYING_ENTRY(rows) [rows] = {copied_##rows, copying_##rows},

COPYING_HEIGHTS(DEFINE_COPYING_TILES)
static copying_function *const copying_tiles[][2] = {COPYING_HEIGHTS(COPYING_ENTRY)};

static void outer_copying(const block_product *block, void *copy, const void *following,
                          bool is_far) {
    /* A strip fetches one row in OUTER_UNROLL steps, so it takes that many to fetch them all. */
    const int64_t strips =
        max_i64(divide_up(block->m, COUNT_OF(copying_tiles) - 1), is_far ? OUTER_UNROLL : 1);
    const int64_t height = block->m / strips, taller = block->m % strips;
    const int64_t share = block->k / OUTER_UNROLL, panels = block->n / PANEL;
    const int64_t turn = divide_up(block->k - share, strips - 1);
    for (int64_t panel = 0; panel < panels; panel++) {
        panel_task task = {block->a, (const real *)block->b + panel * PANEL,
                           (real *)block->c + panel * PANEL, copy, NULL};
        const real *next =
            (panel + 1) * PANEL < block->n || !following ? task.b + PANEL : following;
        /* Each line's last element: an unaligned row's first line came with the panel before. */
        next = stepped(next, LINE_ELEMENTS - 1);
        for (int64_t strip = 0; strip < strips; strip++) {
            const int64_t rows = height + (strip < taller);
            task.ahead = stepped(next, min_i64(strip * turn, block->k - share) * block->b_stride);
            copying_tiles[rows][strip == 0](block, &task);
            task.a = stepped(task.a, rows * block->a_stride);
            task.c = stepped(task.c, rows * block->c_stride);
        }
    }
    outer_edge(block, panels);
}

#endif
