/* Arithmetic on a true value together with how far a correct implementation may be from it.
 * docs/testing.md derives the bounds. */
#ifndef WEFT_TESTS_ESTIMATE_H
#define WEFT_TESTS_ESTIMATE_H

#include <stdbool.h>
#include <weft/weft.h>

/* An error of zero demands equality. An infinite one allows anything: Inf times a number whose sign
 * is within rounding, for one, has no single right answer. */
typedef struct estimate {
    double value, error;
} estimate;

/* The precision of the accumulator. */
typedef struct rounding {
    weft_type type;
    double unit; /* the relative error of one operation */
    double tiny; /* the absolute error of one that underflows */
} rounding;

rounding rounding_of(weft_type accumulator);

/* `operand` is the op's tensor, the old output, or for a gate the second half. */
estimate estimate_op(const rounding *r, const weft_op *op, estimate x, estimate operand);

/* Whether a value within the estimate narrows to `actual` in `type`. */
bool estimate_allows(estimate x, weft_type type, double actual);

#endif
