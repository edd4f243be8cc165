#include "cpu/reserve.h"

#include "cpu/cache_line.h"

#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

static _Alignas(CACHE_LINE) char reserve[RESERVE_BYTES];

/* A process rather than a flag, so that a forked child does not wait for its parent's thread. */
static _Atomic pid_t holder;

void *take_reserve(void) {
    const pid_t self = getpid();
    while (atomic_exchange(&holder, self) == self)
        sched_yield();
    return reserve;
}

void return_reserve(void) {
    holder = 0;
}
