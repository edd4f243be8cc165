/* Elements of every type as doubles. Shares no code with the library, whose conversions it checks.
 */
#ifndef WEFT_TESTS_NUMBER_H
#define WEFT_TESTS_NUMBER_H

#include <math.h>
#include <stdbool.h>
#include <weft/weft.h>

static inline bool is_int8(weft_type type) {
    return type == WEFT_S8 || type == WEFT_U8;
}

static inline bool is_integer(weft_type type) {
    return is_int8(type) || type == WEFT_S32;
}

static inline bool is_fp8(weft_type type) {
    return type == WEFT_E4M3 || type == WEFT_E5M2;
}

static inline size_t element_size(weft_type type) {
    if (is_int8(type) || is_fp8(type))
        return 1;
    return type == WEFT_F64 ? 8 : type == WEFT_F32 || type == WEFT_S32 ? 4 : 2;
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

/* The four float types that are narrower than f32. */
typedef struct float_format {
    int bits, fraction_bits, bias;
    uint64_t infinity; /* the code past the largest number, which in e4m3 is NaN */
} float_format;

static inline float_format format_of(weft_type type) {
    if (is_fp8(type))
        return type == WEFT_E4M3 ? (float_format){8, 3, 7, 0x7F} : (float_format){8, 2, 15, 0x7C};
    return type == WEFT_F16 ? (float_format){16, 10, 15, 0x7C00}
                            : (float_format){16, 7, 127, 0x7F80};
}

/* Rounds to nearest even in one step. */
static inline uint16_t encode_float(weft_type type, double x) {
    const float_format f = format_of(type);
    const uint64_t bits = bits_of(x), sign = bits >> 63 << (f.bits - 1);
    if (isnan(x))
        return (uint16_t)((1U << (f.bits - 1)) - 1);

    const int exponent = (int)(bits >> 52 & 0x7FF) - 1023 + f.bias;
    const int dropped = 52 - f.fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 53)
        return (uint16_t)sign;
    const uint64_t one = UINT64_C(1) << 52, significand = one | (bits & (one - 1));
    const uint64_t half = UINT64_C(1) << (dropped - 1), odd = significand >> dropped & 1;
    const uint64_t code = ((uint64_t)(exponent < 1 ? 0 : exponent - 1) << f.fraction_bits) +
                          ((significand + half - 1 + odd) >> dropped);
    return (uint16_t)(sign | (code < f.infinity ? code : f.infinity));
}

static inline double decode_float(weft_type type, uint16_t code) {
    const float_format f = format_of(type);
    const uint64_t size = code & ((1U << (f.bits - 1)) - 1), exponent = size >> f.fraction_bits;
    const uint64_t fraction = size & ((1U << f.fraction_bits) - 1), sign = code >> (f.bits - 1);
    if (exponent == 0)
        return ldexp(sign ? -(double)fraction : (double)fraction, 1 - f.bias - f.fraction_bits);
    const uint64_t wide_exponent = size >= f.infinity ? 0x7FF : exponent + 1023 - f.bias;
    return double_from_bits(sign << 63 | wide_exponent << 52 | fraction << (52 - f.fraction_bits));
}

static inline void store_element(weft_type type, void *memory, int64_t index, double x) {
    if (type == WEFT_F64)
        ((double *)memory)[index] = x;
    else if (type == WEFT_F32)
        ((float *)memory)[index] = (float)x;
    else if (type == WEFT_S32)
        ((int32_t *)memory)[index] = (int32_t)x;
    else if (is_int8(type))
        ((uint8_t *)memory)[index] = (uint8_t)(int32_t)x;
    else if (is_fp8(type))
        ((uint8_t *)memory)[index] = (uint8_t)encode_float(type, x);
    else
        ((uint16_t *)memory)[index] = encode_float(type, x);
}

static inline double load_element(weft_type type, const void *memory, int64_t index) {
    if (type == WEFT_F64)
        return ((const double *)memory)[index];
    if (type == WEFT_F32)
        return ((const float *)memory)[index];
    if (type == WEFT_S32)
        return ((const int32_t *)memory)[index];
    if (is_int8(type))
        return type == WEFT_S8 ? ((const int8_t *)memory)[index] : ((const uint8_t *)memory)[index];
    return decode_float(type, is_fp8(type) ? ((const uint8_t *)memory)[index]
                                           : ((const uint16_t *)memory)[index]);
}

/* The nearest value that a type holds, with ties to even. 8-bit integers saturate and take NaN as
 * 0, and s32 stays as it is. */
static inline double narrow(weft_type type, double x) {
    if (type == WEFT_F64 || type == WEFT_S32)
        return x;
    if (type == WEFT_F32)
        return (float)x;
    if (!is_int8(type))
        return decode_float(type, encode_float(type, x));
    const double least = type == WEFT_S8 ? -128 : 0;
    return isnan(x) ? 0 : nearbyint(fmin(fmax(x, least), least + 255));
}

#endif
