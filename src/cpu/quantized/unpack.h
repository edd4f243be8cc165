/* From the packed layout to registers. `scheme` and `bits` may be constants or not. */
#ifndef WEFT_CPU_QUANTIZED_UNPACK_H
#define WEFT_CPU_QUANTIZED_UNPACK_H

#include "core/types.h"
#include "cpu/quantized/operands.h"
#include "cpu/vector/tiles.h"

enum {
    TILE_COLUMNS = TILE_VECTORS * LANES,
    TILE_PANELS = (TILE_COLUMNS + PANEL_COLUMNS - 1) / PANEL_COLUMNS,
    PAIR_ROWS = 2 * QUAD_ROWS
};

/* Bytes by which prefetches lead the codes: more than memory delivers while one load waits. */
enum { CODES_AHEAD = 2048, FACTORS_AHEAD = 512 };

/* clang-format off */
#define EACH_FORMAT(X)                                                                             \
    X(CENTRED, 4) X(CENTRED, 5) X(CENTRED, 8) X(ZERO_POINT, 4) X(ZERO_POINT, 8) X(E2M1, 4)         \
    X(STEPPED, 6) X(STEPPED_WITH_MINIMUM, 4) X(STEPPED_WITH_MINIMUM, 5)
/* clang-format on */
#define FORMAT_NAME(scheme, bits) FORMAT_##scheme##_##bits,
enum { EACH_FORMAT(FORMAT_NAME) FORMATS };

static inline int format_index(const quantization *q) {
#define FORMAT_INDEX(scheme, bits) [scheme][bits] = FORMAT_##scheme##_##bits,
    static const uint8_t indices[][9] = {EACH_FORMAT(FORMAT_INDEX)};
    return indices[q->scheme][q->bits];
}

INLINE uint32_t middle_code(const code_scheme scheme, const int bits) {
    return scheme == E2M1 ? E2M1_MIDDLE : 1U << (bits - 1);
}

/* The columns of one register tile. */
typedef struct code_tile {
    const code_panels *b;
    const uint8_t *codes, *factors;
    int64_t code_stride, factor_stride;
    int64_t lane; /* of the first column in its panel */
} code_tile;

INLINE code_tile tile_at(const code_panels *b, int64_t column) {
    const int64_t panel = column / PANEL_COLUMNS;
    const int64_t lane = (int)TILE_COLUMNS < PANEL_COLUMNS ? column % PANEL_COLUMNS : 0;
    return (code_tile){b,
                       b->codes + panel * b->code_stride + lane * QUAD_ROWS,
                       b->factors + panel * b->factor_stride,
                       b->code_stride,
                       b->factor_stride,
                       lane};
}

/* Into L2, which can have more lines on their way than L1. */
INLINE void prefetch_at(const uint8_t *base, int64_t offset) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the matrix */
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)offset), 0, 2);
}

/* Bytes of one panel's codes for so many rows. */
INLINE int64_t code_bytes(const int bits, int64_t rows) {
    return rows * bits * (PANEL_COLUMNS / 8);
}

INLINE void prefetch_codes(const code_tile *tile, const int vectors, const int bits, int64_t row,
                           const int rows) {
    UNROLL
    for (int panel = 0; panel * PANEL_COLUMNS < vectors * LANES; panel++) {
        const int64_t first = panel * tile->code_stride + code_bytes(bits, row) + CODES_AHEAD;
        UNROLL
        for (int line = 0; line < rows / QUAD_ROWS; line++) {
            if (line * LINE_BYTES < code_bytes(bits, rows))
                prefetch_at(tile->codes, first + line * LINE_BYTES);
        }
    }
}

/* Two quads of one of the tile's vectors, from `row` + `further` on. Where the second term is a
 * constant, the first must begin a slice. */
INLINE void load_pair(words quads[2], const code_scheme scheme, const int bits,
                      const code_tile *tile, const int vector, uint64_t row, const int further) {
    const uint8_t *codes = tile->codes + vector * LANES / PANEL_COLUMNS * tile->code_stride +
                           vector * LANES % PANEL_COLUMNS * QUAD_ROWS;
    if (bits == 8) {
        quads[0] = load_words(codes + code_bytes(8, (int64_t)row + further));
        quads[1] = load_words(codes + code_bytes(8, (int64_t)row + further + QUAD_ROWS));
        return;
    }
    const uint64_t within = bits == 4 ? row : row % BAND_ROWS;
    const uint8_t *band = codes + code_bytes(bits, (int64_t)(row - within));
    const words nibbles = load_words(band + code_bytes(4, (int64_t)within + further));
    quads[0] = nibbles & 0x0F0F0F0F;
    quads[1] = nibbles >> 4 & 0x0F0F0F0F;
    if (scheme == E2M1) {
        quads[0] = e2m1_codes(quads[0]);
        quads[1] = e2m1_codes(quads[1]);
    } else if (bits > 4) {
        const uint32_t upper_bits = (uint32_t)bits - 4, mask = bits == 5 ? 0x10101010 : 0x30303030;
        const uint32_t first_bit = (uint32_t)(within + further) / QUAD_ROWS * upper_bits;
        const words upper =
            load_words(band + (NIBBLE_LINES + first_bit / 8) * LINE_BYTES) >> first_bit % 8;
        quads[0] |= upper << 4 & mask;
        quads[1] |= upper << (4 - upper_bits) & mask;
    }
}

/* Every weight is scale * (code - zero) - minimum, with one rounding. */
typedef struct factors {
    vec scale, minimum;
    words zero;
} factors;

INLINE factors load_factors(const code_scheme scheme, const int bits, const code_tile *tile,
                            const int vector, uint64_t group) {
    const int64_t lane = tile->lane + vector * LANES % PANEL_COLUMNS;
    const uint8_t *records = tile->factors + vector * LANES / PANEL_COLUMNS * tile->factor_stride;
    factors f = {.minimum = vec_splat(0), .zero = splat_word(middle_code(scheme, bits))};
    const uint8_t *newest;
    if (scheme == STEPPED_WITH_MINIMUM) {
        const minimum_record *record = (const minimum_record *)records + group / MINIMUM_GROUPS;
        const uint32_t index = group % MINIMUM_GROUPS;
        const words step = widen_bytes(&record->step[index][lane]);
        const words nibbles = widen_bytes(&record->zero_nibbles[index / 2][lane]);
        const words zero = (step >> 2 & 0x30) | (nibbles >> index % 2 * 4 & 15);
        f.scale = vec_widen_f16(&record->scale[lane]) * to_floats(step & 63);
        f.minimum = vec_widen_f16(&record->minimum[lane]) * to_floats(zero);
        f.zero = splat_word(0);
        newest = records + group * (sizeof *record / MINIMUM_GROUPS);
    } else if (scheme == STEPPED) {
        const stepped_record *record = (const stepped_record *)records + group / CODE_SLICES;
        const words step = widen_bytes((const uint8_t *)&record->step[group % CODE_SLICES][lane]);
        f.scale = vec_widen_f16(&record->scale[lane]) * to_floats((step ^ 128) - 128);
        newest = records + group * (sizeof *record / CODE_SLICES);
    } else if (scheme == E2M1) {
        newest = records + group * PANEL_COLUMNS;
        const words step = widen_bytes(newest + lane), is_subnormal = (words)((ints)step < 2);
        f.scale = (vec)((is_subnormal & (step + 1) << 21) | (~is_subnormal & (step - 1) << 23));
    } else {
        const weft_type type = tile->b->q.scale_type;
        newest = records + group * (uint64_t)tile->b->record_bytes;
        f.scale = type == WEFT_F16    ? vec_widen_f16((const uint16_t *)newest + lane)
                  : type == WEFT_BF16 ? vec_widen_bf16((const uint16_t *)newest + lane)
                                      : vec_load((const float *)newest + lane);
        if (scheme == ZERO_POINT)
            f.zero = widen_bytes(newest + tile->b->record_bytes - PANEL_COLUMNS + lane);
    }
    if (vector * LANES % PANEL_COLUMNS == 0)
        prefetch_at(newest, FACTORS_AHEAD);
    return f;
}

/* Row `index` of a quad, exactly as it is defined. */
INLINE vec decoded_row(words quad, const int index, const factors *f, const bool has_minimum) {
    const vec code = to_floats(byte_at(quad, index));
    return has_minimum ? vec_fma(code, f->scale, -f->minimum)
                       : vec_mul(vec_sub(code, to_floats(f->zero)), f->scale);
}

#endif
