/* AArch64's vector ISAs. NEON needs no test, since the calling convention itself relies on it. */
#include "cpu/isa.h"
#include "cpu/narrow/kernel.h"

extern const isa_routines neon_f32, neon_f64;

const isa vector_isas[] = {
    {"neon", NULL, {&neon_f32, &neon_f64}},
    {0},
};
const narrow_kernel *const vector_narrow_kernels[] = {NULL};
