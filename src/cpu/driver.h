/* The CPU's one loop nest: tasks, blocks of k, strips. schedule.h has the picture. */
#ifndef WEFT_CPU_DRIVER_H
#define WEFT_CPU_DRIVER_H

#include "core/backend.h"

weft_status run_schedule(const problem *p, const offer *chosen);

#endif
