/* A complex product is a real one in disguise, so it runs on the real kernels.
 *
 * Expanded: a is read as m x 2k and c written as m x 2n. While b is staged, each of its elements
 * becomes the square ((re, im), (-im, re)), with other signs for conjugates.
 *
 * Split, for one row times a matrix with contiguous rows: b is read in place as k x 2n, and a as a
 * row of real parts over a row of imaginary ones. The two rows of sums are combined at the end.
 *
 * In the real form, an operand keeps its complex type if it cannot be used where it lies, and then
 * goes through one of the functions below. Their indices and sizes are the real form's. */
#ifndef WEFT_CPU_COMPLEX_H
#define WEFT_CPU_COMPLEX_H

#include "core/view.h"
#include "cpu/region.h"

static inline problem *copy_without_steps(problem *to, const problem *from) {
    return memcpy(to, from, offsetof(problem, steps));
}

/* Of a single product with no steps, as complex ones and triangles are. */
void transpose_problem(problem *p);

void become_real(problem *form);
/* The same on a copy. A real problem is returned as it is. */
const problem *real_form(const problem *p, problem *storage);

/* Such a form cannot be swapped, and every block of it starts at an even k and an even column. */
static inline bool has_complex_operand(const problem *form) {
    return is_complex(form->b.type) || is_complex(form->c.type);
}

/* A block of a, into plain rows. */
void gather_complex(const problem *form, view to, int64_t row, int64_t k, int64_t rows,
                    int64_t depth);

/* A block of b, into panels of `to.row_stride` columns each or, if that is 1, plain columns. */
void expand_complex(const problem *form, view to, int64_t k, int64_t column, int64_t depth,
                    int64_t columns);

/* Applies alpha and beta to a block of sums with plain rows, and stores it in c. */
void finish_complex(const problem *form, region where, view sums);

#endif
