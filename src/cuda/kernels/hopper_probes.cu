/* The peak probes that need Hopper; see probes.cu. */
#include "cuda/kernels/dmma.cuh"
#include "cuda/kernels/wgmma.cuh"

namespace {

constexpr int THREADS = 2 * WARPGROUP, COLUMNS = 256, CHAINS = 16;

__global__ void __launch_bounds__(THREADS, 1) repeat_wgmma(probe_arguments args) {
    __shared__ __align__(SWIZZLE_BYTES) uint32_t tile[COLUMNS * LINE_BYTES / sizeof(uint32_t)];
    for (int i = threadIdx.x; i < sizeof tile / sizeof *tile; i += THREADS)
        tile[i] = 0;
    publish_shared_writes();
    __syncthreads();
    const uint64_t descriptor = tile_descriptor(shared_address(tile));
    float sums[COLUMNS / 2] = {};
    for (int round = args.count; round > 0; round--) {
        wgmma_begin();
        wgmma<INPUT_BF16, false, false>(sums, descriptor, descriptor, true);
        wgmma_commit();
        wgmma_await<0>(); /* the other warpgroup fills the gap */
    }
    pin_registers(sums);
    if (sums[0] < 0)
        *static_cast<float *>(args.memory) = sums[0];
}

__global__ void repeat_dmma(probe_arguments args) {
    const double x = threadIdx.x, a[2] = {x, x + 1}, b = x + 2;
    double sums[CHAINS][4] = {};
    UNROLL
    for (int i = 0; i < CHAINS; i++)
        sums[i][0] = i;
    for (int round = args.count; round > 0; round--) {
        UNROLL
        for (int i = 0; i < CHAINS; i++)
            dmma(sums[i], a, b);
    }
    UNROLL
    for (int i = 0; i < CHAINS; i++)
        if (sums[i][0] < 0)
            *static_cast<double *>(args.memory) = sums[i][0];
}

} // namespace

const peak_probe wgmma_peak = {{(const void *)repeat_wgmma, THREADS, 0},
                               2.0 * WGMMA_ROWS *COLUMNS * 16 * (THREADS / WARPGROUP)};
const peak_probe dmma_peak = {{(const void *)repeat_dmma, THREADS, 0},
                              2.0 * DMMA_M *DMMA_N *DMMA_K *CHAINS *(THREADS / WARP)};
