#include "cpu/parallel.h"

#include "cpu/lookahead.h"
#include "cpu/pool.h"

#include <fenv.h>
#include <stdatomic.h>

typedef struct task_queue {
    task_function *run;
    void *argument;
    int64_t count;
    fenv_t mode;
    _Alignas(CACHE_LINE) _Atomic int64_t next;
    atomic_int flags;
} task_queue;

static void drain(task_queue *queue, int32_t seat) {
    for (int64_t task; (task = queue->next++) < queue->count;)
        queue->run(queue->argument, task, seat);
}

static void drain_in_callers_mode(void *argument, int32_t seat) {
    task_queue *queue = argument;
    fenv_t own;
    fegetenv(&own);
    fesetenv(&queue->mode);
    drain(queue, seat);
    queue->flags |= fetestexcept(FE_ALL_EXCEPT);
    fesetenv(&own);
}

static void drain_from_pool(void *queue, int32_t seat) {
    if (seat == 0)
        drain(queue, seat);
    else
        drain_in_callers_mode(queue, seat);
}

void run_tasks(const cpu_threading *threading, int32_t seats, int64_t count, task_function *run,
               void *argument) {
    if (seats > count)
        seats = (int32_t)count;
    if (seats <= 1) {
        for (int64_t task = 0; task < count; task++)
            run(argument, task, 0);
        return;
    }
    task_queue queue = {.run = run, .argument = argument, .count = count};
    fegetenv(&queue.mode);
    if (threading->parallel_for)
        threading->parallel_for(threading->pool, seats, drain_in_callers_mode, &queue);
    else
        pool_run(seats, drain_from_pool, &queue);
    const int unseen = queue.flags & ~fetestexcept(FE_ALL_EXCEPT);
    if (unseen)
        feraiseexcept(unseen);
}
