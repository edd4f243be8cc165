/* bf16 in the base V, widened in registers. */
#include "cpu/riscv/narrow_tile.h"

INLINE void add_line(const int rows, sum_row *const *sums, const char *a, const char *line,
                     int64_t column, size_t lanes) {
    const vuint32m2_t pairs = __riscv_vle32_v_u32m2((const uint32_t *)line + column, lanes);
    add_floats(rows, sums, a, FROM_BITS(__riscv_vsll(pairs, 16, lanes)), lanes);
    add_floats(rows, sums, a + WORD, FROM_BITS(__riscv_vand(pairs, 0xFFFF0000U, lanes)), lanes);
}

static const char *shape_bf16(const problem *p, const engine *e, narrow_shape *shape) {
    return shape_as(WEFT_BF16, p, e, shape);
}
static void multiply_bf16(const strip_product *product) {
    multiply_as(WEFT_BF16, product);
}
const narrow_kernel rvv_bf16 = {.name = "rvv_bf16",
                                .isa = "rvv",
                                .choose_shape = shape_bf16,
                                .stage_a = stage_float_lines,
                                .locate_b = locate_panels,
                                .stage_b = stage_panels,
                                .multiply = multiply_bf16};
