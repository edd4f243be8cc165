/* The activations. In f32 they use the special-function unit, which is good to about two ulps. */
#ifndef WEFT_CUDA_ACTIVATIONS_CUH
#define WEFT_CUDA_ACTIVATIONS_CUH

#include "cuda/kernels/common.cuh"

DEVICE float fast_exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

DEVICE float fast_reciprocal(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

DEVICE float min_or_nan(float x, float y) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
    return x;
}

DEVICE float max_or_nan(float x, float y) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
    return x;
}

DEVICE double min_or_nan(double x, double y) {
    return x < y || x != x ? x : y;
}

DEVICE double max_or_nan(double x, double y) {
    return x > y || x != x ? x : y;
}

/* The compiler fuses a plain product into a sum that follows it, or not, as it sees fit. */
DEVICE float rounded_product(float x, float y) {
    return __fmul_rn(x, y);
}

DEVICE double rounded_product(double x, double y) {
    return __dmul_rn(x, y);
}

DEVICE float sigmoid(float x) {
    constexpr float log2_e = 1.44269504F;
    return fast_reciprocal(1 + fast_exp2(-log2_e * x));
}

/* max(x, 0) - |x| Phi(-|x|), with log2 Phi(-t) as the polynomial that makes the result's error
 * least: under 8e-7 (|result| + min(|x|, 1)). It keeps falling, and by `cutoff` its power is zero.
 */
template <int Count>
DEVICE void gelu(float *values) {
    constexpr float cutoff = 13;
    constexpr int degree = 5;
    constexpr float coefficients[degree + 1] = {-4.98704554e-04F, 7.27435015e-03F, -5.23327589e-02F,
                                                -0.459412217F,    -1.15105975F,    -1.0F};
    float t[Count], exponent[Count];
    UNROLL
    for (int j = 0; j < Count; j++) {
        t[j] = fminf(fabsf(values[j]), cutoff);
        exponent[j] = coefficients[0];
    }
    UNROLL
    for (int i = 1; i <= degree; i++) {
        UNROLL
        for (int j = 0; j < Count; j++)
            exponent[j] = fmaf(exponent[j], t[j], coefficients[i]);
    }
    UNROLL
    for (int j = 0; j < Count; j++)
        values[j] = fmaf(-t[j], fast_exp2(exponent[j]), max_or_nan(values[j], 0.0F));
}

DEVICE float hyperbolic_tangent(float x) {
    return tanhf(x);
}

/* Calls, because the f64 functions are hundreds of instructions each. */
static __device__ __noinline__ double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static __device__ __noinline__ double gelu(double x) {
    constexpr double cutoff = -40, sqrt_half = 0.70710678118654752;
    return max_or_nan(x, cutoff) * 0.5 * erfc(-sqrt_half * x);
}

template <int Count>
DEVICE void gelu(double *values) {
    UNROLL
    for (int j = 0; j < Count; j++)
        values[j] = gelu(values[j]);
}

static __device__ __noinline__ double hyperbolic_tangent(double x) {
    return tanh(x);
}

/* x * sigmoid(argument), where minus infinity gives the limit, zero. */
template <typename T>
DEVICE T times_sigmoid(T x, T argument) {
    constexpr T cutoff = -1000;
    return max_or_nan(x, cutoff) * sigmoid(argument);
}

template <typename T>
DEVICE T silu(T x) {
    return times_sigmoid(x, x);
}

/* (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u. */
template <typename T>
DEVICE T gelu_tanh(T x) {
    constexpr T linear = 1.5957691216057308, cubic = 1.5957691216057308 * 0.044715;
    return times_sigmoid(x, x * fma(x * x, cubic, linear));
}

#endif
