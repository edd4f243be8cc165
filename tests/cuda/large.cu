/* Operands of more than 2^31 elements, in each family of kernels. Every output is compared with a
 * sum of small integers that are worked out from their indices, and not read from the operands. */
#include "support.cuh"

#include <cuda_bf16.h>
#include <cuda_fp8.h>

namespace {

constexpr int THREADS = 256, BLOCKS = 2048;
constexpr int64_t LONG_SIDE = 8600000; /* times a K of 250 or more */

struct sizes {
    int64_t m, n, k;
    bool b_is_nk = true;
};

__host__ __device__ int small_integer(uint32_t index) {
    index *= 0x9E3779B1;
    return static_cast<int>((index ^ index >> 15) * 0x85EBCA6B >> 30) - 2;
}

__host__ __device__ int value_in_a(int64_t row, int64_t k) {
    return small_integer(row * 499 + k + 12345678);
}

/* It is alike along each diagonal, so that the host can describe quantised weights in one vector.
 */
__host__ __device__ int value_in_b(int64_t k, int64_t column) {
    return small_integer(k + column);
}

#define FOR_EACH_INDEX(i, count)                                                                   \
    for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < (count); i += BLOCKS * THREADS)

template <typename T>
__global__ void fill(sizes s, T *a, T *b) {
    FOR_EACH_INDEX(i, s.m * s.k)
    a[i] = static_cast<T>(static_cast<float>(value_in_a(i / s.k, i % s.k)));
    const int64_t pitch = s.b_is_nk ? s.k : s.n;
    FOR_EACH_INDEX(i, s.k * s.n)
    b[i] = static_cast<T>(static_cast<float>(value_in_b(i / pitch, i % pitch)));
}

__global__ void multiply(sizes s, uint16_t *c) {
    FOR_EACH_INDEX(i, s.m * s.n) {
        int sum = 0;
        for (int k = 0; k < s.k; k++)
            sum += value_in_a(i / s.n, k) * value_in_b(k, i % s.n);
        c[i] = __bfloat16_as_ushort(static_cast<float>(sum));
    }
}

/* It leaves NaN behind, so that no kernel passes on the work of the one before. */
__global__ void compare(int64_t count, __nv_bfloat16 *c, const uint16_t *expected, int *is_wrong) {
    FOR_EACH_INDEX(i, count) {
        if (!(c[i] == __ushort_as_bfloat16(expected[i])))
            *is_wrong = 1;
        c[i] = __ushort_as_bfloat16(0xFFFF);
    }
}

weft_tensor quantized_b(sizes s, weft_device *device) {
    std::vector<uint8_t> diagonals(s.k + s.n);
    for (size_t i = 0; i < diagonals.size(); i++)
        diagonals[i] = 128 + value_in_b(0, i);
    uint16_t one = __bfloat16_as_ushort(1.0F);
    weft_tensor codes = weft_matrix(diagonals.data(), WEFT_U8, s.k, s.n);
    weft_tensor scales = weft_matrix(&one, WEFT_BF16, 1, s.n);
    codes.stride[0] = 1;
    scales.stride[1] = 0;
    weft_quantized b = {};
    b.size = sizeof b;
    b.encoding = WEFT_ENCODING_INT8;
    b.codes = &codes;
    b.scales = &scales;
    weft_pack_options options = {};
    options.size = sizeof options;
    options.device = device;
    weft_tensor packed;
    CHECK_WEFT(weft_import(&b, &options, &packed));
    return packed;
}

class large_product {
  public:
    explicit large_product(sizes s)
        : s_(s), a_(s.m * s.k), b_(s.k * s.n), c_(s.m * s.n), expected_(s.m * s.n),
          is_wrong_(std::vector<int>{0}) {
        multiply<<<BLOCKS, THREADS>>>(s, expected_.data());
    }

    template <typename T>
    void fill_as(weft_type type) {
        type_ = type;
        fill<<<BLOCKS, THREADS>>>(s_, reinterpret_cast<T *>(a_.data()),
                                  reinterpret_cast<T *>(b_.data()));
    }

    weft_tensor dense_b() const {
        return s_.b_is_nk ? weft_transposed(weft_matrix(b_.data(), type_, s_.n, s_.k))
                          : weft_matrix(b_.data(), type_, s_.k, s_.n);
    }

    /* The first family must take it, and those after it may be missing. */
    void check(weft_options options, const weft_tensor &b,
               std::initializer_list<const char *> families) const {
        const weft_tensor a = weft_matrix(a_.data(), type_, s_.m, s_.k);
        const weft_tensor c = weft_matrix(c_.data(), WEFT_BF16, s_.m, s_.n);
        for (const char *family : families) {
            options.kernel = family;
            const weft_status status = weft_matmul(&a, &b, &c, &options);
            if (status == WEFT_UNSUPPORTED && family != *families.begin())
                continue;
            CHECK_WEFT(status);
            compare<<<BLOCKS, THREADS>>>(s_.m * s_.n, c_.data(), expected_.data(),
                                         is_wrong_.data());
            if (is_wrong_.download()[0])
                FAIL("%s is wrong in %s at %ldx%ldx%ld", family, weft_type_name(type_), s_.m, s_.n,
                     s_.k);
        }
    }

  private:
    sizes s_;
    weft_type type_ = WEFT_BF16;
    device_array<__nv_bfloat16> a_, b_, c_;
    device_array<uint16_t> expected_;
    device_array<int> is_wrong_;
};

void check_families(sizes s) {
    const weft_options options = gpu_options();
    size_t available = 0, total = 0;
    CHECK_CUDA(cudaMemGetInfo(&available, &total));
    if (available < size_t{14} << 30)
        skip_test("the GPU has under 14 GB free");
    large_product x(s);
    x.fill_as<int8_t>(WEFT_S8);
    x.check(options, x.dense_b(), {"mma_int8", "wgmma"});
    x.fill_as<__nv_fp8_e4m3>(WEFT_E4M3);
    x.check(options, x.dense_b(), {"mma_fp8", "wgmma"});
    x.fill_as<__nv_bfloat16>(WEFT_BF16);
    x.check(options, x.dense_b(), {"wmma", "fma", "mma_thin", "wgmma"});
    if (!s.b_is_nk)
        return;
    weft_tensor packed = quantized_b(s, options.device);
    x.check(options, packed, {"mma_quantized", "mma_tma", "wgmma"});
    weft_pack_free(&packed);
}

} // namespace

TEST(a_may_pass_2_to_the_31_elements) {
    check_families({LONG_SIDE, 40, 256});
    check_families({LONG_SIDE, 40, 251}); /* which is copied first */
}

TEST(b_may_pass_2_to_the_31_elements) {
    check_families({8, LONG_SIDE, 256});
    check_families({8, LONG_SIDE, 256, false});
}

TEST(c_may_pass_2_to_the_31_elements) {
    check_families({66000, 33000, 16});
}
