#include "xe/run.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "xe/chain.h"
#include "xe/codes.h"
#include "xe/general.h"
#include "xe/memory.h"
#include "xe/schedule.h"
#include "xe/tilings.h"

typedef struct job {
    const problem *p;
    const tiling *tile;
    schedule plan;
    submission work;
    chain ops;
    matrices a, b, c;
    general_inputs extra; /* set only for the general kernel */
    cl_mem workspace;
    int64_t workspace_used;
} job;

static weft_status check_operands(job *j) {
    const problem *p = j->p;
    if (p->k > 0) {
        RETURN_IF_FAILED(check_matrices(p->device, "a", j->a, &p->batch, READS));
        RETURN_IF_FAILED(check_matrices(p->device, "b", j->b, &p->batch, READS));
    } else {
        j->a.buffer = j->b.buffer = NULL; /* they need not be buffers at all */
    }
    RETURN_IF_FAILED(
        check_matrices(p->device, "c", j->c, &p->batch, p->beta != 0 ? READS | WRITES : WRITES));
    if (j->tile->is_general)
        RETURN_IF_FAILED(find_general_inputs(p, &j->extra));
    return compile_chain(p, &j->ops);
}

static weft_status find_workspace(job *j, int64_t bytes) {
    const problem *p = j->p;
    if (bytes == 0)
        return WEFT_OK;
    if (!p->workspace)
        return borrow_scratch(&j->work, (size_t)bytes, &j->workspace);
    j->workspace = p->workspace;
    if (!is_aligned(j->workspace))
        return p->device->fail(WEFT_INVALID, "the workspace wraps memory that is not aligned");
    RETURN_IF_FAILED(check_buffer(p->device, "the workspace", j->workspace, 0, bytes));
    return check_use(p->device, "the workspace", j->workspace, READS | WRITES);
}

/* The bytes of the copy that x needs, if any. */
static int64_t repitched_bytes(const job *j, matrices x) {
    const bool is_reachable = !j->tile->uses_dpas || (has_block_layout(x) && starts_aligned(x));
    return is_reachable ? 0 : copy_bytes(x, &j->p->batch);
}

/* Leaves a and b where the kernel can read them, and the chain in the workspace. */
static weft_status prepare(job *j) {
    const problem *p = j->p;
    matrices b = j->plan.b_transposed ? transposed(j->b) : j->b;
    const int64_t a_bytes = repitched_bytes(j, j->a), b_bytes = repitched_bytes(j, b);
    if (b_bytes && p->b_format)
        return p->device->fail(WEFT_INVALID, "b is packed, but its offset is not one of a matrix");
    j->workspace_used = chain_bytes(p) + a_bytes + b_bytes;
    RETURN_IF_FAILED(find_workspace(j, j->workspace_used + partial_bytes(p, &j->plan)));
    RETURN_IF_FAILED(upload_chain(&j->work, &j->ops, j->workspace));
    if (a_bytes)
        RETURN_IF_FAILED(repitch(&j->work, &j->a, &p->batch, j->workspace, chain_bytes(p)));
    if (b_bytes)
        RETURN_IF_FAILED(repitch(&j->work, &b, &p->batch, j->workspace, chain_bytes(p) + a_bytes));
    if (j->tile->uses_dpas) {
        const int64_t second_half = j->plan.b_transposed ? j->b.second_half : b.second_half;
        j->a = with_unit_strides(j->a);
        j->b = j->plan.b_transposed ? transposed(with_unit_strides(b)) : with_unit_strides(b);
        j->b.second_half = second_half;
    }
    return WEFT_OK;
}

/* The whole problem, as one launch would do it. */
static product whole_product(const job *j) {
    const problem *p = j->p;
    return (product){.m = p->m,
                     .n = output_columns(p),
                     .k = stored_depth(p),
                     .second_half = j->b.second_half,
                     .a = j->a.layout,
                     .b = j->b.layout,
                     .c = j->c.layout,
                     .alpha = bits_of_value(p, p->alpha),
                     .split_depth = j->plan.split_depth,
                     .splits = (uint32_t)j->plan.splits,
                     .batch = sizes_of(&p->batch),
                     .instruction_count = j->ops.length};
}

static weft_status launch_product(const job *j, const program *code, launch call,
                                  const product *what, cl_mem a, cl_mem c) {
    enum { FIXED = 6 };
    argument arguments[FIXED + OP_BUFFERS + 1 + GENERAL_BUFFERS] = {
        ARGUMENT(*what),
        ARGUMENT(a),
        ARGUMENT(j->b.buffer),
        ARGUMENT(c),
        ARGUMENT(xe_of(j->p->device)->fault),
        ARGUMENT(j->workspace)};
    call.arguments = arguments;
    call.argument_count = FIXED;
    for (int32_t i = 0; i < OP_BUFFERS; i++)
        arguments[call.argument_count++] = ARGUMENT(j->ops.buffers[i]);
    if (j->tile->is_general) {
        arguments[call.argument_count++] = ARGUMENT(j->extra.described);
        for (int32_t i = 0; i < GENERAL_BUFFERS; i++)
            arguments[call.argument_count++] = ARGUMENT(j->extra.buffers[i]);
    }
    return launch_kernel(&j->work, code, &call);
}

static weft_status multiply(const job *j, product what, matrices output) {
    const problem *p = j->p;
    const tiling *tile = j->tile;
    what.row_tiles = (uint32_t)row_tiles(tile, p);
    what.column_tiles = (uint32_t)divide_up(what.n, tile->columns / (what.second_half ? 2 : 1));
    what.c = with_unit_strides(output).layout;
    if (tile->uses_dpas) {
        const int64_t size = type_size(p->a.type);
        what.a_width = (int32_t)(j->a.columns * size);
        what.b_width = (int32_t)((j->plan.b_transposed ? j->b.rows : j->b.columns) * size);
        what.store_method = j->plan.atomic ? STORE_BY_ATOMICS
                            : has_block_layout(output) && starts_aligned(output)
                                ? STORE_BY_BLOCKS
                                : STORE_BY_ELEMENTS;
    }
    const program code = tiling_program(tile, &xe_of(p->device)->chip, p->accumulator, p->a.type,
                                        j->plan.b_transposed);
    const int64_t groups = separate_products(p) * what.splits * what.row_tiles * what.column_tiles;
    const launch call = {"multiply", groups, group_size(tile),
                         .may_divide_groups = tile->uses_dpas};
    return launch_product(j, &code, call, &what, j->a.buffer, output.buffer);
}

/* Partial sums have a column for each of b's as stored, so that a gate can wait for the reduction.
 */
static matrices partial_sums(const job *j) {
    const problem *p = j->p;
    const view layout = {j->workspace_used / type_size(p->accumulator), partial_pitch(p), 1,
                         .type = p->accumulator};
    matrices sums = {j->workspace, layout, p->m, j->b.second_half + output_columns(p), 0};
    int64_t stride = p->m * layout.row_stride;
    for (int32_t axis = p->batch.rank - 1; axis >= 0; axis--) {
        sums.layout.batch_stride[axis] = stride;
        stride *= p->batch.size[axis];
    }
    return sums;
}

static weft_status multiply_in_splits(const job *j) {
    const problem *p = j->p;
    const matrices sums = partial_sums(j);
    product pieces = whole_product(j), total = pieces;
    pieces.n = sums.columns;
    pieces.second_half = 0;
    pieces.alpha = bits_of_value(p, 1);
    pieces.instruction_count = 0;
    if (j->plan.atomic) {
        RETURN_IF_FAILED(
            clear_buffer(&j->work, j->workspace, j->workspace_used, partial_bytes(p, &j->plan)));
        total.splits = 1;
    } else {
        total.split_stride = pieces.split_stride = p->batch.count * p->m * sums.layout.row_stride;
    }
    RETURN_IF_FAILED(multiply(j, pieces, sums));

    total.a = sums.layout;
    total.column_tiles = (uint32_t)divide_up(total.n, REDUCE_GROUP * REDUCE_STRIP);
    program code = make_program(reduce_source);
    add_accumulator(&code, p->accumulator);
    const launch call = {"reduce", p->batch.count * p->m * total.column_tiles,
                         .group_size = REDUCE_GROUP};
    return launch_product(j, &code, call, &total, sums.buffer, j->c.buffer);
}

static weft_status submit(job *j) {
    RETURN_IF_FAILED(prepare(j));
    return j->plan.splits > 1 ? multiply_in_splits(j) : multiply(j, whole_product(j), j->c);
}

weft_status run_product(const problem *p, const offer *chosen) {
    job j = {p,
             chosen->kernel->traits,
             schedule_of(chosen),
             .a = activations_of(p),
             .b = weights_of(p),
             .c = shaped_like_output(p, &p->c, output_columns(p))};
    RETURN_IF_FAILED(check_operands(&j));
    RETURN_IF_FAILED(begin_submission(p->device, p->stream, &j.work));
    return end_submission(&j.work, submit(&j));
}
