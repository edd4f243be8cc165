/* int8 in the base V, by products of 16-bit integers that widen into the sums. */
#define INTEGER_SUMS
#include "cpu/riscv/narrow_tile.h"

/* A line of a has its even terms first, and then its odd ones. */
INLINE void add_bytes(const int rows, sum_row *const *sums, const char *a, const int64_t term,
                      vint8mf2_t bytes, size_t lanes) {
    const vint16m1_t weights = __riscv_vsext_vf2(bytes, lanes);
    UNROLL
    for (int64_t i = 0; i < rows; i++) {
        const int16_t *terms = (const int16_t *)(a + i * CACHE_LINE);
        *sums[i] = __riscv_vwmacc(*sums[i], terms[term % 2 * CHUNK + term / 2], weights, lanes);
    }
}

INLINE void add_line(const int rows, sum_row *const *sums, const char *a, const char *line,
                     int64_t column, size_t lanes) {
    const vint8mf2x4_t quads =
        __riscv_vlseg4e8_v_i8mf2x4((const int8_t *)line + column * WORD, lanes);
    add_bytes(rows, sums, a, 0, __riscv_vget_i8mf2(quads, 0), lanes);
    add_bytes(rows, sums, a, 1, __riscv_vget_i8mf2(quads, 1), lanes);
    add_bytes(rows, sums, a, 2, __riscv_vget_i8mf2(quads, 2), lanes);
    add_bytes(rows, sums, a, 3, __riscv_vget_i8mf2(quads, 3), lanes);
}

static const char *shape_int8(const problem *p, const engine *e, narrow_shape *shape) {
    return shape_as(WEFT_S8, p, e, shape);
}
static void multiply_int8(const strip_product *product) {
    multiply_as(WEFT_S8, product);
}

static double spin_int8(int64_t rounds) {
    volatile int16_t opaque = 101;
    const size_t lanes = LANES;
    const vint16m1_t weights = __riscv_vmv_v_x_i16m1(opaque, lanes);
    sum_row s0, s1, s2, s3, s4, s5, s6, s7;
    sum_row *const sums[STRIP_ROWS] = {&s0, &s1, &s2, &s3, &s4, &s5, &s6, &s7};
    UNROLL
    for (int i = 0; i < STRIP_ROWS; i++) {
        *sums[i] = __riscv_vmv_v_x_i32m2(opaque, lanes);
    }
    for (int64_t round = 0, term = opaque; round < rounds; round++) {
        UNROLL
        for (int i = 0; i < STRIP_ROWS; i++) {
            *sums[i] = __riscv_vwmacc(*sums[i], (int16_t)term, weights, lanes);
        }
    }
    UNROLL
    for (int i = 0; i < STRIP_ROWS; i++) {
        opaque = (int16_t)__riscv_vmv_x(*sums[i]);
    }
    return 2.0 * (double)lanes * STRIP_ROWS * (double)rounds;
}

const narrow_kernel rvv_int8 = {.name = "rvv_int8",
                                .isa = "rvv",
                                .choose_shape = shape_int8,
                                .stage_a = stage_short_lines,
                                .locate_b = locate_panels,
                                .stage_b = stage_panels,
                                .multiply = multiply_int8,
                                .spin = spin_int8,
                                .spin_type = WEFT_S8};
