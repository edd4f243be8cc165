/* An output of which only one triangle is wanted. Its sums are formed in scratch memory, by whole
 * tiles but only where those reach the triangle, and then stored up to the diagonal. */
#ifndef WEFT_CPU_TRIANGLE_H
#define WEFT_CPU_TRIANGLE_H

#include "cpu/epilogue.h"
#include "cpu/schedule.h"

/* The block for the task that would otherwise have this corner. Consecutive tasks get opposite
 * blocks, which add up to a full one. Rows that miss the triangle are left out, which may be all.
 */
region block_in_triangle(const schedule *s, const problem *p, int64_t row, int64_t column);

/* The kernel, on a product whose first sum lies at this row and column. */
void multiply_in_triangle(const schedule *s, const problem *p, int64_t row, int64_t column,
                          const block_product *whole);

/* finish_region, on the part of the region that is wanted. */
void finish_triangle(const schedule *s, const problem *p, region where, const finished_sums *sums);

#endif
