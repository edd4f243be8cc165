/* The part of RVV's vocabulary that vector/convert.h lists. The base V has no 16-bit floats, so
 * they are converted in integers. */
#ifndef WEFT_CPU_RISCV_RVV_CONVERSIONS_H
#define WEFT_CPU_RISCV_RVV_CONVERSIONS_H

#define HAS_CONVERSIONS

#define BITS_OF __riscv_vreinterpret_u32m2
#define FROM_BITS __riscv_vreinterpret_f32m2

/* Of f16 in the exponent of f32: the difference of the biases, and the least normal number. */
enum { F16_REBIAS = 112 << 23, F16_LEAST_NORMAL = 113 << 23 };

INLINE vuint32m2_t load_halves(const uint16_t *p) {
    return __riscv_vzext_vf2(__riscv_vle16_v_u16m1(p, LANES), LANES);
}

INLINE vec vec_low_bf16(vec pairs) {
    return FROM_BITS(__riscv_vsll(BITS_OF(pairs), 16, LANES));
}
INLINE vec vec_high_bf16(vec pairs) {
    return FROM_BITS(__riscv_vand(BITS_OF(pairs), 0xFFFF0000U, LANES));
}
INLINE vec vec_widen_bf16(const uint16_t *p) {
    return vec_low_bf16(FROM_BITS(load_halves(p)));
}

/* Scaling rebiases normal and subnormal numbers alike, exactly: RISC-V never flushes. */
INLINE vec vec_widen_f16(const uint16_t *p) {
    const vuint32m2_t half = load_halves(p), magnitude = __riscv_vand(half, 0x7FFF, LANES);
    const vuint32m2_t moved = __riscv_vsll(magnitude, 13, LANES);
    const vec finite = vec_mul(FROM_BITS(moved), vec_splat(0x1p112F));
    const vec special = FROM_BITS(__riscv_vor(moved, 0x7F800000, LANES));
    return vec_with_sign(vec_select(__riscv_vmsgeu(magnitude, 0x7C00, LANES), special, finite),
                         vec_low_bf16(FROM_BITS(half)));
}

INLINE vec vec_from_s32(const int32_t *p) {
    return __riscv_vfcvt_f(__riscv_vle32_v_i32m2(p, LANES), LANES);
}

INLINE vuint16m1_t shifted_to_nearest_even(vuint32m2_t bits, size_t shift) {
    return __riscv_vnclipu(bits, shift, __RISCV_VXRM_RNE, LANES);
}

INLINE bool can_narrow_f16(void) {
    return true;
}

INLINE void vec_narrow_f16(uint16_t *p, vec x) {
    const vuint32m2_t magnitude = __riscv_vand(BITS_OF(x), 0x7FFFFFFF, LANES);
    const vec small = FROM_BITS(__riscv_vminu(magnitude, F16_LEAST_NORMAL, LANES));
    const vuint16m1_t subnormal =
        __riscv_vfncvt_xu(vec_mul(small, vec_splat(0x1p24F)), __RISCV_FRM_RNE, LANES);
    vuint16m1_t half = shifted_to_nearest_even(__riscv_vsub(magnitude, F16_REBIAS, LANES), 13);
    half = __riscv_vmerge(__riscv_vminu(half, 0x7C00, LANES), subnormal,
                          __riscv_vmsltu(magnitude, F16_LEAST_NORMAL, LANES), LANES);
    half = __riscv_vmerge(half, 0x7E00, vec_is_nan(x), LANES);
    const vuint16m1_t sign = __riscv_vand(__riscv_vnsrl(BITS_OF(x), 16, LANES), 0x8000, LANES);
    __riscv_vse16(p, __riscv_vor(half, sign, LANES), LANES);
}

INLINE void vec_narrow_bf16(uint16_t *p, vec x) {
    const vuint16m1_t half = shifted_to_nearest_even(BITS_OF(x), 16);
    __riscv_vse16(p, __riscv_vmerge(half, 0x7FC0, vec_is_nan(x), LANES), LANES);
}

INLINE void vec_narrow_bytes(int8_t *p, vec x) {
    const vint16m1_t whole = __riscv_vfncvt_x(x, __RISCV_FRM_RNE, LANES);
    __riscv_vse8(p, __riscv_vncvt_x(whole, LANES), LANES);
}

#endif
