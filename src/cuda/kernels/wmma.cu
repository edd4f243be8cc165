/* The tensor-core family for every GPU from sm_80 on, built on the iterators of weft/wmma.cuh. */
#include "cuda/kernels/mma_kernel.cuh"

#include <weft/wmma.cuh>

template <typename Element, typename Sum, typename Shape>
class wmma_warp {
  public:
    using element = weft::storage<Element>;
    using sum = Sum;
    static constexpr int warp_rows = Shape::m, warp_columns = Shape::n;
    static constexpr int rows = 2 * warp_rows;
    /* Four stages of 64 bytes fit the 99 KB of the smallest devices, and two blocks the others. */
    static constexpr int depth = 64 / sizeof(element), stages = 4;
    static constexpr int part_depth = Shape::instruction_k;

    DEVICE wmma_warp() {
        weft::warp_clear(sums_);
    }

    template <typename A, typename B>
    struct operands {
        using a_iterator =
            weft::a_iterator<Element, A::transposed ? WEFT_COLUMN_MAJOR : WEFT_ROW_MAJOR, Shape>;
        using b_iterator =
            weft::b_iterator<Element, B::transposed ? WEFT_ROW_MAJOR : WEFT_COLUMN_MAJOR, Shape>;
        typename a_iterator::fragments a;
        typename b_iterator::fragments b;

        DEVICE void load(const element *a_tile, const element *b_tile, int part) {
            (a_iterator(a_tile, A::pitch) += {0, part}).load(a);
            (b_iterator(b_tile, B::pitch) += {part, 0}).load(b);
        }
    };

    template <typename Operands>
    DEVICE void multiply(const Operands &part) {
        weft::warp_multiply(sums_, part.a, part.b);
    }

    DEVICE void store(Sum *tile, int pitch) const {
        sum_iterator(tile, pitch).store(sums_);
    }

  private:
    using sum_iterator = weft::accumulator_iterator<Sum, WEFT_ROW_MAJOR, Shape>;
    typename sum_iterator::fragments sums_;
};

MMA_KERNEL(wmma_f16, wmma_warp<half, float, weft::warp_shape<64, 64, 16, 16, 16>>);
MMA_KERNEL(wmma_bf16, wmma_warp<bf16, float, weft::warp_shape<64, 64, 16, 16, 16>>);
MMA_KERNEL(wmma_tf32, wmma_warp<weft::tf32, float, weft::warp_shape<64, 64, 16, 16, 8>>);
MMA_KERNEL(wmma_f64, wmma_warp<double, double, weft::warp_shape<32, 64, 8, 8, 4>>);
