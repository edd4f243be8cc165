/* The time that a schedule will take, for choosing among methods, orientations and blocks. Only
 * ratios matter, so it counts the cycles of a typical core. */
#ifndef WEFT_CPU_COST_H
#define WEFT_CPU_COST_H

#include "cpu/schedule.h"

/* Of one half of a block of sums, through all of k. */
double block_cycles(const schedule *s, const problem *p, int64_t rows, int64_t columns);
/* What that leaves out if a small b is not in L2: the wait for this many of its columns. */
double eviction_cycles(const problem *p, int64_t columns);

#endif
