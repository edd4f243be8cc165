/* AArch64's vector ISAs. NEON needs no test, since the calling convention itself relies on it. */
#include "cpu/isa.h"
#include "cpu/narrow/kernel.h"
#include "cpu/quantized/kernels.h"

#include <sys/auxv.h>

/* Linux's bits, which older C libraries have no name for. */
enum { DOT_IN_HWCAP = 1 << 20, I8MM_IN_HWCAP2 = 1 << 13, BF16_IN_HWCAP2 = 1 << 14 };

static const char *bf16_missing(void) {
    return getauxval(AT_HWCAP2) & BF16_IN_HWCAP2 ? NULL : "this CPU lacks bf16";
}

static const char *i8mm_missing(void) {
    return getauxval(AT_HWCAP2) & I8MM_IN_HWCAP2 ? NULL : "this CPU lacks i8mm";
}

static const char *dot_missing(void) {
    return getauxval(AT_HWCAP) & DOT_IN_HWCAP ? NULL : "this CPU lacks dotprod";
}

extern const isa_routines neon_f32, neon_f64;

const isa vector_isas[] = {
    {"neon_bf16", bf16_missing, {NULL}},
    {"neon_i8mm", i8mm_missing, {NULL}},
    {"neon_dot", dot_missing, {NULL}},
    {"neon", NULL, {&neon_f32, &neon_f64}},
    {0},
};

extern const narrow_kernel neon_bf16_matrix, neon_i8mm_int8, neon_dot_int8;
extern const narrow_kernel neon_f16, neon_bf16, neon_int8, neon_narrow_dot;

/* clang-format off */
const narrow_kernel *const vector_narrow_kernels[] = {
    &neon_bf16_matrix, &neon_i8mm_int8, &neon_dot_int8,
    &neon_f16, &neon_bf16, &neon_int8, &neon_narrow_dot,
    ARM_QUANTIZED_KERNELS,
    NULL,
};
/* clang-format on */
