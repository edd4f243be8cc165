/* Tiny products skip validation and bidding, but not on a process's first call nor on a named
 * device. Which way a call takes must not show in its bits. */
#include "fixtures.h"

enum { ELEMENTS = 1 << 15 };

static float a_data[ELEMENTS], b_data[ELEMENTS], results[2][ELEMENTS];

/* The first two layouts are contiguous, and the others leave a gap after each line. */
enum { LAYOUTS = 4 };

static weft_gemm_matrix laid_out(float *data, int64_t rows, int64_t columns, int layout) {
    const int64_t gap = layout / 2;
    return layout % 2 ? (weft_gemm_matrix){data, 1, rows + gap}
                      : (weft_gemm_matrix){data, columns + gap, 1};
}

static void check_both_ways(int64_t m, int64_t n, int64_t k, int layouts) {
    weft_options long_way = {.size = sizeof long_way, .threads = 3};
    CHECK_OK(weft_device_open("cpu", &long_way.device));
    weft_gemm_call call = {.size = sizeof call, .type = WEFT_F32, .m = m, .n = n, .k = k};
    call.alpha[0] = 1;
    call.a = laid_out(a_data, m, k, layouts % LAYOUTS);
    call.b = laid_out(b_data, k, n, layouts / LAYOUTS % LAYOUTS);
    for (int way = 0; way < 2; way++) {
        call.c = laid_out(results[way], m, n, layouts / LAYOUTS / LAYOUTS);
        CHECK_OK(weft_gemm(&call, way ? &long_way : NULL));
    }
    for (int64_t i = 0; i < (m + 1) * (n + 1); i++)
        if (results[0][i] != results[1][i])
            FAIL("%dx%dx%d in layouts %d: %a, but %a the long way", (int)m, (int)n, (int)k, layouts,
                 results[0][i], results[1][i]);
}

static void fill_operands(void) {
    for (int i = 0; i < ELEMENTS; i++) {
        a_data[i] = (float)(i % 101 - 50) / 7;
        b_data[i] = (float)(i % 103 - 51) / 11;
    }
}

TEST(the_shortcut_gives_the_bits_of_the_long_way) {
    static const int64_t sides[] = {1, 2, 3, 8, 20, 33, 34}, depths[] = {1, 2, 33, 37, 700};
    fill_operands();
    for (int m = 0; m < COUNT_OF(sides); m++)
        for (int n = 0; n < COUNT_OF(sides); n++)
            for (int k = 0; k < COUNT_OF(depths); k++)
                for (int layouts = 0; layouts < LAYOUTS * LAYOUTS * LAYOUTS; layouts++)
                    check_both_ways(sides[m], sides[n], depths[k], layouts);
}

TEST(the_smallest_calls_still_check_their_operands) {
    float *const middle = a_data + 16;
    for (int layout = 0; layout < 2; layout++) {
        weft_gemm_call valid = {.size = sizeof valid, .type = WEFT_F32, .m = 3, .n = 4, .k = 2};
        valid.alpha[0] = 1;
        valid.a = laid_out(b_data, 3, 2, layout);
        valid.b = laid_out(b_data, 2, 4, layout);
        valid.c = laid_out(middle, 3, 4, layout);
        CHECK_OK(weft_gemm(&valid, NULL));
        for (int distance = -9; distance <= 12; distance++) {
            weft_gemm_call on_a = valid, on_b = valid;
            on_a.a.data = on_b.b.data = middle + distance;
            CHECK_EQUAL(weft_gemm(&on_a, NULL),
                        distance > -6 && distance < 12 ? WEFT_INVALID : WEFT_OK);
            CHECK_EQUAL(weft_gemm(&on_b, NULL),
                        distance > -8 && distance < 12 ? WEFT_INVALID : WEFT_OK);
        }
        for (int which = 0; which < 3; which++) {
            weft_gemm_call call = valid;
            weft_gemm_matrix *x = which == 0 ? &call.a : which == 1 ? &call.b : &call.c;
            x->data = (char *)x->data + 1;
            CHECK_ERROR(weft_gemm(&call, NULL), WEFT_INVALID, "not aligned");
            x->data = NULL;
            CHECK_ERROR(weft_gemm(&call, NULL), WEFT_INVALID, "null");
        }
        weft_gemm_call folded = valid;
        *(layout ? &folded.c.column_stride : &folded.c.row_stride) -= 1;
        CHECK_EQUAL(weft_gemm(&folded, NULL), WEFT_INVALID);
    }
}

TEST(a_swept_row_gives_the_bits_of_the_long_way) {
    fill_operands();
    for (int layouts = 0; layouts < LAYOUTS * LAYOUTS * LAYOUTS; layouts++) {
        check_both_ways(1, 531, 29, layouts);
        check_both_ways(531, 1, 29, layouts);
    }
}

TEST(a_prepared_plan_gives_the_bits_of_the_call) {
    static const int64_t sides[] = {1, 2, 4, 8, 16, 20, 64}, depths[] = {1, 7, 33, 200};
    fill_operands();
    for (int i = 0; i < COUNT_OF(sides) * COUNT_OF(sides) * COUNT_OF(depths); i++) {
        const int64_t m = sides[i % COUNT_OF(sides)],
                      n = sides[i / COUNT_OF(sides) % COUNT_OF(sides)];
        const int64_t k = depths[i / COUNT_OF(sides) / COUNT_OF(sides)];
        const weft_tensor a = weft_matrix(a_data, WEFT_F32, m, k),
                          b = weft_matrix(b_data, WEFT_F32, k, n);
        weft_tensor c = weft_matrix(results[0], WEFT_F32, m, n);
        weft_plan *plan = NULL;
        CHECK_OK(weft_plan_create(&a, &b, &c, NULL, &plan));
        CHECK_OK(weft_plan_run(plan, &a, &b, &c, NULL));
        c.data = results[1];
        CHECK_OK(weft_matmul(&a, &b, &c, NULL));
        for (int64_t at = 0; at < m * n; at++)
            if (results[0][at] != results[1][at])
                FAIL("%dx%dx%d: %a by the plan, but %a", (int)m, (int)n, (int)k, results[0][at],
                     results[1][at]);
        weft_plan_free(plan);
    }
}

/* A plan's prepared call looks at nothing but the addresses, so all else must lead it aside. */
TEST(a_prepared_plan_still_checks_its_operands) {
    product p = product_create(WEFT_F32, 4, 4, 4);
    weft_plan *plan = NULL;
    CHECK_OK(weft_plan_create(&p.a, &p.b, &p.c, NULL, &plan));
    CHECK_OK(weft_plan_run(plan, &p.a, &p.b, &p.c, NULL));
    CHECK(all_equal(&p.c, 4));

    weft_tensor a = weft_matrix(a_data + 16, WEFT_F32, 4, 4), c = a;
    for (int distance = -16; distance <= 16; distance++) {
        c.data = a_data + 16 + distance;
        const weft_status expected = distance == -16 || distance == 16 ? WEFT_OK : WEFT_INVALID;
        CHECK_EQUAL(weft_plan_run(plan, &a, &p.b, &c, NULL), expected);
        CHECK_EQUAL(weft_plan_run(plan, &p.a, &a, &c, NULL), expected);
    }
    a.data = NULL;
    CHECK_ERROR(weft_plan_run(plan, &a, &p.b, &p.c, NULL), WEFT_INVALID, "a is", "null");
    a.data = (char *)a_data + 1;
    CHECK_ERROR(weft_plan_run(plan, &a, &p.b, &p.c, NULL), WEFT_INVALID, "not aligned");
    a = weft_matrix(a_data, WEFT_F16, 4, 4);
    CHECK_ERROR(weft_plan_run(plan, &a, &p.b, &p.c, NULL), WEFT_INVALID, "the plan is for f32");

    a = weft_matrix(b_data, WEFT_F32, 4, 4); /* every row will be 1, 0, 0, 0 */
    b_data[16] = 1;
    a.offset = 16;
    a.stride[0] = 0;
    CHECK_OK(weft_plan_run(plan, &a, &p.b, &p.c, NULL));
    CHECK(all_equal(&p.c, 1));
    weft_plan_free(plan);
    product_free(&p);
}
