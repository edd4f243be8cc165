/* Integer kernels multiply the stored values. With x and y for the zero points of a row and a
 * column, the sum that is wanted follows from theirs, exactly modulo 2^32:
 *
 *     sum (a - x)(b - y) = sum ab - x sum b - y (sum a - K x) */
#ifndef WEFT_CPU_NARROW_ZERO_POINTS_H
#define WEFT_CPU_NARROW_ZERO_POINTS_H

#include "cpu/narrow/kernel.h"

static inline bool needs_correction(const problem *p, const narrow_shape *shape) {
    return p->scaling.kind == ZERO_POINTS || shape->a_bias;
}

/* What a block of b adds to the correction, with an entry for each column. */
typedef struct column_terms {
    uint32_t *sums, *zero_points;
} column_terms;

/* Call it for each block of k, in order. */
void gather_column_terms(const input_block *block, int64_t batch, column_terms terms);

/* For a strip's finished sums. `block` is the last one of b. */
void correct_sums(const input_block *block, int64_t batch, column_terms terms, int64_t row,
                  int64_t rows, view sums);

#endif
