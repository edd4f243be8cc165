/* bf16 and int8 in the base V, widened in registers. */
#include "cpu/riscv/narrow_tile.h"

#define SIGNED_BITS_OF __riscv_vreinterpret_i32m2

INLINE vec add_shorts(int16_t term, vint16m1_t weights, vec sum, size_t lanes) {
    return FROM_BITS(__riscv_vwmacc(SIGNED_BITS_OF(sum), term, weights, lanes));
}

/* A line of a has its even terms first, and then its odd ones. */
INLINE void add_bytes(const int rows, vec *const *sums, const char *a, const int64_t term,
                      vint8mf2_t bytes, size_t lanes) {
    const vint16m1_t weights = __riscv_vsext_vf2(bytes, lanes);
    UNROLL
    for (int64_t i = 0; i < rows; i++) {
        const int16_t *terms = (const int16_t *)(a + i * CACHE_LINE);
        *sums[i] = add_shorts(terms[term % 2 * CHUNK + term / 2], weights, *sums[i], lanes);
    }
}

INLINE void add_line(const weft_type type, const int rows, vec *const *sums, const char *a,
                     const char *line, int64_t column, size_t lanes) {
    const void *words = line + column * WORD;
    if (type == WEFT_BF16) {
        const vuint32m2_t pairs = __riscv_vle32_v_u32m2(words, lanes);
        add_floats(rows, sums, a, FROM_BITS(__riscv_vsll(pairs, 16, lanes)), lanes);
        add_floats(rows, sums, a + WORD, FROM_BITS(__riscv_vand(pairs, 0xFFFF0000U, lanes)), lanes);
        return;
    }
    const vint8mf2x4_t quads = __riscv_vlseg4e8_v_i8mf2x4(words, lanes);
    add_bytes(rows, sums, a, 0, __riscv_vget_i8mf2(quads, 0), lanes);
    add_bytes(rows, sums, a, 1, __riscv_vget_i8mf2(quads, 1), lanes);
    add_bytes(rows, sums, a, 2, __riscv_vget_i8mf2(quads, 2), lanes);
    add_bytes(rows, sums, a, 3, __riscv_vget_i8mf2(quads, 3), lanes);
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
    vec s0, s1, s2, s3, s4, s5, s6, s7;
    vec *const sums[STRIP_ROWS] = {&s0, &s1, &s2, &s3, &s4, &s5, &s6, &s7};
    UNROLL
    for (int i = 0; i < STRIP_ROWS; i++) {
        *sums[i] = vec_splat(opaque);
    }
    for (int64_t round = 0, term = opaque; round < rounds; round++) {
        UNROLL
        for (int i = 0; i < STRIP_ROWS; i++) {
            *sums[i] = add_shorts((int16_t)term, weights, *sums[i], lanes);
        }
    }
    UNROLL
    for (int i = 0; i < STRIP_ROWS; i++) {
        opaque = (int16_t)__riscv_vmv_x(SIGNED_BITS_OF(*sums[i]));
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
