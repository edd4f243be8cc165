/* Scratch memory is bounded, and a workspace takes its place. */
#include <limits.h>
#include <stdlib.h>

#include "families.h"

static void run_in_workspace(job *j) {
    weft_plan *plan = NULL;
    CHECK_OK(job_prepare(j));
    CHECK_OK(weft_plan_create(&j->p.a, job_weights(j), &j->p.c, &j->p.options, &plan));
    weft_run run = {.size = sizeof run, .workspace_size = weft_plan_workspace_size(plan)};
    run.workspace = malloc(run.workspace_size);

    refuse_requests(&memory_supply, 0, INT_MAX);
    for (int32_t rows = j->s.m; rows > 0; rows = j->f->form == MATRICES ? rows / 4 : 0) {
        if (rows < j->s.m)
            j->p.a.shape[0] = j->p.c.shape[0] = j->s.m = rows;
        CHECK_OK(job_run_plan(j, plan, &run));
        CHECK_JOB(j);
    }
    CHECK_EQUAL(memory_supply.requests, 0);
    refuse_requests(&memory_supply, 0, 0);
    free(run.workspace);
    weft_plan_free(plan);
}

TEST(a_run_with_a_workspace_does_not_allocate) {
    for (const family *f = families; f < families + family_count; f++) {
        job j;
        int32_t tasks = 0;
        job_create(&j, f, sizes_for(f, !IS_EMULATED), 0);
        j.p.options.threads = 3, j.p.options.parallel_for = run_backwards,
        j.p.options.pool = &tasks;
        if (job_can_be_planned(&j))
            run_in_workspace(&j);
        job_free(&j);
    }
}

static size_t l2_bytes(void) {
    const char *after_l1 = strstr(weft_device_description(NULL), "KiB L1 and ");
    CHECK(after_l1);
    return strtoul(after_l1 + strlen("KiB L1 and "), NULL, 10) * 1024;
}

/* A plan's workspace serves every call up to its size, so it bounds what any of them allocates. */
static size_t workspace_for_cube(weft_type type, int64_t size, int32_t threads, bool gathers) {
    const weft_tensor x = weft_matrix(NULL, type, size, size);
    const weft_tensor stack = weft_array(NULL, type, 3, (const int64_t[]){4, size, size});
    const weft_tensor c = weft_matrix(NULL, WEFT_F32, size, size);
    const weft_tensor counts = weft_vector(NULL, WEFT_S32, 4);
    const weft_tensor rows = weft_vector(NULL, WEFT_S32, size);
    const weft_groups groups = {sizeof groups, &counts, &rows, NULL};
    const weft_options options = {sizeof options, .threads = threads,
                                  .groups = gathers ? &groups : NULL};
    weft_plan *plan = NULL;
    CHECK_OK(weft_plan_create(&x, gathers ? &stack : &x, &c, &options, &plan));
    const size_t bytes = weft_plan_workspace_size(plan);
    weft_plan_free(plan);
    return bytes;
}

TEST(scratch_stays_within_its_stated_bound) {
    enum { SHARED_BYTES = 16 << 20 };
    static const weft_type types[] = {WEFT_F32, WEFT_F64, WEFT_BF16, WEFT_S8};
    for (int32_t i = 0; i < 2 * COUNT_OF(types); i++) {
        const bool gathers = i % 2;
        for (int32_t threads = 1; threads <= 64; threads *= 8) {
            const size_t bound = gathers ? (size_t)threads * (27 * l2_bytes() + SHARED_BYTES)
                                         : (size_t)threads * 18 * l2_bytes() + SHARED_BYTES;
            for (int64_t size = 100; size <= 10000000; size *= 10) {
                const size_t bytes = workspace_for_cube(types[i / 2], size, threads, gathers);
                if (bytes > bound)
                    FAIL("%s, %lld cubed, %d threads%s: %zu bytes, not at most %zu",
                         weft_type_name(types[i / 2]), (long long)size, threads,
                         gathers ? ", gathered" : "", bytes, bound);
            }
        }
    }
}

TEST(scratch_stops_growing_with_the_problem) {
    CHECK_EQUAL(workspace_for_cube(WEFT_BF16, 1 << 24, 0, false),
                workspace_for_cube(WEFT_BF16, 1 << 20, 0, false));
}

TEST(small_products_allocate_nothing) {
    product p = product_create(WEFT_F32, 8, 8, 8);
    refuse_requests(&memory_supply, 0, 0);
    CHECK_PRODUCT(&p);
    CHECK_EQUAL(memory_supply.requests, 0);
    product_free(&p);
}
