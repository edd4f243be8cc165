/* The outer-product kernel: each step of k multiplies a column of a, one broadcast element at a
 * time, by a row of b held in vectors. It reads a's rows where they lie. */
#ifndef WEFT_CPU_VECTOR_OUTER_H
#define WEFT_CPU_VECTOR_OUTER_H

#include "cpu/vector/tiles.h"

#include <math.h>

enum { OUTER_UNROLL = 4 };

/* `tail` is the number of columns in the tile's last vector, or 0 if it is full. */
typedef struct outer_shape {
    int rows, width;
    int64_t tail;
} outer_shape;

typedef vec outer_sums[MAX_TILE_ROWS][MAX_TILE_WIDTH];

/* Spare lanes hold a quiet NaN, the one value with which no product raises an exception flag. */
INLINE vec load_columns(const real *row, const int index, const outer_shape tile) {
    const real *first = row + (int64_t)index * LANES;
    return tile.tail && index == tile.width - 1 ? vec_load_first(first, tile.tail, vec_splat(NAN))
                                                : vec_load(first);
}

INLINE void store_columns(real *row, const int index, const outer_shape tile, vec value) {
    real *first = row + (int64_t)index * LANES;
    if (tile.tail && index == tile.width - 1)
        vec_store_first(first, value, tile.tail);
    else
        vec_store(first, value);
}

INLINE void outer_step(outer_sums sums, const outer_shape tile, const row_cursor *a, const int k,
                       const real *b) {
    vec b_row[MAX_TILE_WIDTH];
    UNROLL
    for (int j = 0; j < tile.width; j++) {
        b_row[j] = load_columns(b, j, tile);
    }
    UNROLL
    for (int i = 0; i < tile.rows; i++) {
        const vec a_element = vec_splat(row_at(a, i)[k]);
        UNROLL
        for (int j = 0; j < tile.width; j++) {
            sums[i][j] = vec_accumulate(a_element, b_row[j], sums[i][j]);
        }
    }
}

INLINE void outer_store(outer_sums sums, const outer_shape tile, const block_product *block,
                        real *c) {
    const vec alpha = vec_splat((real)block->alpha), beta = vec_splat((real)block->beta);
    const int64_t stride = block->c_stride;
    if (block->beta == 0) {
        UNROLL
        for (int i = 0; i < tile.rows; i++) {
            UNROLL
            for (int j = 0; j < tile.width; j++) {
                store_columns(c + i * stride, j, tile, vec_mul(alpha, sums[i][j]));
            }
        }
        return;
    }
    UNROLL
    for (int i = 0; i < tile.rows; i++) {
        UNROLL
        for (int j = 0; j < tile.width; j++) {
            const vec old = load_columns(c + i * stride, j, tile);
            store_columns(c + i * stride, j, tile, vec_fma(beta, old, vec_mul(alpha, sums[i][j])));
        }
    }
}

INLINE void prefetch_output(const outer_shape tile, const real *c, int64_t stride) {
    const int64_t last = (int64_t)(tile.width - 1) * LANES + (tile.tail ? tile.tail : LANES) - 1;
    UNROLL
    for (int i = 0; i < tile.rows; i++, c += i < tile.rows ? stride : 0) {
        UNROLL
        for (int j = 0; j < tile.width * LANES; j += (int)(CACHE_LINE / sizeof(real))) {
            __builtin_prefetch(c + j, 1);
        }
        __builtin_prefetch(c + last, 1);
    }
}

#ifdef OWN_OUTER_TERMS
/* The loop over k, which an ISA with a better way to read a defines after this header. */
INLINE void outer_terms(outer_sums sums, outer_shape tile, const block_product *block,
                        const real *a_rows, const real *b);
#endif

INLINE void outer_tile(const outer_shape tile, const block_product *block, const real *a_rows,
                       const real *b, real *c) {
    outer_sums sums;
    UNROLL
    for (int i = 0; i < tile.rows; i++) {
        UNROLL
        for (int j = 0; j < tile.width; j++) {
            sums[i][j] = vec_splat(0);
        }
    }
    if (block->ahead)
        prefetch_output(tile, c, block->c_stride);

#ifdef OWN_OUTER_TERMS
    outer_terms(sums, tile, block, a_rows, b);
#else
    row_cursor a = start_rows(a_rows, block->a_stride, tile.rows);
    const int64_t b_stride = block->b_stride;
    for (int64_t rounds = block->k / OUTER_UNROLL; rounds > 0; rounds--) {
        UNROLL
        for (int k = 0; k < OUTER_UNROLL; k++, b += b_stride) {
            outer_step(sums, tile, &a, k, b);
        }
        advance_rows(&a, tile.rows, OUTER_UNROLL);
    }
    for (int64_t left = block->k % OUTER_UNROLL; left > 0; left--, b += b_stride) {
        outer_step(sums, tile, &a, 0, b);
        advance_rows(&a, tile.rows, 1);
    }
#endif
    outer_store(sums, tile, block, c);
}

INLINE void outer_tiles(const int rows, const int width, const bool ragged,
                        const block_product *block, const real *a, const real *b, real *c,
                        int64_t count) {
    const outer_shape tile = {rows, width, ragged ? (block->n - 1) % LANES + 1 : 0};
    if (ragged && tile.tail <= 0)
        __builtin_unreachable();
    for (int64_t index = 0; index < count; index++) {
        look_ahead(block);
        outer_tile(tile, block, a, b + index * block->b_panel_stride, c + index * width * LANES);
    }
}

#define DEFINE_TILE(name, rows, width, ragged)                                                     \
    static void name(const block_product *block, const real *a, const real *b, real *c,            \
                     int64_t count) {                                                              \
        outer_tiles(rows, width, ragged, block, a, b, c, count);                                   \
    }
#define DEFINE_TILES(rows, width)                                                                  \
    DEFINE_TILE(outer_##rows##x##width, rows, width, false)                                        \
    DEFINE_TILE(outer_##rows##x##width##_ragged, rows, width, true)
#define WHOLE_ENTRY(rows, width) [width][rows] = outer_##rows##x##width,
#define RAGGED_ENTRY(rows, width) [width][rows] = outer_##rows##x##width##_ragged,

OUTER_TILES(DEFINE_TILES)
static tile_table whole_tiles = {OUTER_TILES(WHOLE_ENTRY)};
static tile_table ragged_tiles = {OUTER_TILES(RAGGED_ENTRY)};

enum { PANEL = PANEL_VECTORS * LANES };

static void outer(const block_product *block) {
    const int64_t panels = block->n / PANEL, rest = block->n % PANEL;
    tile_function *const *whole = whole_tiles[PANEL_VECTORS];
    tile_function *const *edge =
        (rest % LANES ? ragged_tiles : whole_tiles)[divide_up(rest, LANES)];
    const real *b = block->b;
    for (int64_t row = 0, rows; row < block->m; row += rows) {
        rows = next_tile_rows(panels ? whole : edge, block->m - row);
        const real *a = (const real *)block->a + row * block->a_stride;
        real *c = (real *)block->c + row * block->c_stride;
        if (panels)
            whole[rows](block, a, b, c, panels);
        if (rest)
            edge[rows](block, a, b + panels * block->b_panel_stride, c + panels * PANEL, 1);
    }
}

static tile_family outer_family(void) {
    return describe_tiles(whole_tiles, LANES);
}

#endif
