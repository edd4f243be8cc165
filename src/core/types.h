/* Facts about element types, inline so that back ends need not link core. */
#ifndef WEFT_CORE_TYPES_H
#define WEFT_CORE_TYPES_H

#include <stdbool.h>
#include <weft/weft.h>

/* Bytes in one element; 0 for a value that is no type. */
static inline int64_t type_size(weft_type type) {
    switch (type) {
    case WEFT_C128:
        return 16;
    case WEFT_F64:
    case WEFT_C64:
        return 8;
    case WEFT_F32:
    case WEFT_S32:
        return 4;
    case WEFT_F16:
    case WEFT_BF16:
        return 2;
    case WEFT_S8:
    case WEFT_U8:
    case WEFT_E4M3:
    case WEFT_E5M2:
        return 1;
    }
    return 0;
}

static inline bool is_integer(weft_type type) {
    return type >= WEFT_S8 && type <= WEFT_S32;
}

/* f32, f64, f16 or bf16: the types that every device mixes freely. */
static inline bool is_wide_float(weft_type type) {
    return type >= WEFT_F32 && type <= WEFT_BF16;
}

static inline bool is_fp8(weft_type type) {
    return type == WEFT_E4M3 || type == WEFT_E5M2;
}

static inline bool is_complex(weft_type type) {
    return type == WEFT_C64 || type == WEFT_C128;
}

/* The type of a complex number's parts; any other type itself. */
static inline weft_type part_type(weft_type type) {
    return type == WEFT_C64 ? WEFT_F32 : type == WEFT_C128 ? WEFT_F64 : type;
}

#endif
