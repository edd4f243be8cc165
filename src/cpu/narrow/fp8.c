/* fp8 on every CPU: blocks are widened to f32 as they are staged, multiplied by their scales, and
 * handed to the best f32 kernel, in the published order. */
#include "cpu/copy.h"
#include "cpu/quantized/operands.h"
#include "cpu/quantized/outer.h"
#include "cpu/weights.h"

_Static_assert(REPRODUCIBLE_RUN % SCALE_BLOCK == 0, "a block of k begins a block of scales");

static const double WIDENING_CYCLES = 1.5;

static const char *shape_fp8(const problem *p, const engine *e, narrow_shape *shape) {
    shape_for_outer(p, e, shape);
    shape->a_cycles = shape->b_cycles = WIDENING_CYCLES;
    return is_fp8(p->b.type) ? NULL : "it needs fp8";
}

static void apply_scale(const engine *e, view x, int64_t rows, int64_t columns, view scale) {
    e->routines->apply(&(block_pass){.kind = WEFT_OP_SCALE,
                                     .value = {*(const float *)scale.data},
                                     .rows = rows,
                                     .columns = columns,
                                     .x = x.data,
                                     .x_stride = x.row_stride});
}

static void stage_rows(const input_block *strip, char *to) {
    const problem *p = strip->p;
    const view staged = {to, WEFT_F32, staged_stride(strip->depth), 1};
    copy_block(strip->e, staged, view_from(strip->a, strip->first, strip->k), strip->count,
               strip->depth);
    if (p->scaling.kind != BLOCK_SCALES)
        return;
    const view scales = matrix_view(&p->scaling.a, &p->batch, strip->batch);
    for (int64_t row = 0; row < strip->count; row++)
        for (int64_t k = 0; k < strip->depth; k += SCALE_BLOCK)
            apply_scale(strip->e, view_from(staged, row, k), 1,
                        min_i64(SCALE_BLOCK, strip->depth - k),
                        view_from(scales, strip->first + row, (strip->k + k) / SCALE_BLOCK));
}

/* In pieces that lie within one panel and one block of scales. */
static void scale_panels(const input_block *block, view panels) {
    const problem *p = block->p;
    const view scales = matrix_view(&p->scaling.b, &p->batch, block->batch);
    const int64_t panel = panels.row_stride;
    for (int64_t done = 0, count; done < block->count; done += count) {
        const int64_t column = block->half * (p->n / 2) + block->first + done;
        count = min_i64(min_i64(panel - done % panel, SCALE_BLOCK - column % SCALE_BLOCK),
                        block->count - done);
        for (int64_t k = 0; k < block->depth; k += SCALE_BLOCK)
            apply_scale(block->e, view_from(panels, done / panel * block->depth + k, done % panel),
                        min_i64(SCALE_BLOCK, block->depth - k), count,
                        view_from(scales, (block->k + k) / SCALE_BLOCK, column / SCALE_BLOCK));
    }
}

static panel_set stage_columns(const input_block *block, char *to) {
    const problem *p = block->p;
    const int64_t panel = block->e->panel, bytes = block->depth * panel * type_size(WEFT_F32);
    const view panels = {to, WEFT_F32, panel, 1};
    if (p->b_format)
        copy_weights(block->e, to,
                     &(weight_block){p->b_format, block->b.data, block->half, block->k,
                                     block->first, block->depth, block->count});
    else
        copy_block_to_panels(block->e, panels, block->depth * panel, unpacked_block(block),
                             block->depth, block->count);
    if (p->scaling.kind == BLOCK_SCALES)
        scale_panels(block, panels);
    return (panel_set){to, divide_up(block->count, panel), bytes, bytes};
}

/* Widening is slower than memory, so packed weights are not worth prefetching. */
static panel_set locate_nothing(const input_block *block) {
    (void)block;
    return (panel_set){0};
}

const narrow_kernel generic_fp8 = {.name = "generic_fp8",
                                   .isa = "generic",
                                   .choose_shape = shape_fp8,
                                   .stage_a = stage_rows,
                                   .locate_b = locate_nothing,
                                   .stage_b = stage_columns,
                                   .multiply = multiply_by_outer};
