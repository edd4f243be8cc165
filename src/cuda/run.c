#include "cuda/run.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "cuda/grid.h"
#include "cuda/quantized_launch.h"
#include "cuda/staging.h"
#include "cuda/wgmma_launch.h"
#include "cuda/zero_points.h"

static scalar make_scalar(const product *x, double value) {
    return x->problem->accumulator == WEFT_F64 ? (scalar){.f64 = value}
                                               : (scalar){.f32 = (float)value};
}

static void add_step(const product *x, epilogue *finish, const epilogue_step *step) {
    const bool gate = step->kind == WEFT_OP_GATE;
    chain_step *added = &finish->steps[finish->step_count++];
    added->kind = gate ? step->activation : step->kind;
    added->closes_gate = gate;
    added->value[0] = make_scalar(x, step->kind == WEFT_OP_ADD ? 1 : step->value[0]);
    added->value[1] = make_scalar(x, step->value[1]);
    if (step_has_tensor(step->kind))
        added->tensor = output_view(x, &step->tensor);
}

/* It starts as zeros. */
static void begin_epilogue(const product *x, double alpha, bool gated, epilogue *finish) {
    finish->m = x->m;
    finish->n = gated ? x->n / 2 : x->n;
    finish->batch = make_batch_axes(&x->problem->batch);
    finish->alpha = make_scalar(x, alpha);
    finish->routes = routes_of(x->problem);
    finish->gated = gated;
    finish->routed = finish->routes.a_rows || finish->routes.c_rows;
    finish->integer_sums = x->problem->accumulator == WEFT_S32;
}

static void build_epilogue(const product *x, epilogue *finish) {
    const problem *p = x->problem;
    begin_epilogue(x, p->alpha, x->gated, finish);
    finish->c = output_view(x, &p->c);
    if (p->beta != 0)
        add_step(x, finish,
                 &(epilogue_step){.kind = WEFT_OP_ADD_OUTPUT, .value = {p->beta}, .tensor = p->c});
    for (int32_t i = 0; i < p->step_count; i++)
        add_step(x, finish, &p->steps[i]);
}

/* With a split K the kernel only stores its sums, as [matrix][split][row][pitch]. */
static void build_partial_epilogue(const product *x, const schedule *s, char *partials,
                                   epilogue *finish) {
    const batch_shape *batch = &x->problem->batch;
    begin_epilogue(x, 1, false, finish);
    finish->c = (view){.type = x->problem->accumulator,
                       .row_stride = partial_pitch(x),
                       .column_stride = 1,
                       .paired = true};
    finish->c.data = partials;
    finish->split_stride = x->m * finish->c.row_stride;
    int64_t stride = s->splits * finish->split_stride;
    for (int32_t axis = batch->rank - 1; axis >= 0; axis--) {
        finish->c.batch_stride[axis] = stride;
        stride *= batch->size[axis];
    }
}

static block_scales scales_of(const product *x) {
    if (!x->problem->scaling.kind || x->k == 0)
        return (block_scales){0};
    return (block_scales){x->problem->scaling.kind == BLOCK_SCALES, scaling_view(x, false),
                          scaling_view(x, true)};
}

static weft_status multiply(const product *x, const schedule *s, const epilogue *finish) {
    if (decodes_weights(x->problem))
        return launch_quantized(x, s, finish);
    if (x->kernel->family == FAMILY_WGMMA) {
        wgmma_arguments arguments = {
            .grid = make_grid(x, s), .scales = scales_of(x), .finish = *finish};
        return launch_wgmma(x, s, &arguments);
    }
    product_arguments arguments = {.grid = make_grid(x, s),
                                   .a = direct_input_of(x, &x->a),
                                   .b = direct_input_of(x, &x->b),
                                   .scales = scales_of(x),
                                   .finish = *finish};
    const launch_shape shape = {.blocks = arguments.grid.units * s->sharers, .cluster = s->sharers};
    return launch(x->gpu, &x->kernel->code->entry, shape, &arguments, x->problem->stream);
}

static weft_status reduce(const product *x, const schedule *s, const char *partials,
                          const epilogue *finish) {
    enum { SPLITS_IN_FLIGHT = 8 }; /* as many as one warp loads before it must wait */
    const problem *p = x->problem;
    const int64_t pieces_per_row = divide_up(x->n, REDUCE_COLUMNS);
    reduce_arguments arguments = {.partials = partials,
                                  .pitch = partial_pitch(x),
                                  .splits = s->splits,
                                  .pieces = p->batch.count * x->m * pieces_per_row,
                                  .pieces_per_row = make_divider(pieces_per_row),
                                  .rows = make_divider(x->m),
                                  .warps_per_piece = 1,
                                  .finish = *finish};
    while (arguments.warps_per_piece < REDUCE_WARPS &&
           (int64_t)arguments.warps_per_piece * SPLITS_IN_FLIGHT < s->splits)
        arguments.warps_per_piece *= 2;
    const launch_shape shape = {
        .blocks = divide_up(arguments.pieces * arguments.warps_per_piece, REDUCE_WARPS)};
    return launch(x->gpu, p->accumulator == WEFT_F64 ? &reduce_f64 : &reduce_f32, shape, &arguments,
                  p->stream);
}

/* The workspace holds the partial sums, the terms of zero points, and then the copies. A reordered
 * a has neither beside it. */
static weft_status run_in(product *x, const schedule *s, char *workspace) {
    char *terms = workspace ? workspace + partial_bytes(x, s->splits) : NULL;
    epilogue finish = {0};
    build_epilogue(x, &finish);
    weft_status status = stage_inputs(x, terms ? terms + zero_term_bytes(x) : NULL);
    if (status == WEFT_OK)
        status = prepare_zero_terms(x, terms, &finish);
    if (status == WEFT_OK)
        status = reorder_activations(x, terms);
    if (status != WEFT_OK)
        return status;
    if (s->splits == 1)
        return multiply(x, s, &finish);
    epilogue store_partials = {0};
    build_partial_epilogue(x, s, workspace, &store_partials);
    status = multiply(x, s, &store_partials);
    return status == WEFT_OK ? reduce(x, s, workspace, &finish) : status;
}

static char *aligned(void *memory) {
    return (char *)memory + -(uintptr_t)memory % WORKSPACE_ALIGNMENT;
}

static weft_status run_with_scratch(product *x, const schedule *s) {
    const problem *p = x->problem;
    if (p->workspace)
        return run_in(x, s, aligned(p->workspace));
    const int64_t bytes = partial_bytes(x, s->splits) + zero_term_bytes(x) + reorder_bytes(x) +
                          (must_copy(x, &x->a) ? copy_bytes(x, &x->a) : 0) +
                          (must_copy(x, &x->b) ? copy_bytes(x, &x->b) : 0);
    if (bytes == 0)
        return run_in(x, s, NULL);
    if (p->borrow) {
        void *lent = p->borrow(p->lender, (size_t)bytes + WORKSPACE_ALIGNMENT - 1);
        return lent ? run_in(x, s, aligned(lent))
                    : p->device->fail(WEFT_NO_MEMORY, "options.borrow gave no workspace");
    }
    if (!x->gpu->pool)
        return p->device->fail(WEFT_UNSUPPORTED, "the GPU has no memory pools: give a workspace");
    void *scratch = NULL;
    weft_status status = check_cuda(
        x->gpu, cudaMallocFromPoolAsync(&scratch, (size_t)bytes, x->gpu->pool, p->stream),
        "allocating workspace");
    if (status != WEFT_OK)
        return status;
    status = run_in(x, s, scratch);
    const cudaError_t freed = cudaFreeAsync(scratch, p->stream);
    return status == WEFT_OK ? check_cuda(x->gpu, freed, "freeing workspace") : status;
}

weft_status run_product(product *x, const schedule *s) {
    bind_inputs(x);
    const visit previous = enter_gpu(x->gpu);
    const weft_status status = run_with_scratch(x, s);
    leave_gpu(x->gpu, previous);
    return status;
}
