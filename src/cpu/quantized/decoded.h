/* The kernel for many rows of f32 activations: it decodes a block of weights into the f32 outer
 * kernel's panels. Under `reproducible` it gives the bits of that kernel on the decoded weights. */
#ifndef WEFT_CPU_QUANTIZED_DECODED_H
#define WEFT_CPU_QUANTIZED_DECODED_H

#include "cpu/quantized/decode.h"
#include "cpu/quantized/outer.h"

typedef struct float_target {
    float *first_row[TILE_VECTORS];
    int64_t stride;
} float_target;

INLINE void write_floats(const void *target, int vector, int64_t row,
                         const vec weights[PAIR_ROWS]) {
    const float_target *own = target;
    UNROLL
    for (int k = 0; k < PAIR_ROWS; k++) {
        vec_store(own->first_row[vector] + (row + k) * own->stride, weights[k]);
    }
}

static panel_set decode_to_floats(const input_block *block, char *to) {
    const code_panels b = panels_of(block);
    const int64_t panel = block->e->panel, elements = panel * round_up(block->depth, CODE_SLICE);
    for (int64_t column = 0; column < block->count; column += TILE_COLUMNS) {
        float_target target = {.stride = panel};
        UNROLL
        for (int j = 0; j < TILE_VECTORS; j++) {
            const int64_t own = column + j * LANES;
            target.first_row[j] = (float *)to + own / panel * elements + own % panel;
        }
        decode_tile(block, &b, column, write_floats, &target);
    }
    const int64_t size = elements * (int64_t)sizeof(float);
    return (panel_set){to, divide_up(block->count, panel), size, size};
}

static const char *shape_decoded(const problem *p, const engine *e, narrow_shape *shape) {
    if (e->panel % LANES)
        return "the f32 kernel's panels are narrower than its vectors";
    shape_for_outer(p, e, shape);
    shape->b_cycles = (DECODE_CYCLES + 2 * FMA_CYCLES) / LANES;
    return NULL;
}

const narrow_kernel KERNEL_SYMBOL(decoded) = {
    KERNEL_IDENTITY(decoded), .choose_shape = shape_decoded, .stage_a = stage_floats,
    .locate_b = locate_codes, .stage_b = decode_to_floats,   .multiply = multiply_by_outer};

#endif
