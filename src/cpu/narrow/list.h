/* The narrow kernels as entries of the CPU's list. */
#ifndef WEFT_CPU_NARROW_LIST_H
#define WEFT_CPU_NARROW_LIST_H

#include "cpu/narrow/kernel.h"

/* Appends them to the device's kernels, once find_engines has run. */
void list_narrow_kernels(weft_device *device);

/* The narrow kernel behind an entry, or NULL if it is an engine's. */
const narrow_kernel *as_narrow(const kernel *entry);
/* For the entry of a narrow kernel. */
bool is_portable_narrow(const kernel *entry);

/* Under `reproducible`, the kernel whose own order the problem's sums have here, or NULL if they
 * have the published one. No other kernel may bid unless it is named. */
const narrow_kernel *keeper_of_order(const problem *p);

#endif
