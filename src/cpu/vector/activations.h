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
/* 2^r, for |r| <= 1 / 2. */
static const real exp2_terms[] = {0.00133908633F, 0.00967603177F, 0.0555035695F,
                                  0.240221068F,   0.693147182F,   1.00000012F};
/* (c + t) * exp(t^2 / 2) * erfc(t / sqrt(2)) / 2 as a function of -t / (c + t), for
 * 0 <= t <= NORMAL_TAIL_END and c = NORMAL_TAIL_CENTRE. At the end, exp(-t^2 / 2) becomes zero. */
static const real normal_tail_terms[] = {0.118137039F,  0.25969106F,  -0.152020857F,
                                         -0.749163687F, 0.283285528F, 3.19017005F,
                                         5.23367214F,   4.38307142F,  2.0F};
static const real NORMAL_TAIL_CENTRE = 4, NORMAL_TAIL_END = 13.26F;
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
static const real exp2_terms[] = {
    4.4558179083360645e-10, 7.074194297288521e-09,  1.0178057087733941e-07, 1.3215432535912375e-06,
    1.5252733841556773e-05, 0.00015403530463724353, 0.001333355814640647,   0.009618129107587256,
    0.055504108664821625,   0.24022650695910158,    0.6931471805599453,     1.0};
static const real normal_tail_terms[] = {-0.004717720921485115, -0.04145476292821918,
                                         -0.16130752204172044,  -0.36516580363627427,
                                         -0.5388946137208125,   -0.5699121289936756,
                                         -0.4807869418593849,   -0.3168449650557755,
                                         -0.10798743749288008,  -0.03987465173302023,
                                         -0.15380066991695437,  0.007035975836198537,
                                         0.4288551358057362,    -0.06552870585183178,
                                         -1.5104185081982378,   -0.7505142078490208,
                                         4.999911226037097,     12.96637162212411,
                                         16.783646113658456,    13.802885979927277,
                                         7.473557010035811,     2.5};
static const real NORMAL_TAIL_CENTRE = 5, NORMAL_TAIL_END = 37.65;
static const real EXP_END = 709;
static const real LN2_HIGH = 0x1.62e42feep-1, LN2_LOW = 0x1.a39ef35793c76p-33;
#endif

static const real LOG2_E = (real)1.4426950408889634;
/* Adding this to an integer leaves it, biased, in the low bits. */
static const real SHIFTER = (real)(3LL << (MANTISSA_BITS - 1)) + EXPONENT_BIAS;

/* The integer nearest to x * y <= 0, in any rounding mode. */
INLINE vec nearest_integer(vec x, vec y) {
    return vec_truncate(vec_fma(x, y, vec_splat((real)-0.5)));
}

INLINE vec power_of_two(vec n) {
    return vec_exponent_from_low_bits(vec_add(n, vec_splat(SHIFTER)));
}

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
    x = vec_at_least(x, vec_splat(-EXP_END));
    const vec n = nearest_integer(x, vec_splat(LOG2_E));
    const vec r = vec_fma(n, vec_splat(-LN2_LOW), vec_fma(n, vec_splat(-LN2_HIGH), x));
    *power = power_of_two(n);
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

/* exp(-v^2 / 2). Squaring has cost more accuracy than exp_parts's careful reduction would save. */
INLINE vec bell_curve(vec v) {
    const vec factor = vec_mul(v, vec_splat(LOG2_E / -2)), n = nearest_integer(factor, v);
    const vec r = vec_fma(factor, v, vec_with_sign(n, vec_splat(1)));
    return vec_mul(polynomial(r, exp2_terms, COUNT_OF(exp2_terms)), power_of_two(n));
}

INLINE vec gelu(vec x) {
    const vec v = negative_side(x, NORMAL_TAIL_END);
    const vec w = vec_div(v, vec_sub(vec_splat(NORMAL_TAIL_CENTRE), v));
    const vec ratio = polynomial(w, normal_tail_terms, COUNT_OF(normal_tail_terms));
    return vec_fma(vec_mul(w, ratio), bell_curve(v), relu(x));
}

#endif
