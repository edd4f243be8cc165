/* The vector vocabulary for RISC-V's V extension, version 1.0, at any vector length. Its `vec` is a
 * group of two registers: an in-order core then hides half of each latency, and 16 groups remain.
 * LANES is known only at run time and vectors form no arrays, so the bodies that need either have
 * their own versions in this folder, and this vocabulary leaves out what only those would use. */
#ifndef WEFT_CPU_RISCV_RVV_H
#define WEFT_CPU_RISCV_RVV_H

#include "cpu/vector/real.h"

#include <riscv_vector.h>

/* Names that depend on the type and on the registers in a group: m1, m2 or m4. */
#define GROUP(lmul) PASTE(BY_TYPE(vfloat32, vfloat64), lmul, _t)
#define SPLAT(lmul) PASTE(__riscv_vfmv_v_f_, BY_TYPE(f32, f64), lmul)
#define LOAD(lmul) PASTE(__riscv_, BY_TYPE(vle32_v_f32, vle64_v_f64), lmul)
#define STORE BY_TYPE(__riscv_vse32, __riscv_vse64)

typedef GROUP(m2) vec;
typedef BY_TYPE(vbool16_t, vbool32_t) vec_mask;

/* The lanes used of one register. Beyond 1024 bits a panel would outgrow its share of the cache.
 * No instruction is asked for more lanes than its group has, so each grants exactly that many. */
INLINE int64_t register_lanes(void) {
    return min_i64((int64_t)BY_TYPE(__riscv_vsetvlmax_e32m1, __riscv_vsetvlmax_e64m1)(),
                   1024 / REAL_BITS);
}

#define LANES (2 * register_lanes())
enum { PANEL_VECTORS = 2 };

INLINE real real_fma(real x, real y, real z) {
    return BY_TYPE(__builtin_fmaf, __builtin_fma)(x, y, z);
}
INLINE vec vec_splat(real x) {
    return SPLAT(m2)(x, LANES);
}
INLINE vec vec_load(const real *p) {
    return LOAD(m2)(p, LANES);
}
INLINE void vec_store(real *p, vec v) {
    STORE(p, v, LANES);
}
INLINE vec vec_load_first(const real *p, int64_t count, vec rest) {
    return BY_TYPE(__riscv_vle32_tu, __riscv_vle64_tu)(rest, p, count);
}
INLINE void vec_store_first(real *p, vec v, int64_t count) {
    STORE(p, v, count);
}

INLINE vec vec_add(vec x, vec y) {
    return __riscv_vfadd(x, y, LANES);
}
INLINE vec vec_sub(vec x, vec y) {
    return __riscv_vfsub(x, y, LANES);
}
INLINE vec vec_mul(vec x, vec y) {
    return __riscv_vfmul(x, y, LANES);
}
INLINE vec vec_div(vec x, vec y) {
    return __riscv_vfdiv(x, y, LANES);
}
INLINE vec vec_fma(vec x, vec y, vec z) {
    return __riscv_vfmadd(x, y, z, LANES);
}

INLINE vec_mask vec_less(vec x, vec y) {
    return __riscv_vmflt(x, y, LANES);
}
INLINE vec_mask vec_is_nan(vec x) {
    return __riscv_vmfne(x, x, LANES);
}
INLINE vec vec_select(vec_mask mask, vec yes, vec no) {
    return __riscv_vmerge(no, yes, mask, LANES);
}

/* Not vfmax and vfmin, which drop a NaN and put -0 below +0. */
INLINE vec vec_at_least(vec x, vec bound) {
    return vec_select(vec_less(x, bound), bound, x);
}
INLINE vec vec_at_most(vec x, vec bound) {
    return vec_select(vec_less(bound, x), bound, x);
}

INLINE vec vec_with_sign(vec x, vec sign) {
    return __riscv_vfsgnj(x, sign, LANES);
}
INLINE vec vec_truncate(vec x) {
    return __riscv_vfcvt_f(__riscv_vfcvt_rtz_x(x, LANES), LANES);
}
INLINE vec vec_exponent_from_low_bits(vec x) {
    return BY_TYPE(__riscv_vreinterpret_f32m2, __riscv_vreinterpret_f64m2)(__riscv_vsll(
        BY_TYPE(__riscv_vreinterpret_u32m2, __riscv_vreinterpret_u64m2)(x), MANTISSA_BITS, LANES));
}

#if REAL_BITS == 32
#include "cpu/riscv/rvv_conversions.h"
#endif

#endif
