/* The files in this folder are written once, over a small vocabulary, and compiled for each ISA and
 * each value of REAL_BITS. An ISA's vocabulary includes this header and then defines:
 *
 *   vec, vec_mask, LANES         a vector of `real`, a comparison's result, the lanes in one
 *   FUSED, FMAS_PER_CYCLE        as in isa.h
 *   OUTER_TILES, DOT_TILES       the register tiles to compile (tiles.h)
 *   PANEL_VECTORS, DOT_WIDTH     the largest width in each list
 *   SPIN_CHAINS                  enough independent FMAs to fill the pipes
 *   real_fma(x, y, z)            rounds as vec_fma does
 *   vec_splat(x)
 *   vec_load(p), vec_store(p, v)                      at any element's alignment
 *   vec_load_first(p, n, rest), vec_store_first(p, v, n)   touch only n elements, 0 < n <= LANES
 *   vec_add, vec_sub, vec_mul, vec_div, vec_fma(x, y, z)   correctly rounded
 *   vec_accumulate(x, y, sum)    vec_fma in the sum's own register
 *   vec_less(x, y), vec_is_nan(x), vec_select(mask, yes, no)
 *   vec_at_least(x, bound), vec_at_most(x, bound)     x, unless it is strictly beyond the bound
 *   vec_with_sign(x, sign)       the magnitude of one with the sign of the other
 *   vec_exponent_from_low_bits(x)                     its bits, shifted left by MANTISSA_BITS
 *   vec_truncate(x)              towards zero in any rounding mode, for |x| < 2^31
 *   vec_sum(x)                   across the lanes, in a fixed order
 *   vec_swap_pairs(x)            each even lane with the next; portable C needs none
 *   vec_transpose(rows)          of LANES vectors, in place
 *
 * With HAS_FOUR_SUMS it defines vec_four_sums(x), which returns the bits of four vectors' vec_sum
 * in a `four_reals`. For f32 it may also define HAS_CONVERSIONS and the words that convert.h lists.
 */
#ifndef WEFT_CPU_VECTOR_REAL_H
#define WEFT_CPU_VECTOR_REAL_H

#include "core/arithmetic.h"
#include "core/macros.h"
#include "cpu/isa.h"

#if REAL_BITS == 32
typedef float real;
#define BY_TYPE(for_f32, for_f64) for_f32
#elif REAL_BITS == 64
typedef double real;
#define BY_TYPE(for_f32, for_f64) for_f64
#else
#error "REAL_BITS must be 32 or 64"
#endif

enum { MANTISSA_BITS = BY_TYPE(23, 52), EXPONENT_BIAS = BY_TYPE(127, 1023) };

INLINE real real_of(scalar value) {
    return value.BY_TYPE(f32, f64);
}

#endif
