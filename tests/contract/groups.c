/* What a grouped product refuses, in one call and through a plan. */
#include "fixtures.h"

static float a_data[64], b_data[64], c_data[64];
static const int32_t size_data[] = {1, 3, 0}, row_data[] = {3, 2, 1, 0, 0, 0, 0, 0};
static weft_tensor sizes, a_rows, c_rows;
static weft_groups groups;

/* Two groups share 4x3 by 3x2, for a test to spoil. */
static product valid(void) {
    const weft_tensor all_of_c = weft_vector(c_data, WEFT_F32, COUNT_OF(c_data));
    set_all(&all_of_c, UNTOUCHED);
    sizes = weft_vector(size_data, WEFT_S32, 2);
    a_rows = c_rows = weft_vector(row_data, WEFT_S32, 4);
    groups = (weft_groups){sizeof groups, &sizes, &a_rows, &c_rows};
    return (product){weft_matrix(a_data, WEFT_F32, 4, 3),
                     weft_array(b_data, WEFT_F32, 3, (const int64_t[]){2, 3, 2}),
                     weft_matrix(c_data, WEFT_F32, 4, 2),
                     {.size = sizeof(weft_options), .groups = &groups}};
}

TEST(groups_need_two_matrices_and_a_stack) {
    CHECK_SPOILED(p.b = weft_matrix(b_data, WEFT_F32, 3, 2), "b is 3x2", "one for each");
    CHECK_SPOILED(p.a = weft_vector(a_data, WEFT_F32, 3), "a is 3,", "two matrices");
    CHECK_SPOILED(p.c = weft_array(c_data, WEFT_F32, 3, (const int64_t[]){2, 4, 2}), "c is 2x4x2");
    CHECK_SPOILED(p.a.shape[1] = 2, "a is 4x2", "inner sizes");
    CHECK_SPOILED(p.c.shape[1] = 1, "c is 4x1", "has 2 columns");
    const weft_op gate = weft_swiglu();
    CHECK_SPOILED((p.options.ops = &gate, p.options.op_count = 1), "gated", "has 1 columns");
}

TEST(sizes_and_indices_are_contiguous_s32_vectors) {
    CHECK_SPOILED(groups.size = 0, "groups");
    CHECK_SPOILED(groups.sizes = NULL, "groups.sizes", "null");
    CHECK_SPOILED(sizes.data = NULL, "groups.sizes", "null");
    CHECK_SPOILED(a_rows.data = NULL, "groups.a_rows", "null");
    CHECK_SPOILED(sizes.type = WEFT_F32, "groups.sizes is f32", "s32 vector");
    CHECK_SPOILED(a_rows = weft_matrix(row_data, WEFT_S32, 4, 1), "groups.a_rows is s32 4x1");
    CHECK_SPOILED(c_rows.stride[0] = 2, "groups.c_rows has the stride 2");
    CHECK_SPOILED(c_rows.data = (char *)row_data + 1, "groups.c_rows", "aligned");
    CHECK_SPOILED(sizes.data = c_data + 7, "c overlaps groups.sizes");
    CHECK_SPOILED(c_rows.data = c_data, "c overlaps groups.c_rows");
}

TEST(groups_and_rows_must_be_counted_alike) {
    CHECK_SPOILED(sizes.shape[0] = 3, "groups.sizes is 3 but b is 2x3x2");
    CHECK_SPOILED(a_rows.shape[0] = 5, "groups.a_rows is 5 but groups.c_rows is 4");
    CHECK_SPOILED((groups.c_rows = NULL, p.c.shape[0] = 5), "groups.a_rows is 4 but c is 5x2");
    CHECK_SPOILED((groups.a_rows = NULL, p.a.shape[0] = 3), "a is 3x3 but groups.c_rows is 4");
}

TEST(op_tensors_are_broadcast_against_the_groups) {
    const weft_tensor bias = weft_array(a_data, WEFT_F32, 3, (const int64_t[]){3, 1, 2});
    const weft_op add = weft_add(&bias);
    CHECK_SPOILED((p.options.ops = &add, p.options.op_count = 1), "ops[0] is 3x1x2", "2x4x2");
}

TEST(without_groups_or_rows_to_read_nothing_is_written) {
    product p = valid();
    p.b.shape[0] = sizes.shape[0] = 0;
    CHECK_OK(product_run(&p));
    p = valid();
    p.a = weft_matrix(NULL, WEFT_F32, 0, 3);
    CHECK_OK(product_run(&p));
    CHECK(all_equal(&p.c, UNTOUCHED));
}

TEST(an_empty_output_overlaps_no_indices) {
    product p = valid();
    p.c = weft_matrix(row_data + 1, WEFT_F32, 0, 2);
    CHECK_OK(product_run(&p));
}

/* Small matrices would otherwise take the shortcut, which knows nothing of groups. */
TEST(plain_matrices_do_not_slip_past_the_groups) {
    product p = valid();
    p.b = weft_matrix(b_data, WEFT_F32, 3, 2);
    const weft_gemm_call call = {sizeof call,
                                 WEFT_F32,
                                 .m = 4,
                                 .n = 2,
                                 .k = 3,
                                 .a = {a_data, 3, 1},
                                 .b = {b_data, 2, 1},
                                 .c = {c_data, 2, 1},
                                 .alpha = {1}};
    CHECK_ERROR(weft_gemm(&call, &p.options), WEFT_INVALID, "groups");

    weft_plan *plan = NULL;
    CHECK_OK(weft_plan_create(&p.a, &p.b, &p.c, NULL, &plan));
    const weft_run run = {sizeof run, .groups = &groups};
    CHECK_ERROR(weft_plan_run(plan, &p.a, &p.b, &p.c, &run), WEFT_INVALID, "groups");
    CHECK(all_equal(&p.c, UNTOUCHED));
    weft_plan_free(plan);
}

static weft_status run_with_groups(const weft_plan *plan, const product *p) {
    const weft_run run = {sizeof run, .groups = &groups};
    return weft_plan_run(plan, &p->a, &p->b, &p->c, &run);
}

TEST(a_runs_groups_must_fit_its_plan) {
    product p = valid();
    weft_plan *plan = NULL;
    groups.c_rows = NULL;
    a_rows.data = NULL;
    CHECK_OK(weft_plan_create(&p.a, &p.b, &p.c, &p.options, &plan));
    CHECK_ERROR(weft_plan_run(plan, &p.a, &p.b, &p.c, NULL), WEFT_INVALID, "groups.a_rows", "null");

    p = valid();
    CHECK_ERROR(run_with_groups(plan, &p), WEFT_INVALID, "groups.c_rows is set, unlike the plan's");
    groups.a_rows = groups.c_rows = NULL;
    CHECK_ERROR(run_with_groups(plan, &p), WEFT_INVALID, "groups.a_rows is a null pointer, unlike");
    groups.a_rows = &a_rows;
    p.b.shape[0] = sizes.shape[0] = 3;
    CHECK_ERROR(run_with_groups(plan, &p), WEFT_INVALID, "b is 3x3x2", "at most 2x3x2");
    weft_plan_free(plan);

    p = valid();
    CHECK_OK(weft_plan_create(&p.a, &p.b, &p.c, &p.options, &plan));
    a_rows.shape[0] = c_rows.shape[0] = 5;
    CHECK_ERROR(run_with_groups(plan, &p), WEFT_INVALID, "groups.a_rows is 5", "at most 4");
    CHECK(all_equal(&p.c, UNTOUCHED));

    sizes = a_rows = c_rows = (weft_tensor){0}; /* the plan has copies */
    CHECK_OK(weft_plan_run(plan, &p.a, &p.b, &p.c, NULL));
    CHECK(all_equal(&p.c, 0));
    weft_plan_free(plan);
}

/* More rows than are gathered at a time, whatever the caches. */
TEST(a_gathering_plans_workspace_serves_every_smaller_depth) {
    size_t smaller = 0;
    for (int64_t k = 3840; k <= 4096; k++) {
        product p = valid();
        p.a = weft_matrix(NULL, WEFT_F32, 4096, k);
        p.b = weft_array(NULL, WEFT_F32, 3, (const int64_t[]){2, k, 8});
        p.c = weft_matrix(NULL, WEFT_F32, 4096, 8);
        a_rows = c_rows = weft_vector(NULL, WEFT_S32, 4096);
        weft_plan *plan = NULL;
        CHECK_OK(weft_plan_create(&p.a, &p.b, &p.c, &p.options, &plan));
        CHECK(weft_plan_workspace_size(plan) >= smaller);
        smaller = weft_plan_workspace_size(plan);
        weft_plan_free(plan);
    }
}
