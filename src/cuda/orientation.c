#include "cuda/orientation.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "cuda/packing.h"
#include "cuda/staging.h"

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
