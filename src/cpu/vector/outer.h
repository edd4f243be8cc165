/* The outer-product kernel: each step of k multiplies a column of a, one broadcast element at a
 * time, by a row of b held in vectors. It reads a's rows where they lie. */
#ifndef WEFT_CPU_VECTOR_OUTER_H
#define WEFT_CPU_VECTOR_OUTER_H

#include "cpu/vector/sweep.h"
#include "cpu/vector/tiles.h"

#include <math.h>

enum { PANEL = PANEL_VECTORS * LANES, OUTER_UNROLL = 4 };
/* With fewer terms, a tile ends before its output could arrive, so it fetches for a later one. */
enum { SHORT_TILE = 96 };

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
#ifdef HAS_ELEMENT_FMA
        if (tile.width == 1) {
            sums[i][0] = vec_accumulate_element(row_at(a, i) + k, b_row[0], sums[i][0]);
            continue;
        }
#endif
        const vec a_element = vec_splat(row_at(a, i)[k]);
        UNROLL
        for (int j = 0; j < tile.width; j++) {
            sums[i][j] = vec_accumulate(a_element, b_row[j], sums[i][j]);
        }
    }
}

INLINE void outer_store(outer_sums sums, const outer_shape tile, const block_product *block,
                        real *c, const blend_mode mode) {
    const int64_t stride = block->c_stride;
    const vec alpha = vec_splat(real_of(block->blend.alpha));
    const vec beta = vec_splat(real_of(block->blend.beta));
    UNROLL
    for (int i = 0; i < tile.rows; i++, c = stepped(c, stride)) {
        UNROLL
        for (int j = 0; j < tile.width; j++) {
            vec sum = mode & SCALED ? vec_mul(alpha, sums[i][j]) : sums[i][j];
            if (mode == ADDED)
                sum = vec_add(load_columns(c, j, tile), sum);
            else if (mode == SCALED_AND_ADDED)
                sum = vec_fma(beta, load_columns(c, j, tile), sum);
            store_columns(c, j, tile, sum);
        }
    }
}

/* The line before each one that is asked for came with the previous tile. */
INLINE void prefetch_output(const outer_shape tile, const real *c, int64_t stride) {
    UNROLL
    for (int i = 0; i < tile.rows; i++, c = stepped(c, stride)) {
        UNROLL
        for (int j = tile.width * LANES - 1; j >= 0; j -= (int)(CACHE_LINE / sizeof(real))) {
            __builtin_prefetch(c + j, 1);
        }
    }
}

/* With no loop, which would take as long as so short a tile's FMAs. */
INLINE void prefetch_short_rows(const outer_shape tile, const block_product *block, const real *a) {
    const int64_t stride = block->a_stride, last = block->k - 1;
    a = stepped(a, block->lead * stride);
    const real *end = stepped(a, last);
    UNROLL
    for (int i = 0; i < tile.rows; i++, end = stepped(end, stride)) {
        __builtin_prefetch(end);
    }
    if ((size_t)last * sizeof(real) < CACHE_LINE)
        return;
    UNROLL
    for (int i = 0; i < tile.rows; i++, a = stepped(a, stride)) {
        __builtin_prefetch(a);
    }
}

INLINE void prefetch_for_tile(const outer_shape tile, const block_product *block, const real *a,
                              const real *c) {
    int64_t output_lead = block->k < SHORT_TILE ? 2 * PANEL : 0;
    if (block->lead) {
        prefetch_short_rows(tile, block, a);
        output_lead = block->n <= PANEL ? block->lead * block->c_stride : output_lead;
    } else {
        look_ahead(block);
    }
    prefetch_output(tile, stepped(c, output_lead), block->c_stride);
}

#ifdef OWN_OUTER_TERMS
/* The loop over k, which an ISA with a better way to read a defines after this header. */
INLINE void outer_terms(outer_sums sums, outer_shape tile, const block_product *block,
                        const real *a_rows, const real *b);
#else
INLINE void outer_terms(outer_sums sums, const outer_shape tile, const block_product *block,
                        const real *a_rows, const real *b) {
    row_cursor a = start_rows(a_rows, block->a_stride, tile.rows);
    const int64_t b_stride = block->b_stride;
    int64_t left = block->k;
    for (; left >= OUTER_UNROLL; left -= OUTER_UNROLL) {
        OPAQUE(left);
        UNROLL
        for (int k = 0; k < OUTER_UNROLL; k++, b = stepped(b, b_stride)) {
            outer_step(sums, tile, &a, k, b);
        }
        advance_rows(&a, tile.rows, OUTER_UNROLL);
    }
    for (; left > 0; left--, b = stepped(b, b_stride)) {
        OPAQUE(left);
        outer_step(sums, tile, &a, 0, b);
        advance_rows(&a, tile.rows, 1);
    }
}
#endif

INLINE void clear_sums(outer_sums sums, const outer_shape tile) {
    UNROLL
    for (int i = 0; i < tile.rows; i++) {
        UNROLL
        for (int j = 0; j < tile.width; j++) {
            sums[i][j] = vec_splat(0);
        }
    }
}

INLINE void blend_sums(outer_sums sums, const outer_shape tile, const block_product *block,
                       real *c) {
    OPAQUE(block); /* so that nothing for the store waits in a register through the loop */
    if (block->blend.mode == STORED)
        outer_store(sums, tile, block, c, STORED);
    else if (block->blend.mode == ADDED)
        outer_store(sums, tile, block, c, ADDED);
    else if (block->blend.mode == SCALED)
        outer_store(sums, tile, block, c, SCALED);
    else
        outer_store(sums, tile, block, c, SCALED_AND_ADDED);
}

INLINE void outer_tile(const outer_shape tile, const block_product *block, const real *a,
                       const real *b, real *c) {
    if (block->ahead)
        prefetch_for_tile(tile, block, a, c);
    outer_sums sums;
    clear_sums(sums, tile);
    outer_terms(sums, tile, block, a, b);
    blend_sums(sums, tile, block, c);
}

/* Main tiles run across all the whole panels; any other is the edge, and stands alone. */
INLINE void outer_tiles(const int rows, const int width, const bool ragged,
                        const block_product *block, const real *a, const real *b, real *c,
                        int64_t strips) {
    const outer_shape tile = {rows, width, ragged ? block->n & (LANES - 1) : 0};
    if (ragged && tile.tail == 0)
        __builtin_unreachable();
    for (;;) {
        const real *panel = b;
        real *out = c;
        size_t across = ragged || width < PANEL_VECTORS ? 1 : (size_t)block->n / PANEL;
        for (;;) {
            outer_tile(tile, block, a, panel, out);
            if (--across == 0)
                break;
            panel = stepped(panel, block->b_panel_stride);
            out = stepped(out, PANEL);
        }
        if (--strips == 0)
            return;
        a = stepped(a, rows * block->a_stride);
        c = stepped(c, rows * block->c_stride);
    }
}

#define DEFINE_TILE(name, rows, width, ragged)                                                     \
    static void name(const block_product *block, const void *a, const void *b, void *c,            \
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

INLINE tile_function *const *tiles_for(size_t columns) {
    return (columns % LANES ? ragged_tiles : whole_tiles)[(columns + LANES - 1) / LANES];
}

INLINE void cover_rows(tile_function *const *by_rows, int tallest, const block_product *block,
                       const real *b, real *c) {
    /* Rows a multiple of 4 KiB apart share their sets of L1, which has as few as 8 ways. */
    if (tallest > 8 && (size_t)block->a_stride * sizeof(real) % 4096 == 0)
        tallest = 8;
    const real *a = block->a;
    for (int64_t left = block->m;;) {
        const int rows = next_rows_up_to(by_rows, tallest, left);
        /* The last full strips wait, to share their rows with a remainder. */
        const int64_t strips = left < 3 * (int64_t)tallest ? 1 + (left == 2 * (int64_t)rows)
                                                           : left / rows - (left % rows ? 2 : 0);
        by_rows[rows](block, a, b, c, strips);
        const int64_t done = strips * rows;
        if ((left -= done) == 0)
            return;
        a += done * block->a_stride;
        c += done * block->c_stride;
    }
}

/* The columns after the block's whole panels, if any. */
INLINE void outer_edge(const block_product *block, int64_t panels) {
    const int64_t rest = block->n - panels * PANEL;
    if (!rest)
        return;
    int tallest = 0;
    UNROLL
    for (int width = PANEL_VECTORS; width > 0; width--) {
        tallest = rest <= width * LANES ? tallest_tile(whole_tiles, width) : tallest;
    }
    cover_rows(tiles_for((size_t)rest), tallest, block,
               (const real *)block->b + panels * block->b_panel_stride,
               (real *)block->c + panels * PANEL);
}

__attribute__((noinline)) static void outer_in_parts(const block_product *block) {
    const int64_t panels = (int64_t)((size_t)block->n / PANEL);
    if (panels && can_sweep(block))
        sweep(block, panels * PANEL);
    else if (panels)
        cover_rows(whole_tiles[PANEL_VECTORS], tallest_tile(whole_tiles, PANEL_VECTORS), block,
                   block->b, block->c);
    outer_edge(block, panels);
}

/* One tile, or two alike, needs none of the search in outer_in_parts. */
static void outer(const block_product *block) {
    if (block->n <= PANEL && block->m <= MAX_TILE_ROWS) {
        tile_function *const *by_rows = tiles_for((size_t)block->n);
        const size_t rows = (size_t)block->m;
        if (by_rows[rows]) {
            by_rows[rows](block, block->a, block->b, block->c, 1);
            return;
        }
        if (rows % 2 == 0 && by_rows[rows / 2]) {
            by_rows[rows / 2](block, block->a, block->b, block->c, 2);
            return;
        }
    }
    outer_in_parts(block);
}

/* Strips of one height, and of at least 4 rows: shorter ones wait on their own FMAs. */
static tile_function *outer_in_one_call(const block_product *block, int64_t *count) {
    if (block->n > PANEL && block->n % PANEL)
        return NULL;
    tile_function *const *by_rows = tiles_for((size_t)min_i64(block->n, PANEL));
    for (int64_t rows = min_i64(block->m, MAX_TILE_ROWS); rows >= min_i64(block->m, 4); rows--) {
        *count = block->m / rows;
        if (by_rows[rows] && block->m % rows == 0)
            return by_rows[rows];
    }
    return NULL;
}

static tile_family outer_family(void) {
    return describe_tiles(whole_tiles, LANES);
}

#endif
