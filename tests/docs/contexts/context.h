/* What every C sample's context has. A context declares the names that the sample takes for
 * granted, includes it as "sample.h" in a scope of its own, and checks what it has computed.
 * All of it is both C11 and C++17. */
#ifndef WEFT_DOCS_CONTEXT_H
#define WEFT_DOCS_CONTEXT_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

enum { m = 5, n = 32, k = 256 };

/* Exact in every type, and after quantising. */
static inline int input_at(int row, int depth) {
    return 1 + row + depth % 3;
}

static inline int weight_at(int column) {
    return 1 + column % 7;
}

static inline double product_at(int row, int column) {
    double sum = 0;
    for (int depth = 0; depth < k; depth++)
        sum += input_at(row, depth) * weight_at(column);
    return sum;
}

/* Samples leave out most checks of a status, but a failure leaves its sentence behind. */
static inline void expect_no_failure(void) {
    if (*weft_last_error()) {
        fprintf(stderr, "%s\n", weft_last_error());
        exit(EXIT_FAILURE);
    }
}

/* To a little more than bf16's precision. */
static inline void expect(double found, double right) {
    expect_no_failure();
    if (!(fabs(found - right) <= 0.005 * fabs(right))) {
        fprintf(stderr, "the sample computed %g where %g is right\n", found, right);
        exit(EXIT_FAILURE);
    }
}

#endif
