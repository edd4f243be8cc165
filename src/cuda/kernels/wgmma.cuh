/* The wgmma instruction: a warpgroup adds (64 x 32 bytes of K) times (32 bytes of K x N), both in
 * shared memory, to N / 2 accumulators a thread. */
#ifndef WEFT_CUDA_WGMMA_CUH
#define WEFT_CUDA_WGMMA_CUH

#include "cuda/kernels/hopper.cuh"

constexpr int WGMMA_ROWS = 64, WGMMA_DEPTH_BYTES = 32;

/* A tile as TMA's 128-byte swizzle leaves it. Groups of 8 lines follow each other, and where M or N
 * is contiguous, so do boxes of 64 by 64 elements. Adding bytes / 16 moves its start. */
DEVICE uint64_t tile_descriptor(uint32_t address, uint32_t moved = 0) {
    constexpr uint32_t box_stride = 64 * LINE_BYTES;
    constexpr uint64_t group_stride = 8 * LINE_BYTES, swizzle = 1;
    const uint32_t low = ((address & 0x3FFFF) >> 4 | box_stride >> 4 << 16) + moved;
    return low | group_stride >> 4 << 32 | swizzle << 62;
}

/* From one instruction's part of a tile to the next along K. */
template <bool Transposed>
constexpr int descriptor_step = (Transposed ? 16 * LINE_BYTES : WGMMA_DEPTH_BYTES) >> 4;

DEVICE void wgmma_begin() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

DEVICE void wgmma_commit() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int Pending>
DEVICE void wgmma_await() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/* Keeps the compiler from reading accumulators before the wait that precedes this. */
template <int Count>
DEVICE void pin_registers(float (&sums)[Count]) {
    UNROLL
    for (int i = 0; i < Count; i++)
        asm volatile("" : "+f"(sums[i])::"memory");
}

template <int Count>
DEVICE void pin_registers(int32_t (&sums)[Count]) {
    UNROLL
    for (int i = 0; i < Count; i++)
        asm volatile("" : "+r"(sums[i])::"memory");
}

/* Inline assembly must list each register, so the lists are built by macros. */
#define NAMES_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define NAMES_32                                                                                   \
    NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_48                                                                                   \
    NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define NAMES_64                                                                                   \
    NAMES_48 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define NAMES_80                                                                                   \
    NAMES_64 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79"
#define NAMES_96                                                                                   \
    NAMES_80 ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define NAMES_112                                                                                  \
    NAMES_96 ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, "  \
             "%110, %111"
#define NAMES_128                                                                                  \
    NAMES_112 ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, "   \
              "%125, %126, %127"

#define SUMS_4(as, i) as(sums[i]), as(sums[(i) + 1]), as(sums[(i) + 2]), as(sums[(i) + 3])
#define SUMS_16(as, i) SUMS_4(as, i), SUMS_4(as, (i) + 4), SUMS_4(as, (i) + 8), SUMS_4(as, (i) + 12)
#define SUMS_32(as, i) SUMS_16(as, i), SUMS_16(as, (i) + 16)
#define SUMS_48(as, i) SUMS_32(as, i), SUMS_16(as, (i) + 32)
#define SUMS_64(as, i) SUMS_32(as, i), SUMS_32(as, (i) + 32)
#define SUMS_80(as, i) SUMS_64(as, i), SUMS_16(as, (i) + 64)
#define SUMS_96(as, i) SUMS_64(as, i), SUMS_32(as, (i) + 64)
#define SUMS_128(as, i) SUMS_64(as, i), SUMS_64(as, (i) + 64)

#define WGMMA(as, n, form, count, descriptors, flag, rest)                                         \
    asm volatile("{\n.reg .pred add;\nsetp.ne.b32 add, " flag ", 0;\n"                             \
                 "wgmma.mma_async.sync.aligned.m64n" #n form " {" NAMES_##count                    \
                 "}, " descriptors ", add" rest ";\n}"                                             \
                 : SUMS_##count(as, 0)                                                             \
                 : "l"(a), "l"(b), "r"(int{accumulate}), "n"(int{TransposedA}),                    \
                   "n"(int{TransposedB}))

#define DEFINE_WGMMA(n, count, descriptors, flag, transposes)                                      \
    template <wgmma_input Input, bool TransposedA, bool TransposedB>                               \
    DEVICE void wgmma(float(&sums)[count], uint64_t a, uint64_t b, bool accumulate) {              \
        if constexpr (Input == INPUT_F16)                                                          \
            WGMMA("+f", n, "k16.f32.f16.f16", count, descriptors, flag, ", 1, 1" transposes);      \
        else if constexpr (Input == INPUT_BF16)                                                    \
            WGMMA("+f", n, "k16.f32.bf16.bf16", count, descriptors, flag, ", 1, 1" transposes);    \
        else if constexpr (Input == INPUT_TF32)                                                    \
            WGMMA("+f", n, "k8.f32.tf32.tf32", count, descriptors, flag, ", 1, 1");                \
        else if constexpr (Input == INPUT_E4M3_E4M3)                                               \
            WGMMA("+f", n, "k32.f32.e4m3.e4m3", count, descriptors, flag, ", 1, 1");               \
        else if constexpr (Input == INPUT_E4M3_E5M2)                                               \
            WGMMA("+f", n, "k32.f32.e4m3.e5m2", count, descriptors, flag, ", 1, 1");               \
        else if constexpr (Input == INPUT_E5M2_E4M3)                                               \
            WGMMA("+f", n, "k32.f32.e5m2.e4m3", count, descriptors, flag, ", 1, 1");               \
        else                                                                                       \
            WGMMA("+f", n, "k32.f32.e5m2.e5m2", count, descriptors, flag, ", 1, 1");               \
    }                                                                                              \
    template <wgmma_input Input, bool TransposedA, bool TransposedB>                               \
    DEVICE void wgmma(int32_t(&sums)[count], uint64_t a, uint64_t b, bool accumulate) {            \
        if constexpr (Input == INPUT_S8_S8)                                                        \
            WGMMA("+r", n, "k32.s32.s8.s8", count, descriptors, flag, "");                         \
        else if constexpr (Input == INPUT_S8_U8)                                                   \
            WGMMA("+r", n, "k32.s32.s8.u8", count, descriptors, flag, "");                         \
        else                                                                                       \
            WGMMA("+r", n, "k32.s32.u8.s8", count, descriptors, flag, "");                         \
    }

DEFINE_WGMMA(64, 32, "%32, %33", "%34", ", %35, %36")
DEFINE_WGMMA(96, 48, "%48, %49", "%50", ", %51, %52")
DEFINE_WGMMA(128, 64, "%64, %65", "%66", ", %67, %68")
DEFINE_WGMMA(160, 80, "%80, %81", "%82", ", %83, %84")
DEFINE_WGMMA(192, 96, "%96, %97", "%98", ", %99, %100")
DEFINE_WGMMA(256, 128, "%128, %129", "%130", ", %131, %132")

#endif
