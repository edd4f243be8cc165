/* One call of the library, in full: the problem, its data, and the way it is made.
 *
 * Describe it, then trial_lay_out, trial_fill, trial_run, trial_free. Until it is filled a trial
 * owns nothing, and may be copied. */
#ifndef WEFT_TESTS_TRIAL_H
#define WEFT_TESTS_TRIAL_H

#include "array.h"
#include "report.h"

/* What is being tested. */
typedef struct subject {
    const target *device;
    const char *kernel; /* NULL for the library's own choice */
    bool verbose;
} subject;

typedef enum contents {
    INTEGERS,     /* small and never zero, so that sums are exact and every term counts */
    REALS,        /* with every bit of the type in use */
    WITH_NAN,     /* integers, and a few NaNs */
    WITH_NAN_INF, /* integers, and a few NaNs and infinities */
    ONES
} contents;

typedef enum packing { NOT_PACKED, PACKED, PACKED_FROM_HALVES } packing;
/* All but the first go through a plan, which was made for this very call or for another. */
typedef enum route { ONE_CALL, EXACT_PLAN, LARGER_PLAN, OTHER_STRIDES, OTHER_FACTORS } route;

typedef struct step {
    weft_op op;     /* without its tensor */
    bool is_output; /* the tensor is exactly c */
    array operand;  /* the tensor otherwise */
} step;

typedef struct trial {
    int64_t m, n, k; /* n counts the output's columns; b has twice as many before a gate */
    int64_t batch[BATCH_AXES];
    array a, b, c;
    int32_t step_count;
    step steps[WEFT_MAX_OPS];

    contents contents;
    uint64_t seed;
    /* If not zero, a has only so many different rows and b so many different columns, in random
     * order. That lets the reference check every output of a large product from a few sums. */
    int64_t variety;
    int64_t first_row; /* its values are those of a taller trial, from this row on */

    bool reproducible;
    weft_precision precision;
    int32_t threads;
    packing packing;
    route route;
    bool gives_memory; /* for packed weights and a plan's workspace */

    double *result; /* set by trial_run, in c's shape */
} trial;

/* A product of contiguous matrices of ones, with no epilogue. */
trial plain_trial(weft_type type, int64_t m, int64_t n, int64_t k);
/* Appends an op. Any tensor of its own is contiguous and has c's type and rank. */
step *trial_add_step(trial *t, weft_op op);

bool takes_tensor(weft_op_kind kind);
bool has_own_operand(const step *s);
/* The index of the gate among the steps, or -1. */
int32_t trial_gate(const trial *t);
weft_type trial_accumulator(const trial *t);

void trial_lay_out(trial *t);
/* Asks weft_explain, which needs no data, whether the subject takes the trial. */
bool trial_is_accepted(const trial *t, const subject *s);
void trial_fill(trial *t);
/* Makes the call, and checks that nothing but the output's elements changed. */
outcome trial_run(trial *t, const subject *s);
void trial_free(trial *t);

void trial_print(const trial *t);

#endif
