/* Arrays in the host's memory: tensors that own their data and fill it densely, in any axis order.
 */
#ifndef WEFT_CLI_ARRAY_H
#define WEFT_CLI_ARRAY_H

#include <stdbool.h>
#include <weft/weft.h>

static inline bool is_integer(weft_type type) {
    return type == WEFT_S8 || type == WEFT_U8 || type == WEFT_S32;
}

static inline bool is_fp8(weft_type type) {
    return type == WEFT_E4M3 || type == WEFT_E5M2;
}

/* Whether the bytes of such an array can be counted, even with each size of zero taken as one. */
bool shape_is_addressable(int32_t rank, const int64_t *shape);

int64_t array_count(const weft_tensor *array);
size_t array_bytes(const weft_tensor *array);

/* Gives the array zeroed data, or complains. */
bool array_allocate(weft_tensor *array, const char *name);
/* Likewise, with values drawn evenly from within `limit` of zero. */
bool array_allocate_random(weft_tensor *array, const char *name, double limit, uint64_t seed);
void array_free(weft_tensor *array);

/* `index` counts elements in memory. Setting an element that is narrower than f32 rounds toward
 * zero, and is only for values in its range. */
double array_get(const weft_tensor *array, int64_t index);
void array_set(const weft_tensor *array, int64_t index, double value);

typedef struct shape_text {
    char text[WEFT_MAX_RANK * 21];
} shape_text;

/* "4x3", or "scalar". */
shape_text array_shape(const weft_tensor *array);

#endif
