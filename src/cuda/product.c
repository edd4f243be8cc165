#include "cuda/product.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "cuda/staging.h"

unsigned permitted_arithmetic(const problem *p) {
    if (p->accumulator == WEFT_F64)
        return MATH_F64;
    if (p->a.type == p->b.type && p->a.type != WEFT_F32)
        return MATH_F32 | (p->a.type == WEFT_F16 ? MATH_F16 : MATH_BF16);
    if (p->reproducible)
        return MATH_F32;
    /* tf32 holds every f16 and every bf16, so a mix of the two loses nothing in it. */
    if (p->precision == WEFT_PRECISION_TF32 || (p->a.type != WEFT_F32 && p->b.type != WEFT_F32))
        return MATH_F32 | MATH_TF32;
    return MATH_F32 | (p->precision == WEFT_PRECISION_SPLIT ? MATH_SPLIT : 0);
}

weft_type element_of(arithmetic math) {
    if (math & (MATH_BF16 | MATH_SPLIT))
        return WEFT_BF16;
    return math == MATH_F16 ? WEFT_F16 : math == MATH_F64 ? WEFT_F64 : WEFT_F32;
}

static view strides_of(const operand *x, bool transposed) {
    view result = {.type = x->type,
                   .row_stride = transposed ? x->column_stride : x->row_stride,
                   .column_stride = transposed ? x->row_stride : x->column_stride};
    memcpy(result.batch_stride, x->batch_stride, sizeof result.batch_stride);
    return result;
}

static char *address_of(const operand *x) {
    return x->data ? (char *)x->data + x->offset * type_size(x->type) : NULL;
}

/* Kernels store along rows, and have small tiles only for few rows. */
static bool prefers_transpose(const problem *p) {
    enum { FEW = 32, MANY = 128, DEEP = 256 };
    if (p->gate != NO_GATE)
        return false;
    if (p->k >= DEEP && min_i64(p->m, p->n) <= FEW && max_i64(p->m, p->n) >= MANY)
        return p->n < p->m; /* the output is then too small for its order to matter */
    return p->c.row_stride == 1 && p->n > 1;
}

static bool takes_transposed(const product *x, bool is_b) {
    const int64_t size = type_size(x->element);
    const bool halves = is_b && x->gated;
    if (halves && x->n / 2 * size % VECTOR_BYTES)
        return false;
    if (x->kernel->family != FAMILY_WGMMA)
        return true;
    /* wgmma transposes only 16-bit elements, in boxes one line wide that a gate must not divide. */
    return (x->math & (MATH_F16 | MATH_BF16)) &&
           (!halves || x->kernel->code->gate_columns / 2 * size % LINE_BYTES == 0);
}

void describe_product(const problem *p, const kernel_traits *traits, product *result) {
    input left = {.view = strides_of(&p->a, false), .rows = p->m};
    input right = {.view = strides_of(&p->b, true), .rows = p->n, .packed = p->b_format != NULL};
    if (p->b_format) {
        right.view.row_stride = p->b_format->layout[PACKED_PITCH];
        right.view.column_stride = 1;
    }
    product *x = result;
    x->problem = p;
    x->gpu = gpu_of(p->device);
    x->kernel = traits;
    x->math = (arithmetic)(traits->serves & permitted_arithmetic(p));
    x->element = element_of(x->math);
    x->swapped = prefers_transpose(p);
    x->gated = p->gate != NO_GATE;
    x->a = x->swapped ? right : left;
    x->b = x->swapped ? left : right;
    x->m = x->a.rows;
    x->n = x->b.rows;
    x->k = p->k;
    if (traits->family == FAMILY_FMA)
        return;
    x->a.may_transpose = takes_transposed(x, false);
    x->b.may_transpose = takes_transposed(x, true);
    choose_layout(x, &x->a);
    choose_layout(x, &x->b);
}

view output_view(const product *x, const operand *tensor) {
    view result = strides_of(tensor, x->swapped);
    result.data = address_of(tensor);
    if (x->n == 1)
        result.column_stride = 1;
    int64_t odd = (int64_t)((uintptr_t)result.data / (uintptr_t)type_size(tensor->type)) |
                  result.row_stride | (x->gated ? x->n / 2 : 0);
    for (int32_t axis = 0; axis < x->problem->batch.rank; axis++)
        odd |= result.batch_stride[axis];
    result.paired = result.column_stride == 1 && odd % 2 == 0;
    return result;
}

void bind_inputs(product *x) {
    x->a.view.data = address_of(x->swapped ? &x->problem->b : &x->problem->a);
    x->b.view.data = address_of(x->swapped ? &x->problem->a : &x->problem->b);
}

batch_axes make_batch_axes(const batch_shape *batch) {
    batch_axes axes = {.rank = batch->rank};
    for (int32_t axis = 0; axis < batch->rank; axis++)
        axes.size[axis] = make_divider(batch->size[axis]);
    return axes;
}

int64_t tiles_down(const product *x, const schedule *s) {
    return divide_up(x->m, x->kernel->code->rows << (s->shared == SHARE_B));
}

/* A gate halves the output and each tile's share of it alike. */
int64_t tiles_across(const product *x, const schedule *s) {
    return divide_up(x->n, s->columns << (s->shared == SHARE_A));
}
