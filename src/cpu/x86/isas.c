/* x86's vector ISAs, and how to tell that both the CPU and the operating system have them. */
#include "cpu/isa.h"
#include "cpu/narrow/kernel.h"
#include "cpu/quantized/kernels.h"

#include <cpuid.h>

/* Register state that the operating system must save, as bits of XCR0. */
enum { YMM_STATE = 0x06, ZMM_STATE = 0xE6, TILE_STATE = 0x60000 };

/* Bits of CPUID's leaf 7 that older compilers have no name for. */
enum { AMX_IN_EDX = 1 << 22 | 1 << 24 | 1 << 25, AVX_VNNI_IN_EAX = 1 << 4, BF16_IN_EAX = 1 << 5 };

typedef struct features {
    unsigned ebx, ecx, edx, second_eax; /* of leaf 7 */
    unsigned state;
} features;

/* All zero without AVX, FMA and F16C. A virtual machine traps CPUID, so it is asked only once. */
static const features *cpu_features(void) {
    static features found;
    const unsigned basics = bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C;
    unsigned eax, ebx, ecx, edx;
    if (found.state || !__get_cpuid(1, &eax, &ebx, &ecx, &edx) || (ecx & basics) != basics ||
        !__get_cpuid_count(7, 0, &eax, &found.ebx, &found.ecx, &found.edx))
        return &found;
    if (eax >= 1)
        __cpuid_count(7, 1, found.second_eax, ebx, ecx, edx);
    __asm__ volatile("xgetbv" : "=a"(found.state), "=d"(edx) : "c"(0));
    return &found;
}

static bool has(features wanted) {
    const features *found = cpu_features();
    return !(wanted.ebx & ~found->ebx) && !(wanted.ecx & ~found->ecx) &&
           !(wanted.edx & ~found->edx) && !(wanted.second_eax & ~found->second_eax) &&
           !(wanted.state & ~found->state);
}

static bool has_avx512_and(features more) {
    const unsigned base = bit_AVX2 | bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL;
    return has((features){.ebx = base, .state = ZMM_STATE}) && has(more);
}

static const char *amx_missing(void) {
    const features amx = {
        .ecx = bit_AVX512VNNI, .edx = AMX_IN_EDX, .second_eax = BF16_IN_EAX, .state = TILE_STATE};
    return has_avx512_and(amx) ? NULL : "this CPU lacks AMX";
}

static const char *avx512_bf16_missing(void) {
    return has_avx512_and((features){.ecx = bit_AVX512VNNI, .second_eax = BF16_IN_EAX})
               ? NULL
               : "this CPU lacks AVX512-BF16";
}

static const char *avx512_vnni_missing(void) {
    return has_avx512_and((features){.ecx = bit_AVX512VNNI}) ? NULL : "this CPU lacks AVX512-VNNI";
}

static const char *avx512_missing(void) {
    return has_avx512_and((features){0}) ? NULL : "this CPU lacks AVX-512";
}

static const char *avx2_vnni_missing(void) {
    const features vnni = {.ebx = bit_AVX2, .second_eax = AVX_VNNI_IN_EAX, .state = YMM_STATE};
    return has(vnni) ? NULL : "this CPU lacks AVX-VNNI";
}

static const char *avx2_missing(void) {
    const features avx2 = {.ebx = bit_AVX2, .state = YMM_STATE};
    return has(avx2) ? NULL : "this CPU lacks AVX2 with FMA and F16C";
}

extern const isa_routines avx512_f32, avx512_f64, avx2_f32, avx2_f64;

const isa vector_isas[] = {
    {"amx", amx_missing, {NULL}},
    {"avx512_bf16", avx512_bf16_missing, {NULL}},
    {"avx512_vnni", avx512_vnni_missing, {NULL}},
    {"avx512", avx512_missing, {&avx512_f32, &avx512_f64}},
    {"avx2_vnni", avx2_vnni_missing, {NULL}},
    {"avx2", avx2_missing, {&avx2_f32, &avx2_f64}},
    {0},
};

extern const narrow_kernel amx_bf16, amx_int8, avx512_bf16_dot, avx512_vnni_int8, avx2_vnni_int8;
extern const narrow_kernel avx512_f16, avx512_bf16, avx512_int8, avx512_narrow_dot;
extern const narrow_kernel avx2_f16, avx2_bf16, avx2_int8, avx2_narrow_dot;

/* clang-format off */
const narrow_kernel *const vector_narrow_kernels[] = {
    &amx_bf16, &amx_int8,
    &avx512_bf16_dot, &avx512_vnni_int8,
    &avx512_f16, &avx512_bf16, &avx512_int8, &avx512_narrow_dot,
    &avx2_vnni_int8,
    &avx2_f16, &avx2_bf16, &avx2_int8, &avx2_narrow_dot,
    X86_QUANTIZED_KERNELS,
    NULL,
};
/* clang-format on */
