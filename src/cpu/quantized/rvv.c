/* RISC-V's V extension through the compilers' vectors of a fixed size, since the layout fixes a
 * panel's width anyway. A `vec` is a group of two registers at the shortest length that the flags
 * promise. The build sets ISA_NAME, and lets each expression fuse its own products. */
#include "cpu/vector/real.h"

typedef float vec __attribute__((vector_size(__riscv_v_min_vlen / 4)));
enum { LANES = sizeof(vec) / sizeof(float), TILE_VECTORS = 1, DIRECT_ROWS = 4 };

#include "cpu/vector/operators.h"

#define FMA_CYCLES 2.0
#define DECODE_CYCLES 6.0
#define DOT_CYCLES 7.5
#define WIDE_DOT_CYCLES 27.0

INLINE vec vec_splat(float x) {
    return x - (vec){0};
}
INLINE vec vec_load(const float *p) {
    vec x;
    memcpy(&x, p, sizeof x);
    return x;
}
INLINE void vec_store(float *p, vec x) {
    memcpy(p, &x, sizeof x);
}
INLINE vec vec_fma(vec x, vec y, vec z) {
    return x * y + z;
}
INLINE vec vec_accumulate(vec x, vec y, vec sum) {
    return vec_fma(x, y, sum);
}

#include "cpu/quantized/portable.h"

/* There is no dot product. Each of a column's four bytes has a 16-bit sum of its own, which a
 * widening multiply-add feeds, and they are folded into two at the end. 8-bit codes would overflow
 * those, and so have two 32-bit sums in the same space. */
enum { PAIR_SUMS = true, SIGNED_BYTES = true };

typedef int8_t signed_bytes __attribute__((vector_size(sizeof(vec))));
typedef uint16_t dots __attribute__((vector_size(2 * sizeof(vec))));
typedef uint32_t word_pairs __attribute__((vector_size(sizeof(dots))));
typedef int32_t int_pairs __attribute__((vector_size(sizeof(dots))));
typedef uint64_t longs __attribute__((vector_size(sizeof(dots))));

INLINE dots first_dots(uint32_t start) {
    return (dots)(((start & 0xFFFF) | (uint64_t)(start >> 16) << 32) - (longs){0});
}

INLINE dots add_dots(dots sums, words quad, const int8_t *a, const int index, const bool is_wide) {
    uint32_t four;
    memcpy(&four, __builtin_assume_aligned(a + QUAD_ROWS * index, sizeof four), sizeof four);
    const dots products = __builtin_convertvector((signed_bytes)quad, dots) *
                          __builtin_convertvector((signed_bytes)splat_word(four), dots);
    if (!is_wide)
        return sums + products;
    return (dots)((int_pairs)sums + ((int_pairs)((word_pairs)products << 16) >> 16) +
                  ((int_pairs)products >> 16));
}

INLINE ints whole_sums(dots sums, const bool is_wide) {
    const word_pairs both = (word_pairs)sums;
    const longs halves = is_wide ? (longs)sums : (longs)((int_pairs)(both + (both << 16)) >> 16);
    return (ints)(__builtin_convertvector(halves, words) +
                  __builtin_convertvector(halves >> 32, words));
}

/* Half away from zero. Conversions truncate, and saturate a NaN. */
INLINE ints rounded(vec x) {
    const words half = ((words)x & 0x80000000) | (words)vec_splat(0x1.FFFFFEp-2F);
    return __builtin_convertvector(x + (vec)half, ints);
}
INLINE void store_low_bytes(int8_t *p, words x) {
    typedef uint8_t low_bytes __attribute__((vector_size(LANES)));
    const low_bytes narrow = __builtin_convertvector(x, low_bytes);
    memcpy(p, &narrow, sizeof narrow);
}
INLINE int32_t largest_lane(ints x) {
    int32_t largest = x[0];
    for (int lane = 1; lane < LANES; lane++)
        largest = x[lane] > largest ? x[lane] : largest;
    return largest;
}
INLINE uint32_t lane_sum(words x) {
    uint32_t sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += x[lane];
    return sum;
}

#include "cpu/quantized/decoded.h"
#include "cpu/quantized/direct.h"
#include "cpu/quantized/int8.h"
