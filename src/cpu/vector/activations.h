/* Activations from correctly rounded operations alone, in one order, so that every ISA gives the
 * same bits. Each keeps its relative accuracy in the tails, down to the smallest normal number, and
 * takes its limit at the infinities. Polynomials interpolate at Chebyshev points, and list their
 * highest coefficient first. */
#ifndef WEFT_CPU_VECTOR_ACTIVATIONS_H
#define WEFT_CPU_VECTOR_ACTIVATIONS_H

#include "cpu/vector/real.h"

#if REAL_BITS == 32
/* (exp(r) - 1 - r) / r^2, for |r| <= ln(2) / 2. */
static const real exp_terms[] = {0.00139261817F, 0.008363178F, 0.0416665561F, 0.166665763F, 0.5F};
/* (c + t) * exp(t^2 / 2) * erfc(t / sqrt(2)) / 2 as a function of s = (c - t) / (c + t), for
 * 0 <= t <= NORMAL_TAIL_END and c = NORMAL_TAIL_CENTRE. */
static const real normal_tail_terms[] = {0.000460823387F, -0.00166145875F, -0.00365671865F,
                                         0.00760328118F,  0.0604264662F,   0.186509565F,
                                         0.387135684F,    0.607897162F,    0.755285144F};
static const real NORMAL_TAIL_CENTRE = 4, NORMAL_TAIL_END = 13.3F;
/* Where exp(-t) leaves the normal numbers, and the result becomes zero. */
static const real EXP_END = 88;
/* The high part ends in enough zeros for its multiples to be exact. */
static const real LN2_HIGH = 0x1.62e4p-1F, LN2_LOW = 0x1.7f7d1cp-20F;
#else
static const real exp_terms[] = {2.0914685161418067e-09,
                                 2.5105214474751413e-08,
                                 2.7557273647451087e-07,
                                 2.7557255406285044e-06,
                                 2.480158732554432e-05,
                                 0.00019841269874815834,
                                 0.001388888888888375,
                                 0.008333333333326136,
                                 0.04166666666666667,
                                 0.1666666666666667,
                                 0.5};
static const real normal_tail_terms[] = {
    -2.2486889890442998e-09, 7.70411074831803e-09,    1.0605042840364412e-08,
    -6.684427371106159e-08,  -4.3627882448083997e-08, 4.345882511513333e-07,
    3.3731747699167797e-07,  -2.7703793804672555e-06, -3.981064717227525e-06,
    1.668170840148438e-05,   4.976280899268775e-05,   -5.937586204629947e-05,
    -0.0005448990529310252,  -0.0007978693764363472,  0.002993376767843909,
    0.020795066797796167,    0.06911863870656582,     0.16502036617048604,
    0.31353315667129444,     0.49530561596997447,     0.6653825028900568,
    0.769193049750063};
static const real NORMAL_TAIL_CENTRE = 5, NORMAL_TAIL_END = 37.7;
static const real EXP_END = 709;
static const real LN2_HIGH = 0x1.62e42feep-1, LN2_LOW = 0x1.a39ef35793c76p-33;
#endif

INLINE vec polynomial(vec x, const real *terms, const int count) {
    vec sum = vec_splat(terms[0]);
    UNROLL
    for (int i = 1; i < count; i++) {
        sum = vec_fma(sum, x, vec_splat(terms[i]));
    }
    return sum;
}

/* exp(x) = power * (1 + result), for x <= 0. */
INLINE vec exp_parts(vec x, vec *power) {
    /* Adding this rounds to an integer, and leaves that integer, biased, in the low bits. */
    const vec shifter = vec_splat((real)(3LL << (MANTISSA_BITS - 1)) + EXPONENT_BIAS);
    x = vec_at_least(x, vec_splat(-EXP_END));
    const vec shifted = vec_fma(x, vec_splat((real)1.4426950408889634), shifter);
    const vec n = vec_sub(shifted, shifter);
    const vec r = vec_fma(n, vec_splat(-LN2_LOW), vec_fma(n, vec_splat(-LN2_HIGH), x));
    *power = vec_exponent_from_low_bits(shifted);
    return vec_fma(vec_mul(r, r), polynomial(r, exp_terms, COUNT_OF(exp_terms)), r);
}

INLINE vec exp_of_negative(vec x) {
    vec power;
    const vec rest = exp_parts(x, &power);
    return vec_fma(power, rest, power);
}

/* -|x|, held back from where a function of it has long been zero. */
INLINE vec negative_side(vec x, real end) {
    return vec_at_least(vec_with_sign(x, vec_splat(-1)), vec_splat(-end));
}

INLINE vec sigmoid_of_negative(vec x) {
    const vec e = exp_of_negative(x);
    return vec_div(e, vec_add(e, vec_splat(1)));
}

INLINE vec relu(vec x) {
    return vec_at_least(x, vec_splat(0));
}

INLINE vec sigmoid(vec x) {
    const vec one = vec_splat(1), e = exp_of_negative(vec_with_sign(x, vec_splat(-1)));
    return vec_div(vec_select(vec_less(x, vec_splat(0)), e, one), vec_add(e, one));
}

INLINE vec hyperbolic_tangent(vec x) {
    const vec v = negative_side(x, EXP_END);
    vec power;
    const vec rest = exp_parts(vec_add(v, v), &power);
    const vec expm1 = vec_fma(power, rest, vec_sub(power, vec_splat(1)));
    return vec_with_sign(vec_div(expm1, vec_add(expm1, vec_splat(2))), x);
}

/* The next three are x * F(x) with F(x) + F(-x) = 1, which is relu(x) + v * F(v) for v = -|x|. */

INLINE vec silu(vec x) {
    const vec v = negative_side(x, EXP_END);
    return vec_fma(v, sigmoid_of_negative(v), relu(x));
}

INLINE vec gelu_tanh(vec x) {
    const double linear = 1.5957691216057308; /* 2 * sqrt(2 / pi) */
    const vec v = negative_side(x, EXP_END);
    const vec slope =
        vec_fma(vec_mul(v, v), vec_splat((real)(linear * 0.044715)), vec_splat((real)linear));
    return vec_fma(v, sigmoid_of_negative(vec_mul(v, slope)), relu(x));
}

INLINE vec gelu(vec x) {
    const vec v = negative_side(x, NORMAL_TAIL_END);
    const vec u = vec_div(vec_splat(1), vec_sub(vec_splat(NORMAL_TAIL_CENTRE), v));
    const vec s = vec_fma(u, vec_splat(2 * NORMAL_TAIL_CENTRE), vec_splat(-1));
    const vec ratio = polynomial(s, normal_tail_terms, COUNT_OF(normal_tail_terms));
    const vec density = exp_of_negative(vec_mul(vec_mul(v, vec_splat((real)-0.5)), v));
    return vec_fma(vec_mul(vec_mul(v, u), ratio), density, relu(x));
}

#endif
