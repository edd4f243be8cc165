/* The dot-product kernel, for when both operands are contiguous along k and one of them has too few
 * rows to fill a vector: the lanes run along k instead. */
#ifndef WEFT_CPU_VECTOR_DOT_H
#define WEFT_CPU_VECTOR_DOT_H

#include "cpu/machine.h"
#include "cpu/vector/streams.h"

/* An ISA whose vectors form no arrays defines its own dot_tile before this header. */
#ifndef OWN_DOT_TILE
typedef vec dot_sums[MAX_TILE_ROWS][MAX_TILE_WIDTH];

INLINE vec load_terms(const real *first, int64_t count) {
    return count == LANES ? vec_load(first) : vec_load_first(first, count, vec_splat(0));
}

/* The shorter side waits in registers while the longer one passes through a single one. */
INLINE void dot_step(dot_sums sums, const int rows, const int width, const row_cursor *a,
                     const row_cursor *b, int64_t count) {
    const bool hold_a = rows < width;
    const int held_count = hold_a ? rows : width, passing_count = hold_a ? width : rows;
    vec held[MAX_TILE_WIDTH];
    UNROLL
    for (int h = 0; h < held_count; h++) {
        held[h] = load_terms(row_at(hold_a ? a : b, h), count);
    }
    UNROLL
    for (int p = 0; p < passing_count; p++) {
        const vec passing = load_terms(row_at(hold_a ? b : a, p), count);
        UNROLL
        for (int h = 0; h < held_count; h++) {
            const int i = hold_a ? h : p, j = hold_a ? p : h;
            sums[i][j] = vec_accumulate(held[h], passing, sums[i][j]);
        }
    }
}

/* Adds up each vector of sums, in the order of the tile's rows. */
INLINE void reduce_sums(real *totals, dot_sums sums, const int rows, const int width, real alpha) {
    const int count = rows * width;
    int done = 0;
#ifdef HAS_FOUR_SUMS
    UNROLL
    for (; done + 1 < count; done += 4) {
        vec four[4];
        UNROLL
        for (int i = 0; i < 4; i++) {
            const int index = done + i < count ? done + i : done + i - 2;
            four[i] = sums[index / width][index % width];
        }
        const four_reals scaled = alpha * vec_four_sums(four);
        memcpy(totals + done, &scaled, sizeof scaled);
    }
#endif
    UNROLL
    for (; done < count; done++) {
        totals[done] = alpha * vec_sum(sums[done / width][done % width]);
    }
}

INLINE void store_totals(const real *totals, const int rows, const int width,
                         const block_product *block, real *c, const bool adds) {
    const real beta = real_of(block->blend.beta);
    const int64_t stride = block->c_stride;
    UNROLL
    for (int i = 0; i < rows; i++, c = stepped(c, stride)) {
        UNROLL
        for (int j = 0; j < width; j++) {
            c[j] = adds ? real_fma(beta, c[j], totals[i * width + j]) : totals[i * width + j];
        }
    }
}

INLINE void dot_tile(const int rows, const int width, const block_product *block,
                     const real *a_rows, const real *b_rows, real *c) {
    dot_sums sums;
    UNROLL
    for (int i = 0; i < rows; i++) {
        UNROLL
        for (int j = 0; j < width; j++) {
            sums[i][j] = vec_splat(0);
        }
    }
    row_cursor a = start_rows(a_rows, block->a_stride, rows);
    row_cursor b = start_rows(b_rows, block->b_stride, width);
    const bool fetches = width > 2 && rows > width && should_fetch_streams(block->k);
    for (int64_t rounds = block->k / LANES; rounds > 0; rounds--) {
        if (fetches)
            fetch_streams(&a, rows, 1);
        dot_step(sums, rows, width, &a, &b, LANES);
        advance_rows(&a, rows, LANES);
        advance_rows(&b, width, LANES);
    }
    __asm__ volatile("" : "+r"(block)); /* or the tail's mask waits in a register, and sums spill */
    if (block->k % LANES)
        dot_step(sums, rows, width, &a, &b, block->k % LANES);

    real totals[MAX_TILE_ROWS * MAX_TILE_WIDTH];
    reduce_sums(totals, sums, rows, width, real_of(block->blend.alpha));
    if (block->blend.mode & ADDED)
        store_totals(totals, rows, width, block, c, true);
    else
        store_totals(totals, rows, width, block, c, false);
}
#endif

#define DEFINE_DOT_TILE(rows, width)                                                               \
    static void dot_##rows##x##width(const block_product *block, const void *a, const void *b,     \
                                     void *c, int64_t count) {                                     \
        for (int64_t column = 0; column < count * (width); column += (width))                      \
            dot_tile(rows, width, block, a, (const real *)b + column * block->b_stride,            \
                     (real *)c + column);                                                          \
    }
#define DOT_ENTRY(rows, width) [width][rows] = dot_##rows##x##width,

DOT_TILES(DEFINE_DOT_TILE)
static tile_table dot_tiles = {DOT_TILES(DOT_ENTRY)};

/* A page that several of a tile's rows share confuses any prefetcher. */
INLINE bool wants_long_streams(const block_product *block) {
    const int64_t pitch = abs_i64(block->a_stride) * (int64_t)sizeof(real);
    return block->m > (int64_t)2 * MAX_TILE_ROWS && pitch * block->m > this_machine.l1 &&
           (this_machine.follows_long_streams || pitch < 4096);
}

/* A tile takes one row from each of a few equal parts of a, so that each of its streams runs on
 * from row to row. Returns the rows done. */
static int64_t dot_in_parts(const block_product *block, tile_function *tile, int rows,
                            const real *b, real *c, int64_t count) {
    const int64_t part = block->m / rows;
    block_product spread = *block;
    spread.a_stride *= part;
    spread.c_stride *= part;
    for (int64_t row = 0; row < part; row++)
        tile(&spread, (const real *)block->a + row * block->a_stride, b, c + row * block->c_stride,
             count);
    return part * rows;
}

INLINE void dot_columns(const block_product *block, int64_t first, const int width, int64_t count) {
    tile_function *const *by_rows = dot_tiles[width];
    /* Rows a multiple of 4 KiB apart share a set of L1. If it has only 8 ways, b needs two. */
    const bool is_crowded = (size_t)block->a_stride * sizeof(real) % 4096 == 0;
    const int tallest = is_crowded && this_machine.l1 <= (int64_t)8 * 4096 && by_rows[6]
                            ? 6
                            : tallest_tile(dot_tiles, width);
    const real *b = (const real *)block->b + first * block->b_stride;
    real *c = (real *)block->c + first;
    int64_t done =
        wants_long_streams(block) ? dot_in_parts(block, by_rows[tallest], tallest, b, c, count) : 0;
    for (int rows; done < block->m; done += rows) {
        rows = next_rows_up_to(by_rows, tallest, block->m - done);
        by_rows[rows](block, (const real *)block->a + done * block->a_stride, b,
                      c + done * block->c_stride, count);
    }
}

static void dot(const block_product *block) {
    const int64_t count = (int64_t)((size_t)block->n / DOT_WIDTH);
    if (count)
        dot_columns(block, 0, DOT_WIDTH, count);
    UNROLL
    for (int width = 1; width < DOT_WIDTH; width++) {
        if (block->n - count * DOT_WIDTH == width)
            dot_columns(block, count * DOT_WIDTH, width, 1);
    }
}

static tile_family dot_family(void) {
    return describe_tiles(dot_tiles, 1);
}

#endif
