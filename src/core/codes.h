/* Quantised weights in the one form that back ends see. Importers and the quantiser produce it a
 * block at a time, and each back end lays the blocks out for its own kernels. */
#ifndef WEFT_CORE_CODES_H
#define WEFT_CORE_CODES_H

#include "core/half.h"

#include <stdalign.h>
#include <stdbool.h>
#include <weft/weft.h>

/* How an unsigned code of `bits` bits decodes, in f32 with one rounding. `middle` is 2^(bits - 1).
 * Scales may be negative. */
typedef enum code_scheme {
    NOT_QUANTIZED,
    CENTRED,    /* scale * (code - middle); 4, 5 or 8 bits */
    ZERO_POINT, /* scale * (code - zero); 4 or 8 bits */
    E2M1,       /* 2^(step - 127) * e2m1(code); 4 bits in groups of 32 */
    /* In these two, K is a multiple of 256, and so many rows share an f16 scale and minimum. */
    STEPPED,             /* scale * (int8_t)step * (code - middle); 6 bits in groups of 16 */
    STEPPED_WITH_MINIMUM /* scale * step * code - minimum * zero; 4 or 5 bits in groups of 32, and
                            step and zero are below 64 */
} code_scheme;

typedef struct quantization {
    code_scheme scheme;
    int32_t bits;
    weft_type scale_type; /* f16, bf16 or f32: one that holds every scale exactly */
    /* Whether the stored rows differ from b's, to bring each group's together or to pad it to whole
     * slices. Each matrix then has a row_order, and a is read through that. */
    bool reordered;
    int64_t group; /* stored rows that share a scale, a step and a zero: a multiple of CODE_SLICE */
    int64_t depth; /* stored rows: k, unless reordered */
} quantization;

enum { CODE_DEPTH = 256, CODE_WIDTH = 64, CODE_SLICE = 16, CODE_SLICES = CODE_DEPTH / CODE_SLICE };

/* Beyond the stored rows and the half's columns, codes are 0, and so is all else that a slice
 * wholly beyond them has. Kernels pad a with zeros, so those weights need not decode to 0. */
typedef struct code_block {
    int32_t half;        /* of a gate, or 0 */
    int64_t row, column; /* within the half; multiples of the block's sides */

    /* Byte i of codes[r][c] is row 4 * r + i of column c. */
    alignas(64) uint32_t codes[CODE_DEPTH / 4][CODE_WIDTH];
    /* For each slice of rows, repeated where slices share them. Only those that the scheme names
     * are set. get_codes sets the same ones. */
    float scale[CODE_SLICES][CODE_WIDTH];
    uint8_t step[CODE_SLICES][CODE_WIDTH];
    uint8_t zero[CODE_SLICES][CODE_WIDTH];
    float minimum[CODE_WIDTH];
} code_block;

/* Twice the e2m1 values, which makes them integers. */
static inline int32_t doubled_e2m1(uint32_t code) {
    static const int8_t values[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
    return values[code];
}

/* The factor that goes with those: 2^(step - 128), subnormal for the two lowest steps. */
static inline float halved_e8m0(uint32_t step) {
    return float_from_bits(step < 2 ? 0x00200000U << step : (step - 1) << 23);
}

/* The definition of every scheme. */
static inline float decode_weight(const quantization *q, const code_block *block, int32_t row,
                                  int32_t column) {
    const int32_t slice = row / CODE_SLICE, middle = 1 << (q->bits - 1);
    const int32_t code = (int32_t)(block->codes[row / 4][column] >> 8 * (row % 4) & 0xFF);
    const float *scale = &block->scale[slice][column];
    const uint8_t *step = &block->step[slice][column], *zero = &block->zero[slice][column];
    switch (q->scheme) {
    case ZERO_POINT:
        return *scale * (float)(code - *zero);
    case E2M1:
        return halved_e8m0(*step) * (float)doubled_e2m1((uint32_t)code);
    case STEPPED:
        return *scale * (float)(int8_t)*step * (float)(code - middle);
    case STEPPED_WITH_MINIMUM:
        return *scale * (float)*step * (float)code - block->minimum[column] * (float)*zero;
    default:
        return *scale * (float)(code - middle);
    }
}

#endif
