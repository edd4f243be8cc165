#include "array.h"

#include "message.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { F16_SIGN = 0x8000, F16_FRACTION_BITS = 10, F16_TOP_EXPONENT = 31 };

/* An f16's exponent and fraction, moved to an f32's places, are its value times 2^-112. */
enum { F16_TO_F32_SHIFT = 13 };
static const float f16_to_f32_scale = 0x1p112F;

/* Likewise for e4m3. An e5m2 is the high byte of an f16. */
enum { E4M3_SIGN = 0x80, E4M3_NAN = 0x7F, E4M3_TO_F32_SHIFT = 20 };
static const float e4m3_to_f32_scale = 0x1p120F;

typedef union f32_bits {
    float value;
    uint32_t bits;
} f32_bits;

bool shape_is_addressable(int32_t rank, const int64_t *shape) {
    ptrdiff_t bytes = sizeof(double);
    for (int32_t axis = 0; axis < rank; axis++)
        if (shape[axis] && __builtin_mul_overflow(bytes, shape[axis], &bytes))
            return false;
    return true;
}

int64_t array_count(const weft_tensor *array) {
    int64_t count = 1;
    for (int32_t axis = 0; axis < array->rank; axis++)
        count *= array->shape[axis];
    return count;
}

size_t array_bytes(const weft_tensor *array) {
    return (size_t)array_count(array) * (size_t)(weft_type_bits(array->type) / 8);
}

bool array_allocate(weft_tensor *array, const char *name) {
    const size_t bytes = array_bytes(array);
    array->data = calloc(bytes ? bytes : 1, 1);
    return array->data || COMPLAIN("%s (%s %s, %zu bytes) does not fit in memory", name,
                                   array_shape(array).text, weft_type_name(array->type), bytes);
}

bool array_allocate_random(weft_tensor *array, const char *name, double limit, uint64_t seed) {
    if (!array_allocate(array, name))
        return false;
    const int64_t count = array_count(array);
    for (int64_t i = 0; i < count; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        const double value = (double)((int64_t)seed >> 11 | 1) * 0x1p-52 * limit;
        array_set(array, i, array->type == WEFT_U8 ? fabs(value) : value);
    }
    return true;
}

void array_free(weft_tensor *array) {
    free(array->data);
    array->data = NULL;
}

static float from_f16(uint16_t bits) {
    const uint32_t unsigned_bits = bits & (F16_SIGN - 1);
    float magnitude =
        (f32_bits){.bits = unsigned_bits << F16_TO_F32_SHIFT}.value * f16_to_f32_scale;
    if (unsigned_bits >> F16_FRACTION_BITS == F16_TOP_EXPONENT)
        magnitude = unsigned_bits == F16_TOP_EXPONENT << F16_FRACTION_BITS ? INFINITY : NAN;
    return bits & F16_SIGN ? -magnitude : magnitude;
}

static uint16_t to_f16(float value) {
    const uint32_t bits = (f32_bits){fabsf(value) / f16_to_f32_scale}.bits >> F16_TO_F32_SHIFT;
    return (uint16_t)(signbit(value) ? bits | F16_SIGN : bits);
}

static float from_e4m3(uint8_t bits) {
    const uint32_t unsigned_bits = bits & (E4M3_SIGN - 1);
    const float magnitude =
        (f32_bits){.bits = unsigned_bits << E4M3_TO_F32_SHIFT}.value * e4m3_to_f32_scale;
    return unsigned_bits == E4M3_NAN ? NAN : bits & E4M3_SIGN ? -magnitude : magnitude;
}

static uint8_t to_e4m3(float value) {
    const uint32_t bits = (f32_bits){fabsf(value) / e4m3_to_f32_scale}.bits >> E4M3_TO_F32_SHIFT;
    return (uint8_t)(signbit(value) ? bits | E4M3_SIGN : bits);
}

double array_get(const weft_tensor *array, int64_t index) {
    switch (array->type) {
    case WEFT_F64:
        return ((const double *)array->data)[index];
    case WEFT_F16:
        return from_f16(((const uint16_t *)array->data)[index]);
    case WEFT_BF16:
        return (f32_bits){.bits = (uint32_t)((const uint16_t *)array->data)[index] << 16}.value;
    case WEFT_E4M3:
        return from_e4m3(((const uint8_t *)array->data)[index]);
    case WEFT_E5M2:
        return from_f16((uint16_t)(((const uint8_t *)array->data)[index] << 8));
    case WEFT_S8:
        return ((const int8_t *)array->data)[index];
    case WEFT_U8:
        return ((const uint8_t *)array->data)[index];
    case WEFT_S32:
        return ((const int32_t *)array->data)[index];
    default:
        return ((const float *)array->data)[index];
    }
}

void array_set(const weft_tensor *array, int64_t index, double value) {
    switch (array->type) {
    case WEFT_F64:
        ((double *)array->data)[index] = value;
        break;
    case WEFT_F16:
        ((uint16_t *)array->data)[index] = to_f16((float)value);
        break;
    case WEFT_BF16:
        ((uint16_t *)array->data)[index] = (uint16_t)((f32_bits){(float)value}.bits >> 16);
        break;
    case WEFT_E4M3:
        ((uint8_t *)array->data)[index] = to_e4m3((float)value);
        break;
    case WEFT_E5M2:
        ((uint8_t *)array->data)[index] = (uint8_t)(to_f16((float)value) >> 8);
        break;
    case WEFT_S8:
    case WEFT_U8:
        ((uint8_t *)array->data)[index] = (uint8_t)(int32_t)value;
        break;
    case WEFT_S32:
        ((int32_t *)array->data)[index] = (int32_t)value;
        break;
    default:
        ((float *)array->data)[index] = (float)value;
    }
}

shape_text array_shape(const weft_tensor *array) {
    shape_text result = {"scalar"};
    size_t length = 0;
    for (int32_t axis = 0; axis < array->rank; axis++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                                   axis ? "x" : "", array->shape[axis]);
    return result;
}
