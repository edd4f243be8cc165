/* Without memory or threads the library goes on more slowly or says so. */
#include <limits.h>
#include <stdlib.h>

#include "fixtures.h"

static void check_right_or_refused(const product *p, weft_status status) {
    if (status)
        CHECK_ERROR(status, WEFT_NO_MEMORY, "memory");
    CHECK(all_equal(&p->c, status ? UNTOUCHED : (double)p->a.shape[1]));
}

TEST(every_allocation_may_fail) {
    setenv("WEFT_NUM_THREADS", "4", 1);
    product p = product_for_threads();
    refuse_requests(&memory_supply, 0, INT_MAX);
    check_right_or_refused(&p, product_run(&p));
    CHECK(memory_supply.requests > 0);
    refuse_requests(&memory_supply, 0, 0);
    CHECK_PRODUCT(&p);
    product_free(&p);
}

static weft_status pack_plan_and_run(const product *p) {
    weft_tensor packed = {0};
    weft_plan *plan = NULL;
    weft_status status = weft_pack(&p->b, NULL, &packed);
    if (!status)
        status = weft_plan_create(&p->a, &packed, &p->c, NULL, &plan);
    if (!status)
        status = weft_plan_run(plan, &p->a, &packed, &p->c, NULL);
    weft_plan_free(plan);
    weft_pack_free(&packed);
    return status;
}

/* LeakSanitizer sees whatever the failing paths forget to free. */
TEST(each_allocation_may_fail_in_turn) {
    setenv("WEFT_NUM_THREADS", "4", 1);
    product p = product_for_threads();
    int32_t turn = 0;
    do {
        set_all(&p.c, UNTOUCHED);
        refuse_requests(&memory_supply, turn, turn + 1);
        check_right_or_refused(&p, pack_plan_and_run(&p));
    } while (memory_supply.requests > turn++);
    CHECK(turn > 2);
    product_free(&p);
}

TEST(work_goes_on_without_threads) {
    setenv("WEFT_NUM_THREADS", "4", 1);
    product p = product_for_threads();
    for (int32_t granted = 0; granted < 2; granted++) {
        refuse_requests(&thread_supply, granted, INT_MAX);
        CHECK_PRODUCT(&p);
        CHECK(granted || thread_supply.requests > 0);
    }
    refuse_requests(&thread_supply, 0, 0);
    CHECK_PRODUCT(&p);
    product_free(&p);
}

TEST(a_run_with_a_workspace_does_not_allocate) {
    int32_t tasks = 0;
    product p = product_create(WEFT_BF16, 256, 256, 256);
    p.options = (weft_options){sizeof p.options, .threads = 3, .parallel_for = run_backwards,
                               .pool = &tasks};
    weft_plan *plan = NULL;
    CHECK_OK(weft_plan_create(&p.a, &p.b, &p.c, &p.options, &plan));
    weft_run run = {.size = sizeof run, .workspace_size = weft_plan_workspace_size(plan)};
    run.workspace = malloc(run.workspace_size);

    refuse_requests(&memory_supply, 0, INT_MAX);
    for (int64_t rows = 256; rows > 0; rows /= 4) {
        p.a.shape[0] = p.c.shape[0] = rows;
        set_all(&p.c, UNTOUCHED);
        CHECK_OK(weft_plan_run(plan, &p.a, &p.b, &p.c, &run));
        CHECK(all_equal(&p.c, 256));
    }
    CHECK_EQUAL(memory_supply.requests, 0);
    free(run.workspace);
    weft_plan_free(plan);
    product_free(&p);
}

static size_t workspace_for_cube(int64_t size) {
    const weft_tensor x = weft_matrix(NULL, WEFT_BF16, size, size);
    weft_plan *plan = NULL;
    CHECK_OK(weft_plan_create(&x, &x, &x, NULL, &plan));
    const size_t bytes = weft_plan_workspace_size(plan);
    weft_plan_free(plan);
    return bytes;
}

TEST(scratch_stops_growing_with_the_problem) {
    CHECK_EQUAL(workspace_for_cube(1 << 24), workspace_for_cube(1 << 20));
}

TEST(device_memory_reports_exhaustion) {
    void *memory = &memory;
    refuse_requests(&memory_supply, 0, INT_MAX);
    CHECK_ERROR(weft_device_alloc(NULL, 1000, &memory), WEFT_NO_MEMORY, "device_alloc", "memory");
    CHECK(!memory);
}
