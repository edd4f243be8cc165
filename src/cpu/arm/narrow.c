/* The dense narrow kernels of plain NEON. */
#include "cpu/arm/words.h"

#define ISA_NAME neon

#include "cpu/narrow/widening.h"

INLINE vec load_as_shorts(const char *from, bool is_signed) {
    const uint8x8_t bytes = vld1_u8((const uint8_t *)from);
    return is_signed ? (vec)vmovl_s8((int8x8_t)bytes) : (vec)vmovl_u8(bytes);
}

INLINE uint32_t sum_integers(vec x) {
    return vaddvq_u32((uint32x4_t)x);
}

static const char *shape_bytes(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    return shape_words(WIDENED_BYTES, p, shape, 1.5, 1);
}
static void multiply_bytes(const strip_product *product) {
    multiply_words(WIDENED_BYTES, product);
}
static double spin_bytes(int64_t rounds) {
    return spin_words(WIDENED_BYTES, rounds);
}
const narrow_kernel neon_int8 = {.name = "neon_int8",
                                 .isa = ISA,
                                 .choose_shape = shape_bytes,
                                 .stores_anywhere = true,
                                 .stage_a = stage_short_lines,
                                 .locate_b = locate_panels,
                                 .stage_b = stage_panels,
                                 .multiply = multiply_bytes,
                                 .spin = spin_bytes,
                                 .spin_type = WEFT_S8};
