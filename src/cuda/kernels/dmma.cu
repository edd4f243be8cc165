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
    static constexpr int part_depth = DMMA_K;
    static constexpr int down = warp_rows / DMMA_M, across = warp_columns / DMMA_N;

    template <typename A, typename B>
    struct operands {
        double a[down][2], b[across];

        DEVICE void load(const double *a_tile, const double *b_tile, int part) {
            const int row = lane_index() / 4, k = part * DMMA_K + lane_index() % 4;
            UNROLL
            for (int x = 0; x < across; x++)
                b[x] = b_tile[B::offset(row + x * DMMA_N, k)];
            UNROLL
            for (int y = 0; y < 2 * down; y++)
                a[y / 2][y % 2] = a_tile[A::offset(row + y * 8, k)];
        }
    };

    template <typename Operands>
    DEVICE void multiply(const Operands &part) {
        UNROLL
        for (int y = 0; y < down; y++) {
            UNROLL
            for (int x = 0; x < across; x++)
                dmma(sums_[y][x], part.a[y], part.b[x]);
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
    double sums_[down][across][4] = {};
};

MMA_KERNEL(dmma_64x128, dmma_warp<64, 64, 3>);
MMA_KERNEL(dmma_32x128, dmma_warp<32, 32, 4>);
MMA_KERNEL(dmma_128x128, dmma_warp<128, 64, 4>);
