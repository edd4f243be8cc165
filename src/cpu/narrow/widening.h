/* The kernels that every ISA with a vocabulary for words.h and dots.h has: they widen weights in
 * registers. The ISA first defines ISA_NAME. */
#ifndef WEFT_CPU_NARROW_WIDENING_H
#define WEFT_CPU_NARROW_WIDENING_H

#include "cpu/narrow/dots.h"
#include "cpu/narrow/words.h"

#define ISA QUOTED(ISA_NAME)
#define NAMED(suffix) PASTE(ISA_NAME, _, suffix)

/* Widening a vector takes the place of an FMA. */
static const double WIDENING_CYCLES = 1.0 / FMAS_PER_CYCLE;

const narrow_kernel NAMED(narrow_dot) = {.name = ISA "_narrow_dot",
                                         .isa = ISA,
                                         .choose_shape = shape_dots,
                                         .stage_a = stage_dot_rows,
                                         .locate_b = locate_columns,
                                         .multiply = multiply_dots};

static const char *shape_f16(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    return shape_words(WIDENED_F16, p, shape, 1.0 / FMAS_PER_CYCLE, WIDENING_CYCLES);
}
static void multiply_f16(const strip_product *product) {
    multiply_words(WIDENED_F16, product);
}
const narrow_kernel NAMED(f16) = {.name = ISA "_f16",
                                  .isa = ISA,
                                  .choose_shape = shape_f16,
                                  .stores_anywhere = true,
                                  .stage_a = stage_float_lines,
                                  .locate_b = locate_panels,
                                  .stage_b = stage_panels,
                                  .multiply = multiply_f16};

static const char *shape_bf16(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    return shape_words(WIDENED_BF16, p, shape, 1.0 / FMAS_PER_CYCLE, WIDENING_CYCLES);
}
static void multiply_bf16(const strip_product *product) {
    multiply_words(WIDENED_BF16, product);
}
const narrow_kernel NAMED(bf16) = {.name = ISA "_bf16",
                                   .isa = ISA,
                                   .choose_shape = shape_bf16,
                                   .stores_anywhere = true,
                                   .stage_a = stage_float_lines,
                                   .locate_b = locate_panels,
                                   .stage_b = stage_panels,
                                   .multiply = multiply_bf16};

#endif
