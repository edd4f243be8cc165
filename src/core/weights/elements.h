/* Small reads that the block readers share. */
#ifndef WEFT_CORE_WEIGHTS_ELEMENTS_H
#define WEFT_CORE_WEIGHTS_ELEMENTS_H

#include "core/codes.h"
#include "core/view.h"

/* The first element of an s8, u8 or s32 view. */
static inline int32_t integer_at(view v) {
    return v.type == WEFT_S32  ? *(const int32_t *)v.data
           : v.type == WEFT_U8 ? *(const uint8_t *)v.data
                               : *(const int8_t *)v.data;
}

/* The start of the first row of a view of any wide float. */
static inline void load_floats(view v, int64_t count, float *restrict to, int64_t to_stride) {
    const int64_t stride = v.column_stride;
    if (v.type == WEFT_F32)
        for (int64_t i = 0; i < count; i++)
            to[i * to_stride] = ((const float *)v.data)[i * stride];
    else if (v.type == WEFT_F64)
        for (int64_t i = 0; i < count; i++)
            to[i * to_stride] = (float)((const double *)v.data)[i * stride];
    else if (v.type == WEFT_F16)
        for (int64_t i = 0; i < count; i++)
            to[i * to_stride] = widen_f16(((const uint16_t *)v.data)[i * stride]);
    else
        for (int64_t i = 0; i < count; i++)
            to[i * to_stride] = widen_bf16(((const uint16_t *)v.data)[i * stride]);
}

/* A strip has more streams, or longer steps, than a CPU's own prefetchers follow. */
static inline void prefetch_bytes(const char *first, int64_t count) {
    enum { LINE = 64 };
    for (int64_t byte = 0; byte < count; byte += LINE)
        __builtin_prefetch(first + byte, 0, 2);
    __builtin_prefetch(first + count - 1, 0, 2);
    __asm__ volatile(""); /* GCC deletes calls to a function that only prefetches */
}

/* For a slice that continues the group of the one before it, which for the first slice is the last
 * of the block before. */
static inline void repeat_factors(code_block *block, int32_t slice) {
    const int32_t previous = (slice + CODE_SLICES - 1) % CODE_SLICES;
    memcpy(block->scale[slice], block->scale[previous], sizeof *block->scale);
    memcpy(block->step[slice], block->step[previous], sizeof *block->step);
    memcpy(block->zero[slice], block->zero[previous], sizeof *block->zero);
}

#endif
