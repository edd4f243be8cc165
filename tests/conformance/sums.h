/* The sums of a trial, before any op, each with how far a correct kernel may be from it. */
#ifndef WEFT_TESTS_SUMS_H
#define WEFT_TESTS_SUMS_H

#include "estimate.h"
#include "trial.h"

/* The rows of a or the columns of b, with equal ones found so that each sum is formed once. */
typedef struct vectors {
    int64_t *kind; /* of each vector, batch by batch */
    int64_t kind_count;
    double *values; /* k for each kind, less zero points and times block scales */
    double *slack;  /* with quantised weights, how far a kernel may move each of those */
} vectors;

typedef struct sums {
    const trial *trial;
    rounding rounding;
    int64_t k;             /* zero if a and b do not count */
    bool published_order;  /* the bits are prescribed */
    double relative_error; /* against the sum of the terms' magnitudes */
    vectors rows, columns;
    /* By kind of row and kind of column; NULL if too few would recur. */
    estimate *remembered;
    bool *known;
} sums;

/* The trial has run, so that quantised weights have their decoded values. */
sums sums_create(const trial *t, const target *device);
/* Rows and columns are counted across the batch. */
estimate sum_at(const sums *s, int64_t row, int64_t column);
void sums_free(sums *s);

#endif
