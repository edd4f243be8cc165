/* AArch64's vector ISAs. NEON needs no test, since the calling convention itself relies on it. */
#include "cpu/isa.h"

extern const isa_routines neon_f32, neon_f64;

const isa vector_isas[] = {
    {"neon", NULL, {&neon_f32, &neon_f64}},
    {0},
};
