/* f64 on Hopper's tensor cores. */
#include "cuda/kernels/dmma.cuh"
#include "cuda/kernels/mma_kernel.cuh"

template <int Rows, int WarpRows, int Stages>
class dmma_warp {
  public:
    using element = double;
    using sum = double;
    static constexpr int rows = Rows, warp_rows = WarpRows, warp_columns = 32;
    static constexpr int depth = LINE_BYTES / sizeof(double), stages = Stages;

    template <typename A, typename B>
    DEVICE void multiply(const double *a_tile, const double *b_tile) {
        a_tile += A::offset(lane_index() / 4, lane_index() % 4);
        b_tile += B::offset(lane_index() / 4, lane_index() % 4);
        UNROLL
        for (int k = 0; k < depth; k += DMMA_K) {
            double b[across][2];
            UNROLL
            for (int i = 0; i < 2 * across; i++)
                b[i / 2][i % 2] = b_tile[B::offset(i / 2 * DMMA_N, k + i % 2 * 4)];
            UNROLL
            for (int y = 0; y < down; y++) {
                double a[4];
                UNROLL
                for (int i = 0; i < 4; i++)
                    a[i] = a_tile[A::offset(y * DMMA_M + i % 2 * 8, k + i / 2 * 4)];
                UNROLL
                for (int x = 0; x < across; x++)
                    dmma(sums_[y][x], a, b[x]);
            }
        }
    }

    DEVICE void store(double *tile, int pitch) const {
        tile += lane_index() / 4 * pitch + lane_index() % 4 * 2;
        UNROLL
        for (int y = 0; y < 2 * down; y++) {
            UNROLL
            for (int x = 0; x < across; x++)
                *reinterpret_cast<pair<double> *>(tile + y * 8 * pitch + x * DMMA_N) = {
                    sums_[y / 2][x][y % 2 * 2], sums_[y / 2][x][y % 2 * 2 + 1]};
        }
    }

  private:
    static constexpr int down = warp_rows / DMMA_M, across = warp_columns / DMMA_N;
    double sums_[down][across][4] = {};
};

MMA_KERNEL(dmma_64x128, dmma_warp<64, 64, 3>);
MMA_KERNEL(dmma_32x128, dmma_warp<32, 32, 4>);
MMA_KERNEL(dmma_128x128, dmma_warp<128, 64, 4>);
