/* weft's own threads. They start when work first needs them, sleep when idle, and are shared by all
 * callers: one that finds them busy does more of its work itself. */
#ifndef WEFT_CPU_POOL_H
#define WEFT_CPU_POOL_H

#include <stdbool.h>
#include <stdint.h>

/* Calls work(argument, 0) on this thread and offers the seats 1 to seats - 1 to workers. Seats that
 * nobody has taken by the time that call returns are withdrawn, so it must be able to do all the
 * work. Returns when every taken seat is done. */
void pool_run(int32_t seats, void (*work)(void *argument, int32_t seat), void *argument);

/* Whether this thread last asked so recently that workers, once woken, would spin from one of its
 * jobs to the next. */
bool pool_is_in_demand(void);

#endif
