/* Many callers at once, of every family. ThreadSanitizer watches them in CI. */
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

#include "families.h"

enum { CALLERS = 64, POOL_THREADS = 4 };

typedef struct caller {
    pthread_t thread;
    job j;
    void (*work)(job *j);
} caller;

static pthread_barrier_t barrier;

/* Whether this thread is the one that a barrier picks. */
static bool meet(void) {
    return pthread_barrier_wait(&barrier) != 0;
}

static void *serve(void *argument) {
    caller *self = argument;
    meet();
    self->work(&self->j);
    return NULL;
}

/* Each caller has its own values, so that scratch shared by mistake shows. Their first calls also
 * race to set the library up. */
static void run_crowd(void (*work)(job *j), bool threaded) {
    static caller callers[CALLERS];
    setenv("WEFT_NUM_THREADS", "4", 1);
    pthread_barrier_init(&barrier, NULL, CALLERS);
    for (int32_t i = 0; i < CALLERS; i++) {
        const family *f = &families[i % family_count];
        callers[i].work = work;
        job_create(&callers[i].j, f, sizes_for(f, threaded && (RUNS_NATIVELY || i < family_count)),
                   i);
        CHECK_EQUAL(pthread_create(&callers[i].thread, NULL, serve, &callers[i]), 0);
    }
    for (int32_t i = 0; i < CALLERS; i++) {
        pthread_join(callers[i].thread, NULL);
        job_free(&callers[i].j);
    }
    CHECK(thread_supply.requests - CALLERS < POOL_THREADS); /* they share one budget */
}

static void pack_plan_and_multiply(job *j) {
    weft_plan *plan = NULL;
    CHECK_OK(job_prepare(j));
    if (job_can_be_planned(j))
        CHECK_OK(weft_plan_create(&j->p.a, job_weights(j), &j->p.c, &j->p.options, &plan));
    for (int32_t round = 0; round < (RUNS_NATIVELY ? 6 : 2); round++) {
        CHECK_OK(plan && round % 2 ? job_run_plan(j, plan, NULL) : job_multiply(j));
        CHECK_JOB(j);
    }
    weft_plan_free(plan);
}

TEST(sixty_four_callers_of_every_family_share_the_library) {
    run_crowd(pack_plan_and_multiply, !IS_EMULATED);
}

static void multiply_without_memory(job *j) {
    CHECK_OK(job_prepare(j));
    j->groups.a_rows = j->groups.c_rows = NULL;
    if (meet())
        refuse_requests(&memory_supply, 0, INT_MAX);
    meet();
    for (int32_t round = 0; round < (RUNS_NATIVELY ? 4 : 1); round++) {
        CHECK_OK(job_multiply(j));
        CHECK_JOB(j);
    }
}

TEST(callers_without_memory_take_turns_in_the_reserve) {
    run_crowd(multiply_without_memory, RUNS_NATIVELY);
}
