/* A call's tensors, and how each becomes an operand of the problem. */
#ifndef WEFT_CORE_OPERANDS_H
#define WEFT_CORE_OPERANDS_H

#include "core/tensor.h"

typedef struct matmul_call {
    const weft_tensor *a, *b, *c;
    const weft_options *options; /* of today's size */
    bool will_run;               /* otherwise data pointers are not looked at */
    bool may_be_complex;         /* all three tensors have one type, and the caller sees to it */

    /* Found on the way. */
    byte_range c_range;
    int32_t batch_rank; /* the sums' axes before their rows and columns */
    int32_t sums_rank;  /* c's, and one more for groups */
} matmul_call;

/* A negative axis is one that the tensor lacks. In place, as a copy would stall on these stores. */
static inline void read_operand(const matmul_call *call, const weft_tensor *tensor,
                                int32_t first_batch_axis, int32_t row_axis, int32_t column_axis,
                                operand *x) {
    x->data = tensor->data;
    x->offset = tensor->offset;
    x->type = tensor->type;
    x->row_stride = axis_stride(tensor, row_axis);
    x->column_stride = axis_stride(tensor, column_axis);
    memset(x->batch_stride, 0, sizeof x->batch_stride);
    for (int32_t axis = 0; axis < call->batch_rank; axis++)
        x->batch_stride[axis] = axis_stride(tensor, first_batch_axis + axis);
}

/* c, a or b, or a tensor that is broadcast against it. */
static inline void read_output_shaped(const matmul_call *call, const weft_tensor *tensor,
                                      operand *x) {
    const int32_t first = tensor->rank - call->sums_rank;
    read_operand(call, tensor, first, call->a->rank > 1 ? first + call->batch_rank : -1,
                 call->b->rank > 1 ? tensor->rank - 1 : -1, x);
}

static inline void read_a_shaped(const matmul_call *call, const weft_tensor *tensor, operand *x) {
    const int32_t rank = tensor->rank;
    read_operand(call, tensor, rank - 2 - call->batch_rank, rank - 2, rank - 1, x);
}

static inline void read_b_shaped(const matmul_call *call, const weft_tensor *tensor, operand *x) {
    const int32_t rank = tensor->rank, first_batch_axis = rank - 2 - call->batch_rank;
    if (tensor->format)
        read_operand(call, tensor, first_batch_axis, -1, -1, x);
    else if (call->b->rank == 1)
        read_operand(call, tensor, first_batch_axis, rank - 1, -1, x);
    else
        read_operand(call, tensor, first_batch_axis, rank - 2, rank - 1, x);
}

/* Checks that an input has data and shares none of it with c. */
weft_status check_input(const matmul_call *call, const problem *p, const char *name,
                        const weft_tensor *input, byte_range range);

#endif
