/* Scratch memory of last resort, for when none can be allocated. One call has it at a time. */
#ifndef WEFT_CPU_RESERVE_H
#define WEFT_CPU_RESERVE_H

#include "cpu/machine.h"
#include "cpu/schedule.h"

/* Enough for the pieces of k and a tile's rows and columns, which may be deep enough to fill L2. It
 * takes only addresses until it is first used. */
enum { RESERVE_BYTES = PIECES_BYTES + LARGEST_L2 };

/* Waits for its turn. Aligned to a cache line. */
void *take_reserve(void);
void return_reserve(void);

#endif
