#include "cpu/parallel.h"

#include "core/backend.h"
#include "cpu/cache_line.h"
#include "cpu/pool.h"

#include <fenv.h>
#include <stdatomic.h>

/* Each seat begins with its own range of consecutive tasks, so that it can prefetch for the next
 * one, and finds its operands in its cache when a call is repeated. Then it helps the others. */
enum { MOST_RANGES = 64 };

typedef struct task_range {
    _Alignas(CACHE_LINE) _Atomic int64_t next;
    int64_t end;
} task_range;

typedef struct task_queue {
    task_function *run;
    void *argument;
    int32_t range_count;
    fenv_t mode;
    atomic_int flags;
    task_range ranges[MOST_RANGES];
} task_queue;

static void deal(task_queue *queue, int64_t count, int32_t seats) {
    queue->range_count = seats < MOST_RANGES ? seats : MOST_RANGES;
    const int64_t share = count / queue->range_count, spare = count % queue->range_count;
    for (int64_t i = 0, end = 0; i < queue->range_count; i++) {
        atomic_init(&queue->ranges[i].next, end);
        queue->ranges[i].end = end += share + (i < spare);
    }
}

static void drain(task_queue *queue, int32_t seat) {
    for (int32_t turn = 0; turn < queue->range_count; turn++) {
        task_range *range = &queue->ranges[(seat + turn) % queue->range_count];
        for (int64_t task; range->next < range->end && (task = range->next++) < range->end;)
            queue->run(queue->argument, task, seat);
    }
}

static void drain_in_callers_mode(void *argument, int32_t seat) {
    task_queue *queue = argument;
    fenv_t own;
    fegetenv(&own);
    fesetenv(&queue->mode);
    drain(queue, seat);
    const int raised = fetestexcept(FE_ALL_EXCEPT);
    if (raised & ~queue->flags) /* every write would take the line from all the other cores */
        queue->flags |= raised;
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
    task_queue queue;
    queue.run = run;
    queue.argument = argument;
    atomic_init(&queue.flags, fetestexcept(FE_ALL_EXCEPT));
    deal(&queue, count, seats);
    fegetenv(&queue.mode);
    if (threading->parallel_for)
        threading->parallel_for(threading->pool, seats, drain_in_callers_mode, &queue);
    else
        pool_run(seats, drain_from_pool, &queue);
    const int unseen = queue.flags & ~fetestexcept(FE_ALL_EXCEPT);
    if (unseen)
        feraiseexcept(unseen);
}

void run_host_tasks(const cpu_threading *threading, int64_t count, task_function *run,
                    void *argument) {
    run_tasks(threading, thread_limit(threading), count, run, argument);
}

void run_brief_tasks(const cpu_threading *threading, int64_t count, task_function *run,
                     void *argument) {
    const bool shares = count > 1 && !threading->parallel_for && pool_is_in_demand();
    run_tasks(threading, shares ? (int32_t)count : 1, count, run, argument);
}
