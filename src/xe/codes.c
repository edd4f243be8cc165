#include "xe/codes.h"

#include "core/arithmetic.h"

enum { WORD_BITS = 16 };

_Static_assert((int)CODES_CENTRED == CENTRED && (int)CODES_ZERO_POINT == ZERO_POINT &&
                   (int)CODES_E2M1 == E2M1 && (int)CODES_STEPPED == STEPPED &&
                   (int)CODES_WITH_MINIMUM == STEPPED_WITH_MINIMUM,
               "the kernels number the schemes as core does");
_Static_assert((int)PORTABLE_DEPTH == CODE_SLICE && (int)WORD_BITS == CODE_SLICE,
               "a step along K is a slice, whose codes fill `bits` words");

code_layout layout_of_codes(const weft_format *format) {
    const quantization *q = &format->quantization;
    const int64_t factors = divide_up(q->depth, q->group) * format->n;
    return (code_layout){.scheme = q->scheme,
                         .bits = q->bits,
                         .group = q->group,
                         .columns = format->n,
                         .codes = factors * (int64_t)sizeof(code_factors),
                         .order = q->reordered ? format->order_offset * (int64_t)sizeof(float) : 0};
}

int64_t code_elements(const weft_format *format) {
    const code_layout layout = layout_of_codes(format);
    const int64_t words =
        divide_up(format->quantization.depth, CODE_SLICE) * layout.bits * layout.columns;
    return divide_up(layout.codes + words * (int64_t)sizeof(uint16_t), sizeof(float));
}

/* Where one slice of a block lies, from the block's first column on. */
typedef struct stored_slice {
    code_factors *factors;
    uint16_t *words;
    int64_t columns;
} stored_slice;

/* It has no columns if it lies beyond the stored rows. */
static stored_slice find_slice(const weft_format *format, const code_block *block, int32_t slice,
                               const void *matrix) {
    const code_layout layout = layout_of_codes(format);
    const int64_t row = block->row + (int64_t)slice * CODE_SLICE;
    const int64_t column = block->half * half_columns(format) + block->column;
    if (row >= format->quantization.depth)
        return (stored_slice){0};
    uint16_t *words = (uint16_t *)((const char *)matrix + layout.codes);
    return (stored_slice){(code_factors *)matrix + row / layout.group * layout.columns + column,
                          words + row / CODE_SLICE * layout.bits * layout.columns + column,
                          min_i64(CODE_WIDTH, half_columns(format) - block->column)};
}

void put_codes(const weft_format *format, const code_block *block, void *matrix) {
    for (int32_t slice = 0; slice < CODE_SLICES; slice++) {
        const stored_slice to = find_slice(format, block, slice, matrix);
        for (int64_t j = 0; j < to.columns; j++) {
            to.factors[j] = (code_factors){block->scale[slice][j], narrow_to_f16(block->minimum[j]),
                                           block->step[slice][j], block->zero[slice][j]};
            uint16_t *word = to.words + j;
            uint32_t window = 0, held = 0;
            for (int32_t row = slice * CODE_SLICE; row < (slice + 1) * CODE_SLICE; row++) {
                window |= (block->codes[row / 4][j] >> 8 * (row % 4) & 0xFF) << held;
                held += (uint32_t)format->quantization.bits;
                if (held >= WORD_BITS) {
                    *word = (uint16_t)window;
                    word += format->n;
                    window >>= WORD_BITS;
                    held -= WORD_BITS;
                }
            }
        }
    }
}

void get_codes(const weft_format *format, code_block *block, const void *matrix) {
    const uint32_t bits = (uint32_t)format->quantization.bits;
    memset(block->codes, 0, sizeof block->codes);
    for (int32_t slice = 0; slice < CODE_SLICES; slice++) {
        const stored_slice from = find_slice(format, block, slice, matrix);
        for (int64_t j = 0; j < from.columns; j++) {
            block->scale[slice][j] = from.factors[j].scale;
            block->minimum[j] = widen_f16(from.factors[j].minimum);
            block->step[slice][j] = from.factors[j].step;
            block->zero[slice][j] = from.factors[j].zero;
            const uint16_t *word = from.words + j;
            uint32_t window = 0, held = 0;
            for (int32_t row = slice * CODE_SLICE; row < (slice + 1) * CODE_SLICE; row++) {
                if (held < bits) {
                    window |= (uint32_t)*word << held;
                    word += format->n;
                    held += WORD_BITS;
                }
                block->codes[row / 4][j] |= (window & ((1U << bits) - 1)) << 8 * (row % 4);
                window >>= bits;
                held -= bits;
            }
        }
    }
}
