/* 8-bit and grouped products, large enough to fill a GPU, in every kernel that takes them. All
 * values are small integers or powers of two, so every output has one right value. */
#include "support.cuh"

#include <algorithm>
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <numeric>
#include <random>

namespace {

constexpr int THREADS = 256, BLOCKS = 1024, BLOCK = 128;

enum trait : unsigned {
    GATED = 1,
    PACKED = 2,
    B_IS_KN = 4,
    SCALED = 8,   /* zero points or block scales, as the types have it */
    CHAINED = 16, /* a scale for each row and each column, and a bias */
    GATHERS = 32,
    SCATTERS = 64,
    FAST = 128,
    ALL_TRAITS = 255,
};

struct recipe {
    int64_t m, n, k, groups; /* no groups if 0 */
    weft_type a, b, c;
    unsigned traits;

    __host__ __device__ bool has(trait t) const {
        return traits & t;
    }
    __host__ __device__ bool is_integer() const {
        return b == WEFT_S8;
    }
    __host__ __device__ int64_t width() const {
        return has(GATED) ? n / 2 : n;
    }
    __host__ __device__ int64_t matrices() const {
        return groups ? groups : 1;
    }
    /* Scaling's entries along K, and along N. */
    __host__ __device__ int64_t depth() const {
        return is_integer() ? 1 : (k + BLOCK - 1) / BLOCK;
    }
    __host__ __device__ int64_t across() const {
        return is_integer() ? n : (n + BLOCK - 1) / BLOCK;
    }
};

struct arrays {
    void *a, *b, *c, *expected;
    void *a_scaling, *b_scaling;
    float *row_scales, *column_scales, *bias;
    int32_t *sizes, *a_rows, *c_rows;
};

template <typename Action>
__device__ void with_element(weft_type type, void *data, int64_t i, Action action) {
    switch (type) {
    case WEFT_S8:
        return action(static_cast<int8_t *>(data)[i]);
    case WEFT_U8:
        return action(static_cast<uint8_t *>(data)[i]);
    case WEFT_S32:
        return action(static_cast<int32_t *>(data)[i]);
    case WEFT_E4M3:
        return action(static_cast<__nv_fp8_e4m3 *>(data)[i]);
    case WEFT_E5M2:
        return action(static_cast<__nv_fp8_e5m2 *>(data)[i]);
    case WEFT_BF16:
        return action(static_cast<__nv_bfloat16 *>(data)[i]);
    default:
        return action(static_cast<float *>(data)[i]);
    }
}

__device__ __noinline__ float get(weft_type type, void *data, int64_t i) {
    float value = 0;
    with_element(type, data, i, [&](auto &element) { value = static_cast<float>(element); });
    return value;
}

__device__ __noinline__ void put(weft_type type, void *data, int64_t i, float value) {
    if (type == WEFT_S8 || type == WEFT_U8)
        value = rintf(fminf(fmaxf(value, type == WEFT_S8 ? -128 : 0), type == WEFT_S8 ? 127 : 255));
    with_element(type, data, i, [&](auto &element) {
        element = static_cast<std::remove_reference_t<decltype(element)>>(value);
    });
}

/* Integers from `low` on, or the powers of two with such exponents. */
__global__ void fill(weft_type type, void *data, int64_t count, int low, int choices, bool powers) {
    for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += BLOCKS * THREADS) {
        const uint64_t mixed = (i + count) * 0x9E3779B97F4A7C15U;
        const int value =
            low + static_cast<int>(((mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9U >> 40) % choices);
        put(type, data, i, powers ? ldexpf(1, value) : value);
    }
}

struct place {
    int64_t group, a_row, c_row;
};

/* Integer sums come back as their bits if the output is s32. */
__device__ float sum_of(const recipe &r, const arrays &x, const place &at, int64_t column) {
    const bool zeros = r.has(SCALED) && r.is_integer(), blocks = r.has(SCALED) && !zeros;
    const int a_zero = zeros ? get(r.a, x.a_scaling, at.a_row) : 0;
    const int b_zero = zeros ? get(r.b, x.b_scaling, at.group * r.n + column) : 0;
    float sum = 0;
    int32_t integer = 0;
    for (int64_t k = 0; k < r.k; k++) {
        const int64_t in_b = r.has(B_IS_KN) ? k * r.n + column : column * r.k + k;
        const float term = (get(r.a, x.a, at.a_row * r.k + k) - a_zero) *
                           (get(r.b, x.b, at.group * r.k * r.n + in_b) - b_zero);
        const float *of_a = static_cast<float *>(x.a_scaling),
                    *of_b = static_cast<float *>(x.b_scaling);
        integer += static_cast<int32_t>(term);
        sum += !blocks ? term
                       : term * of_a[at.a_row * r.depth() + k / BLOCK] *
                             of_b[(at.group * r.depth() + k / BLOCK) * r.across() + column / BLOCK];
    }
    if (r.c == WEFT_S32)
        return __int_as_float(integer);
    sum = r.is_integer() ? integer : sum;
    return r.has(CHAINED) ? sum * x.row_scales[at.c_row] * x.column_scales[column] +
                                x.bias[at.group * r.n + column]
                          : sum;
}

__global__ void work_out(recipe r, arrays x) {
    for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < r.m * r.width();
         i += BLOCKS * THREADS) {
        const int64_t row = i / r.width(), column = i % r.width();
        place at = {0, r.has(GATHERS) ? x.a_rows[row] : row, r.has(SCATTERS) ? x.c_rows[row] : row};
        for (int64_t end = 0; at.group < r.groups && (end += max(x.sizes[at.group], 0)) <= row;)
            at.group++;
        if (at.group == r.matrices() || at.a_row < 0 || at.a_row >= r.m || at.c_row < 0 ||
            at.c_row >= r.m)
            continue;
        const float first = sum_of(r, x, at, column);
        put(r.c == WEFT_S32 ? WEFT_F32 : r.c, x.expected, at.c_row * r.width() + column,
            r.has(GATED) ? fmaxf(first, 0) * sum_of(r, x, at, r.width() + column) : first);
    }
}

__global__ void count_wrong(recipe r, arrays x, int *wrong) {
    for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < r.m * r.width(); i += BLOCKS * THREADS)
        if (r.c == WEFT_S32
                ? static_cast<int32_t *>(x.c)[i] != static_cast<int32_t *>(x.expected)[i]
                : get(r.c, x.c, i) != get(r.c, x.expected, i))
            atomicAdd(wrong, 1);
}

class mixture {
  public:
    mixture(const recipe &r, weft_device *device) : r_(r), wrong_(std::vector<int>{0}) {
        const int64_t g = r.matrices();
        const auto input = [&](weft_type type, int64_t count) {
            return r.is_integer() ? make(type, count, type == WEFT_S8 ? -128 : 0, 256)
                                  : make(type, count, -2, 5);
        };
        const auto scales = [&](int64_t count, int low) {
            return static_cast<float *>(make(WEFT_F32, count, low, 3, true));
        };
        const auto indices = [&](int64_t count) {
            return static_cast<int32_t *>(make(WEFT_S32, count, 0, 1));
        };
        x_ = {input(r.a, r.m * r.k),
              input(r.b, g * r.k * r.n),
              make(r.c, r.m * r.n, 0, 1),
              make(r.c, r.m * r.n, 0, 1),
              r.is_integer() ? input(r.a, r.m) : scales(r.m * r.depth(), -1),
              r.is_integer() ? input(r.b, g * r.n) : scales(g * r.depth() * r.across(), -1),
              scales(r.m, r.is_integer() ? -12 : -1),
              scales(r.n, -1),
              static_cast<float *>(make(WEFT_F32, g * r.n, -4, 9)),
              indices(g),
              indices(r.m),
              indices(r.m)};
        b_ = r.has(B_IS_KN) ? per_group(x_.b, r.b, r.k, r.n)
                            : weft_transposed(per_group(x_.b, r.b, r.n, r.k));
        if (r.has(PACKED)) {
            weft_pack_options options = {};
            options.size = sizeof options, options.device = device, options.gated = r.has(GATED);
            const weft_tensor plain = b_;
            CHECK_WEFT(weft_pack(&plain, &options, &b_));
        }
    }
    mixture(const mixture &) = delete;
    mixture &operator=(const mixture &) = delete;
    ~mixture() {
        if (r_.has(PACKED))
            weft_pack_free(&b_);
        for (void *memory : owned_)
            cudaFree(memory);
    }

    /* New groups, some empty or negative, that may end before the rows do or after, and new routes
     * with a few indices out of range. */
    void route(std::mt19937 &random) const {
        std::vector<int32_t> sizes(r_.matrices()), a_rows(r_.m), c_rows(r_.m);
        for (int32_t &size : sizes)
            size = random() % 4 ? random() % (3 * r_.m / sizes.size() + 2) : -(random() % 2);
        std::iota(c_rows.begin(), c_rows.end(), -1);
        std::shuffle(c_rows.begin(), c_rows.end(), random);
        for (int32_t &row : a_rows)
            row = random() % (r_.m + 4) - 2;
        CHECK_CUDA(cudaMemcpy(x_.sizes, sizes.data(), 4 * sizes.size(), cudaMemcpyHostToDevice));
        CHECK_CUDA(cudaMemcpy(x_.a_rows, a_rows.data(), 4 * r_.m, cudaMemcpyHostToDevice));
        CHECK_CUDA(cudaMemcpy(x_.c_rows, c_rows.data(), 4 * r_.m, cudaMemcpyHostToDevice));
        clear(x_.expected);
        work_out<<<BLOCKS, THREADS>>>(r_, x_);
        clear(x_.c);
    }

    weft_status queue(weft_options options) const {
        const recipe &r = r_;
        const weft_tensor a = weft_matrix(x_.a, r.a, r.m, r.k),
                          c = weft_matrix(x_.c, r.c, r.m, r.width());
        const weft_tensor rows = weft_matrix(x_.row_scales, WEFT_F32, r.m, 1),
                          columns = weft_vector(x_.column_scales, WEFT_F32, r.n),
                          bias = per_group(x_.bias, WEFT_F32, 1, r.n);
        const weft_op ops[] = {weft_mul(&rows), weft_mul(&columns), weft_add(&bias),
                               weft_gate(WEFT_OP_RELU)};
        options.ops = r.has(CHAINED) ? ops : ops + 3;
        options.op_count = 3 * r.has(CHAINED) + r.has(GATED);
        options.precision = r.has(FAST) ? WEFT_PRECISION_FAST_FP8 : WEFT_PRECISION_FULL;

        const weft_tensor of_a =
            weft_matrix(x_.a_scaling, r.is_integer() ? r.a : WEFT_F32, r.m, r.depth());
        const weft_tensor of_b =
            per_group(x_.b_scaling, r.is_integer() ? r.b : WEFT_F32, r.depth(), r.across());
        const weft_scaling zeros = {sizeof zeros, &of_a, &of_b, nullptr, nullptr},
                           blocks = {sizeof blocks, nullptr, nullptr, &of_a, &of_b};
        options.scaling = !r.has(SCALED) ? nullptr : r.is_integer() ? &zeros : &blocks;

        const weft_tensor sizes = weft_vector(x_.sizes, WEFT_S32, r.groups),
                          a_rows = weft_vector(x_.a_rows, WEFT_S32, r.m),
                          c_rows = weft_vector(x_.c_rows, WEFT_S32, r.m);
        const weft_groups groups = {sizeof groups, &sizes, r.has(GATHERS) ? &a_rows : nullptr,
                                    r.has(SCATTERS) ? &c_rows : nullptr};
        options.groups = r.groups ? &groups : nullptr;
        return weft_matmul(&a, &b_, &c, &options);
    }

    /* And clears the output for the next product. */
    void expect_right(const char *kernel) const {
        finish_kernels();
        count_wrong<<<BLOCKS, THREADS>>>(r_, x_, wrong_.data());
        clear(x_.c);
        if (const int wrong = wrong_.download()[0])
            FAIL("%s: %d outputs are wrong in %ldx%ldx%ld, %s by %s into %s, %ld groups, traits %u",
                 kernel, wrong, r_.m, r_.n, r_.k, weft_type_name(r_.a), weft_type_name(r_.b),
                 weft_type_name(r_.c), r_.groups, r_.traits);
    }

  private:
    void *make(weft_type type, int64_t count, int low, int choices, bool powers = false) {
        void *memory = nullptr;
        CHECK_CUDA(cudaMalloc(&memory, count * weft_type_bits(type) / 8));
        fill<<<BLOCKS, THREADS>>>(type, memory, count, low, choices, powers);
        owned_.push_back(memory);
        return memory;
    }

    weft_tensor per_group(void *data, weft_type type, int64_t rows, int64_t columns) const {
        const int64_t shape[] = {r_.groups, rows, columns};
        return r_.groups ? weft_array(data, type, 3, shape)
                         : weft_matrix(data, type, rows, columns);
    }

    /* Rows that no group reaches must keep these values. */
    void clear(void *output) const {
        fill<<<BLOCKS, THREADS>>>(r_.c, output, r_.m * r_.width(), 0, 100, false);
        finish_kernels();
    }

    recipe r_;
    arrays x_;
    weft_tensor b_;
    std::vector<void *> owned_;
    device_array<int> wrong_;
};

template <typename T>
T pick(std::mt19937 &random, std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
}

recipe random_recipe(std::mt19937 &random, bool grouped) {
    const auto size = [&](int64_t most, int64_t multiple) {
        return static_cast<int64_t>(1 + random() % (most / multiple)) * multiple;
    };
    recipe r = {};
    r.m = size(pick(random, {20, 300, 2500}), 1);
    r.n = size(pick(random, {256, 3000}), pick(random, {2, 16, 128}));
    r.k = size(r.m * r.n < 20000 ? 2000 : 500, pick(random, {1, 16}));
    r.groups = grouped ? pick(random, {1, 3, 8, 70}) : 0;
    r.traits = random() & ALL_TRAITS & (grouped ? ~0U : ~(GATHERS | SCATTERS));
    r.a = grouped && random() % 2 ? WEFT_BF16
                                  : pick(random, {WEFT_S8, WEFT_U8, WEFT_E4M3, WEFT_E5M2});
    r.c = pick(random, {WEFT_F32, WEFT_BF16});
    if (r.a == WEFT_BF16) {
        r.a = r.b = pick(random, {WEFT_BF16, WEFT_BF16, WEFT_F32});
        r.traits &= ~SCALED;
    } else if (r.a == WEFT_S8 || r.a == WEFT_U8) {
        r.b = WEFT_S8;
        r.c = pick(random, {r.c, WEFT_S8, WEFT_U8, WEFT_S32});
        r.traits &= r.c == WEFT_S32 ? ~(GATED | CHAINED) : ~0U;
    } else {
        r.b = pick(random, {WEFT_E4M3, WEFT_E5M2});
    }
    return r;
}

void check_every_kernel(bool grouped) {
    weft_options options = gpu_options();
    std::mt19937 random(1);
    for (int trial = 0; trial < 100; trial++) {
        const mixture x(random_recipe(random, grouped), options.device);
        x.route(random);
        int32_t ran = 0;
        for (int32_t i = 0; i < weft_kernel_count(options.device); i++) {
            options.kernel = weft_kernel_name(options.device, i);
            const weft_status status = x.queue(options);
            if (status == WEFT_UNSUPPORTED)
                continue;
            CHECK_WEFT(status);
            x.expect_right(options.kernel);
            ran++;
        }
        CHECK(ran > 0);
    }
}

} // namespace

TEST(every_kernel_multiplies_bytes_rightly) {
    check_every_kernel(false);
}

TEST(every_kernel_multiplies_groups_rightly) {
    check_every_kernel(true);
}

TEST(a_graph_replays_with_new_groups) {
    weft_options options = gpu_options();
    const cudaStream_t stream = make_stream();
    options.stream = stream;
    std::mt19937 random(2);
    for (int trial = 0; trial < 8; trial++) {
        const mixture x(random_recipe(random, true), options.device);
        const cudaGraphExec_t replay = capture(stream, [&] { CHECK_WEFT(x.queue(options)); });
        for (int round = 0; round < 3; round++) {
            x.route(random);
            CHECK_CUDA(cudaGraphLaunch(replay, stream));
            x.expect_right("dispatch");
        }
    }
}

/* Rows of one code each, of both kinds, times a single 1. */
TEST(every_fp8_code_keeps_its_value) {
    weft_options options = gpu_options();
    std::vector<uint8_t> bytes(256);
    std::iota(bytes.begin(), bytes.end(), 0);
    const device_array<uint8_t> codes(bytes);
    const device_array<float> output(256);
    const weft_tensor one = weft_matrix(codes.data() + 0x38, WEFT_E4M3, 1, 1),
                      c = weft_matrix(output.data(), WEFT_F32, 256, 1);
    for (const char *kernel : {static_cast<const char *>(nullptr), "mma_fp8"}) {
        for (const weft_type type : {WEFT_E4M3, WEFT_E5M2}) {
            const weft_tensor a = weft_matrix(codes.data(), type, 256, 1);
            options.kernel = kernel;
            CHECK_WEFT(weft_matmul(&a, &one, &c, &options));
            const std::vector<float> values = output.download();
            for (const uint8_t code : bytes) {
                const float value = __half2float(
                    __nv_cvt_fp8_to_halfraw(code, type == WEFT_E4M3 ? __NV_E4M3 : __NV_E5M2));
                CHECK(std::isnan(value) ? std::isnan(values[code]) : values[code] == value);
            }
        }
    }
}
