/* Chooses a schedule: orientation, blocks and copies first, and threads once it has won. */
#ifndef WEFT_CPU_SCHEDULER_H
#define WEFT_CPU_SCHEDULER_H

#include "cpu/schedule.h"

/* For one thread. Returns why the method cannot run the problem, or NULL. */
const char *make_schedule(const engine *e, method how, const problem *p, offer *result);

/* Adds threads and scratch memory to the schedule that has won. */
void settle_schedule(const problem *p, offer *chosen);

/* Goes over to one thread and blocks that fit this much scratch memory, if any do. The sums keep
 * their order. */
bool shrink_schedule(schedule *s, const problem *p, int64_t bytes);

size_t scratch_bound(const problem *largest);

#endif
