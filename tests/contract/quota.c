/* The default thread count on a host of 64 CPUs. This program stands in for the system, and for
 * cgroup.c, which has tests of its own. */
#include <sched.h>
#include <string.h>

#include "cpu/cgroup.h"
#include "cpu/machine.h"
#include "support/harness.h"

enum { HOST_CPUS = 64 };

static int32_t quota;

int32_t cgroup_cpu_limit(const char *root) {
    CHECK(strcmp(root, "") == 0);
    return quota;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker dictates this name */
__typeof__(sched_getaffinity) __wrap_sched_getaffinity;
int __wrap_sched_getaffinity(pid_t process, size_t size, cpu_set_t *cpus) {
    (void)process;
    memset(cpus, 0, size);
    memset(cpus, 0xFF, HOST_CPUS / 8);
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static int32_t threads_under(int32_t cpus) {
    quota = cpus;
    probe_machine();
    return this_machine.threads;
}

TEST(the_default_thread_count_respects_the_quota) {
    CHECK_EQUAL(threads_under(2), 2);
    CHECK_EQUAL(threads_under(0), HOST_CPUS);
    CHECK_EQUAL(threads_under(100), HOST_CPUS);
}
