/* The outer kernel's main loop on NEON. One load brings a row of a's next LANES terms, and each FMA
 * names the lane that it needs. Every register is loaded again straight after its last use, well
 * before its next, because an in-order core would otherwise wait for each load. */
#ifndef WEFT_CPU_ARM_BY_LANE_H
#define WEFT_CPU_ARM_BY_LANE_H

#include "cpu/vector/outer.h"

enum { VECTOR_REGISTERS = 32 };

/* Volatile, so that the compiler keeps the order of FMAs and loads as written. */
#define FMLA_BY_LANE(lane)                                                                         \
    __asm__ volatile(BY_TYPE("fmla %0.4s, %1.4s, %2.s[", "fmla %0.2d, %1.2d, %2.d[") #lane "]"     \
                     : "+w"(sum)                                                                   \
                     : "w"(x), "w"(y))

/* sum + x * y[lane] */
INLINE vec accumulate_by_lane(vec x, vec y, const int lane, vec sum) {
    if (lane == 0)
        FMLA_BY_LANE(0);
    if (lane == 1)
        FMLA_BY_LANE(1);
#if REAL_BITS == 32
    if (lane == 2)
        FMLA_BY_LANE(2);
    if (lane == 3)
        FMLA_BY_LANE(3);
#endif
    return sum;
}

/* How many of b's vectors wait in registers: a divisor of the number that a round uses. */
INLINE int queue_length(const outer_shape tile) {
    const int spare = VECTOR_REGISTERS - tile.rows * (tile.width + 1);
    return tile.width == 3 ? 3 : spare < 4 ? 2 : 4;
}

/* Loads the vector that a round uses in turn `turn`, and leaves `row` at the next one's row. */
INLINE vec load_in_turn(const real **row, int64_t stride, const int turn, const outer_shape tile) {
    const vec loaded = load_columns(*row, turn % tile.width, tile);
    if ((turn + 1) % tile.width == 0 && turn + 1 < OUTER_UNROLL * tile.width)
        *row += stride;
    return loaded;
}

/* `rounds` times OUTER_UNROLL terms, at least once. It leaves the cursor at the next term. */
INLINE void outer_rounds(outer_sums sums, const outer_shape tile, row_cursor *a, const real *b,
                         int64_t b_stride, int64_t rounds) {
    const int turns = OUTER_UNROLL * tile.width, queued = queue_length(tile);
    const real *b_row = b;
    vec a_terms[MAX_TILE_ROWS], b_queue[MAX_TILE_WIDTH];
    UNROLL
    for (int i = 0; i < tile.rows; i++) {
        a_terms[i] = vec_load(row_at(a, i));
    }
    UNROLL
    for (int turn = 0; turn < queued; turn++) {
        b_queue[turn] = load_in_turn(&b_row, b_stride, turn, tile);
    }
    do {
        /* The last round has nothing to load ahead, and loads its own terms again. */
        int64_t onward = rounds > 1 ? OUTER_UNROLL : 0;
        __asm__("" : "+r"(onward)); /* or the compiler makes a second copy of the loop */
        b += onward * b_stride;
        __asm__ volatile("" : "+r"(b)); /* or the multiplication sinks to where a load awaits it */
        UNROLL
        for (int turn = 0; turn < turns; turn++) {
            const int k = turn / tile.width, j = turn % tile.width;
            if (turn == turns - 1)
                advance_rows(a, tile.rows, onward);
            UNROLL
            for (int i = 0; i < tile.rows; i++) {
                sums[i][j] =
                    accumulate_by_lane(b_queue[turn % queued], a_terms[i], k % LANES, sums[i][j]);
                if ((turn + 1) % (LANES * tile.width) == 0)
                    a_terms[i] = vec_load(row_at(a, i) + (k + 1) % OUTER_UNROLL);
            }
            if (turn + queued == turns)
                b_row = b;
            b_queue[turn % queued] = load_in_turn(&b_row, b_stride, (turn + queued) % turns, tile);
        }
    } while (--rounds);
    advance_rows(a, tile.rows, OUTER_UNROLL);
}

INLINE void outer_single_term(outer_sums sums, const outer_shape tile, const row_cursor *a,
                              const real *b) {
    vec a_terms[MAX_TILE_ROWS];
    UNROLL
    for (int i = 0; i < tile.rows; i++) {
        a_terms[i] = vec_splat(*row_at(a, i));
    }
    UNROLL
    for (int j = 0; j < tile.width; j++) {
        const vec b_vector = load_columns(b, j, tile);
        UNROLL
        for (int i = 0; i < tile.rows; i++) {
            sums[i][j] = accumulate_by_lane(b_vector, a_terms[i], 0, sums[i][j]);
        }
    }
}

INLINE void outer_terms(outer_sums sums, const outer_shape tile, const block_product *block,
                        const real *a_rows, const real *b) {
    row_cursor a = start_rows(a_rows, block->a_stride, tile.rows);
    if (block->k >= OUTER_UNROLL)
        outer_rounds(sums, tile, &a, b, block->b_stride, block->k / OUTER_UNROLL);
    for (int64_t k = round_down(block->k, OUTER_UNROLL); k < block->k; k++) {
        outer_single_term(sums, tile, &a, b + k * block->b_stride);
        advance_rows(&a, tile.rows, 1);
    }
}

#endif
