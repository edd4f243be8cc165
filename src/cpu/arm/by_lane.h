/* The outer kernel's main loop on NEON. One load brings a row of a's next LANES terms, and each FMA
 * names the lane that it needs. Every register is loaded again straight after its last use, well
 * before its next, because an in-order core would otherwise wait for each load. */
#ifndef WEFT_CPU_ARM_BY_LANE_H
#define WEFT_CPU_ARM_BY_LANE_H

#include "cpu/vector/outer.h"

enum { VECTOR_REGISTERS = 32 };

/* The FMAs are volatile, so that they and the loads stay in the order written. Clang would still
 * pair up loads across them, which "memory" forbids; GCC does not, and with it would spill. */
#ifdef __clang__
#define KEEP_LOADS_APART "memory"
#else
#define KEEP_LOADS_APART
#endif
#define FMLA_BY_LANE(lane)                                                                         \
    __asm__ volatile(BY_TYPE("fmla %0.4s, %1.4s, %2.s[", "fmla %0.2d, %1.2d, %2.d[") #lane "]"     \
                     : "+w"(sum)                                                                   \
                     : "w"(x), "w"(y)                                                              \
                     : KEEP_LOADS_APART)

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

/* Row i of a is at a_rows[i] + a_offset, so that one addition moves them all. */
typedef struct term_stream {
    const char *a_rows[MAX_TILE_ROWS];
    int64_t a_offset; /* in bytes */
    const real *b_row;
    int64_t b_stride;
    vec a_terms[MAX_TILE_ROWS], b_queue[MAX_TILE_WIDTH];
} term_stream;

INLINE const real *next_of_a(const term_stream *s, const int row) {
    return (const real *)(s->a_rows[row] + s->a_offset);
}

INLINE void skip_in_a(term_stream *s, int64_t terms) {
    s->a_offset += terms * (int64_t)sizeof(real);
    OPAQUE(s->a_offset); /* or the compiler moves a pointer for each row */
}

/* b's vectors are used in turn, row after row. This queues the one for a given turn. */
INLINE void queue_from_b(term_stream *s, const int turn, const outer_shape tile) {
    s->b_queue[turn % queue_length(tile)] = load_columns(s->b_row, turn % tile.width, tile);
    if ((turn + 1) % tile.width == 0)
        s->b_row = stepped(s->b_row, s->b_stride);
}

/* OUTER_UNROLL terms, of which the first are already in registers. */
INLINE void outer_round(outer_sums sums, const outer_shape tile, term_stream *s,
                        const bool is_last) {
    const int turns = OUTER_UNROLL * tile.width, queued = queue_length(tile);
    UNROLL
    for (int turn = 0; turn < turns; turn++) {
        const int lane = turn / tile.width % LANES, j = turn % tile.width;
        const bool a_is_spent = lane == LANES - 1 && j == tile.width - 1;
        if (lane == 0 && j == 0)
            skip_in_a(s, LANES);
        UNROLL
        for (int i = 0; i < tile.rows; i++) {
            sums[i][j] =
                accumulate_by_lane(s->b_queue[turn % queued], s->a_terms[i], lane, sums[i][j]);
            if (a_is_spent && !(is_last && turn == turns - 1))
                s->a_terms[i] = vec_load(next_of_a(s, i));
        }
        if (!is_last || turn + queued < turns)
            queue_from_b(s, turn + queued, tile);
    }
}

INLINE void outer_rounds(outer_sums sums, const outer_shape tile, term_stream *s, int64_t rounds) {
    UNROLL
    for (int i = 0; i < tile.rows; i++) {
        s->a_terms[i] = vec_load(next_of_a(s, i));
    }
    UNROLL
    for (int turn = 0; turn < queue_length(tile); turn++) {
        queue_from_b(s, turn, tile);
    }
    while (--rounds)
        outer_round(sums, tile, s, false);
    outer_round(sums, tile, s, true);
}

INLINE void outer_single_term(outer_sums sums, const outer_shape tile, term_stream *s) {
    UNROLL
    for (int i = 0; i < tile.rows; i++) {
        s->a_terms[i] = vec_splat(*next_of_a(s, i));
    }
    UNROLL
    for (int j = 0; j < tile.width; j++) {
        const vec b_vector = load_columns(s->b_row, j, tile);
        UNROLL
        for (int i = 0; i < tile.rows; i++) {
            sums[i][j] = accumulate_by_lane(b_vector, s->a_terms[i], 0, sums[i][j]);
        }
    }
    skip_in_a(s, 1);
    s->b_row = stepped(s->b_row, s->b_stride);
}

INLINE void outer_terms(outer_sums sums, const outer_shape tile, const block_product *block,
                        const real *a_rows, const real *b) {
    term_stream s;
    s.a_offset = 0;
    s.b_row = b;
    s.b_stride = block->b_stride;
    UNROLL
    for (int i = 0; i < tile.rows; i++) {
        s.a_rows[i] = (const char *)(a_rows + i * block->a_stride);
        OPAQUE(s.a_rows[i]); /* or the compiler works it out again for each load */
    }
    /* A wide tile with a ragged edge has too few registers to spare for rounds. */
    const int64_t rounds = tile.tail && tile.width > 2 ? 0 : block->k / OUTER_UNROLL;
    int64_t left = block->k - rounds * OUTER_UNROLL;
    if (rounds)
        outer_rounds(sums, tile, &s, rounds);
    for (; left > 0; left--)
        outer_single_term(sums, tile, &s);
}

#endif
