/* Portable C: with separate multiplies and adds for speed, and through fma() for `reproducible`. */
#include "cpu/isa.h"
#include "cpu/narrow/kernel.h"
#include "cpu/quantized/kernels.h"

extern const isa_routines generic_f32, generic_f64, generic_fma_f32, generic_fma_f64;

const isa generic_isas[] = {
    {"generic", NULL, {&generic_f32, &generic_f64}},
    {"generic_fma", NULL, {&generic_fma_f32, &generic_fma_f64}},
    {0},
};

extern const narrow_kernel generic_int8, generic_fp8;

const narrow_kernel *const generic_narrow_kernels[] = {&generic_int8, &generic_fp8,
                                                       GENERIC_QUANTIZED_KERNELS, NULL};
