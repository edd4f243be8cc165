/* Scratch memory for calls that bring no workspace. A few buffers are kept between calls, because
 * faulting in fresh pages costs more than a mid-sized product. */
#ifndef WEFT_CPU_SCRATCH_H
#define WEFT_CPU_SCRATCH_H

#include <stddef.h>

/* Aligned to a cache line; NULL if there is no memory. */
void *take_scratch(size_t bytes);
void return_scratch(void *memory);

#endif
