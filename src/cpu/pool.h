/* weft's own threads. They start when work first needs them, sleep when idle, and are shared by all
 * callers: one that finds them busy does more of its work itself. */
#ifndef WEFT_CPU_POOL_H
#define WEFT_CPU_POOL_H

#include <stdint.h>

/* Calls work(argument, 0) on this thread and offers the seats 1 to seats - 1 to workers. Seats that
 * nobody has taken by the time that call returns are withdrawn, so it must be able to do all the
 * work. Returns when every taken seat is done. */
void pool_run(int32_t seats, void (*work)(void *argument, int32_t seat), void *argument);

#endif
