/* Cuts a one-thread schedule into tasks for several. No sum changes its order. */
#ifndef WEFT_CPU_SHARE_H
#define WEFT_CPU_SHARE_H

#include "core/arithmetic.h"
#include "cpu/schedule.h"

/* The threads that so much work is worth, within the call's limit. */
int32_t threads_for(const problem *p, double cycles);

/* Shrinks the blocks to suit s->threads, and lowers that if there are too few of them. */
void share_among_threads(schedule *s, const problem *p);

/* The size of the fewest equal parts of at most `limit`, as a multiple of `step`. */
static inline int64_t even_steps(int64_t total, int64_t limit, int64_t step) {
    const int64_t steps = divide_up(total, step);
    return divide_up(steps, divide_up(steps, max_i64(limit / step, 1))) * step;
}

#endif
