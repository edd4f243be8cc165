#include "cuda/zero_points.h"

#include "core/arithmetic.h"
#include "cuda/staging.h"

enum { TERM_BYTES = 2 * sizeof(int32_t) };

/* CUDA cores subtract them as they go. */
static bool needs_terms(const product *x) {
    return x->problem->scaling.kind == ZERO_POINTS && x->k > 0 && x->kernel->family != FAMILY_FMA;
}

/* Fills in all but the addresses of one input's job, and the strides of its terms. */
static zero_job plan_job(const product *x, bool is_b, view *terms) {
    const batch_shape *batch = &x->problem->batch;
    const input *in = is_b ? &x->b : &x->a;
    const view zeros = scaling_view(x, is_b);
    zero_job job = {.input = direct_input_of(x, in),
                    .zero_points = zeros,
                    .lines = in->rows,
                    .rows = make_divider(in->rows),
                    .needs_sums = scaling_view(x, !is_b).type != 0};
    job.batch.rank = batch->rank;
    for (int32_t axis = batch->rank - 1; axis >= 0; axis--) {
        const bool varies = in->view.batch_stride[axis] || zeros.batch_stride[axis];
        job.batch.size[axis] = make_divider(varies ? batch->size[axis] : 1);
        terms->batch_stride[axis] = varies ? job.lines : 0;
        job.lines *= varies ? batch->size[axis] : 1;
    }
    return job;
}

int64_t zero_term_bytes(const product *x) {
    if (!needs_terms(x))
        return 0;
    view terms;
    const int64_t lines = plan_job(x, false, &terms).lines + plan_job(x, true, &terms).lines;
    return round_up(lines * TERM_BYTES, WORKSPACE_ALIGNMENT);
}

int64_t zero_term_bytes_bound(const problem *largest) {
    const problem *p = largest;
    const int64_t lines = matrix_count(&p->batch, p->a.batch_stride) * p->m +
                          matrix_count(&p->batch, p->b.batch_stride) * p->n;
    return p->scaling.kind == ZERO_POINTS ? round_up(lines * TERM_BYTES, WORKSPACE_ALIGNMENT) : 0;
}

weft_status prepare_zero_terms(const product *x, char *workspace, epilogue *finish) {
    finish->has_zero_points = needs_terms(x);
    if (!finish->has_zero_points)
        return WEFT_OK;
    zero_arguments arguments = {.routes = finish->routes, .k = x->k};
    int64_t lines = 0;
    for (int32_t is_b = 0; is_b < 2; is_b++) {
        view *terms = &finish->zero_terms[is_b];
        terms->data = workspace + lines * TERM_BYTES;
        arguments.jobs[is_b] = plan_job(x, is_b, terms);
        arguments.jobs[is_b].terms = terms->data;
        lines += arguments.jobs[is_b].lines;
    }
    return launch(x->gpu, &sum_zero_terms, (launch_shape){.blocks = divide_up(lines, ZERO_WARPS)},
                  &arguments, x->problem->stream);
}
