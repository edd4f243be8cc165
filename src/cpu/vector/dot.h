/* The dot-product kernel, for when both operands are contiguous along k and one of them has too few
 * rows to fill a vector: the lanes run along k instead. */
#ifndef WEFT_CPU_VECTOR_DOT_H
#define WEFT_CPU_VECTOR_DOT_H

#include "cpu/machine.h"
#include "cpu/vector/tiles.h"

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
    for (int64_t rounds = block->k / LANES; rounds > 0; rounds--) {
        dot_step(sums, rows, width, &a, &b, LANES);
        advance_rows(&a, rows, LANES);
        advance_rows(&b, width, LANES);
    }
    __asm__ volatile("" : "+r"(block)); /* or the tail's mask waits in a register, and sums spill */
    if (block->k % LANES)
        dot_step(sums, rows, width, &a, &b, block->k % LANES);

    const real alpha = real_of(block->blend.alpha), beta = real_of(block->blend.beta);
    UNROLL
    for (int i = 0; i < rows; i++) {
        UNROLL
        for (int j = 0; j < width; j++) {
            real *out = c + i * block->c_stride + j;
            const real scaled = alpha * vec_sum(sums[i][j]);
            *out = block->blend.mode & ADDED ? real_fma(beta, *out, scaled) : scaled;
        }
    }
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

/* Where long streams pay, a tile takes one row from each of a few equal parts of a, so that each
 * runs on from row to row. */
static void dot_columns(const block_product *block, int64_t first, int64_t width, int64_t count) {
    /* Rows a multiple of 4 KiB apart share a set of L1. If it has only 8 ways, b needs two. */
    const bool is_crowded = (size_t)block->a_stride * sizeof(real) % 4096 == 0;
    const int tallest = is_crowded && this_machine.l1 <= (int64_t)8 * 4096 && dot_tiles[width][6]
                            ? 6
                            : MAX_TILE_ROWS;
    const real *b = (const real *)block->b + first * block->b_stride;
    block_product spread = *block;
    for (int64_t done = 0; done < block->m;) {
        const int rows = next_rows_up_to(dot_tiles[width], tallest, block->m - done);
        const int64_t part = this_machine.follows_long_streams ? (block->m - done) / rows : 1;
        spread.a_stride = part * block->a_stride;
        spread.c_stride = part * block->c_stride;
        for (int64_t row = done; row < done + part; row++)
            dot_tiles[width][rows](&spread, (const real *)block->a + row * block->a_stride, b,
                                   (real *)block->c + row * block->c_stride + first, count);
        done += part * rows;
    }
}

static void dot(const block_product *block) {
    const int64_t count = block->n / DOT_WIDTH, rest = block->n % DOT_WIDTH;
    if (count)
        dot_columns(block, 0, DOT_WIDTH, count);
    if (rest)
        dot_columns(block, count * DOT_WIDTH, rest, 1);
}

static tile_family dot_family(void) {
    return describe_tiles(dot_tiles, 1);
}

#endif
