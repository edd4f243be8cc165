/* The kernels for quantised weights, for the lists of each architecture. */
#ifndef WEFT_CPU_QUANTIZED_KERNELS_H
#define WEFT_CPU_QUANTIZED_KERNELS_H

#include "cpu/narrow/kernel.h"

extern const narrow_kernel generic_quantized_direct, generic_quantized_decoded;
#define GENERIC_QUANTIZED_KERNELS &generic_quantized_direct, &generic_quantized_decoded

extern const narrow_kernel amx_quantized_int8, amx_quantized_bf16, avx512_vnni_quantized_int8,
    avx512_quantized_direct, avx512_quantized_decoded, avx2_vnni_quantized_int8,
    avx2_quantized_int8, avx2_quantized_direct, avx2_quantized_decoded;
#define X86_QUANTIZED_KERNELS                                                                      \
    &amx_quantized_int8, &amx_quantized_bf16, &avx512_vnni_quantized_int8,                         \
        &avx512_quantized_direct, &avx512_quantized_decoded, &avx2_vnni_quantized_int8,            \
        &avx2_quantized_int8, &avx2_quantized_direct, &avx2_quantized_decoded

extern const narrow_kernel neon_dot_quantized_int8, neon_quantized_direct, neon_quantized_decoded;
#define ARM_QUANTIZED_KERNELS                                                                      \
    &neon_dot_quantized_int8, &neon_quantized_direct, &neon_quantized_decoded

extern const narrow_kernel rvv_256_quantized_int8, rvv_256_quantized_direct,
    rvv_256_quantized_decoded, rvv_quantized_int8, rvv_quantized_direct, rvv_quantized_decoded;
#define RISCV_QUANTIZED_KERNELS                                                                    \
    &rvv_256_quantized_int8, &rvv_256_quantized_direct, &rvv_256_quantized_decoded,                \
        &rvv_quantized_int8, &rvv_quantized_direct, &rvv_quantized_decoded

#endif
