#include "cpu/quantized/outer.h"

#include "cpu/quantized/operands.h"

_Static_assert(REPRODUCIBLE_RUN % CODE_DEPTH == 0, "a run is a block of k");

static int64_t tile_rows(const engine *e) {
    return e->geometry.outer.rows[e->geometry.outer.width];
}

void shape_for_outer(const problem *p, const engine *e, narrow_shape *shape) {
    /* Three tiles' rows can be shared evenly, and at this depth they stay in L1. */
    shape->strip = min_i64(p->m, 3 * tile_rows(e));
    shape->block_k = REPRODUCIBLE_RUN;
    shape->column_step = e->panel;
    while (shape->column_step % PADDED_COLUMNS) /* whole panels, and whole tiles of the decoder */
        shape->column_step += e->panel;
    shape->a_bytes = shape->strip * staged_stride(shape->block_k) * (int64_t)sizeof(float);
    shape->b_bytes = shape->column_step * shape->block_k * (int64_t)sizeof(float);
    shape->term_cycles = 1 / (e->geometry.lanes * e->geometry.fmas_per_cycle);
    shape->a_cycles = 1.0 / e->geometry.lanes;
}

static lookahead lookahead_for(panel_set runs, int64_t tiles) {
    const view bytes = {(char *)runs.data, WEFT_U8, runs.stride, 1};
    return runs.count ? plan_lookahead(bytes, runs.count, runs.bytes, tiles) : (lookahead){0};
}

void multiply_by_outer(const strip_product *product) {
    const input_block *block = product->block;
    const engine *e = block->e;
    const int64_t tiles = product->b.count * divide_up(product->rows, tile_rows(e));
    lookahead ahead[LOOKAHEAD_STREAMS] = {[NEXT_STRIP] = lookahead_for(product->next_a, tiles),
                                          [NEXT_BLOCK] = lookahead_for(product->next_b, tiles)};
    block_product outer = {.m = product->rows,
                           .n = block->count,
                           .k = block->depth,
                           .a = product->a,
                           .b = product->b.data,
                           .c = product->sums,
                           .a_stride = staged_stride(block->depth),
                           .c_stride = product->sums_stride,
                           .b_stride = e->panel,
                           .b_panel_stride = product->b.stride / (int64_t)sizeof(float),
                           .ahead = ahead};
    set_blend(&outer.blend, WEFT_F32, 1, product->adds);
    e->routines->outer(&outer);
}
