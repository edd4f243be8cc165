/* The CPU's one epilogue: from finished sums to the output. */
#ifndef WEFT_CPU_EPILOGUE_H
#define WEFT_CPU_EPILOGUE_H

#include "core/view.h"
#include "cpu/engine.h"
#include "cpu/region.h"

typedef struct finished_sums {
    /* Of the accumulator's type, with contiguous rows or columns; the epilogue overwrites them.
     * The first may be the output itself. The second is the other half of a gate. */
    view halves[2];
    bool scaled; /* the kernel has applied alpha and beta */
} finished_sums;

/* Integer sums need an f32 engine. */
void finish_region(const engine *e, const problem *p, region where, const finished_sums *sums);

#endif
