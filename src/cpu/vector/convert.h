/* Copies between f32 and the narrow types, for a vocabulary with HAS_CONVERSIONS and these words:
 *
 *   vec_widen_f16(p), vec_widen_bf16(p), vec_from_s32(p)   load LANES elements
 *   vec_narrow_f16(p, v), vec_narrow_bf16(p, v)            store them, rounded to the nearest even
 *   vec_narrow_bytes(p, v)       likewise the low byte of integers from -128 to 255
 *   vec_low_bf16(v), vec_high_bf16(v)                      one of the two bf16 in each lane
 *   can_narrow_f16()             false in a rounding mode that vec_narrow_f16 would follow */
#ifndef WEFT_CPU_VECTOR_CONVERT_H
#define WEFT_CPU_VECTOR_CONVERT_H
#ifdef HAS_CONVERSIONS

#include "cpu/vector/real.h"

enum { MOST_LANES = 64 };

INLINE void convert_vector(const weft_type to_type, const weft_type from_type, void *to,
                           const void *from) {
    const vec x = from_type == WEFT_F16    ? vec_widen_f16(from)
                  : from_type == WEFT_BF16 ? vec_widen_bf16(from)
                  : from_type == WEFT_S32  ? vec_from_s32(from)
                                           : vec_load(from);
    if (to_type == WEFT_F32) {
        vec_store(to, x);
    } else if (to_type == WEFT_F16) {
        vec_narrow_f16(to, x);
    } else if (to_type == WEFT_BF16) {
        vec_narrow_bf16(to, x);
    } else {
        const real least = to_type == WEFT_S8 ? INT8_MIN : 0;
        const vec number = vec_select(vec_is_nan(x), vec_splat(0), x);
        vec_narrow_bytes(
            to, vec_at_most(vec_at_least(number, vec_splat(least)), vec_splat(least + 255)));
    }
}

/* Rows end with a vector that overlaps the one before it. Those shorter than one go by a buffer. */
INLINE bool convert_rows(const weft_type to_type, const weft_type from_type,
                         const block_copy *given) {
    const block_copy block = *given;
    const int64_t to_size = type_size(to_type), from_size = type_size(from_type);
    const int64_t last = block.columns - LANES;
    for (int64_t row = 0; row < block.rows; row++) {
        char *to = (char *)block.to + row * block.to_stride * to_size;
        const char *from = (const char *)block.from + row * block.from_stride * from_size;
        if (last < 0) {
            real buffer[MOST_LANES];
            vec_store(buffer, vec_splat(0));
            memcpy(buffer, from, (size_t)(block.columns * from_size));
            convert_vector(to_type, from_type, buffer, buffer);
            memcpy(to, buffer, (size_t)(block.columns * to_size));
            continue;
        }
        for (int64_t j = 0; j < last; j += LANES)
            convert_vector(to_type, from_type, to + j * to_size, from + j * from_size);
        convert_vector(to_type, from_type, to + last * to_size, from + last * from_size);
    }
    return true;
}

static bool convert(weft_type to, weft_type from, const block_copy *block) {
    if (to == WEFT_F32)
        return from == WEFT_F16    ? convert_rows(WEFT_F32, WEFT_F16, block)
               : from == WEFT_BF16 ? convert_rows(WEFT_F32, WEFT_BF16, block)
                                   : from == WEFT_S32 && convert_rows(WEFT_F32, WEFT_S32, block);
    if (from != WEFT_F32)
        return false;
    return to == WEFT_F16    ? can_narrow_f16() && convert_rows(WEFT_F16, WEFT_F32, block)
           : to == WEFT_BF16 ? convert_rows(WEFT_BF16, WEFT_F32, block)
           : to == WEFT_S8   ? convert_rows(WEFT_S8, WEFT_F32, block)
                             : to == WEFT_U8 && convert_rows(WEFT_U8, WEFT_F32, block);
}

static void split_pairs(const block_copy *given) {
    const block_copy block = *given;
    const int64_t tail = block.columns % LANES, whole = block.columns - tail;
    for (int64_t row = 0; row < block.rows; row++) {
        real *low = (real *)block.to + 2 * row * block.to_stride, *high = low + block.to_stride;
        const real *from = (const real *)block.from + row * block.from_stride;
        for (int64_t j = 0; j < whole; j += LANES) {
            const vec pairs = vec_load(from + j);
            vec_store(low + j, vec_low_bf16(pairs));
            vec_store(high + j, vec_high_bf16(pairs));
        }
        if (tail) {
            const vec pairs = vec_load_first(from + whole, tail, vec_splat(0));
            vec_store_first(low + whole, vec_low_bf16(pairs), tail);
            vec_store_first(high + whole, vec_high_bf16(pairs), tail);
        }
    }
}

#endif
#endif
