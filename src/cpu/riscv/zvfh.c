/* f16 widened in registers by Zvfh's conversion. That is all it uses, so Zvfhmin will do. */
#include "cpu/riscv/narrow_tile.h"

INLINE void add_line(const int rows, sum_row *const *sums, const char *a, const char *line,
                     int64_t column, size_t lanes) {
    UNROLL
    for (int64_t term = 0; term < 2; term++) {
        const void *halves = (const uint16_t *)line + term * PANEL_COLUMNS + column;
        const vec weights = __riscv_vfwcvt_f(__riscv_vle16_v_f16m1(halves, lanes), lanes);
        add_floats(rows, sums, a + term * WORD, weights, lanes);
    }
}

static const char *shape_f16(const problem *p, const engine *e, narrow_shape *shape) {
    return shape_as(WEFT_F16, p, e, shape);
}
static void multiply_f16(const strip_product *product) {
    multiply_as(WEFT_F16, product);
}
const narrow_kernel rvv_zvfh_f16 = {.name = "rvv_zvfh_f16",
                                    .isa = "rvv_zvfh",
                                    .choose_shape = shape_f16,
                                    .stage_a = stage_float_lines,
                                    .locate_b = locate_panels,
                                    .stage_b = stage_panels,
                                    .multiply = multiply_f16};
