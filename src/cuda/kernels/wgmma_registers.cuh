/* The form of wgmma whose left operand, 64 x 16, is in registers. They must keep their values until
 * it is complete. */
#ifndef WEFT_CUDA_WGMMA_REGISTERS_CUH
#define WEFT_CUDA_WGMMA_REGISTERS_CUH

#include "cuda/kernels/wgmma.cuh"

/* Keeps the compiler from computing an operand after the wgmma_begin that follows this. */
DEVICE void pin_registers(uint32_t (&operand)[4]) {
    UNROLL
    for (uint32_t &word : operand)
        asm volatile("" : "+r"(word));
}

#define WGMMA_FROM_REGISTERS(n, types, count, inputs)                                              \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32" types " {" NAMES_##count         \
                 "}, " inputs ", 1, 1, 1, 0;"                                                      \
                 : SUMS_##count("+f", 0)                                                           \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b))

#define DEFINE_WGMMA_FROM_REGISTERS(n, count, inputs)                                              \
    template <typename Element>                                                                    \
    DEVICE void wgmma(float(&sums)[count], const uint32_t(&a)[4], uint64_t b) {                    \
        if constexpr (std::is_same_v<Element, half>)                                               \
            WGMMA_FROM_REGISTERS(n, ".f16.f16", count, inputs);                                    \
        else                                                                                       \
            WGMMA_FROM_REGISTERS(n, ".bf16.bf16", count, inputs);                                  \
    }

DEFINE_WGMMA_FROM_REGISTERS(64, 32, "{%32, %33, %34, %35}, %36")
DEFINE_WGMMA_FROM_REGISTERS(128, 64, "{%64, %65, %66, %67}, %68")
DEFINE_WGMMA_FROM_REGISTERS(256, 128, "{%128, %129, %130, %131}, %132")

#endif
