/* The bound on scratch, and what happens when the GPU has no room. */
#include "support.cuh"

#include <cuda_bf16.h>

namespace {

constexpr size_t ALLOWANCE = 64 << 20;
constexpr uint16_t BF16_ONE = 0x3F80;

/* Runs a product whose outputs, in bf16, must all be `expected`. */
void check_product(const weft_tensor &a, const weft_tensor &b, const weft_options &options,
                   size_t most_scratch, float expected) {
    const int64_t m = a.shape[0], n = b.shape[1];
    const device_array<uint16_t> output(m * n);
    const weft_tensor c = weft_matrix(output.data(), WEFT_BF16, m, n);
    weft_plan *plan = nullptr;
    CHECK_WEFT(weft_plan_create(&a, &b, &c, &options, &plan));
    CHECK(weft_plan_workspace_size(plan) <= most_scratch);
    CHECK_WEFT(weft_plan_run(plan, &a, &b, &c, nullptr));
    CHECK(output.download() == std::vector<uint16_t>(m * n, __bfloat16_as_ushort(expected)));
    weft_plan_free(plan);
}

/* Every row is the same. */
weft_tensor repeated_row(uint16_t *row, int64_t m, int64_t k) {
    weft_tensor a = weft_matrix(row, WEFT_BF16, m, k);
    a.stride[0] = 0;
    return a;
}

} // namespace

TEST(short_rows_keep_scratch_within_the_operands) {
    constexpr int64_t m = 12000000, k = 3;
    weft_options options = gpu_options();
    options.reproducible = 1;
    /* Each type's 1, which for bytes serves twice. */
    const struct {
        weft_type type;
        uint16_t one;
    } kinds[] = {{WEFT_BF16, BF16_ONE}, {WEFT_S8, 0x0101}, {WEFT_E4M3, 0x3838}};
    for (const auto &kind : kinds) {
        const size_t size = weft_type_bits(kind.type) / 8;
        const device_array<uint16_t> ones(std::vector<uint16_t>(m * k, kind.one));
        check_product(weft_matrix(ones.data(), kind.type, m, k),
                      weft_matrix(ones.data(), kind.type, k, 1), options,
                      (m + 1) * k * size + 2 * m + ALLOWANCE, k);
    }
}

TEST(zero_points_keep_scratch_within_the_operands) {
    constexpr int64_t m = 30000000, k = 2;
    weft_options options = gpu_options();
    const device_array<int8_t> fives(std::vector<int8_t>(m * k, 5)),
        zeros(std::vector<int8_t>{2, -1});
    const weft_tensor a_zero = weft_matrix(zeros.data(), WEFT_S8, 1, 1);
    const weft_tensor b_zero = weft_matrix(zeros.data() + 1, WEFT_S8, 1, 1);
    const weft_scaling scaling = {sizeof scaling, &a_zero, &b_zero, nullptr, nullptr};
    options.scaling = &scaling;
    check_product(weft_matrix(fives.data(), WEFT_S8, m, k),
                  weft_matrix(fives.data(), WEFT_S8, k, 1), options,
                  (m + 1) * k + 2 * m + ALLOWANCE, k * (5 - 2) * (5 + 1));
}

/* Written out, it would take 4 GB. */
TEST(a_vast_broadcast_input_is_read_in_place) {
    constexpr int64_t m = 1 << 19, k = 1 << 12;
    weft_options options = gpu_options();
    const device_array<char> workspace(ALLOWANCE);
    options.workspace = workspace.data();
    options.workspace_size = ALLOWANCE;
    const device_array<uint16_t> ones(std::vector<uint16_t>(k, BF16_ONE)), output(m);
    const weft_tensor a = repeated_row(ones.data(), m, k);
    const weft_tensor b = weft_matrix(ones.data(), WEFT_BF16, k, 1);
    const weft_tensor c = weft_matrix(output.data(), WEFT_BF16, m, 1);
    CHECK_WEFT(weft_matmul(&a, &b, &c, &options));
    CHECK(output.download() == std::vector<uint16_t>(m, __bfloat16_as_ushort(float{k})));
}

/* `reproducible` insists on the copy, which here is 8 TB. */
TEST(the_gpu_works_on_after_running_out_of_memory) {
    constexpr int64_t m = 1 << 22, k = 1 << 20, few = 300;
    weft_options options = gpu_options();
    options.reproducible = 1;
    void *memory = nullptr;
    CHECK_EQUAL(weft_device_alloc(options.device, size_t{1} << 46, &memory), WEFT_NO_MEMORY);

    const std::vector<uint16_t> before(m, 0x1234);
    const device_array<uint16_t> ones(std::vector<uint16_t>(k, BF16_ONE)), output(before);
    const weft_tensor a = repeated_row(ones.data(), m, k);
    const weft_tensor b = weft_matrix(ones.data(), WEFT_BF16, k, 1);
    const weft_tensor c = weft_matrix(output.data(), WEFT_BF16, m, 1);
    CHECK_EQUAL(weft_matmul(&a, &b, &c, &options), WEFT_NO_MEMORY);
    CHECK(output.download() == before);
    check_product(repeated_row(ones.data(), few, 256), weft_matrix(ones.data(), WEFT_BF16, 256, 1),
                  options, ALLOWANCE, 256);
}
