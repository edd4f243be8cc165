/* The outer-product kernel for a few strips against packed panels that come from memory. All the
 * strips take one panel, and between their FMAs they fetch the next at an even pace: a burst at
 * each tile would fill the core's queue of misses, and stall it. The bits are those of outer. */
#ifndef WEFT_CPU_VECTOR_BY_PANEL_H
#define WEFT_CPU_VECTOR_BY_PANEL_H

#include "cpu/vector/outer.h"

/* For each OUTER_UNROLL rows of a panel. It takes two strips to fetch all their lines. */
enum { FETCHES = (size_t)OUTER_UNROLL * PANEL * sizeof(real) / CACHE_LINE / 2 };

typedef struct fetch_cursor {
    const real *next;
    int64_t step;
} fetch_cursor;

INLINE void fetching_tile(const int rows, const block_product *block, const real *a_rows,
                          const real *b, real *c, fetch_cursor ahead) {
    const outer_shape tile = {rows, PANEL_VECTORS, 0};
    outer_sums sums;
    clear_sums(sums, tile);
    row_cursor a = start_rows(a_rows, block->a_stride, rows);
    int64_t left = block->k;
    for (; left >= OUTER_UNROLL; left -= OUTER_UNROLL) {
        OPAQUE(left);
        UNROLL
        for (int k = 0; k < OUTER_UNROLL; k++, b += PANEL) {
            UNROLL
            for (int i = k; i < FETCHES; i += OUTER_UNROLL) {
                __builtin_prefetch(ahead.next, 0, 2);
                ahead.next = stepped(ahead.next, ahead.step);
            }
            outer_step(sums, tile, &a, k, b);
        }
        advance_rows(&a, rows, OUTER_UNROLL);
    }
    for (; left > 0; left--, b += PANEL) {
        OPAQUE(left);
        outer_step(sums, tile, &a, 0, b);
        advance_rows(&a, rows, 1);
    }
    blend_sums(sums, tile, block, c);
}

typedef void fetching_function(const block_product *block, const real *a, const real *b, real *c,
                               fetch_cursor ahead);

#define FETCHING_HEIGHTS(X) X(1) X(2) X(3) X(4) X(5) X(6)
#define DEFINE_FETCHING_TILE(rows)                                                                 \
    static void fetching_##rows(const block_product *block, const real *a, const real *b, real *c, \
                                fetch_cursor ahead) {                                              \
        fetching_tile(rows, block, a, b, c, ahead);                                                \
    }
#define FETCHING_ENTRY(rows) [rows] = fetching_##rows,

FETCHING_HEIGHTS(DEFINE_FETCHING_TILE)
static fetching_function *const fetching_tiles[] = {FETCHING_HEIGHTS(FETCHING_ENTRY)};

static void outer_by_panel(const block_product *block, const void *following) {
    const int64_t strips = divide_up(block->m, COUNT_OF(fetching_tiles) - 1);
    const int64_t height = block->m / strips, taller = block->m % strips;
    const int64_t share = divide_up(block->k * PANEL, strips), panels = block->n / PANEL;
    const int64_t step = min_i64(divide_up(OUTER_UNROLL * PANEL / FETCHES, strips),
                                 CACHE_LINE / (int64_t)sizeof(real));
    for (int64_t panel = 0; panel < panels; panel++) {
        const real *b = (const real *)block->b + panel * block->b_panel_stride;
        const real *next = (panel + 1) * PANEL < block->n ? b + block->b_panel_stride
                           : following                    ? following
                                                          : b;
        for (int64_t strip = 0; strip < strips; strip++) {
            const int64_t row = strip * height + min_i64(strip, taller);
            fetching_tiles[height + (strip < taller)](
                block, (const real *)block->a + row * block->a_stride, b,
                (real *)block->c + row * block->c_stride + panel * PANEL,
                (fetch_cursor){stepped(next, strip * share), step});
        }
    }
    outer_edge(block, panels);
}

#endif
