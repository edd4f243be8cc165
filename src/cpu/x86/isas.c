/* x86's vector ISAs, and how to tell that both the CPU and the operating system have them. */
#include "cpu/isa.h"

#include <cpuid.h>

extern const isa_routines avx512_f32, avx512_f64, avx2_f32, avx2_f64;

/* Register state that the operating system must save, as bits of XCR0. */
enum { YMM_STATE = 0x06, ZMM_STATE = 0xE6 };

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

static bool is_usable(unsigned leaf7_features, unsigned state) {
    unsigned eax, ebx, ecx, edx;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !has_all(ecx, bit_OSXSAVE | bit_AVX | bit_FMA))
        return false;
    if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !has_all(ebx, leaf7_features))
        return false;
    __asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    return has_all(eax, state);
}

static const char *avx512_missing(void) {
    const unsigned features = bit_AVX2 | bit_AVX512F | bit_AVX512DQ | bit_AVX512VL;
    return is_usable(features, ZMM_STATE) ? NULL : "this CPU lacks AVX-512";
}

static const char *avx2_missing(void) {
    return is_usable(bit_AVX2, YMM_STATE) ? NULL : "this CPU lacks AVX2 with FMA";
}

const isa vector_isas[] = {
    {"avx512", avx512_missing, {&avx512_f32, &avx512_f64}},
    {"avx2", avx2_missing, {&avx2_f32, &avx2_f64}},
    {0},
};
