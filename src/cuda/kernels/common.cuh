/* Small tools for all kernels: element types, indexing, and the ordering of launches. */
#ifndef WEFT_CUDA_COMMON_CUH
#define WEFT_CUDA_COMMON_CUH

#include "cuda/arguments.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>

#define DEVICE __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

using bf16 = __nv_bfloat16;

template <typename T>
constexpr bool is_double = std::is_same_v<T, double>;

template <typename T>
struct alignas(2 * sizeof(T)) pair {
    T first, second;
};

/* Calls `action` with a value of the C++ type for `type`. Only f64 sums ever meet f64 tensors. */
template <typename Sum, typename Action>
DEVICE void with_type(weft_type type, Action action) {
    if (type == WEFT_BF16)
        action(bf16());
    else if (type == WEFT_F16)
        action(half());
    else if (!is_double<Sum> || type == WEFT_F32)
        action(float());
    else
        action(Sum());
}

/* The same where sums began as integers, and so may end as bytes. An s32 passes as an f32's bits.
 */
template <typename Sum, bool Integers, typename Action>
DEVICE void with_output_type(weft_type type, Action action) {
    if constexpr (Integers) {
        if (type == WEFT_S8)
            return action(int8_t());
        if (type == WEFT_U8)
            return action(uint8_t());
    }
    with_type<Sum>(type, action);
}

template <typename Action>
DEVICE void with_flag(bool flag, Action action) {
    if (flag)
        action(std::true_type());
    else
        action(std::false_type());
}

/* To the nearest even. NaN becomes zero. */
template <typename Byte>
DEVICE Byte saturate(float value) {
    int32_t result;
    if constexpr (std::is_signed_v<Byte>)
        asm("cvt.rni.sat.s8.f32 %0, %1;" : "=r"(result) : "f"(value));
    else
        asm("cvt.rni.sat.u8.f32 %0, %1;" : "=r"(result) : "f"(value));
    return static_cast<Byte>(result);
}

/* Rounds at most once. */
template <typename To, typename From>
DEVICE To convert(From value) {
    if constexpr (sizeof(To) == 1)
        return saturate<To>(value);
    else if constexpr (sizeof(From) == 2)
        return static_cast<To>(static_cast<float>(value));
    else
        return static_cast<To>(value);
}

DEVICE int element_bytes(weft_type type) {
    return type == WEFT_F64                        ? 8
           : type == WEFT_F32 || type == WEFT_S32  ? 4
           : type == WEFT_F16 || type == WEFT_BF16 ? 2
                                                   : 1;
}

DEVICE int lane_index() {
    return threadIdx.x % WARP;
}

/* What is computed from these stays where it is written. Hoisted out of the loops around
 * an epilogue, dozens of addresses would take the registers that its arithmetic needs. */
DEVICE unsigned thread_here() {
    unsigned thread;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
    return thread;
}

DEVICE unsigned lane_here() {
    return thread_here() % WARP;
}

/* Through a shuffle, so that the compiler knows it to be uniform. */
DEVICE int warp_index() {
    return __shfl_sync(~0U, threadIdx.x / WARP, 0);
}

/* Through a shuffle, or the compiler would work the address out anew in every step. */
DEVICE uint32_t kept(uint32_t address) {
    return __shfl_sync(~0U, address, lane_index());
}

DEVICE uint32_t shared_address(const void *pointer) {
    return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

DEVICE int clamp_to(int64_t value, int limit) {
    return static_cast<int>(max(min(value, int64_t{limit}), int64_t{0}));
}

/* Divides `value` in place and returns the remainder. */
DEVICE int64_t take_remainder(int64_t &value, const divider &by) {
    const uint64_t estimate = __umul64hi(value, by.reciprocal); /* short by at most one */
    const uint64_t rest = value - estimate * by.value;
    value = estimate + (rest >= by.value);
    return rest >= by.value ? rest - by.value : rest;
}

/* A tenth of the instructions, where the value and the divider fit 32 bits. */
DEVICE uint32_t take_remainder(uint32_t &value, const divider &by) {
    const uint32_t size = by.value, estimate = __umulhi(value, by.reciprocal >> 32);
    const uint32_t rest = value - estimate * size;
    value = estimate + (rest >= size);
    return rest >= size ? rest - size : rest;
}

template <typename Index>
DEVICE int64_t batch_offset(const batch_axes &batch, const int64_t *strides, Index matrix) {
    int64_t offset = 0;
    NO_UNROLL
    for (int axis = batch.rank - 1; axis >= 0; axis--)
        offset += take_remainder(matrix, batch.size[axis]) * strides[axis];
    return offset;
}

/* The 16 bytes that begin `shift` bytes into `low` and go on in `high`. */
DEVICE uint4 shifted_vector(uint4 low, uint4 high, uint32_t shift) {
    uint32_t word[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    UNROLL
    for (int i = 0; i < 6; i++)
        word[i] = shift & 8 ? word[i + 2] : word[i];
    UNROLL
    for (int i = 0; i < 5; i++)
        word[i] = shift & 4 ? word[i + 1] : word[i];
    UNROLL
    for (int i = 0; i < 4; i++)
        word[i] = __funnelshift_r(word[i], word[i + 1], shift * 8);
    return {word[0], word[1], word[2], word[3]};
}

/* From sm_90 on a kernel may start while the one before it in the stream still runs. It must call
 * this before it reads or writes global memory, and may not read it as constant (ld.global.nc). */
DEVICE void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

DEVICE void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

#endif
