/* A host may handle faults: to report a crash, or to bring in memory on demand. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fixtures.h"

static void *locked;
static size_t locked_bytes;
static atomic_bool a_worker_has_faulted;

/* The calling thread is held up, so that a worker surely gets a task. */
static void unlock_on_a_worker(int signal) {
    (void)signal;
    if (gettid() != getpid())
        a_worker_has_faulted = true;
    for (int32_t waits = 0; !a_worker_has_faulted && waits < 10000; waits++)
        usleep(1000);
    mprotect(locked, locked_bytes, PROT_READ);
}

TEST(a_fault_on_a_worker_reaches_the_hosts_handler) {
    if (!RUNS_NATIVELY)
        skip_test("sanitizers and emulators handle faults themselves");
    setenv("WEFT_NUM_THREADS", "4", 1);
    product p = product_for_threads(), call = p;
    locked_bytes = (size_t)(p.a.shape[0] * p.a.shape[1]) * sizeof(float);
    locked = mmap(NULL, locked_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(locked != MAP_FAILED);
    call.a.data = memcpy(locked, p.a.data, locked_bytes);
    CHECK(mprotect(locked, locked_bytes, PROT_NONE) == 0);
    CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = unlock_on_a_worker}, NULL) == 0);
    CHECK_PRODUCT(&call);
    CHECK(a_worker_has_faulted);
    product_free(&p);
}
