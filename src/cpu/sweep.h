/* A few rows against a wide b, which is read once, a few of its rows side by side. */
#ifndef WEFT_CPU_SWEEP_H
#define WEFT_CPU_SWEEP_H

#include "cpu/engine.h"

/* Like outer, in an order of its own, for a b with plain rows and a blend that is not SCALED. */
void sweep_block(const engine *e, const block_product *block);

#endif
