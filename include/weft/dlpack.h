/* Converts between weft_tensor and DLPack's DLTensor. Both are views, so nothing is copied.
 *
 *     weft_tensor x;
 *     const char *refusal = weft_from_dlpack(&managed->dl_tensor, &x);
 *
 * It uses DLPack's own header if that was included first or is found as <dlpack/dlpack.h>, and
 * otherwise declares the three structs that it needs. */
#ifndef WEFT_DLPACK_H
#define WEFT_DLPACK_H

#include <weft/weft.h>

#if !defined(DLPACK_DLPACK_H_) && __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif

#ifndef DLPACK_DLPACK_H_
typedef struct DLDevice {
    int32_t device_type, device_id;
} DLDevice;

typedef struct DLDataType {
    uint8_t code, bits;
    uint16_t lanes;
} DLDataType;

typedef struct DLTensor {
    void *data;
    DLDevice device;
    int32_t ndim;
    DLDataType dtype;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} DLTensor;
#endif

/* DLPack's numbers, some of which its older headers lack. */
enum weft_dlpack_device {
    WEFT_DLPACK_CPU = 1,
    WEFT_DLPACK_CUDA = 2,
    WEFT_DLPACK_CUDA_HOST = 3,
    WEFT_DLPACK_OPENCL = 4,
    WEFT_DLPACK_ROCM_HOST = 11,
    WEFT_DLPACK_CUDA_MANAGED = 13
};

enum weft_dlpack_code {
    WEFT_DLPACK_INT = 0,
    WEFT_DLPACK_UINT = 1,
    WEFT_DLPACK_FLOAT = 2,
    WEFT_DLPACK_BFLOAT = 4,
    WEFT_DLPACK_COMPLEX = 5,
    WEFT_DLPACK_E4M3FN = 10,
    WEFT_DLPACK_E5M2 = 12
};

/* The back end that reads the device's memory: "cpu", "cuda", "xe", or NULL if there is none. */
static inline const char *weft_dlpack_backend(DLDevice device) {
    switch ((int32_t)device.device_type) {
    case WEFT_DLPACK_CPU:
    case WEFT_DLPACK_CUDA_HOST:
    case WEFT_DLPACK_ROCM_HOST:
        return "cpu";
    case WEFT_DLPACK_CUDA:
    case WEFT_DLPACK_CUDA_MANAGED:
        return "cuda";
    case WEFT_DLPACK_OPENCL:
        return "xe";
    default:
        return NULL;
    }
}

/* It has no bits if DLPack has no such type. */
static inline DLDataType weft_type_to_dlpack(weft_type type) {
    DLDataType result = {0, (uint8_t)weft_type_bits(type), 1};
    if (type == WEFT_F32 || type == WEFT_F64 || type == WEFT_F16)
        result.code = WEFT_DLPACK_FLOAT;
    else if (type == WEFT_BF16)
        result.code = WEFT_DLPACK_BFLOAT;
    else if (type == WEFT_S8 || type == WEFT_S32)
        result.code = WEFT_DLPACK_INT;
    else if (type == WEFT_U8)
        result.code = WEFT_DLPACK_UINT;
    else if (type == WEFT_C64 || type == WEFT_C128)
        result.code = WEFT_DLPACK_COMPLEX;
    else if (type == WEFT_E4M3 || type == WEFT_E5M2)
        result.code = type == WEFT_E4M3 ? WEFT_DLPACK_E4M3FN : WEFT_DLPACK_E5M2;
    else
        result.bits = 0;
    return result;
}

/* 0 if weft has no such type. */
static inline weft_type weft_type_from_dlpack(DLDataType dtype) {
    for (int32_t type = WEFT_F32; dtype.bits && weft_type_name((weft_type)type); type++) {
        const DLDataType own = weft_type_to_dlpack((weft_type)type);
        if (own.code == dtype.code && own.bits == dtype.bits && own.lanes == dtype.lanes)
            return (weft_type)type;
    }
    return (weft_type)0;
}

/* Returns NULL, or why there is no such view, and then leaves `to` as it was. */
static inline const char *weft_from_dlpack(const DLTensor *from, weft_tensor *to) {
    const weft_type type = weft_type_from_dlpack(from->dtype);
    if (!type)
        return "weft has no such element type";
    if (from->ndim < 0 || from->ndim > WEFT_MAX_RANK)
        return "weft takes 0 to 8 axes";
    const uint64_t size = from->dtype.bits / 8;
    const int is_handle = (int32_t)from->device.device_type == WEFT_DLPACK_OPENCL;
    if (is_handle && from->byte_offset % size)
        return "its offset is not a whole number of elements";

    *to = weft_array(from->data, type, from->ndim, from->shape);
    for (int32_t axis = 0; from->strides && axis < from->ndim; axis++)
        to->stride[axis] = from->strides[axis];
    if (is_handle)
        to->offset = (int64_t)(from->byte_offset / size);
    else if (from->data)
        to->data = (char *)from->data + from->byte_offset;
    return NULL;
}

/* Likewise. The result's shape and strides point into `from`, which must outlive it. */
static inline const char *weft_to_dlpack(const weft_tensor *from, DLDevice device, DLTensor *to) {
    const DLDataType dtype = weft_type_to_dlpack(from->type);
    if (from->format)
        return "DLPack cannot describe packed weights";
    if (!dtype.bits)
        return "DLPack has no such element type";
    if (from->rank < 0 || from->rank > WEFT_MAX_RANK)
        return "weft takes 0 to 8 axes";
    void *data = from->data; /* DLPack wants none for a tensor without elements */
    for (int32_t axis = 0; axis < from->rank; axis++)
        data = from->shape[axis] ? data : NULL;
    const int64_t offset = data ? from->offset * (dtype.bits / 8) : 0;
    const int is_handle = (int32_t)device.device_type == WEFT_DLPACK_OPENCL;
    if (is_handle && offset < 0)
        return "its offset into the buffer is negative";

    /* Several frameworks ignore byte_offset, so it is used only where there is no other way. */
    to->data = is_handle || !data ? data : (char *)data + offset;
    to->byte_offset = is_handle ? (uint64_t)offset : 0;
    to->device = device;
    to->ndim = from->rank;
    to->dtype = dtype;
    to->shape = (int64_t *)from->shape;
    to->strides = (int64_t *)from->stride;
    return NULL;
}

#endif
