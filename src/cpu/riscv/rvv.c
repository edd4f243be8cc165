/* Compiled for each type; the build sets REAL_BITS and ROUTINES_NAME. */
#include "cpu/riscv/rvv.h"

#include "cpu/riscv/dot.h"
#include "cpu/riscv/outer.h"
#include "cpu/riscv/spin.h"
#include "cpu/riscv/transpose.h"
#include "cpu/vector/apply.h"
#include "cpu/vector/convert.h"
#include "cpu/vector/copy.h"

/* In single registers, of which today's cores multiply from a half to two in a cycle. */
static isa_geometry geometry(void) {
    return (isa_geometry){(int32_t)register_lanes(), 1, outer_family(), dot_family()};
}

const isa_routines ROUTINES_NAME = {
    .type = BY_TYPE(WEFT_F32, WEFT_F64),
    .fused = true,
    .geometry = geometry,
    .outer = outer,
    .dot = dot,
    .inner = dot, /* a group of registers is several chains already */
    .vector_matrix = outer,
    .copy = copy,
    .transpose = transpose,
    .copy_to_panels = copy_to_panels,
    .apply = apply,
#ifdef HAS_CONVERSIONS
    .convert = convert,
    .split_pairs = split_pairs,
#endif
    .spin = spin,
};
