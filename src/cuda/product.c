#include "cuda/product.h"

#include "core/arithmetic.h"
#include "core/types.h"

unsigned permitted_arithmetic(const problem *p) {
    if (p->accumulator == WEFT_F64)
        return MATH_F64;
    if (decodes_weights(p))
        return p->a.type == WEFT_F32 ? MATH_F32 : p->a.type == WEFT_F16 ? MATH_F16 : MATH_BF16;
    if (type_size(p->a.type) == 1)
        return is_fp8(p->a.type) ? MATH_FP8 : MATH_INT8;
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
    if (math & MATH_BYTES)
        return WEFT_U8;
    if (math & (MATH_BF16 | MATH_SPLIT))
        return WEFT_BF16;
    return math == MATH_F16 ? WEFT_F16 : math == MATH_F64 ? WEFT_F64 : WEFT_F32;
}

bool promotes_fp8(const problem *p) {
    return is_fp8(p->a.type) &&
           (p->precision != WEFT_PRECISION_FAST_FP8 || p->scaling.kind == BLOCK_SCALES);
}

view strides_of(const operand *x, bool transposed) {
    view result = {.type = x->type,
                   .row_stride = transposed ? x->column_stride : x->row_stride,
                   .column_stride = transposed ? x->row_stride : x->column_stride};
    memcpy(result.batch_stride, x->batch_stride, sizeof result.batch_stride);
    return result;
}

static char *address_of(const operand *x) {
    return x->data ? (char *)x->data + x->offset * type_size(x->type) : NULL;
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
    result.paired = result.column_stride == 1 && odd % 2 == 0 && type_size(tensor->type) > 1;
    return result;
}

view scaling_view(const product *x, bool is_b) {
    const input_scaling *scaling = &x->problem->scaling;
    const operand *tensor = is_b != x->swapped ? &scaling->b : &scaling->a;
    view result = strides_of(tensor, tensor == &scaling->b);
    result.data = address_of(tensor);
    return result;
}

row_routes routes_of(const problem *p) {
    const row_groups *groups = &p->groups;
    if (!p->is_grouped)
        return (row_routes){0};
    return (row_routes){groups->gathers ? groups->a_rows : NULL,
                        groups->scatters ? groups->c_rows : NULL, groups->a_height,
                        groups->c_height};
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
