#include "cpu/quantized/operands.h"

#include "cpu/copy.h"

panel_set locate_codes(const input_block *block) {
    const code_panels b = panels_of(block);
    const int64_t band_bytes = (int64_t)b.q.bits * LINE_BYTES;
    return (panel_set){.data = (const char *)b.codes + block->k / BAND_ROWS * band_bytes,
                       .count = divide_up(block->count, PANEL_COLUMNS),
                       .bytes = divide_up(block->depth, BAND_ROWS) * band_bytes,
                       .stride = b.code_stride};
}

static inline float element_at(const weft_type type, const char *row, int64_t index) {
    if (type == WEFT_F32)
        return ((const float *)row)[index];
    const uint16_t half = ((const uint16_t *)row)[index];
    return type == WEFT_F16 ? widen_f16(half) : widen_bf16(half);
}

static void gather_row(float *to, view row, const int32_t *order, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        to[i] = order[i] < 0 ? 0 : element_at(row.type, row.data, order[i] * row.column_stride);
}

void read_activations(const input_block *strip, int64_t row, int64_t rows, int64_t k, int64_t depth,
                      float *to, int64_t stride) {
    const weft_format *format = strip->p->b_format;
    const view from = view_from(strip->a, strip->first + row, 0);
    const int64_t present = min_i64(depth, strip->depth - k), first_k = strip->k + k;
    if (format->quantization.reordered)
        for (int64_t i = 0; i < rows; i++)
            gather_row(to + i * stride, view_from(from, i, 0),
                       row_order(format, strip->b.data) + first_k, present);
    else
        copy_block(strip->e, (view){(char *)to, WEFT_F32, stride, 1}, view_from(from, 0, first_k),
                   rows, present);
    for (int64_t i = 0; present < depth && i < rows; i++)
        memset(to + i * stride + present, 0, (size_t)(depth - present) * sizeof *to);
}

void stage_floats(const input_block *strip, char *to) {
    read_activations(strip, 0, strip->count, 0, round_up(strip->depth, CODE_SLICE), (float *)to,
                     staged_stride(strip->depth));
}

int64_t even_block_depth(int64_t depth, int64_t most) {
    const int64_t chunks = divide_up(max_i64(depth, 1), CODE_DEPTH);
    return divide_up(chunks, divide_up(chunks, most / CODE_DEPTH)) * CODE_DEPTH;
}
