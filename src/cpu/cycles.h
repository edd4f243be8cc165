/* What the estimates of both loop nests assume of a core. */
#ifndef WEFT_CPU_CYCLES_H
#define WEFT_CPU_CYCLES_H

static const double CYCLES_PER_SECOND = 3e9;
/* What it reads from beyond its L2. */
static const double FAR_BYTES_PER_CYCLE = 8;
/* Taking a task, and finding its operands. */
static const double TASK_CYCLES = 800;

#endif
