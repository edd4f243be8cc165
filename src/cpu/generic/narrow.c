/* Integer products in portable C, in loops that compilers can vectorise. f16 and bf16 need no
 * kernel here: the f32 ones take them a widened block at a time. */
#include "cpu/narrow/lines.h"
#include "cpu/narrow/panels.h"

enum { STRIP = 8, DEPTH = 256 };

/* Both operands become plain runs of s16 along k, whose inner product most ISAs have a word for. */
static uint32_t inner_product(const int16_t *x, const int16_t *y, int64_t chunks) {
    int32_t sum = 0;
    for (int64_t i = 0; i < chunks * CHUNK; i++)
        sum += x[i] * y[i];
    return (uint32_t)sum;
}

static const char *shape_int8(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    shape->strip = min_i64(p->m, STRIP);
    shape->column_step = PANEL_COLUMNS;
    shape->block_k = DEPTH;
    fit_lines(p, WEFT_S8, sizeof(int16_t), shape);
    shape->b_bytes = PANEL_COLUMNS * shape->block_k * (int64_t)sizeof(int16_t);
    shape->term_cycles = 0.25;
    shape->b_cycles = 1;
    return dense_type_refusal(p, WEFT_S8, false);
}

static void widen_run(int16_t *restrict to, view from, int64_t count) {
    const int16_t flip = from.type == WEFT_S8 ? 0x80 : 0;
    const uint8_t *restrict bytes = (const uint8_t *)from.data;
    for (int64_t i = 0; i < count; i++)
        to[i] = (int16_t)((bytes[i * from.column_stride] ^ flip) - flip);
    memset(to + count, 0, (size_t)(round_up(count, CHUNK) - count) * sizeof *to);
}

static void stage_rows(const input_block *strip, char *to) {
    for (int64_t row = 0; row < strip->count; row++)
        widen_run((int16_t *)to + row * strip->shape->block_k,
                  view_from(strip->a, strip->first + row, strip->k), strip->depth);
}

static void widen_packed_column(int16_t *restrict to, const int8_t *restrict from, int64_t depth) {
    for (int64_t line = 0; line < round_up(depth, CHUNK) / WORD; line++)
        for (int64_t term = 0; term < WORD; term++)
            to[line * WORD + term] = (int16_t)from[line * CACHE_LINE + term];
}

static panel_set stage_columns(const input_block *block, char *to) {
    const int64_t pitch = block->shape->block_k * (int64_t)sizeof(int16_t);
    const panel_set packed = block->p->b_format ? locate_panels(block) : (panel_set){0};
    for (int64_t j = 0; j < block->count; j++) {
        int16_t *column = (int16_t *)(to + j * pitch);
        if (packed.data)
            widen_packed_column(column,
                                (const int8_t *)packed.data + j / PANEL_COLUMNS * packed.stride +
                                    j % PANEL_COLUMNS * WORD,
                                block->depth);
        else
            widen_run(column, transposed_if(true, view_from(unpacked_block(block), 0, j)),
                      block->depth);
    }
    return (panel_set){to, block->count, pitch, pitch};
}

static void multiply_int8(const strip_product *product) {
    const int64_t chunks = divide_up(product->block->depth, CHUNK);
    for (int64_t j = 0; j < product->b.count; j++) {
        const int16_t *column = (const int16_t *)(product->b.data + j * product->b.stride);
        for (int64_t i = 0; i < product->rows; i++) {
            uint32_t *sum = (uint32_t *)product->sums + i * product->sums_stride + j;
            const int16_t *row = (const int16_t *)(product->a + i * product->b.stride);
            *sum = (product->adds ? *sum : 0) + inner_product(row, column, chunks);
        }
    }
}

static double spin_int8(int64_t rounds) {
    enum { ROUNDS_PER_TURN = 8 }; /* a round of the vector kernels is so much shorter */
    static const int16_t values[DEPTH] = {1};
    const int16_t *volatile opaque = values;
    volatile uint32_t sum = 0;
    const int64_t turns = divide_up(rounds, ROUNDS_PER_TURN);
    for (int64_t turn = 0; turn < turns; turn++)
        sum = inner_product(opaque, opaque, DEPTH / CHUNK);
    (void)sum;
    return 2.0 * DEPTH * (double)turns;
}

const narrow_kernel generic_int8 = {.name = "generic_int8",
                                    .isa = "generic",
                                    .choose_shape = shape_int8,
                                    .stage_a = stage_rows,
                                    .locate_b = locate_panels,
                                    .stage_b = stage_columns,
                                    .multiply = multiply_int8,
                                    .spin = spin_int8,
                                    .spin_type = WEFT_S8};
