#include "cuda/product.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "cuda/packing.h"
#include "cuda/staging.h"

#include <math.h>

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
static bool prefers_transpose(const problem *p, family kind) {
    enum { FEW = 32, MANY = 128, DEEP = 256 };
    if (p->gate != NO_GATE || p->is_grouped || p->scaling.kind == BLOCK_SCALES ||
        kind == FAMILY_MMA || decodes_weights(p))
        return false;
    if (p->k >= DEEP && min_i64(p->m, p->n) <= FEW && max_i64(p->m, p->n) >= MANY)
        return p->n < p->m; /* the output is then too small for its order to matter */
    return p->c.row_stride == 1 && p->n > 1;
}

static bool takes_transposed(const product *x, bool is_b) {
    const int64_t size = type_size(x->element);
    const bool halves = is_b && x->gated;
    if (decodes_weights(x->problem))
        return false;
    if (x->kernel->family == FAMILY_THIN) /* which turns b in squares, one a warp */
        return is_b && x->kernel->code->columns >= WARP;
    if (size == 1 || (!is_b && x->problem->is_grouped) ||
        (halves && x->n / 2 * size % VECTOR_BYTES))
        return false;
    if (x->kernel->family != FAMILY_WGMMA)
        return true;
    /* wgmma transposes only 16-bit elements, in boxes one line wide that a gate must not divide. */
    return (x->math & (MATH_F16 | MATH_BF16)) &&
           (!halves || x->kernel->code->gate_columns / 2 * size % LINE_BYTES == 0);
}

void describe_product(const problem *p, const kernel_traits *traits, product *result) {
    const bool gathers = p->is_grouped && p->groups.gathers;
    input left = {.view = strides_of(&p->a, false),
                  .rows = p->m,
                  .stored_rows = gathers ? p->groups.a_height : p->m,
                  .gathered = gathers};
    input right = {.view = strides_of(&p->b, true), .rows = p->n, .stored_rows = p->n};
    if (p->b_format) {
        right.view.row_stride = p->b_format->layout[PACKED_PITCH];
        right.view.column_stride = 1;
        right.reordered_by = p->b_format->layout[PACKED_REORDERED_BY];
    }
    product *x = result;
    x->problem = p;
    x->gpu = gpu_of(p->device);
    x->kernel = traits;
    x->math = (arithmetic)(traits->serves & permitted_arithmetic(p));
    x->element = element_of(x->math);
    x->swapped = prefers_transpose(p, traits->family);
    x->gated = p->gate != NO_GATE;
    x->a = x->swapped ? right : left;
    x->b = x->swapped ? left : right;
    x->m = x->a.rows;
    x->n = x->b.rows;
    x->k = p->k;
    x->matrices = p->is_grouped ? 1 : p->batch.count;
    x->a.stays = x->b.stays = traits->family == FAMILY_FMA;
    if (traits->family == FAMILY_FMA)
        return;
    if (decodes_weights(p)) {
        x->b.view.type = x->element;
        x->b.stays = true;
    }
    x->a.may_transpose = takes_transposed(x, false);
    x->b.may_transpose = takes_transposed(x, true);
    choose_layouts(x);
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

/* As if each row chose its group at random. */
double active_groups(const problem *p) {
    const double groups = (double)p->batch.count;
    return fmax(1, groups * -expm1(-(double)p->m / groups));
}

static int64_t rows_of_unit(const product *x, const schedule *s) {
    return x->kernel->code->rows << (s->shared == SHARE_B);
}

int64_t most_tiles_down(const product *x, const schedule *s) {
    const int64_t rows = rows_of_unit(x, s);
    const int64_t groups = x->problem->is_grouped ? min_i64(x->problem->batch.count, x->m) : 1;
    return (x->m + groups * (rows - 1)) / rows;
}

/* A group's last tile is half full on average. */
int64_t tiles_down(const product *x, const schedule *s) {
    if (!x->problem->is_grouped)
        return most_tiles_down(x, s);
    const double groups = active_groups(x->problem);
    return llround(fmax(groups, (double)x->m / (double)rows_of_unit(x, s) + groups / 2));
}

/* A gate halves the output and each tile's share of it alike. */
int64_t tiles_across(const product *x, const schedule *s) {
    return divide_up(x->n, s->columns << (s->shared == SHARE_A));
}
