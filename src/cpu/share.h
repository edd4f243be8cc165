/* Cuts a one-thread schedule into tasks for several. No sum changes its order. */
#ifndef WEFT_CPU_SHARE_H
#define WEFT_CPU_SHARE_H

#include "cpu/schedule.h"

/* The threads that so much work is worth, within the call's limit. */
int32_t threads_for(const problem *p, double cycles);

/* Shrinks the blocks to suit s->threads, and lowers that if there are too few of them. */
void share_among_threads(schedule *s, const problem *p);

#endif
