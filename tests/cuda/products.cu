/* What the conformance suite cannot reach: streams, graphs, and products that fill a GPU. Inputs
 * are small integers, so every sum is exact and every output is compared. */
#include "support.cuh"

#include <algorithm>
#include <cmath>
#include <cuda_bf16.h>
#include <random>
#include <thread>

namespace {

constexpr int THREADS = 256, BLOCKS = 1024;

struct sizes {
    int64_t m, n, k;
    bool b_is_nk = true, gated = false;
};

/* Between them: clusters, a split K, copies of both inputs, ragged tiles, and streamed weights. */
constexpr sizes SHAPES[] = {{1500, 2304, 320},
                            {24, 136, 16384},
                            {257, 511, 333, false},
                            {3, 4100, 2048},
                            {300, 1200, 512, true, true}};

__global__ void fill(__nv_bfloat16 *data, int64_t count, uint32_t seed) {
    for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += BLOCKS * THREADS)
        data[i] = static_cast<float>(((i + seed) * 0x9E3779B97F4A7C15U >> 33) % 5) - 2;
}

__global__ void count_wrong(sizes s, const __nv_bfloat16 *a, const __nv_bfloat16 *b, const float *c,
                            int *wrong) {
    const int64_t width = s.gated ? s.n / 2 : s.n;
    const auto sum = [&](int64_t row, int64_t column) {
        float total = 0;
        for (int64_t k = 0; k < s.k; k++)
            total += __bfloat162float(a[row * s.k + k]) *
                     __bfloat162float(b[s.b_is_nk ? column * s.k + k : k * s.n + column]);
        return total;
    };
    for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < s.m * width; i += BLOCKS * THREADS) {
        const float first = sum(i / width, i % width);
        if (c[i] != (s.gated ? fmaxf(first, 0) * sum(i / width, width + i % width) : first))
            atomicAdd(wrong, 1);
    }
}

/* bf16 by bf16 into f32, with a relu gate or nothing. */
class product {
  public:
    explicit product(sizes s)
        : s_(s), a_(s.m * s.k), b_(s.k * s.n), c_(s.m * s.n), wrong_(std::vector<int>{0}) {}

    /* Queues new inputs, the product, and its check, with nothing between them but stream order. */
    weft_status queue(weft_options options, uint32_t seed) const {
        queue_inputs(static_cast<cudaStream_t>(options.stream), seed);
        const weft_status status = queue_product(options);
        if (status == WEFT_OK)
            queue_check(static_cast<cudaStream_t>(options.stream));
        return status;
    }

    void queue_inputs(cudaStream_t stream, uint32_t seed) const {
        fill<<<BLOCKS, THREADS, 0, stream>>>(a_.data(), s_.m * s_.k, seed);
        fill<<<BLOCKS, THREADS, 0, stream>>>(b_.data(), s_.k * s_.n, seed * 31 + 7);
    }

    weft_status queue_product(weft_options options) const {
        const weft_op gate = weft_gate(WEFT_OP_RELU);
        options.ops = &gate;
        options.op_count = s_.gated;
        const weft_tensor a = weft_matrix(a_.data(), WEFT_BF16, s_.m, s_.k);
        const weft_tensor b = s_.b_is_nk
                                  ? weft_transposed(weft_matrix(b_.data(), WEFT_BF16, s_.n, s_.k))
                                  : weft_matrix(b_.data(), WEFT_BF16, s_.k, s_.n);
        const weft_tensor c = weft_matrix(c_.data(), WEFT_F32, s_.m, s_.gated ? s_.n / 2 : s_.n);
        return weft_matmul(&a, &b, &c, &options);
    }

    void queue_check(cudaStream_t stream) const {
        count_wrong<<<BLOCKS, THREADS, 0, stream>>>(s_, a_.data(), b_.data(), c_.data(),
                                                    wrong_.data());
    }

    void expect_right(const char *kernel = "dispatch") const {
        if (const int wrong = wrong_.download()[0])
            FAIL("%s: %d outputs of %ldx%ldx%ld are wrong", kernel, wrong, s_.m, s_.n, s_.k);
    }

  private:
    sizes s_;
    device_array<__nv_bfloat16> a_, b_;
    device_array<float> c_;
    device_array<int> wrong_;
};

void check_replays(bool with_workspace) {
    weft_options options = gpu_options();
    const cudaStream_t stream = make_stream();
    constexpr size_t workspace_size = 128 << 20;
    const device_array<char> workspace(workspace_size);
    options.stream = stream;
    options.workspace = with_workspace ? workspace.data() : nullptr;
    options.workspace_size = with_workspace ? workspace_size : 0;
    for (const sizes s : SHAPES) {
        const product x(s);
        const cudaGraphExec_t replay =
            capture(stream, [&] { CHECK_WEFT(x.queue_product(options)); });
        for (uint32_t seed = 0; seed < 3; seed++) {
            x.queue_inputs(stream, seed);
            CHECK_CUDA(cudaGraphLaunch(replay, stream));
            x.queue_check(stream);
        }
        x.expect_right();
    }
}

/* The worst |error| / sum of |terms| of an f32 product whose inputs spread over `octaves`. */
double f32_error(const weft_options &options, int64_t k, int octaves, float mean) {
    constexpr int64_t side = 48;
    std::mt19937 random(1);
    std::normal_distribution<float> normal(mean);
    std::vector<float> inputs(2 * side * k);
    for (float &x : inputs)
        x = std::ldexp(normal(random), static_cast<int>(random() % (octaves + 1)) - octaves / 2);
    const device_array<float> memory(inputs), output(side * side);
    const weft_tensor a = weft_matrix(memory.data(), WEFT_F32, side, k);
    const weft_tensor b = weft_transposed(weft_matrix(memory.data() + side * k, WEFT_F32, side, k));
    const weft_tensor c = weft_matrix(output.data(), WEFT_F32, side, side);
    CHECK_WEFT(weft_matmul(&a, &b, &c, &options));
    const std::vector<float> result = output.download();
    double worst = 0;
    for (int64_t i = 0; i < side * side; i++) {
        double exact = 0, size = 0;
        for (int64_t j = 0; j < k; j++) {
            const double term =
                double{inputs[i / side * k + j]} * inputs[(side + i % side) * k + j];
            exact += term;
            size += std::fabs(term);
        }
        CHECK(std::isfinite(result[i]));
        worst = std::max(worst, std::fabs(result[i] - exact) / size);
    }
    return worst;
}

} // namespace

TEST(a_graph_replays_with_new_inputs) {
    check_replays(true);
}

TEST(a_graph_replays_with_weft_s_own_workspace) {
    check_replays(false);
}

TEST(the_device_opens_while_a_graph_is_captured) {
    need_gpu();
    const product x(SHAPES[1]);
    const cudaStream_t stream = make_stream();
    const cudaGraphExec_t replay = capture(stream, [&] {
        weft_options options = gpu_options();
        options.stream = stream;
        CHECK_WEFT(x.queue(options, 1));
    });
    CHECK_CUDA(cudaGraphLaunch(replay, stream));
    x.expect_right();
}

TEST(two_streams_run_at_once) {
    const weft_options shared = gpu_options();
    for (const sizes s : SHAPES) {
        const product products[2] = {product(s), product(s)};
        const auto work = [&](int index) {
            weft_options options = shared;
            options.stream = make_stream();
            for (uint32_t round = 0; round < 8; round++)
                CHECK_WEFT(products[index].queue(options, 2 * round + index));
        };
        std::thread other(work, 1);
        work(0);
        other.join();
        products[0].expect_right();
        products[1].expect_right();
    }
}

/* Such a thread has no context, which only some of CUDA's calls give it. */
TEST(a_product_may_be_a_thread_s_first_call) {
    const weft_options options = gpu_options();
    const product x(SHAPES[0]);
    x.queue_inputs(nullptr, 1);
    std::thread([&] { CHECK_WEFT(x.queue_product(options)); }).join();
    x.queue_check(nullptr);
    x.expect_right();
}

TEST(scratch_and_frees_spare_another_thread_s_capture) {
    weft_options options = gpu_options();
    const cudaStream_t stream = make_stream(), captured = make_stream();
    const product x(SHAPES[2]);
    options.stream = stream;
    const auto work = [&] {
        void *memory = nullptr;
        CHECK_WEFT(weft_device_alloc(options.device, 256, &memory));
        weft_device_free(options.device, memory);
        CHECK_WEFT(x.queue_product(options));
    };
    x.queue_inputs(stream, 1);
    capture(captured, [&] { std::thread(work).join(); });
    x.queue_check(stream);
    x.expect_right();
}

/* Launches overlap, so a kernel that read too early would see the product before last. */
TEST(each_product_sees_the_one_before) {
    constexpr int64_t side = 1024, rounds = 50;
    weft_options options = gpu_options();
    options.stream = make_stream();
    std::vector<__nv_bfloat16> shift(side * side, 0.0F);
    for (int64_t i = 0; i < side; i++)
        shift[i * side + (i + 1) % side] = 1.0F;
    const device_array<__nv_bfloat16> step(shift), even(shift), odd(shift);
    for (int64_t round = 0; round < rounds; round++) {
        const weft_tensor s = weft_matrix(step.data(), WEFT_BF16, side, side);
        const weft_tensor from =
            weft_matrix((round % 2 ? odd : even).data(), WEFT_BF16, side, side);
        const weft_tensor to = weft_matrix((round % 2 ? even : odd).data(), WEFT_BF16, side, side);
        CHECK_WEFT(round % 3 ? weft_matmul(&from, &s, &to, &options)
                             : weft_matmul(&s, &from, &to, &options));
    }
    const std::vector<__nv_bfloat16> power = even.download();
    for (int64_t i = 0; i < side * side; i++)
        CHECK(__bfloat162float(power[i]) == (i % side == (i / side + rounds + 1) % side));
}

TEST(every_kernel_fills_the_gpu_rightly) {
    weft_options options = gpu_options();
    std::vector<sizes> shapes(std::begin(SHAPES), std::end(SHAPES));
    shapes.insert(shapes.end(), {{2900, 3000, 200, false},
                                 {2200, 5008, 136, true, true},
                                 {128, 6000, 1024},
                                 {5, 2 * 7003, 512, true, true}, /* a gate in narrowed tiles */
                                 {16, 2 * 3080, 256, true, true},
                                 {700, 4352, 192, false, true}});
    for (const sizes s : shapes) {
        const product x(s);
        int32_t ran = 0;
        for (int32_t i = 0; i < weft_kernel_count(options.device); i++) {
            options.kernel = weft_kernel_name(options.device, i);
            const weft_status status = x.queue(options, i);
            CHECK(status == WEFT_OK || status == WEFT_UNSUPPORTED);
            x.expect_right(options.kernel);
            ran += status == WEFT_OK;
        }
        CHECK(ran >= 3);
    }
}

/* It lets `reproducible` turn to a kernel that needs no copies, where those would be too large. */
TEST(all_tensor_core_kernels_give_the_same_reproducible_bits) {
    constexpr int64_t m = 70, n = 200, k = 1001;
    weft_options options = gpu_options();
    options.reproducible = 1;
    std::mt19937 random(1);
    std::normal_distribution<float> normal;
    for (const weft_type type : {WEFT_F16, WEFT_BF16}) {
        std::vector<uint16_t> inputs((m + n) * k);
        for (uint16_t &bits : inputs) {
            const float x = std::ldexp(normal(random), static_cast<int>(random() % 24) - 16);
            bits = type == WEFT_F16 ? __half_as_ushort(x) : __bfloat16_as_ushort(x);
        }
        const device_array<uint16_t> memory(inputs);
        const device_array<uint32_t> output(m * n);
        const weft_tensor a = weft_matrix(memory.data(), type, m, k);
        const weft_tensor b = weft_transposed(weft_matrix(memory.data() + m * k, type, n, k));
        const weft_tensor c = weft_matrix(output.data(), WEFT_F32, m, n);
        options.kernel = nullptr;
        CHECK_WEFT(weft_matmul(&a, &b, &c, &options));
        const std::vector<uint32_t> expected = output.download();
        for (int32_t i = 0; i < weft_kernel_count(options.device); i++) {
            options.kernel = weft_kernel_name(options.device, i);
            if (strncmp(options.kernel, "fma", 3) != 0 &&
                weft_matmul(&a, &b, &c, &options) == WEFT_OK && output.download() != expected)
                FAIL("%s differs in %s", options.kernel, weft_type_name(type));
        }
    }
}

TEST(split_precision_is_as_accurate_as_f32) {
    weft_options full = gpu_options(), split = full;
    full.reproducible = 1;
    split.precision = WEFT_PRECISION_SPLIT;
    split.kernel = "wgmma_split";
    for (int32_t i = 0; i < weft_kernel_count(full.device); i++)
        if (!strcmp(weft_kernel_name(full.device, i), split.kernel) &&
            weft_kernel_unavailable(full.device, i))
            skip_test("the split precision needs Hopper");
    const struct {
        int64_t k;
        int octaves;
        float mean;
    } cases[] = {{64, 0, 0}, {4096, 0, 0}, {4096, 0, 4}, {4096, 40, 0}, {4096, 100, 0}};
    for (const auto &c : cases) {
        const double ours = f32_error(split, c.k, c.octaves, c.mean);
        const double plain = f32_error(full, c.k, c.octaves, c.mean);
        printf("K %ld, %d octaves, mean %g: split %.2g, f32 %.2g\n", c.k, c.octaves, c.mean, ours,
               plain);
        CHECK(ours <= 3 * plain);
    }
}

TEST(peaks_and_bandwidth_can_be_measured) {
    const weft_options options = gpu_options();
    double bytes = 0, half = 0, single = 0, wide = 0, bandwidth = 0;
    CHECK_WEFT(weft_measure_peak(WEFT_S8, &options, &bytes));
    CHECK_WEFT(weft_measure_peak(WEFT_BF16, &options, &half));
    CHECK_WEFT(weft_measure_peak(WEFT_F32, &options, &single));
    CHECK_WEFT(weft_measure_peak(WEFT_F64, &options, &wide));
    CHECK_WEFT(weft_measure_bandwidth(&options, &bandwidth));
    printf("bf16 %.3g, f32 %.3g, f64 %.3g FLOP/s; %.3g bytes/s\n", half, single, wide, bandwidth);
    CHECK(std::isfinite(bytes + half + single + wide + bandwidth) &&
          std::min({bytes, half, single, wide, bandwidth}) > 0);
}
