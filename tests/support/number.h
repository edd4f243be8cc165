/* Elements of every type as doubles. Shares no code with the library, whose conversions it checks.
 */
#ifndef WEFT_TESTS_NUMBER_H
#define WEFT_TESTS_NUMBER_H

#include <math.h>
#include <stdbool.h>
#include <weft/weft.h>

static inline bool is_8_bit(weft_type type) {
    return type == WEFT_S8 || type == WEFT_U8;
}

static inline size_t element_size(weft_type type) {
    return type == WEFT_F64 ? 8 : type == WEFT_F32 || type == WEFT_S32 ? 4 : is_8_bit(type) ? 1 : 2;
}

static inline uint64_t bits_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline double double_from_bits(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* Rounds to nearest even in one step, to a 16-bit format with that many fraction bits. */
static inline uint16_t encode_16(double x, int fraction_bits) {
    const int bias = (1 << (14 - fraction_bits)) - 1;
    const uint64_t bits = bits_of(x), sign = bits >> 48 & 0x8000;
    const uint64_t infinity = (uint64_t)(2 * bias + 1) << fraction_bits;
    if (isnan(x))
        return 0x7FFF;

    const int exponent = (int)(bits >> 52 & 0x7FF) - 1023 + bias;
    const int dropped = 52 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 53)
        return (uint16_t)sign;
    const uint64_t one = UINT64_C(1) << 52, significand = one | (bits & (one - 1));
    const uint64_t half = UINT64_C(1) << (dropped - 1), odd = significand >> dropped & 1;
    const uint64_t code = ((uint64_t)(exponent < 1 ? 0 : exponent - 1) << fraction_bits) +
                          ((significand + half - 1 + odd) >> dropped);
    return (uint16_t)(sign | (code < infinity ? code : infinity));
}

static inline double decode_16(uint16_t code, int fraction_bits) {
    const int bias = (1 << (14 - fraction_bits)) - 1, exponent = (code & 0x7FFF) >> fraction_bits;
    const uint64_t fraction = code & ((1U << fraction_bits) - 1);
    const uint64_t sign = (uint64_t)(code >> 15) << 63;
    if (exponent == 0)
        return ldexp(sign ? -(double)fraction : (double)fraction, 1 - bias - fraction_bits);
    const uint64_t wide_exponent = exponent == 2 * bias + 1 ? 0x7FF : exponent - bias + 1023;
    return double_from_bits(sign | wide_exponent << 52 | fraction << (52 - fraction_bits));
}

static inline void store_element(weft_type type, void *memory, int64_t index, double x) {
    if (type == WEFT_F64)
        ((double *)memory)[index] = x;
    else if (type == WEFT_F32)
        ((float *)memory)[index] = (float)x;
    else if (type == WEFT_S32)
        ((int32_t *)memory)[index] = (int32_t)x;
    else if (is_8_bit(type))
        ((uint8_t *)memory)[index] = (uint8_t)(int32_t)x;
    else
        ((uint16_t *)memory)[index] = type == WEFT_F16 ? encode_16(x, 10) : encode_16(x, 7);
}

static inline double load_element(weft_type type, const void *memory, int64_t index) {
    if (type == WEFT_F64)
        return ((const double *)memory)[index];
    if (type == WEFT_F32)
        return ((const float *)memory)[index];
    if (type == WEFT_S32)
        return ((const int32_t *)memory)[index];
    if (is_8_bit(type))
        return type == WEFT_S8 ? ((const int8_t *)memory)[index] : ((const uint8_t *)memory)[index];
    const uint16_t code = ((const uint16_t *)memory)[index];
    return type == WEFT_F16 ? decode_16(code, 10) : decode_16(code, 7);
}

/* The nearest value that a float type holds. Integers stay as they are. */
static inline double narrow(weft_type type, double x) {
    if (type != WEFT_F16 && type != WEFT_BF16)
        return type == WEFT_F32 ? (float)x : x;
    return type == WEFT_F16 ? decode_16(encode_16(x, 10), 10) : decode_16(encode_16(x, 7), 7);
}

#endif
