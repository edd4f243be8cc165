/* Loops that do one thing as fast as the device can, for weft_measure_peak and _bandwidth. Each
 * stores under a condition that never holds, which keeps the compiler from dropping its work. */
#include "cuda/kernels/common.cuh"

#include <weft/wmma.cuh>

namespace {

constexpr int THREADS = 256, CHAINS = 16, REPEATS = 16;

__global__ void read_memory(probe_arguments args) {
    uint4 *memory = static_cast<uint4 *>(args.memory);
    uint32_t seen = 0;
    await_previous_kernel();
    _Pragma("unroll 8") for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < args.count;
                             i += gridDim.x * THREADS) {
        const uint4 vector = __ldg(memory + i);
        seen |= vector.x | vector.y | vector.z | vector.w;
    }
    if (seen == 1)
        memory->x = seen;
}

__global__ void repeat_fma(probe_arguments args) {
    float sums[CHAINS];
    const float factor = 1.0F / args.count;
    UNROLL
    for (int i = 0; i < CHAINS; i++)
        sums[i] = threadIdx.x + i;
    for (int round = args.count; round > 0; round--) {
        UNROLL
        for (int i = 0; i < REPEATS * CHAINS; i++)
            sums[i % CHAINS] = fmaf(sums[i % CHAINS], factor, 1);
    }
    UNROLL
    for (const float sum : sums)
        if (sum < 0)
            *static_cast<float *>(args.memory) = sum;
}

template <typename Element, typename Sum, typename Shape>
__global__ void repeat_wmma(probe_arguments args) {
    using sum_iterator = weft::accumulator_iterator<Sum, WEFT_ROW_MAJOR, Shape>;
    using a_iterator = weft::a_iterator<Element, WEFT_ROW_MAJOR, Shape>;
    using b_iterator = weft::b_iterator<Element, WEFT_COLUMN_MAJOR, Shape>;
    typename sum_iterator::fragments sums;
    typename a_iterator::fragments a;
    typename b_iterator::fragments b;
    await_previous_kernel();
    a_iterator(static_cast<Element *>(args.memory), Shape::instruction_k).load(a);
    b_iterator(static_cast<Element *>(args.memory), Shape::instruction_k).load(b);
    weft::warp_clear(sums);
    for (int round = args.count; round > 0; round--)
        weft::warp_multiply(sums, a, b);
    if (args.count < 0)
        sum_iterator(static_cast<Sum *>(args.memory), Shape::n).store(sums);
}

using half_shape = weft::warp_shape<64, 32, 16, 16, 16>;
using double_shape = weft::warp_shape<32, 32, 8, 8, 4>;

template <typename Shape>
constexpr double round_flops = 2.0 * Shape::m *Shape::n *Shape::instruction_k *(THREADS / WARP);

} // namespace

const entry_point read_probe = {(const void *)read_memory, THREADS, 0};
const peak_probe fma_f32_peak = {{(const void *)repeat_fma, THREADS, 0},
                                 2.0 * REPEATS *CHAINS *THREADS};
const peak_probe wmma_peak = {{(const void *)repeat_wmma<half, float, half_shape>, THREADS, 0},
                              round_flops<half_shape>};
const peak_probe wmma_f64_peak = {
    {(const void *)repeat_wmma<double, double, double_shape>, THREADS, 0},
    round_flops<double_shape>};
