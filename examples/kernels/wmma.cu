/* WMMA tile iterators: a product of f16 matrices, with one warp for each 64 x 32 of the output. */
#include <weft/wmma.cuh>

#include "cuda_host.cuh"

using shape = weft::warp_shape<64, 32, 16, 16, 16>; // the warp's M and N, the instruction's M, N, K

__global__ void multiply(const half *a_data, const half *b_data, float *c_data, int n, int k) {
    weft::a_iterator<half, WEFT_ROW_MAJOR, shape> a(a_data, k);
    weft::b_iterator<half, WEFT_COLUMN_MAJOR, shape> b(b_data, k);
    weft::accumulator_iterator<float, WEFT_ROW_MAJOR, shape> c(c_data, n);
    decltype(a)::fragments a_part;
    decltype(b)::fragments b_part;
    decltype(c)::fragments sums;

    a += {blockIdx.y, 0}, b += {0, blockIdx.x}, c += {blockIdx.y, blockIdx.x};
    weft::warp_clear(sums);
    for (int step = 0; step < k / shape::instruction_k; step++, ++a, ++b) {
        a.load(a_part), b.load(b_part);
        weft::warp_multiply(sums, a_part, b_part);
    }
    c.store(sums);
}

int main() {
    constexpr int m = 128, n = 96, k = 80;
    skip_without_gpu();
    const half *a = whole_numbers<half>(m * k), *b = whole_numbers<half>(n * k);
    float *c = whole_numbers<float>(m * n);
    multiply<<<dim3(n / shape::n, m / shape::m), 32>>>(a, b, c, n, k);
    return check_product(a, b, c, m, n, k);
}
