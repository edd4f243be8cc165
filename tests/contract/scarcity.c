/* Without memory or threads the library goes on more slowly or says so, and leaks nothing. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "families.h"

enum { NEVER_REFUSED = 3, NOT_WATCHED = -1 };

static int blocks_at_start = NOT_WATCHED;

/* After the library's own destructors, which free the scratch memory that it keeps. */
__attribute__((destructor(101))) static void check_for_leaks(void) {
    if (blocks_at_start != NOT_WATCHED)
        CHECK_EQUAL(live_blocks, blocks_at_start);
}

typedef void errand(void *argument);

/* In a process of its own, as threads and scratch are kept once they are had. Returns whether the
 * errand made so many requests. */
static bool run_with_refusals(errand *run, void *argument, supply *s, int first, int end) {
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(120);
        blocks_at_start = live_blocks;
        refuse_requests(s, first, end);
        run(argument);
        const bool was_refused = s->requests > first;
        refuse_requests(s, 0, 0);
        if (was_refused && RUNS_NATIVELY) /* nothing stays broken */
            run(argument);
        exit(was_refused ? EXIT_SUCCESS : NEVER_REFUSED);
    }
    int status = -1;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    if (!WIFEXITED(status) || (WEXITSTATUS(status) && WEXITSTATUS(status) != NEVER_REFUSED))
        FAIL("wait status %#x with requests %d to %d refused", status, first, end - 1);
    return WEXITSTATUS(status) != NEVER_REFUSED;
}

/* Refuses the nth request alone, and then with all later ones. Returns how many there are. */
static int refuse_each(errand *run, void *argument, supply *s) {
    if (IS_EMULATED)
        skip_test("QEMU would translate the library anew for each request");
    setenv("WEFT_NUM_THREADS", "4", 1);
    int n = 0;
    for (; run_with_refusals(run, argument, s, n, n + 1); n++)
        if (RUNS_NATIVELY)
            run_with_refusals(run, argument, s, n, INT_MAX);
    return n;
}

/* A failure is right only if memory was refused, and must say so. */
static bool went_well(weft_status status) {
    if (status) {
        CHECK_ERROR(status, WEFT_NO_MEMORY, "memory");
        CHECK(memory_supply.end_refused > 0);
    }
    return status == WEFT_OK;
}

static void check_outcome(const job *j, weft_status status) {
    if (went_well(status))
        CHECK_JOB(j);
    else
        CHECK(all_equal(&j->p.c, UNTOUCHED));
}

static void unpack_in_place_of_b(const job *j) {
    if (j->f->weights != PACKED || j->f->type != j->packed.type || j->f->form != MATRICES)
        return;
    set_all(&j->p.b, UNTOUCHED);
    CHECK_OK(weft_unpack(&j->packed, &j->p.b, NULL)); /* which the next round packs */
}

static void use_every_entry(void *argument) {
    job *j = argument;
    if (!went_well(job_prepare(j))) {
        CHECK(!j->packed.format);
        return;
    }
    check_outcome(j, job_multiply(j));
    weft_plan *plan = NULL;
    if (job_can_be_planned(j) &&
        went_well(weft_plan_create(&j->p.a, job_weights(j), &j->p.c, &j->p.options, &plan)))
        check_outcome(j, job_run_plan(j, plan, NULL));
    weft_plan_free(plan);
    unpack_in_place_of_b(j);
    weft_pack_free(&j->packed);
}

static int refuse_each_in_family(const family *f, supply *s, bool threaded) {
    job j;
    job_create(&j, f, sizes_for(f, threaded), 0);
    const int requests = refuse_each(use_every_entry, &j, s);
    job_free(&j);
    return requests;
}

TEST(each_allocation_may_fail_in_every_family) {
    for (const family *f = families; f < families + family_count; f++)
        if (refuse_each_in_family(f, &memory_supply, RUNS_NATIVELY) == 0 && RUNS_NATIVELY)
            FAIL("%s asked for no memory", f->name);
}

TEST(each_thread_may_fail_to_start_in_every_family) {
    int requests = 0;
    for (const family *f = families; f < families + (RUNS_NATIVELY ? family_count : 1); f++)
        requests += refuse_each_in_family(f, &thread_supply, true);
    CHECK(requests >= (RUNS_NATIVELY ? family_count : 1));
}

/* Nothing is kept from an earlier call, since no allocation has succeeded in one. */
TEST(only_a_gather_fails_without_any_memory) {
    setenv("WEFT_NUM_THREADS", "4", 1);
    for (const family *f = families; f < families + family_count; f++) {
        job j;
        job_create(&j, f, f == families ? (sizes){256, 256, 256} : sizes_for(f, !IS_EMULATED), 0);
        CHECK_OK(job_prepare(&j));
        refuse_requests(&memory_supply, 0, INT_MAX);
        const weft_status status = job_multiply(&j);
        check_outcome(&j, status);
        CHECK_EQUAL(status, f->form == GROUPS ? WEFT_NO_MEMORY : WEFT_OK);
        if (f->form == GROUPS) {
            j.groups.a_rows = j.groups.c_rows = NULL;
            CHECK_OK(job_multiply(&j));
            CHECK_JOB(&j);
        }
        refuse_requests(&memory_supply, 0, 0);
        job_free(&j);
    }
}

static void use_the_rest(void *p) {
    weft_device *cpu = NULL;
    void *memory = &memory;
    CHECK_OK(weft_device_open("cpu", &cpu));
    CHECK(went_well(weft_device_alloc(cpu, 1000, &memory)) == (memory != NULL));
    weft_device_free(cpu, memory);
    CHECK_PRODUCT(p);
    weft_device_close(cpu);
}

TEST(device_memory_and_verbose_reports_may_fail) {
    setenv("WEFT_VERBOSE", "1", 1);
    CHECK(freopen("/dev/null", "w", stderr));
    product p = product_create(WEFT_F32, 3, 3, 3);
    CHECK(refuse_each(use_the_rest, &p, &memory_supply) >= 2);
    product_free(&p);
}

TEST(measuring_bandwidth_reports_exhaustion) {
    double rate = 0;
    refuse_requests(&memory_supply, 0, INT_MAX);
    CHECK_ERROR(weft_measure_bandwidth(NULL, &rate), WEFT_NO_MEMORY, "memory");
}

void cblas_sgemm(int layout, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                 const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc);

/* An output that is also an input makes the BLAS library take copies. It has no status to return,
 * so it leaves the output as it was and says why. */
static void multiply_in_place(void *argument) {
    enum { ROW_MAJOR = 101, AS_IT_IS = 111 };
    const product *p = argument;
    const int n = (int)p->a.shape[0];
    int ends[2];
    char said[256] = "";
    const int original = dup(STDERR_FILENO);
    CHECK(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0 && close(ends[1]) == 0);
    set_all(&p->a, 1);
    cblas_sgemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, n, n, n, 1, p->a.data, n, p->b.data, n, 0, p->a.data,
                n);
    CHECK(dup2(original, STDERR_FILENO) >= 0 && read(ends[0], said, sizeof said - 1) >= 0);
    CHECK(all_equal(&p->a, *said ? 1 : n));
    if (*said && (!strstr(said, "memory") || memory_supply.end_refused == 0))
        FAIL("%s", said);
}

TEST(each_allocation_may_fail_in_blas) {
    product p = product_create(WEFT_F32, 160, 160, 160);
    CHECK(refuse_each(multiply_in_place, &p, &memory_supply) >= 3);
    if (RUNS_NATIVELY)
        CHECK(refuse_each(multiply_in_place, &p, &thread_supply) >= 1);
    product_free(&p);
}
