#include "core/tensor.h"

#include "core/backend.h"
#include "core/error.h"
#include "core/types.h"

#include <inttypes.h>
#include <stdio.h>

/* No machine addresses this much, and below it sums of a few offsets cannot overflow. */
static const int64_t LARGEST_OFFSET = (int64_t)1 << 60;

const char *weft_type_name(weft_type type) {
    static const char *const names[] = {
        [WEFT_F32] = "f32",   [WEFT_F64] = "f64",   [WEFT_F16] = "f16",  [WEFT_BF16] = "bf16",
        [WEFT_S8] = "s8",     [WEFT_U8] = "u8",     [WEFT_S32] = "s32",  [WEFT_C64] = "c64",
        [WEFT_C128] = "c128", [WEFT_E4M3] = "e4m3", [WEFT_E5M2] = "e5m2"};
    return type_size(type) ? names[type] : NULL;
}

int32_t weft_type_bits(weft_type type) {
    return (int32_t)type_size(type) * 8;
}

shape_text format_shape(int32_t rank, const int64_t *shape) {
    shape_text result = {"a scalar"};
    size_t length = 0;
    for (int32_t axis = 0; axis < rank; axis++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length,
                                   axis ? "x%" PRId64 : "%" PRId64, shape[axis]);
    return result;
}

bool are_alike(const weft_tensor *x, const weft_tensor *y) {
    return x->type == y->type && x->rank == y->rank &&
           memcmp(x->shape, y->shape, (size_t)x->rank * sizeof *x->shape) == 0;
}

bool broadcasts_to(const weft_tensor *tensor, int32_t rank, const int64_t *shape) {
    bool fits = tensor->rank <= rank;
    for (int32_t axis = 0; fits && axis < tensor->rank; axis++)
        fits = tensor->shape[axis] == 1 || tensor->shape[axis] == shape[axis + rank - tensor->rank];
    return fits;
}

weft_tensor packed_storage(const weft_tensor *packed) {
    weft_tensor storage = *packed;
    storage.format = NULL;
    storage.rank = packed->rank - 1;
    storage.shape[storage.rank - 1] = packed->format->matrix_elements;
    storage.stride[storage.rank - 1] = 1;
    return storage;
}

static weft_status measure_range(const char *name, const weft_tensor *tensor, byte_range *range) {
    const int64_t size = type_size(tensor->type);
    int64_t count = 1, lowest = tensor->offset, highest = tensor->offset;
    bool empty = false, overflow = false;
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        const int64_t length = tensor->shape[axis];
        if (length < 0)
            return fail(WEFT_INVALID, "%s is %s: a size cannot be negative", name,
                        shape_of(tensor).text);
        int64_t reach;
        empty |= length == 0;
        overflow |= __builtin_mul_overflow(count, length, &count);
        overflow |= __builtin_mul_overflow(length - 1, tensor->stride[axis], &reach);
        if (reach < 0)
            overflow |= __builtin_add_overflow(lowest, reach, &lowest);
        else
            overflow |= __builtin_add_overflow(highest, reach, &highest);
    }
    *range = (byte_range){0, 0};
    if (empty)
        return WEFT_OK;
    const int64_t limit = LARGEST_OFFSET / type_size(WEFT_C128);
    if (overflow || count > limit || lowest < -limit || highest > limit)
        return fail(WEFT_INVALID, "%s is %s: its sizes, strides or offset overflow", name,
                    shape_of(tensor).text);
    *range = (byte_range){lowest * size, (highest + 1) * size};
    return WEFT_OK;
}

static weft_status check_packed(const char *name, const weft_tensor *tensor, byte_range *range) {
    const weft_format *format = tensor->format;
    const int32_t rank = tensor->rank;
    if (rank < 2 || tensor->type != format->type || tensor->shape[rank - 2] != format->k ||
        tensor->shape[rank - 1] != format->n)
        return fail(WEFT_INVALID,
                    "%s is %s %s but was packed as %s %" PRId64 "x%" PRId64
                    ": packed weights cannot be cut, transposed or retyped",
                    name, weft_type_name(tensor->type), shape_of(tensor).text,
                    weft_type_name(format->type), format->k, format->n);
    const weft_tensor storage = packed_storage(tensor);
    return measure_range(name, &storage, range);
}

weft_status check_tensor(const char *name, const weft_tensor *tensor, byte_range *range) {
    if (!tensor)
        return fail(WEFT_INVALID, "%s is a null pointer", name);
    if (!type_size(tensor->type))
        return fail(WEFT_INVALID, "%s has the unknown type %d", name, (int)tensor->type);
    if (tensor->rank < 0 || tensor->rank > WEFT_MAX_RANK)
        return fail(WEFT_INVALID, "%s has rank %d: the most is %d", name, tensor->rank,
                    WEFT_MAX_RANK);
    return tensor->format ? check_packed(name, tensor, range) : measure_range(name, tensor, range);
}

weft_status check_data(const char *name, const weft_tensor *tensor, byte_range range) {
    if (range.begin == range.end)
        return WEFT_OK;
    if (!tensor->data)
        return fail(WEFT_INVALID, "%s is %s but its data is null", name, shape_of(tensor).text);
    if ((uintptr_t)tensor->data & (uintptr_t)(type_size(part_type(tensor->type)) - 1))
        return fail(WEFT_INVALID, "%s's data is not aligned to its %s elements", name,
                    weft_type_name(tensor->type));
    return WEFT_OK;
}

weft_status check_not_complex(weft_type type) {
    if (is_complex(type))
        return fail(WEFT_UNSUPPORTED, "%s is a complex type, which only weft_gemm takes",
                    weft_type_name(type));
    return WEFT_OK;
}
