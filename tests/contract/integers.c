/* Which mixes of integer types make sense. */
#include "fixtures.h"

static const int64_t inputs[4];
static int64_t output[4];

static weft_status multiply(weft_type a_type, weft_type b_type, weft_type c_type,
                            const weft_op *op) {
    const weft_tensor a = weft_matrix(inputs, a_type, 2, 2), b = weft_matrix(inputs, b_type, 2, 2);
    const weft_tensor c = weft_matrix(output, c_type, 2, 2);
    const weft_options options = {.size = sizeof options, .ops = op, .op_count = op != NULL};
    memset(output, 0xFF, sizeof output);
    const weft_status status = weft_matmul(&a, &b, &c, &options);
    CHECK_EQUAL(output[0], -1);
    return status;
}

TEST(other_integer_mixes_are_invalid) {
    CHECK_ERROR(multiply(WEFT_S8, WEFT_U8, WEFT_S32, NULL), WEFT_INVALID, "b is u8", "by s8");
    CHECK_ERROR(multiply(WEFT_F32, WEFT_S8, WEFT_F32, NULL), WEFT_INVALID, "a is f32", "by s8");
    CHECK_ERROR(multiply(WEFT_S32, WEFT_S8, WEFT_S32, NULL), WEFT_INVALID, "a is s32", "by s8");
    CHECK_ERROR(multiply(WEFT_F32, WEFT_F32, WEFT_S32, NULL), WEFT_INVALID, "c is s32", "by s8");
    CHECK_ERROR(multiply(WEFT_S8, WEFT_S8, WEFT_E4M3, NULL), WEFT_INVALID, "c is e4m3", "into s32");
    CHECK_ERROR(multiply(WEFT_S8, WEFT_S8, WEFT_F64, NULL), WEFT_INVALID, "c is f64", "into s32");

    const weft_op relu = weft_relu();
    CHECK_ERROR(multiply(WEFT_U8, WEFT_S8, WEFT_S32, &relu), WEFT_INVALID, "c is s32", "no ops");
    weft_tensor bias = weft_vector(inputs, WEFT_S32, 2);
    const weft_op add = weft_add(&bias);
    CHECK_ERROR(multiply(WEFT_F32, WEFT_F32, WEFT_F32, &add), WEFT_INVALID, "ops[0] is s32");
    bias.type = WEFT_F64;
    CHECK_ERROR(multiply(WEFT_U8, WEFT_S8, WEFT_F32, &add), WEFT_INVALID, "ops[0] is f64");
}

TEST(integer_weights_are_signed) {
    weft_tensor b = weft_matrix(inputs, WEFT_U8, 2, 2), packed;
    CHECK_ERROR(weft_pack(&b, NULL, &packed), WEFT_INVALID, "b is u8");
}

TEST(narrow_types_have_a_peak) {
    const weft_type types[] = {WEFT_F16, WEFT_BF16, WEFT_S8, WEFT_U8};
    const weft_options options = {.size = sizeof options, .threads = 1};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        double flops = 0;
        CHECK_OK(weft_measure_peak(types[i], &options, &flops));
        CHECK(flops > 0 && flops < 1e15);
    }
}

/* Contiguous and strided outputs are narrowed by different code. */
TEST(bytes_round_ties_to_even_at_any_stride) {
    enum { N = 40, WIDEST_STRIDE = 2 };
    int8_t odd[N], halves[N * WIDEST_STRIDE];
    for (int32_t i = 0; i < N; i++)
        odd[i] = (int8_t)(2 * i + 1 - N);
    const weft_tensor a = weft_matrix(&(const int8_t){1}, WEFT_S8, 1, 1);
    const weft_tensor b = weft_matrix(odd, WEFT_S8, 1, N);
    const weft_op halve = weft_scale(0.5);
    const weft_options options = {sizeof options, &halve, .op_count = 1};
    weft_tensor c = weft_matrix(halves, WEFT_S8, 1, N);
    for (; c.stride[1] <= WIDEST_STRIDE; c.stride[1]++) {
        CHECK_OK(weft_matmul(&a, &b, &c, &options));
        for (int32_t i = 0; i < N; i++)
            CHECK_EQUAL(halves[i * c.stride[1]], i + i % 2 - N / 2);
    }
}
