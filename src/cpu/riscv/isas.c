/* RISC-V's vector ISA, and how to tell that both the CPU and the operating system have it. */
#include "cpu/isa.h"
#include "cpu/narrow/kernel.h"
#include "cpu/quantized/kernels.h"

#include <sys/auxv.h>
#include <unistd.h>

extern const isa_routines rvv_f32, rvv_f64;

/* Some vendors' kernels report T-Head's draft 0.7.1 as V. Its encodings differ, and it grants no
 * lanes under the agnostic policies, which it lacks. This is `vsetvli e8, m1, ta, ma`, spelt out
 * for an assembler that has not been told of V. */
static bool is_version_one(void) {
    long lanes;
    __asm__ volatile(".insn i 0x57, 7, %0, zero, 0xC0" : "=r"(lanes));
    return lanes != 0;
}

static const char *rvv_missing(void) {
    if (!(getauxval(AT_HWCAP) & 1UL << ('V' - 'A')))
        return "this CPU lacks the V extension, or the kernel has it turned off";
    return is_version_one() ? NULL : "this CPU has a draft of the V extension, not version 1.0";
}

/* Only riscv_hwprobe tells of it, from Linux 6.8 on. Older C libraries have none of these names. */
static const char *zvfh_missing(void) {
    enum { HWPROBE = 258, EXTENSIONS = 4, ZVFH_BIT = 30, ZVFHMIN_BIT = 31 };
    if (rvv_missing())
        return rvv_missing();
    uint64_t pair[2] = {EXTENSIONS, 0};
    const bool has_it = syscall(HWPROBE, pair, 1L, 0L, NULL, 0L) == 0 &&
                        (pair[1] >> ZVFH_BIT | pair[1] >> ZVFHMIN_BIT) & 1;
    return has_it ? NULL : "this CPU lacks Zvfh, or the kernel does not tell of it";
}

/* For kernels whose vectors have a fixed size. */
static const char *long_registers_missing(void) {
    if (rvv_missing())
        return rvv_missing();
    long bytes;
    __asm__ volatile("csrr %0, 0xC22" : "=r"(bytes)); /* vlenb */
    return bytes >= 32 ? NULL : "this CPU's vector registers are shorter than 256 bits";
}

const isa vector_isas[] = {
    {"rvv_zvfh", zvfh_missing, {NULL}},
    {"rvv_256", long_registers_missing, {NULL}},
    {"rvv", rvv_missing, {&rvv_f32, &rvv_f64}},
    {0},
};

extern const narrow_kernel rvv_zvfh_f16, rvv_bf16, rvv_int8;

const narrow_kernel *const vector_narrow_kernels[] = {&rvv_zvfh_f16, &rvv_bf16, &rvv_int8,
                                                      RISCV_QUANTIZED_KERNELS, NULL};
