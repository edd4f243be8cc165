/* Decodes a block of weights for a kernel that takes floats. */
#ifndef WEFT_CPU_QUANTIZED_DECODE_H
#define WEFT_CPU_QUANTIZED_DECODE_H

#include "cpu/quantized/unpack.h"

/* Puts the weights of one of a tile's vectors, for a pair of quads that begins at this row of the
 * block, wherever `target` says. */
typedef void pair_writer(const void *target, int vector, int64_t row, const vec weights[PAIR_ROWS]);

INLINE void decode_group(const input_block *block, const code_tile *tile, int64_t group,
                         int64_t first, int64_t end, const bool has_minimum, pair_writer *write,
                         const void *target) {
    const quantization q = tile->b->q;
    const code_scheme scheme = has_minimum ? STEPPED_WITH_MINIMUM : q.scheme;
    factors f[TILE_VECTORS];
    UNROLL
    for (int j = 0; j < TILE_VECTORS; j++) {
        f[j] = load_factors(scheme, q.bits, tile, j, (uint64_t)group);
    }
    for (int64_t row = first; row < end; row += PAIR_ROWS) {
        UNROLL
        for (int j = 0; j < TILE_VECTORS; j++) {
            words quads[2];
            vec weights[PAIR_ROWS];
            load_pair(quads, scheme, q.bits, tile, j, (uint64_t)row, 0);
            UNROLL
            for (int k = 0; k < PAIR_ROWS; k++) {
                weights[k] = decoded_row(quads[k / QUAD_ROWS], k % QUAD_ROWS, &f[j], has_minimum);
            }
            write(target, j, row - block->k, weights);
        }
    }
}

/* All of the block's slices in one tile's columns. */
INLINE void decode_tile(const input_block *block, const code_panels *b, int64_t column,
                        pair_writer *write, const void *target) {
    const code_tile tile = tile_at(b, column);
    const int64_t last = block->k + round_up(block->depth, CODE_SLICE);
    for (int64_t row = block->k, group = row / b->q.group; row < last; group++) {
        const int64_t end = min_i64(last, (group + 1) * b->q.group);
        if (b->q.scheme == STEPPED_WITH_MINIMUM)
            decode_group(block, &tile, group, row, end, true, write, target);
        else
            decode_group(block, &tile, group, row, end, false, write, target);
        row = end;
    }
}

#endif
