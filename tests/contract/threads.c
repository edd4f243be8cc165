/* Being a good guest among the host's threads and processes. */
#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "families.h"

/* More than small machines have, so that the pool is exercised on every one. */
static void allow_four_threads(void) {
    setenv("WEFT_NUM_THREADS", "4", 1);
}

TEST(threads_start_only_when_work_needs_them) {
    allow_four_threads();
    product small = product_create(WEFT_F32, 8, 8, 8), large = product_for_threads();
    CHECK_PRODUCT(&small);
    large.options.threads = 1;
    CHECK_PRODUCT(&large);
    CHECK_EQUAL(thread_supply.requests, 0);
    large.options.threads = 2;
    CHECK_PRODUCT(&large);
    CHECK_EQUAL(thread_supply.requests, 1);
    product_free(&small);
    product_free(&large);
}

TEST(the_hosts_pool_replaces_our_own) {
    allow_four_threads();
    int32_t tasks = 0;
    product p = product_for_threads();
    p.options.parallel_for = run_backwards;
    p.options.pool = &tasks;
    CHECK_PRODUCT(&p);
    CHECK(tasks > 1);

    /* Few rows, a deep K, and packing each share out their work in another way. */
    const int64_t shapes[][3] = {{1, 1024, 1024}, {4, 4, 200000}, {2000, 3, 300}};
    for (int32_t i = 0; i < COUNT_OF(shapes); i++) {
        product q = product_create(WEFT_F32, shapes[i][0], shapes[i][1], shapes[i][2]);
        q.options = p.options;
        CHECK_PRODUCT(&q);
        const weft_pack_options options = {sizeof options, .parallel_for = run_backwards,
                                           .pool = &tasks};
        product packed = q;
        CHECK_OK(weft_pack(&q.b, &options, &packed.b));
        CHECK_PRODUCT(&packed);
        weft_pack_free(&packed.b);
        product_free(&q);
    }
    CHECK_EQUAL(thread_supply.requests, 0);
    product_free(&p);
}

/* A work-stealing pool may run another of the host's jobs, with its own product, while it waits. */
static void run_with_interruptions(void *pool, int32_t count, void (*task)(void *, int32_t),
                                   void *argument) {
    for (int32_t i = 0; i < count; i++) {
        task(argument, i);
        if (i == 0)
            CHECK_PRODUCT(pool);
    }
}

TEST(a_call_may_be_made_inside_the_hosts_pool) {
    allow_four_threads();
    product outer = product_for_threads(), inner = product_create(WEFT_F64, 100, 200, 300);
    outer.options.parallel_for = run_with_interruptions;
    outer.options.pool = &inner;
    CHECK_PRODUCT(&outer);
    CHECK(all_equal(&inner.c, 300));
    product_free(&outer);
    product_free(&inner);
}

enum { CALLERS = 8, SHARED_SIZE = 200 };

typedef struct caller {
    pthread_t thread;
    int32_t number;
    pthread_barrier_t *start;
    const weft_plan *plan;
    const weft_tensor *packed;
} caller;

/* Each caller has its own values, so that scratch shared by mistake shows. */
static void *call_repeatedly(void *argument) {
    const caller *self = argument;
    product p = product_create(WEFT_F32, SHARED_SIZE - self->number, SHARED_SIZE, SHARED_SIZE);
    pthread_barrier_wait(self->start);
    for (int32_t round = 0; round < 3; round++) {
        const int32_t value = self->number + CALLERS * round;
        set_all(&p.a, value);
        CHECK_OK(self->plan ? weft_plan_run(self->plan, &p.a, self->packed, &p.c, NULL)
                            : product_run(&p));
        CHECK(all_equal(&p.c, value * SHARED_SIZE));
    }
    product_free(&p);
    return NULL;
}

static void run_callers(const weft_plan *plan, const weft_tensor *packed) {
    caller callers[CALLERS];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, CALLERS);
    for (int32_t i = 0; i < CALLERS; i++) {
        callers[i] = (caller){.number = i, .start = &start, .plan = plan, .packed = packed};
        CHECK_EQUAL(pthread_create(&callers[i].thread, NULL, call_repeatedly, &callers[i]), 0);
    }
    for (int32_t i = 0; i < CALLERS; i++)
        pthread_join(callers[i].thread, NULL);
}

/* Their first calls also race to set the library up. */
TEST(concurrent_callers_share_one_thread_budget) {
    allow_four_threads();
    run_callers(NULL, NULL);
    CHECK(thread_supply.requests - CALLERS <= 3);
}

TEST(threads_may_share_a_plan_and_packed_weights) {
    allow_four_threads();
    product p = product_create(WEFT_F32, SHARED_SIZE, SHARED_SIZE, SHARED_SIZE);
    weft_tensor packed;
    weft_plan *plan = NULL;
    CHECK_OK(weft_pack(&p.b, NULL, &packed));
    CHECK_OK(weft_plan_create(&p.a, &packed, &p.c, NULL, &plan));
    run_callers(plan, &packed);
    weft_plan_free(plan);
    weft_pack_free(&packed);
    product_free(&p);
}

/* The process's threads, or only those that are ready to run. */
static int32_t count_threads(bool only_running) {
    glob_t found;
    if (glob("/proc/self/task/*/stat", 0, NULL, &found))
        skip_test("there is no /proc");
    int32_t count = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char line[256];
        FILE *file = fopen(found.gl_pathv[i], "r");
        if (!file)
            continue;
        count += fgets(line, sizeof line, file) && (!only_running || strstr(line, ") R "));
        fclose(file);
    }
    globfree(&found);
    return count;
}

static bool threads_fall_to(int32_t most, bool only_running) {
    for (int32_t tries = 0; tries < 2000 && count_threads(only_running) > most; tries++)
        usleep(10000);
    return count_threads(only_running) <= most;
}

TEST(idle_workers_sleep) {
    allow_four_threads();
    product p = product_for_threads();
    CHECK_PRODUCT(&p);
    CHECK(thread_supply.requests > 0);
    CHECK(threads_fall_to(1, true));
    CHECK_PRODUCT(&p);
    product_free(&p);
}

static void check_product_in_child(const product *p) {
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(120);
        thread_supply.requests = 0;
        CHECK_PRODUCT(p);
        CHECK(thread_supply.requests > 0 || p->options.threads == 1); /* none were inherited */
        _exit(EXIT_SUCCESS);
    }
    int status = -1;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK_EQUAL(status, 0);
}

TEST(both_sides_of_a_fork_can_multiply) {
    if (!RUNS_NATIVELY)
        skip_test("neither sanitizers nor QEMU 7 survive a fork among threads");
    allow_four_threads();
    product p = product_for_threads();
    CHECK_PRODUCT(&p);
    CHECK(thread_supply.requests > 0);
    check_product_in_child(&p);
    CHECK_PRODUCT(&p);
    product_free(&p);
}

static void *multiply_until_stopped(void *stop) {
    product p = product_for_threads();
    while (!*(atomic_bool *)stop)
        CHECK_OK(product_run(&p));
    product_free(&p);
    return NULL;
}

TEST(a_fork_may_interrupt_another_threads_call) {
    if (!RUNS_NATIVELY)
        skip_test("neither sanitizers nor QEMU 7 survive a fork among threads");
    allow_four_threads();
    product p = product_for_threads();
    atomic_bool stop = false;
    pthread_t busy;
    CHECK_EQUAL(pthread_create(&busy, NULL, multiply_until_stopped, &stop), 0);
    for (int32_t i = 0; i < 6; i++)
        check_product_in_child(&p);
    stop = true;
    pthread_join(busy, NULL);
    product_free(&p);
}

static void *do_nothing(void *argument) {
    return argument;
}

static void *multiply_through_dlopen(void *p) {
    void *library = dlopen(SHARED_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        FAIL("%s", dlerror());
    __typeof__(weft_matmul) *matmul = (__typeof__(matmul))dlsym(library, "weft_matmul");
    const product *given = p;
    set_all(&given->c, UNTOUCHED);
    CHECK(matmul && matmul(&given->a, &given->b, &given->c, NULL) == WEFT_OK);
    CHECK(all_equal(&given->c, 256));
    CHECK_EQUAL(dlclose(library), 0);
    return NULL;
}

/* Workers, a caller's exit and a fork could each run code that has been unmapped. */
TEST(dlclose_leaves_nothing_behind) {
    allow_four_threads();
    run_on_thread(do_nothing, NULL, 0); /* ThreadSanitizer starts its own with the first */
    const int32_t threads_before = count_threads(false);
    product p = product_for_threads();
    for (int32_t round = 0; round < 3; round++)
        run_on_thread(multiply_through_dlopen, &p, 0);
    const bool stays_loaded = dlopen(SHARED_LIBRARY, RTLD_NOW | RTLD_NOLOAD) != NULL;
    CHECK(threads_fall_to(threads_before + (stays_loaded ? 3 : 0), false));
    p.options.threads = 1;
    if (RUNS_NATIVELY)
        check_product_in_child(&p);
    product_free(&p);
}

static void *multiply_many_shapes(void *unused) {
    static const sizes shapes[] = {
        {1, 4096, 768}, {4096, 1, 768}, {4, 8, 32768}, {2, 3, 3}, {130, 260, 512}};
    for (int32_t i = 0; i < family_count * COUNT_OF(shapes); i++) {
        const family *f = &families[i / COUNT_OF(shapes)];
        sizes s = shapes[i % COUNT_OF(shapes)];
        if (!RUNS_NATIVELY && strcmp(f->name, "bf16") != 0)
            s = (sizes){(s.m + 7) / 8, (s.n + 7) / 8, (s.k + 3) / 4};
        s.m += f->form == BATCH && s.m % 2;
        job j;
        job_create(&j, f, s, 0);
        CHECK_OK(job_prepare(&j));
        CHECK_OK(job_multiply(&j));
        CHECK_JOB(&j);
        job_free(&j);
    }
    return unused;
}

TEST(a_small_stack_suffices) {
    run_on_thread(multiply_many_shapes, NULL, (size_t)128 * 1024);
}
