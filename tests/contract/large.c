/* Products large enough for the widest blocks and for streaming from memory, which the conformance
 * suite's sizes do not reach. Their sums are exact, and repeat with periods that no block size
 * shares. */
#include "families.h"
#include "support/number.h"

#include <stdlib.h>

enum { M = 451, N = 1210, K = 790, ROW_PERIOD = 31, COLUMN_PERIOD = 29 };

static int64_t a_value(int64_t row, int64_t k) {
    return (row % ROW_PERIOD + k * k) % 37 - 18;
}

static int64_t b_value(int64_t k, int64_t column) {
    return (column % COLUMN_PERIOD * 3 + k * k * k) % 41 - 20;
}

static double sums[ROW_PERIOD][COLUMN_PERIOD];

static product large_product(weft_type type) {
    if (!RUNS_NATIVELY)
        skip_test("it is too slow under an emulator or a sanitizer");
    const product p = product_create(type, M, N, K);
    memset(sums, 0, sizeof sums);
    for (int64_t k = 0; k < K; k++) {
        for (int64_t row = 0; row < M; row++)
            store_element(type, p.a.data, row * K + k, (double)a_value(row, k));
        for (int64_t column = 0; column < N; column++)
            store_element(type, p.b.data, k * N + column, (double)b_value(k, column));
        for (int64_t row = 0; row < ROW_PERIOD; row++)
            for (int64_t column = 0; column < COLUMN_PERIOD; column++)
                sums[row][column] += (double)(a_value(row, k) * b_value(k, column));
    }
    return p;
}

static void check_sums(const weft_tensor *c, double added) {
    for (int64_t i = 0; i < c->shape[0] * N; i++)
        CHECK(load_element(c->type, c->data, i) ==
              sums[i / N % ROW_PERIOD][i % N % COLUMN_PERIOD] + added);
}

TEST(wide_blocks_sum_in_the_output) {
    product p = large_product(WEFT_F32);
    CHECK_OK(product_run(&p));
    check_sums(&p.c, 0);
    product_free(&p);
}

static void check_in_a_plan_s_workspace(product *p, const weft_tensor *b, double old_output) {
    weft_plan *plan = NULL;
    CHECK_OK(weft_plan_create(&p->a, b, &p->c, &p->options, &plan));
    const size_t bytes = weft_plan_workspace_size(plan);
    const weft_run run = {.size = sizeof run, .workspace = malloc(bytes), .workspace_size = bytes};
    for (int64_t i = 0; i < (int64_t)M * N; i++)
        store_element(p->c.type, p->c.data, i, old_output);
    CHECK_OK(weft_plan_run(plan, &p->a, b, &p->c, &run));
    check_sums(&p->c, old_output);
    free(run.workspace);
    weft_plan_free(plan);
}

TEST(wide_blocks_and_their_sums_fit_a_plan_s_workspace) {
    product p = large_product(WEFT_F64);
    const weft_op old = weft_add_output(1);
    p.options.ops = &old, p.options.op_count = 1, p.options.threads = 1;
    weft_tensor packed;
    CHECK_OK(weft_pack(&p.b, NULL, &packed));
    check_in_a_plan_s_workspace(&p, &p.b, 3);
    check_in_a_plan_s_workspace(&p, &packed, 5);
    weft_pack_free(&packed);
    product_free(&p);
}

static void check_each_height(product *p, const weft_tensor *b) {
    static const int64_t heights[] = {1, 2, 3, 4, 5, 7, 9, 13, 19, 26, 97, 190};
    for (size_t i = 0; i < sizeof heights / sizeof *heights; i++) {
        p->a.shape[0] = p->c.shape[0] = heights[i];
        for (p->options.threads = 1; p->options.threads <= 3; p->options.threads += 2) {
            for (int64_t j = 0; j < (heights[i] + 1) * N; j++)
                store_element(p->c.type, p->c.data, j, UNTOUCHED);
            CHECK_OK(weft_matmul(&p->a, b, &p->c, &p->options));
            check_sums(&p->c, 0);
            CHECK(load_element(p->c.type, p->c.data, heights[i] * N) == UNTOUCHED);
        }
    }
}

TEST(few_rows_stream_weights_however_they_are_stored) {
    for (weft_type type = WEFT_F32; type <= WEFT_F64; type++) {
        product p = large_product(type);
        weft_tensor packed,
            turned = weft_transposed(weft_matrix(malloc(sizeof(double) * N * K), type, N, K));
        for (int64_t i = 0; i < (int64_t)N * K; i++)
            store_element(type, turned.data, i, (double)b_value(i % K, i / K));
        CHECK_OK(weft_pack(&p.b, NULL, &packed));
        check_each_height(&p, &p.b);
        check_each_height(&p, &turned);
        check_each_height(&p, &packed);
        weft_pack_free(&packed);
        free(turned.data);
        product_free(&p);
    }
}

TEST(wide_blocks_shrink_when_memory_runs_out) {
    product p = large_product(WEFT_F32);
    const weft_op old = weft_add_output(1);
    p.options.ops = &old, p.options.op_count = 1;
    refuse_requests(&memory_supply, 0, INT32_MAX);
    CHECK_OK(product_run(&p));
    check_sums(&p.c, UNTOUCHED);
    product_free(&p);
}

/* Staged, these rows pass the 16 MB that threads share, so they go in bands of unequal height. */
TEST(narrow_kernels_stage_a_tall_a_in_bands) {
    enum { TALL = 4300, SPARE_ROWS = 512 };
    if (!RUNS_NATIVELY)
        skip_test("it is too slow under an emulator or a sanitizer");
    for (const family *f = families; f < families + family_count; f++) {
        if (f->form != MATRICES || (f->type != WEFT_S8 && f->precision != WEFT_PRECISION_INT8))
            continue;
        job j;
        job_create(&j, f, (sizes){TALL + SPARE_ROWS, 300, 4096}, 0);
        j.s.m = j.p.a.shape[0] = j.p.c.shape[0] = TALL;
        j.p.options.threads = 1;
        CHECK_OK(job_prepare(&j));
        CHECK_OK(job_multiply(&j));
        CHECK_JOB(&j);
        const weft_tensor below =
            weft_matrix((float *)j.p.c.data + (int64_t)TALL * j.s.n, WEFT_F32, SPARE_ROWS, j.s.n);
        CHECK(all_equal(&below, 0));
        job_free(&j);
    }
}
