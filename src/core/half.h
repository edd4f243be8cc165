/* f16 and bf16, converted in integer arithmetic: exactly when widening, and to the nearest even
 * when narrowing, whatever the floating-point mode. */
#ifndef WEFT_CORE_HALF_H
#define WEFT_CORE_HALF_H

#include <stdint.h>
#include <string.h>

static inline float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float widen_bf16(uint16_t half) {
    return float_from_bits((uint32_t)half << 16);
}

static inline float widen_f16(uint16_t half) {
    const uint32_t sign = (uint32_t)(half & 0x8000) << 16, magnitude = half & 0x7FFFU;
    const uint32_t rebias = (127U - 15U) << 23;
    const float subnormal = (float)(int32_t)magnitude * 0x1p-24F;
    uint32_t bits;
    memcpy(&bits, &subnormal, sizeof bits);
    const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7C00 ? 2 * rebias : rebias);
    const uint32_t is_normal = -(uint32_t)(magnitude >= 0x400);
    return float_from_bits(sign | (normal & is_normal) | (bits & ~is_normal));
}

/* From f64, which holds every f32, so that neither is rounded twice. */
static inline uint16_t narrow_to_half(double value, const int mantissa_bits) {
    const int bias = (1 << (14 - mantissa_bits)) - 1;
    const uint64_t infinity = (uint64_t)(2 * bias + 1) << mantissa_bits, one = (uint64_t)1 << 52;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint64_t sign = bits >> 48 & 0x8000, magnitude = bits & (UINT64_MAX >> 1);
    if (magnitude > 0x7FF * one)
        return (uint16_t)(sign | infinity | 1U << (mantissa_bits - 1));

    const int exponent = (int)(magnitude >> 52) - 1023 + bias;
    const int dropped = 52 - mantissa_bits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 53)
        return (uint16_t)sign;
    const uint64_t significand = (magnitude & (one - 1)) | one;
    const uint64_t just_under_half = ((uint64_t)1 << (dropped - 1)) - 1;
    const uint64_t rounded =
        (significand + just_under_half + (significand >> dropped & 1)) >> dropped;
    /* The leading one adds itself to the exponent, and so does a carry out of the mantissa. */
    const uint64_t result =
        rounded + (exponent < 1 ? 0 : (uint64_t)(exponent - 1) << mantissa_bits);
    return (uint16_t)(sign | (result < infinity ? result : infinity));
}

static inline uint16_t narrow_to_f16(double value) {
    return narrow_to_half(value, 10);
}

static inline uint16_t narrow_to_bf16(double value) {
    return narrow_to_half(value, 7);
}

#endif
