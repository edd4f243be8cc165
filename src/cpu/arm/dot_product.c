/* int8 by the dot-product extension, whose operands are both signed. */
#include "cpu/arm/words.h"

static const char *shape_dot(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    shape->a_bias = p->a.type == WEFT_U8 ? -128 : 0;
    return shape_words(BYTE_DOT, p, shape, 0.5, 0);
}
static void multiply_dot(const strip_product *product) {
    multiply_words(BYTE_DOT, product);
}
static double spin_dot(int64_t rounds) {
    return spin_words(BYTE_DOT, rounds);
}
const narrow_kernel neon_dot_int8 = {.name = "neon_dot_int8",
                                     .isa = "neon_dot",
                                     .choose_shape = shape_dot,
                                     .stores_anywhere = true,
                                     .stage_a = stage_lines,
                                     .locate_b = locate_panels,
                                     .stage_b = stage_panels,
                                     .multiply = multiply_dot,
                                     .spin = spin_dot,
                                     .spin_type = WEFT_S8};
