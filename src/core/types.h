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
        return 1;
    }
    return 0;
}

static inline bool is_integer(weft_type type) {
    return type >= WEFT_S8 && type <= WEFT_S32;
}

static inline bool is_complex(weft_type type) {
    return type == WEFT_C64 || type == WEFT_C128;
}

/* The type of a complex number's parts; any other type itself. */
static inline weft_type part_type(weft_type type) {
    return type == WEFT_C64 ? WEFT_F32 : type == WEFT_C128 ? WEFT_F64 : type;
}

#endif
