#include "core/call.h"

#include "core/arithmetic.h"
#include "core/device.h"
#include "core/error.h"
#include "core/fold.h"
#include "core/groups.h"
#include "core/ops.h"
#include "core/overlap.h"
#include "core/scaling.h"
#include "core/settings.h"
#include "core/type_rules.h"

static weft_status read_options(const weft_options *options, problem *p) {
    if (options->threads < 0)
        return fail(WEFT_INVALID, "options.threads is %d: it cannot be negative", options->threads);
    if ((unsigned)options->precision > LAST_PRECISION)
        return fail(WEFT_INVALID, "options.precision has the unknown value %d",
                    (int)options->precision);
    if (options->reserved)
        return fail(WEFT_INVALID, "options.reserved is not zero");
    p->reproducible = options->reproducible || environment_settings().reproducible;
    p->allow_atomics = options->allow_atomics && !p->reproducible;
    p->kernel_is_named = options->kernel != NULL;
    p->precision = options->precision;
    p->threading = threading_of(options);
    p->device = device_or_cpu(options->device);
    p->stream = options->stream;
    p->workspace = options->workspace;
    p->workspace_size = options->workspace_size;
    p->borrow = options->borrow;
    p->lender = options->lender;
    return WEFT_OK;
}

static int32_t batch_axes(const weft_tensor *input) {
    return input->rank > 2 ? input->rank - 2 : 0;
}

static int64_t batch_size(const matmul_call *call, const weft_tensor *input, int32_t output_axis) {
    const int32_t axis = output_axis - call->batch_rank + batch_axes(input);
    return axis >= 0 ? input->shape[axis] : 1;
}

static bool has_gate(const weft_options *options) {
    for (int32_t i = 0; i < options->op_count; i++)
        if (options->ops[i].kind == WEFT_OP_GATE)
            return true;
    return false;
}

static weft_status check_op_list(const weft_options *options) {
    if (options->op_count < 0 || options->op_count > WEFT_MAX_OPS)
        return fail(WEFT_INVALID, "options.op_count is %d: a chain has 0 to %d ops",
                    options->op_count, WEFT_MAX_OPS);
    if (options->op_count && !options->ops)
        return fail(WEFT_INVALID, "options.op_count is %d but options.ops is null",
                    options->op_count);
    return WEFT_OK;
}

static weft_status check_packing(const matmul_call *call, const problem *p, bool gated) {
    if (call->a->format || call->c->format)
        return fail(WEFT_INVALID, "%s is packed, which only b may be", call->a->format ? "a" : "c");
    const weft_format *format = call->b->format;
    if (format && format->device != p->device)
        return fail(WEFT_INVALID, "b was packed for another device than the call's");
    if (format && format->gated != gated)
        return fail(WEFT_INVALID, gated ? "the ops have a gate, but b was packed without `gated`"
                                        : "b was packed as `gated`, but the ops have no gate");
    return WEFT_OK;
}

static weft_status read_sizes(matmul_call *call, problem *p, bool gated) {
    const weft_tensor *a = call->a, *b = call->b;
    if (a->rank == 0 || b->rank == 0)
        return fail(WEFT_INVALID, "%s is a scalar: it needs a rank of 1 or more",
                    a->rank ? "b" : "a");
    p->m = a->rank > 1 ? a->shape[a->rank - 2] : 1;
    p->k = a->shape[a->rank - 1];
    p->n = b->rank > 1 ? b->shape[b->rank - 1] : 1;
    if (p->k != b->shape[batch_axes(b)])
        return fail(WEFT_INVALID, "a is %s but b is %s: the inner sizes must match",
                    shape_of(a).text, shape_of(b).text);
    if (gated && p->n % 2)
        return fail(WEFT_INVALID, "b is %s: a gate needs an even number of columns",
                    shape_of(b).text);
    call->batch_rank = (int32_t)max_i64(batch_axes(a), batch_axes(b));
    call->sums_rank = call->batch_rank + (a->rank > 1) + (b->rank > 1);
    return WEFT_OK;
}

static weft_status check_output_shape(const matmul_call *call, const problem *p, bool gated) {
    const weft_tensor *a = call->a, *b = call->b, *c = call->c;
    int64_t shape[WEFT_MAX_RANK];
    int32_t rank = 0;
    for (; rank < call->batch_rank; rank++) {
        const int64_t of_a = batch_size(call, a, rank), of_b = batch_size(call, b, rank);
        if (of_a != of_b && of_a != 1 && of_b != 1)
            return fail(WEFT_INVALID, "a is %s but b is %s: the batch axes do not broadcast",
                        shape_of(a).text, shape_of(b).text);
        shape[rank] = of_a == 1 ? of_b : of_a;
    }
    if (a->rank > 1)
        shape[rank++] = p->m;
    if (b->rank > 1)
        shape[rank++] = gated ? p->n / 2 : p->n;

    bool same = c->rank == rank;
    for (int32_t axis = 0; same && axis < rank; axis++)
        same = c->shape[axis] == shape[axis];
    if (!same)
        return fail(WEFT_INVALID, "c is %s but the %sproduct of a (%s) and b (%s) is %s",
                    shape_of(c).text, gated ? "gated " : "", shape_of(a).text, shape_of(b).text,
                    format_shape(rank, shape).text);
    return WEFT_OK;
}

static void read_operands(const matmul_call *call, problem *p) {
    const weft_tensor *a = call->a, *b = call->b;
    read_a_shaped(call, a, &p->a);
    read_b_shaped(call, b, &p->b);
    if (p->k == 0) { /* nothing has bounded an empty input's strides, so they become dense ones */
        p->a = (operand){.data = a->data, .type = a->type};
        p->b = (operand){.data = b->data, .type = b->type, .column_stride = !b->format && p->n > 1};
    }
    read_output_shaped(call, call->c, &p->c);
    p->b_format = b->format;
    p->triangle = NO_TRIANGLE;
}

weft_status build_problem(matmul_call *call, problem *p) {
    byte_range a_range, b_range;
    RETURN_IF_FAILED(read_options(call->options, p));
    RETURN_IF_FAILED(check_op_list(call->options));
    RETURN_IF_FAILED(check_tensor("a", call->a, &a_range));
    RETURN_IF_FAILED(check_tensor("b", call->b, &b_range));
    RETURN_IF_FAILED(check_tensor("c", call->c, &call->c_range));
    const bool gated = has_gate(call->options),
               c_is_empty = call->c_range.begin == call->c_range.end;
    call->will_run &= !c_is_empty;
    RETURN_IF_FAILED(check_packing(call, p, gated));
    RETURN_IF_FAILED(read_sizes(call, p, gated));
    p->is_grouped = call->options->groups != NULL;
    RETURN_IF_FAILED(p->is_grouped ? read_groups(call, p, gated)
                                   : check_output_shape(call, p, gated));

    const bool empty = c_is_empty || (p->is_grouped && (p->m == 0 || call->b->shape[0] == 0));
    call->will_run &= !empty;
    read_operands(call, p);
    RETURN_IF_FAILED(choose_accumulator(call, p));
    RETURN_IF_FAILED(build_epilogue(call, p));
    p->scaling.kind = UNSCALED;
    if (call->options->scaling)
        RETURN_IF_FAILED(read_scaling(call, p));
    if (empty) {
        p->batch = (batch_shape){0};
        return WEFT_OK;
    }
    if (call->will_run) {
        RETURN_IF_FAILED(check_data("c", call->c, call->c_range));
        if (p->k > 0) {
            RETURN_IF_FAILED(check_input(call, p, "a", call->a, a_range));
            RETURN_IF_FAILED(check_input(call, p, "b", call->b, b_range));
        }
    }
    if (overlaps_itself(call->c))
        return fail(WEFT_INVALID, "c overlaps itself: its strides put two elements in one place");
    fold_problem(p, call->batch_rank, p->is_grouped ? call->b->shape : call->c->shape);
    return WEFT_OK;
}
