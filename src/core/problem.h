/* A call after validation, in the one form that back ends see: a batch of M x K by K x N products
 * with plain strides. Vectors, transposes and broadcasting have all become strides, and batch axes
 * are merged with each other, and into M, wherever the strides allow. */
#ifndef WEFT_CORE_PROBLEM_H
#define WEFT_CORE_PROBLEM_H

#include <stdbool.h>
#include <weft/weft.h>

enum { MAX_BATCH_RANK = WEFT_MAX_RANK - 2, NO_GATE = -1, LAST_PRECISION = WEFT_PRECISION_FAST_FP8 };

/* The published order of `reproducible`: K is cut into runs of this length, each run is summed by
 * FMA from zero, and the runs are added in order. */
enum { REPRODUCIBLE_RUN = 256 };

/* Strides are in elements. An axis of size 1, or one that is broadcast, has stride 0. */
typedef struct operand {
    void *data;
    int64_t offset;
    weft_type type;
    int64_t row_stride, column_stride; /* both 0 if packed */
    int64_t batch_stride[MAX_BATCH_RANK];
} operand;

typedef struct batch_shape {
    int32_t rank;
    int64_t count;
    int64_t size[MAX_BATCH_RANK]; /* outermost first; none is 1 */
} batch_shape;

/* One op of the epilogue. WEFT_OP_ADD_OUTPUT has the output as its tensor, and a non-zero value. */
typedef struct epilogue_step {
    weft_op_kind kind, activation;
    double value[2];
    operand tensor; /* set only if step_has_tensor */
} epilogue_step;

typedef struct cpu_threading {
    int32_t threads; /* 0 for the default */
    weft_parallel_for *parallel_for;
    void *pool;
} cpu_threading;

/* The part of the output that is read and written, with its diagonal. */
typedef enum triangle { NO_TRIANGLE, UPPER_TRIANGLE, LOWER_TRIANGLE } triangle;

/* These factors take the place of the problem's own, which are 1 and 0. */
typedef struct complex_parts {
    double alpha[2], beta[2];
    bool conjugate_a, conjugate_b;
} complex_parts;

/* Both sides of a block of fp8 weights that shares a scale, and the depth of a block of a. */
enum { SCALE_BLOCK = 128 };

typedef enum scaling_kind { UNSCALED, ZERO_POINTS, BLOCK_SCALES } scaling_kind;

/* Indexed like the input that each belongs to, so a's follows a gather. Zero points have the stride
 * 0 along K, and the type 0 where an input has none. Block scales count K and N in blocks.
 * Like the inputs, they must not be read if k is 0. */
typedef struct input_scaling {
    scaling_kind kind;
    operand a, b; /* set only if there is a kind */
} input_scaling;

/* In a grouped problem, m counts the rows of all groups and the batch index is the group: a and c
 * have no batch stride. The steps' tensors are indexed by group and by c's row. */
typedef struct row_groups {
    const int32_t *sizes;           /* batch.count of them */
    const int32_t *a_rows, *c_rows; /* m of them, each set only if the flag below is */
    bool gathers, scatters;         /* for bids, which may not look at addresses */
    int64_t a_height, c_height;     /* a row is skipped unless its indices lie below these */
    /* Without addresses, the three above are handles, and start so many elements into them. */
    int64_t sizes_offset, a_rows_offset, c_rows_offset;
} row_groups;

static inline cpu_threading threading_of(const weft_options *options) {
    const cpu_threading threading = {options->threads, options->parallel_for, options->pool};
    return threading;
}

typedef struct problem {
    /* n counts b's columns, both halves of a gate included. k is 0 if a and b must not be read.
     * Back ends never see an empty output. */
    int64_t m, n, k;
    batch_shape batch;
    operand a, b, c;
    const weft_format *b_format; /* NULL unless b is packed */
    weft_type accumulator;       /* WEFT_F32, WEFT_F64 or WEFT_S32 */

    /* Each sum becomes fma(beta, old output, alpha * sum) and then goes through the steps. With a
     * gate, beta is 0. */
    double alpha, beta;
    int32_t step_count;
    int32_t gate; /* the gate's index among the steps, or NO_GATE */

    input_scaling scaling;
    bool is_grouped;
    row_groups groups; /* set only if it is */

    /* Only in a single product of one type, with no steps. */
    triangle triangle;
    complex_parts complex_parts; /* set only if that type is complex */

    bool reproducible;
    bool allow_atomics; /* never together with reproducible */
    /* options.kernel is set, so kernels that would surely lose must bid too. */
    bool kernel_is_named;
    weft_precision precision;
    cpu_threading threading;
    weft_device *device;
    void *stream;
    void *workspace; /* NULL, or at least the bytes that the chosen kernel asked for */
    size_t workspace_size;
    weft_borrow *borrow;
    void *lender;

    epilogue_step steps[WEFT_MAX_OPS];
} problem;

static inline bool step_has_tensor(weft_op_kind kind) {
    return kind >= WEFT_OP_ADD_OUTPUT && kind <= WEFT_OP_MAX;
}

static inline bool is_scattered(const problem *p) {
    return p->is_grouped && p->groups.scatters;
}

static inline int64_t output_columns(const problem *p) {
    return p->gate == NO_GATE ? p->n : p->n / 2;
}

/* Elements from an operand's `data` to the start of one matrix of the batch. */
static inline int64_t matrix_offset(const operand *x, const batch_shape *batch, int64_t index) {
    int64_t offset = x->offset;
    for (int32_t axis = batch->rank - 1; axis >= 0; axis--) {
        offset += index % batch->size[axis] * x->batch_stride[axis];
        index /= batch->size[axis];
    }
    return offset;
}

#endif
