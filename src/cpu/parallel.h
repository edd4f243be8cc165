/* Shares fixed tasks among threads: weft's or the host's. */
#ifndef WEFT_CPU_PARALLEL_H
#define WEFT_CPU_PARALLEL_H

#include "core/problem.h"
#include "cpu/machine.h"

/* No two threads hold one seat at a time, so a seat can own scratch memory. */
typedef void task_function(void *argument, int64_t task, int32_t seat);

static inline int32_t thread_limit(const cpu_threading *threading) {
    const int32_t named = threading->threads;
    return named == 0 ? this_machine.threads : named < MAX_THREADS ? named : MAX_THREADS;
}

/* Runs each task once, on at most `seats` threads. All of them work in the caller's floating-point
 * mode, and the exception flags that they raise end up in the caller's. */
void run_tasks(const cpu_threading *threading, int32_t seats, int64_t count, task_function *run,
               void *argument);

/* Likewise with a thread for each task, for work of a few microseconds. That is less than it takes
 * to wake a thread, so they help only from the second such call in quick succession. */
void run_brief_tasks(const cpu_threading *threading, int64_t count, task_function *run,
                     void *argument);

#endif
