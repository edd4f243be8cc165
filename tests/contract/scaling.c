/* What products of 8-bit inputs and of quantised weights refuse: types, zero points, block scales,
 * and runs that do not fit their plan. */
#include "fixtures.h"

static int32_t inputs[1024];
static float c_data[1024];
static weft_tensor of_a, of_b;
static weft_scaling scaling;

/* 4x129 by 129x3, with a zero point for each row and each column, for a test to spoil. */
static product valid(void) {
    const weft_tensor all_of_c = weft_vector(c_data, WEFT_F32, COUNT_OF(c_data));
    set_all(&all_of_c, UNTOUCHED);
    of_a = weft_matrix(inputs, WEFT_U8, 4, 1);
    of_b = weft_vector(inputs, WEFT_S32, 3);
    scaling = (weft_scaling){sizeof scaling, .a_zero_points = &of_a, .b_zero_points = &of_b};
    return (product){weft_matrix(inputs, WEFT_U8, 4, 129),
                     weft_matrix(inputs, WEFT_S8, 129, 3),
                     weft_matrix(c_data, WEFT_F32, 4, 3),
                     {.size = sizeof(weft_options), .scaling = &scaling}};
}

static void make_fp8(product *p) {
    p->a.type = WEFT_E4M3;
    p->b.type = WEFT_E5M2;
    of_a = weft_matrix(inputs, WEFT_F32, 4, 2);
    of_b = weft_matrix(inputs, WEFT_F32, 2, 1);
    scaling = (weft_scaling){sizeof scaling, .a_block_scales = &of_a, .b_block_scales = &of_b};
}

static void set_types(product *p, weft_type a, weft_type b, weft_type c) {
    p->a.type = a;
    p->b.type = b;
    p->c.type = c;
    p->options.scaling = NULL;
}

static weft_tensor quantized(weft_pack_options options, int64_t k) {
    const weft_tensor b = weft_matrix(inputs, WEFT_F32, k, 3);
    weft_tensor packed;
    options.size = sizeof options;
    CHECK_OK(weft_pack(&b, &options, &packed));
    return packed;
}

TEST(zero_points_must_make_sense) {
    CHECK_SPOILED(scaling.size = 0, "scaling");
    CHECK_SPOILED(of_a.data = NULL, "scaling.a_zero_points", "null");
    CHECK_SPOILED(of_b.type = WEFT_F32, "scaling.b_zero_points is f32", "s8, u8 or s32");
    CHECK_SPOILED(of_a = weft_vector(inputs, WEFT_U8, 4), "scaling.a_zero_points is 4,", "to 4x1");
    CHECK_SPOILED(of_a.shape[1] = 129, "scaling.a_zero_points is 4x129", "to 4x1");
    CHECK_SPOILED(of_b.shape[0] = 2, "scaling.b_zero_points is 2,", "to 1x3");
    CHECK_SPOILED(of_b = weft_array(inputs, WEFT_S8, 3, (const int64_t[]){1, 1, 3}), "is 1x1x3");
    CHECK_SPOILED(of_b.data = c_data + 11, "c overlaps scaling.b_zero_points");
    CHECK_SPOILED(p.a.type = p.b.type = WEFT_F32, "for integer inputs, but these are f32");
    CHECK_SPOILED(p.a.type = p.b.type = WEFT_E4M3, "for integer inputs, but these are e4m3");

    weft_tensor packed;
    const weft_tensor plain = weft_matrix(inputs, WEFT_S8, 1, 3);
    CHECK_OK(weft_pack(&plain, NULL, &packed));
    CHECK_SPOILED(of_b = packed, "scaling.b_zero_points is packed");
    weft_pack_free(&packed);
}

TEST(block_scales_must_make_sense) {
    CHECK_SPOILED((make_fp8(&p), scaling.a_block_scales = NULL), "scaling.a_block_scales", "null");
    CHECK_SPOILED((make_fp8(&p), scaling.b_block_scales = NULL), "scaling.b_block_scales", "null");
    CHECK_SPOILED((make_fp8(&p), of_b.data = NULL), "scaling.b_block_scales", "null");
    CHECK_SPOILED((make_fp8(&p), of_a.type = WEFT_BF16), "a_block_scales is bf16", "plain f32");
    CHECK_SPOILED((make_fp8(&p), of_a.shape[1] = 3), "a_block_scales is 4x3", "to 4x2");
    CHECK_SPOILED((make_fp8(&p), of_b.shape[1] = 3), "b_block_scales is 2x3", "to 2x1");
    CHECK_SPOILED((make_fp8(&p), of_a.data = c_data), "c overlaps scaling.a_block_scales");
    CHECK_SPOILED((make_fp8(&p), p.a.type = p.b.type = WEFT_S8), "for fp8 inputs", "are s8");
    CHECK_SPOILED(scaling.a_block_scales = scaling.b_block_scales = &of_a, "for fp8 inputs");
}

TEST(fp8_goes_only_with_fp8) {
    CHECK_SPOILED(set_types(&p, WEFT_E4M3, WEFT_BF16, WEFT_F32), "b is bf16", "fp8 goes by fp8");
    CHECK_SPOILED(set_types(&p, WEFT_F32, WEFT_E5M2, WEFT_F32), "a is f32", "fp8 goes by fp8");
    CHECK_SPOILED(set_types(&p, WEFT_E4M3, WEFT_E4M3, WEFT_E4M3), "c is e4m3", "into f32, f16");
    CHECK_SPOILED(set_types(&p, WEFT_F32, WEFT_F32, WEFT_E4M3), "c is e4m3", "fp8 goes by fp8");
    CHECK_SPOILED(set_types(&p, WEFT_E4M3, WEFT_S8, WEFT_F32), "a is e4m3", "s8 or u8 by s8");
    CHECK_SPOILED(set_types(&p, WEFT_BF16, WEFT_BF16, WEFT_S8), "c is s8", "s8 or u8 by s8");
}

TEST(quantised_weights_go_with_floats_that_fit_f32) {
    weft_tensor b = quantized((weft_pack_options){.encoding = WEFT_ENCODING_INT4}, 129);
    const weft_tensor wide = weft_vector(inputs, WEFT_F64, 3);
    const weft_op add = weft_add(&wide);
    CHECK_SPOILED(p.b = b, "a is u8, b is quantised", "f32, f16 or bf16");
    CHECK_SPOILED((set_types(&p, WEFT_F16, 0, WEFT_S8), p.b = b), "c is s8", "f32, f16 or bf16");
    CHECK_SPOILED((set_types(&p, WEFT_F16, 0, WEFT_F64), p.b = b), "c is f64", "f32, f16 or bf16");
    CHECK_SPOILED((p.a.type = WEFT_F16, p.b = b), "for integer inputs, but these are f16");
    CHECK_SPOILED((set_types(&p, WEFT_F32, 0, WEFT_F32), p.b = b, p.options.ops = &add,
                   p.options.op_count = 1),
                  "ops[0] is f64");
    weft_pack_free(&b);
}

TEST(a_runs_zero_points_must_fit_its_plan) {
    product p = valid();
    weft_plan *plan = NULL;
    const weft_run run = {sizeof run, .scaling = &scaling};
    scaling.a_zero_points = NULL;
    of_b.shape[0] = 1;
    CHECK_OK(weft_plan_create(&p.a, &p.b, &p.c, &p.options, &plan));

    of_b.shape[0] = 3;
    CHECK_ERROR(weft_plan_run(plan, &p.a, &p.b, &p.c, &run), WEFT_INVALID, "is 3", "at most 1");
    of_b.type = WEFT_S8;
    CHECK_ERROR(weft_plan_run(plan, &p.a, &p.b, &p.c, &run), WEFT_INVALID, "the plan is for s32");
    scaling.b_zero_points = NULL;
    CHECK_ERROR(weft_plan_run(plan, &p.a, &p.b, &p.c, &run), WEFT_INVALID,
                "scaling.b_zero_points is a null pointer, unlike");
    p = valid();
    CHECK_ERROR(weft_plan_run(plan, &p.a, &p.b, &p.c, &run), WEFT_INVALID,
                "scaling.a_zero_points is set, unlike");
    CHECK(all_equal(&p.c, UNTOUCHED));
    weft_plan_free(plan);
}

TEST(a_runs_weights_must_be_quantised_like_its_plans) {
    static const weft_pack_options others[] = {
        {.encoding = 0},
        {.encoding = WEFT_ENCODING_INT8, .group = 32},
        {.encoding = WEFT_ENCODING_MXFP4},
        {.encoding = WEFT_ENCODING_INT4, .group = 64},
        {.encoding = WEFT_ENCODING_INT4, .group = 32, .zero_points = 1}};
    const weft_pack_options planned = {.encoding = WEFT_ENCODING_INT4, .group = 32};
    product p = valid();
    p.a.type = WEFT_F32;
    p.b = quantized(planned, 129);
    weft_plan *plan = NULL;
    CHECK_OK(weft_plan_create(&p.a, &p.b, &p.c, NULL, &plan));
    for (int32_t i = 0; i < COUNT_OF(others); i++) {
        weft_pack_free(&p.b);
        p.b = quantized(others[i], 129);
        CHECK_ERROR(weft_plan_run(plan, &p.a, &p.b, &p.c, NULL), WEFT_INVALID, "not quantised in");
    }
    CHECK(all_equal(&p.c, UNTOUCHED));

    /* A plan covers every smaller K, also one of less than a group. */
    for (p.a.shape[1] = 129; p.a.shape[1] > 0; p.a.shape[1] -= 32) {
        weft_pack_free(&p.b);
        p.b = quantized(planned, p.a.shape[1]);
        CHECK_OK(weft_plan_run(plan, &p.a, &p.b, &p.c, NULL));
    }
    weft_pack_free(&p.b);
    weft_plan_free(plan);
}

TEST(empty_inputs_may_have_any_depth) {
    product p = valid();
    make_fp8(&p);
    p.a = weft_matrix(NULL, WEFT_E4M3, 0, INT64_MAX);
    p.b = weft_matrix(NULL, WEFT_E4M3, INT64_MAX, 0);
    p.c = weft_matrix(NULL, WEFT_F32, 0, 0);
    of_a = weft_matrix(NULL, WEFT_F32, 0, (int64_t)1 << 56);
    of_b = weft_transposed(of_a);
    CHECK_OK(product_run(&p));
}
