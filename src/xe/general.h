/* Which problems go to kernels/general.cl, and what it is given beyond the other kernels. */
#ifndef WEFT_XE_GENERAL_H
#define WEFT_XE_GENERAL_H

#include "xe/matrices.h"

/* In the order of the kernel's parameters. */
enum { A_SCALING, B_SCALING, GROUP_SIZES, A_ROWS, C_ROWS, GENERAL_BUFFERS };

typedef struct general_inputs {
    features described;
    cl_mem buffers[GENERAL_BUFFERS]; /* NULL for those that the call lacks */
} general_inputs;

bool needs_general_kernel(const problem *p);

/* Also checks them against their buffers. */
weft_status find_general_inputs(const problem *p, general_inputs *found);

#endif
