/* Fewer, larger products: batch axes merge with each other and into the rows. */
#ifndef WEFT_CORE_FOLD_H
#define WEFT_CORE_FOLD_H

#include "core/problem.h"

/* The operands come with one batch stride for each of the sizes, none of which is 0. Drops axes of
 * size 1, and merges neighbours that every operand steps through as one. */
batch_shape fold_batch(int32_t rank, const int64_t *sizes, operand *const *operands,
                       int32_t operand_count);

/* Sets the problem's batch as fold_batch does, then moves into M the axes that share one b. */
void fold_problem(problem *p, int32_t rank, const int64_t *sizes);

#endif
