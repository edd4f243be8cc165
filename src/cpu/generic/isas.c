/* Portable C: with separate multiplies and adds for speed, and through fma() for `reproducible`. */
#include "cpu/isa.h"

extern const isa_routines generic_f32, generic_f64, generic_fma_f32, generic_fma_f64;

const isa generic_isas[] = {
    {"generic", NULL, {&generic_f32, &generic_f64}},
    {"generic_fma", NULL, {&generic_fma_f32, &generic_fma_f64}},
    {0},
};
