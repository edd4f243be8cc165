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

typedef enum family {
    FLOATS,
    INT8,
    REQUANTIZED, /* 8-bit integers with zero points, or into an 8-bit output */
    FP8,
    QUANTIZED,
    FAMILIES
} family;

typedef enum weight_part { CODES, SCALES, ZERO_POINTS, GROUP_INDEX, WEIGHT_PARTS } weight_part;
/* Of the rows among the groups, where there is a group index. */
typedef enum row_order { CONSECUTIVE, SHUFFLED, UNEVEN } row_order;

typedef struct encoded_weights {
    weft_encoding encoding; /* 0 unless b is quantised */
    bool by_quantizer;      /* from b's values; then the parts only say if it has zero points */
    int64_t group;
    row_order order;
    int32_t exponent; /* the weights are about 2^exponent */
    /* The tensors of weft_quantized, with the type 0 where one is absent. Describe only the first
     * half's: weights_lay_out derives the second's. */
    array halves[2][WEIGHT_PARTS];
} encoded_weights;

/* The tensors of weft_scaling, which are zero points or block scales by a's type, and those of
 * weft_groups. */
typedef enum side { A_SCALING, B_SCALING, GROUP_SIZES, A_ROWS, C_ROWS, SIDES } side;
/* Where a and b have little variety, so many different rows or columns scale them. */
enum { SCALING_VARIETY = 3 };
enum { SCALE_BLOCK = 128, GROUP_AXIS = BATCH_AXES - 1, GROUP_BIT = 1 << GROUP_AXIS };

/* How a grouped trial's rows are dealt out. */
typedef struct routing {
    int64_t rows;               /* that the sizes add up to, which need not be m */
    int64_t indices;            /* at least m; so many are drawn, and the first m are used */
    int64_t a_height, c_height; /* of a gathered a and of a scattered c */
    bool skewed;                /* with empty groups, small ones and large ones */
    bool unruly;                /* with negative and huge sizes, and indices out of range */
} routing;

typedef struct trial {
    int64_t m, n, k; /* n counts the output's columns; b has twice as many before a gate */
    int64_t batch[BATCH_AXES];
    array a, b, c;
    int32_t step_count;
    step steps[WEFT_MAX_OPS];
    encoded_weights weights; /* once the trial has run, b's values are what these decode to */
    array sides[SIDES];      /* with the type 0 where one is absent */
    routing routing;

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
    bool gives_memory;   /* for packed weights and a plan's workspace */
    bool on_small_stack; /* of a new thread, which has done nothing else with the device */

    double *result; /* set by trial_run, in c's shape */
} trial;

/* A product of contiguous matrices of ones, with no epilogue. */
trial plain_trial(weft_type type, int64_t m, int64_t n, int64_t k);
/* Appends an op. Any tensor of its own is contiguous and has c's rank, and its type or f32. */
step *trial_add_step(trial *t, weft_op op);

bool takes_tensor(weft_op_kind kind);
bool has_own_operand(const step *s);
/* The index of the gate among the steps, or -1. */
int32_t trial_gate(const trial *t);
weft_type trial_accumulator(const trial *t);
family trial_family(const trial *t);

static inline bool is_grouped(const trial *t) {
    return t->sides[GROUP_SIZES].type != 0;
}

static inline bool is_imported(const trial *t) {
    return t->weights.encoding && !t->weights.by_quantizer;
}

/* Lists the arrays that the call reads, but for b and c, and returns their number. */
enum { MOST_INPUTS = 1 + WEFT_MAX_OPS + SIDES };
int32_t list_inputs(trial *t, array *inputs[MOST_INPUTS]);

void trial_lay_out(trial *t);
/* Asks weft_explain, which needs no data. `packed` takes b's place unless it is NULL. */
weft_status trial_explain(const trial *t, const subject *s, const weft_tensor *packed);
/* Whether the subject takes the trial. The library's own choice must take them all. */
bool trial_is_accepted(const trial *t, const subject *s);
void trial_fill(trial *t);
/* Makes the call, and checks that nothing but the output's elements changed. */
outcome trial_run(trial *t, const subject *s);
void trial_free(trial *t);

void trial_print(const trial *t);

#endif
