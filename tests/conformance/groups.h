/* The sizes and row indices of a grouped trial, and what they mean. */
#ifndef WEFT_TESTS_GROUPS_H
#define WEFT_TESTS_GROUPS_H

#include "trial.h"

enum { UNREACHED = -1 };

/* What one row of the output is the product of. */
typedef struct row_source {
    int64_t group; /* or UNREACHED */
    int64_t a_row;
} row_source;

/* Gives b a matrix for each of `count` groups, which share the rows evenly. */
void make_grouped(trial *t, int64_t count);
void groups_fill(trial *t);
/* One for each row of c; the caller frees them. NULL if the trial has no groups. */
row_source *find_row_sources(const trial *t);
void groups_print(const trial *t);

#endif
