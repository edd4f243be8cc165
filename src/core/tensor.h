/* Checks and facts about a single tensor. */
#ifndef WEFT_CORE_TENSOR_H
#define WEFT_CORE_TENSOR_H

#include "core/problem.h"

/* Bytes relative to the tensor's `data`; `end` is one past the last. Both are 0 if it is empty. */
typedef struct byte_range {
    int64_t begin, end;
} byte_range;

/* Checks all but the data pointer, and that no size or offset within the tensor overflows. */
weft_status check_tensor(const char *name, const weft_tensor *tensor, byte_range *range);

/* Checks the data pointer of a tensor that will be read or written. */
weft_status check_data(const char *name, const weft_tensor *tensor, byte_range range);

/* For the entry points other than weft_gemm. */
weft_status check_not_complex(weft_type type);

/* The stride that an axis has for addressing: 0 where its size is 1 or it does not exist. */
static inline int64_t axis_stride(const weft_tensor *tensor, int32_t axis) {
    return axis >= 0 && tensor->shape[axis] > 1 ? tensor->stride[axis] : 0;
}

/* Whether they have one type and shape. */
bool are_alike(const weft_tensor *x, const weft_tensor *y);

/* Whether each axis, counted from the right, is 1 or has the shape's size. */
bool broadcasts_to(const weft_tensor *tensor, int32_t rank, const int64_t *shape);

/* Packed weights as the plain tensor of the memory that they occupy. */
weft_tensor packed_storage(const weft_tensor *packed);

/* "4x3", for messages. */
typedef struct shape_text {
    char text[WEFT_MAX_RANK * 21];
} shape_text;

shape_text format_shape(int32_t rank, const int64_t *shape);

static inline shape_text shape_of(const weft_tensor *tensor) {
    return format_shape(tensor->rank, tensor->shape);
}

#endif
