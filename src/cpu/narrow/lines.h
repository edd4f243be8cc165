/* How the dense kernels stage a strip of a: the first cache line of each of the shape's rows, then
 * the second of each, and so on. So rows are a constant distance apart, the strip is one stream,
 * and 16 rows of a line each are an AMX tile. The last line ends in zeros. Rows that the last strip
 * lacks are left as they were. */
#ifndef WEFT_CPU_NARROW_LINES_H
#define WEFT_CPU_NARROW_LINES_H

#include "cpu/narrow/kernel.h"

/* As they are, but that an a_bias flips the sign bit of each byte. */
void stage_lines(const input_block *strip, char *to);
/* The rest of that, if a's rows are contiguous and an ISA has staged their first whole lines. */
void stage_later_lines(const input_block *strip, char *to, int64_t done);
/* Widened to f32. */
void stage_float_lines(const input_block *strip, char *to);
/* Bytes widened to s16: a line has the 16 even terms of 32, and then the odd ones. */
void stage_short_lines(const input_block *strip, char *to);

/* Why a kernel for weights of this type does not take the problem, or NULL. */
const char *dense_type_refusal(const problem *p, weft_type type, bool needs_a_alike);

/* For a shape with its strip and block_k: lowers the latter to the depth, in whole chunks of panels
 * of this type, and sizes and rates the staging of a into elements of `staged_size` bytes. */
void fit_lines(const problem *p, weft_type type, int64_t staged_size, narrow_shape *shape);
/* Then, with its column_step: sizes and rates stage_panels, unless b is packed. */
void fit_panels(const problem *p, narrow_shape *shape);

#endif
