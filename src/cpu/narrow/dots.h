/* Inner products of a few rows with unpacked weights whose columns are contiguous, as a linear
 * layer's are. The weights are read once, where they lie, and widened in registers. An ISA
 * defines what words.h asks for, and the two functions below. */
#ifndef WEFT_CPU_NARROW_DOTS_H
#define WEFT_CPU_NARROW_DOTS_H

#include "cpu/copy.h"
#include "cpu/narrow/words.h"

/* Bytes in order, each widened to s16. */
INLINE vec load_as_shorts(const char *from, bool is_signed);
INLINE uint32_t sum_integers(vec x);

/* Columns are streams from memory, and prefetchers follow several of them better than one. */
enum { DOT_ROWS = 3, DOT_COLUMNS = 4 };
/* A strip stays in L1. */
enum { DOT_STRIP_BYTES = 24 * 1024, STEP_BYTES = sizeof(vec) / 2 };

typedef vec dot_sums[DOT_ROWS][DOT_COLUMNS];

/* Plain rows, block_k apart, and padded with zeros to whole vectors. */
static void stage_dot_rows(const input_block *strip, char *to) {
    const view a = view_from(strip->a, strip->first, strip->k);
    const int64_t size = is_integer(a.type) ? 2 : 4, pitch = strip->shape->block_k;
    const int64_t lanes = (int64_t)sizeof(vec) / size, whole = round_down(strip->depth, lanes);
    for (int64_t row = 0; whole < strip->depth && row < strip->count; row++)
        memset(to + (row * pitch + whole) * size, 0, sizeof(vec));
    if (!is_integer(a.type)) {
        copy_block(strip->e, (view){to, WEFT_F32, pitch, 1}, a, strip->count, strip->depth);
        return;
    }
    for (int64_t row = 0; row < strip->count; row++) {
        int16_t *shorts = (int16_t *)to + row * pitch;
        const char *from = view_from(a, row, 0).data;
        int64_t k = 0;
        for (; a.column_stride == 1 && k < whole; k += lanes)
            vec_store((float *)(shorts + k), load_as_shorts(from + k, a.type == WEFT_S8));
        for (; k < strip->depth; k++) {
            const uint8_t byte = (uint8_t)from[k * a.column_stride];
            shorts[k] = (int16_t)(a.type == WEFT_S8 ? (int8_t)byte : byte);
        }
    }
}

static panel_set locate_columns(const input_block *block) {
    const view b = unpacked_block(block);
    const int64_t size = type_size(b.type);
    return (panel_set){b.data, block->count, block->depth * size, b.column_stride * size};
}

/* `offset` is in b's bytes, of which a has twice as many. */
INLINE void add_dot_step(dot_sums sums, const word_kind kind, const int rows, const char *a,
                         int64_t a_pitch, const char *const *columns, int64_t offset) {
    vec terms[DOT_ROWS];
    UNROLL
    for (int i = 0; i < rows; i++) {
        terms[i] = vec_load((const float *)(a + i * a_pitch + 2 * offset));
    }
    UNROLL
    for (int j = 0; j < DOT_COLUMNS; j++) {
        const void *from = columns[j] + offset;
        const vec weights = kind == WIDENED_F16    ? vec_widen_f16(from)
                            : kind == WIDENED_BF16 ? vec_widen_bf16(from)
                                                   : load_as_shorts(from, true);
        UNROLL
        for (int i = 0; i < rows; i++) {
            sums[i][j] = add_products(kind, terms[i], EVERY_LANE, weights, sums[i][j]);
        }
    }
}

/* Beyond the last column a tile repeats it, into the spare columns of the sums. */
INLINE void multiply_dot_tile(const word_kind kind, const int rows, const strip_product *product,
                              int64_t first) {
    const panel_set b = product->b;
    const int64_t a_pitch = product->block->shape->block_k * (has_integer_sums(kind) ? 2 : 4);
    const int64_t whole = round_down(b.bytes, STEP_BYTES);
    const char *columns[DOT_COLUMNS];
    dot_sums sums;
    UNROLL
    for (int j = 0; j < DOT_COLUMNS; j++) {
        columns[j] = b.data + min_i64(first + j, b.count - 1) * b.stride;
        UNROLL
        for (int i = 0; i < rows; i++) {
            sums[i][j] = vec_splat(0);
        }
    }
    for (int64_t offset = 0; offset < whole; offset += STEP_BYTES)
        add_dot_step(sums, kind, rows, product->a, a_pitch, columns, offset);
    if (whole < b.bytes) {
        _Alignas(vec) char tails[DOT_COLUMNS][STEP_BYTES] = {{0}};
        UNROLL
        for (int j = 0; j < DOT_COLUMNS; j++) {
            for (int64_t i = 0; i < b.bytes - whole; i++) {
                OPAQUE(i); /* a call to memcpy would spill the sums */
                tails[j][i] = columns[j][whole + i];
            }
            columns[j] = tails[j];
        }
        add_dot_step(sums, kind, rows, product->a + 2 * whole, a_pitch, columns, 0);
    }
    UNROLL
    for (int i = 0; i < rows * DOT_COLUMNS; i++) {
        const int64_t at = i / DOT_COLUMNS * product->sums_stride + first + i % DOT_COLUMNS;
        const vec sum = sums[i / DOT_COLUMNS][i % DOT_COLUMNS];
        uint32_t *exact = product->sums;
        float *rounded = product->sums;
        if (has_integer_sums(kind))
            exact[at] = (product->adds ? exact[at] : 0) + sum_integers(sum);
        else
            rounded[at] = (product->adds ? rounded[at] : 0) + vec_sum(sum);
    }
}

INLINE void multiply_dots_of(const word_kind kind, const strip_product *product) {
    for (int64_t first = 0; first < product->b.count; first += DOT_COLUMNS) {
        if (product->rows == 1)
            multiply_dot_tile(kind, 1, product, first);
        else if (product->rows == 2)
            multiply_dot_tile(kind, 2, product, first);
        else
            multiply_dot_tile(kind, DOT_ROWS, product, first);
    }
}

static void multiply_dots(const strip_product *product) {
    const weft_type type = product->block->b.type;
    if (type == WEFT_F16)
        multiply_dots_of(WIDENED_F16, product);
    else if (type == WEFT_BF16)
        multiply_dots_of(WIDENED_BF16, product);
    else
        multiply_dots_of(WIDENED_BYTES, product);
}

static const char *shape_dots(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    if (type_size(p->b.type) >= WORD || is_fp8(p->b.type) || p->b_format ||
        (p->b.row_stride != 1 && p->k > 1))
        return "it needs unpacked f16, bf16 or s8 weights, with contiguous columns";
    if (p->reproducible && !is_integer(p->b.type))
        return "dot products do not sum in the reproducible order";
    const int64_t size = 2 * type_size(p->b.type), lanes = (int64_t)sizeof(vec) / size;
    const int64_t strips = divide_up(p->m, DOT_ROWS), k = max_i64(p->k, 1);
    shape->strip = divide_up(p->m, strips);
    shape->column_step = PANEL_COLUMNS;
    const int64_t blocks = divide_up(k, DOT_STRIP_BYTES / (shape->strip * size));
    shape->block_k = round_up(divide_up(k, blocks), CACHE_LINE);
    shape->a_bytes = shape->strip * shape->block_k * size;
    /* A vector's multiply-add, its widening, and a sum across the lanes at the end of a block. */
    shape->term_cycles =
        (0.7 + 0.7 / (double)shape->strip) / (double)lanes + 5 * (double)blocks / (double)k;
    shape->a_cycles = p->a.column_stride == 1 ? 1 / (double)lanes : 1;
    return NULL;
}

#endif
