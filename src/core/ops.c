#include "core/ops.h"

#include "core/error.h"
#include "core/type_rules.h"
#include "core/types.h"

/* Spelled out, because formatting a name would cost more than a small product does. */
static const char *const op_names[WEFT_MAX_OPS] = {
    "ops[0]", "ops[1]", "ops[2]",  "ops[3]",  "ops[4]",  "ops[5]",  "ops[6]",  "ops[7]",
    "ops[8]", "ops[9]", "ops[10]", "ops[11]", "ops[12]", "ops[13]", "ops[14]", "ops[15]"};

static bool is_plain_activation(weft_op_kind kind) {
    return kind == WEFT_OP_RELU || (kind >= WEFT_OP_GELU && kind <= WEFT_OP_TANH);
}

static weft_status check_op(const char *name, const weft_op *op, bool gate_is_later) {
    if (op->kind < WEFT_OP_SCALE || op->kind > WEFT_OP_GATE)
        return fail(WEFT_INVALID, "%s has the unknown kind %d", name, (int)op->kind);
    if (op->reserved[0] | op->reserved[1] | op->reserved[2] | op->reserved[3])
        return fail(WEFT_INVALID, "%s has reserved words that are not zero", name);
    if (op->kind == WEFT_OP_CLAMP && !(op->value[0] <= op->value[1]))
        return fail(WEFT_INVALID, "%s clamps between %g and %g: the low bound must come first",
                    name, op->value[0], op->value[1]);
    if (op->kind == WEFT_OP_ADD_OUTPUT && gate_is_later && op->value[0] != 0)
        return fail(WEFT_INVALID, "%s adds the old output (beta) before a gate, which halves it",
                    name);
    if (op->kind == WEFT_OP_GATE && gate_is_later)
        return fail(WEFT_INVALID, "%s is a gate and so is a later op: a chain has at most one",
                    name);
    if (op->kind == WEFT_OP_GATE && !is_plain_activation(op->activation))
        return fail(WEFT_INVALID, "%s is a gate, but %d is not an activation that a gate takes",
                    name, (int)op->activation);
    return WEFT_OK;
}

static weft_status check_broadcast(const matmul_call *call, const char *name,
                                   const weft_tensor *tensor, bool gate_is_later) {
    const weft_tensor *c = call->c;
    int64_t sums[WEFT_MAX_RANK] = {call->b->shape[0]}; /* the groups, unless c fills that place */
    memcpy(sums + call->sums_rank - c->rank, c->shape, (size_t)c->rank * sizeof *sums);
    if (gate_is_later)
        sums[call->sums_rank - 1] *= 2;
    if (!broadcasts_to(tensor, call->sums_rank, sums))
        return fail(WEFT_INVALID, "%s is %s, which does not broadcast to the %s (%s)", name,
                    shape_of(tensor).text, gate_is_later ? "product before the gate" : "output",
                    format_shape(call->sums_rank, sums).text);
    return WEFT_OK;
}

static bool is_the_output(const problem *p, const operand *x, bool gate_is_later) {
    const operand *c = &p->c;
    const uint64_t size = (uint64_t)type_size(c->type);
    return x->type == c->type &&
           (uintptr_t)x->data + (uint64_t)x->offset * size ==
               (uintptr_t)c->data + (uint64_t)c->offset * size &&
           x->row_stride == c->row_stride && x->column_stride == c->column_stride &&
           memcmp(x->batch_stride, c->batch_stride, sizeof c->batch_stride) == 0 &&
           !(gate_is_later && x->column_stride);
}

static weft_status read_op_tensor(const matmul_call *call, problem *p, const char *name,
                                  const weft_tensor *tensor, bool gate_is_later, operand *result) {
    byte_range range;
    if (!tensor)
        return fail(WEFT_INVALID, "%s needs a tensor, but has a null pointer", name);
    RETURN_IF_FAILED(check_tensor(name, tensor, &range));
    if (tensor->format)
        return fail(WEFT_INVALID, "%s is packed, which only b may be", name);
    if (!is_wide_float(tensor->type))
        return fail(WEFT_INVALID, "%s is %s: an op's tensor is f32, f64, f16 or bf16", name,
                    weft_type_name(tensor->type));
    if (tensor->type == WEFT_F64 && has_narrow_inputs(p))
        return fail(WEFT_INVALID,
                    "%s is f64, but the ops on 8-bit and quantised inputs work in f32", name);
    RETURN_IF_FAILED(check_broadcast(call, name, tensor, gate_is_later));
    read_output_shaped(call, tensor, result);
    if (tensor->type == WEFT_F64)
        p->accumulator = WEFT_F64;
    if (call->will_run && !is_the_output(p, result, gate_is_later))
        return check_input(call, p, name, tensor, range);
    return WEFT_OK;
}

weft_status build_epilogue(const matmul_call *call, problem *p) {
    const weft_op *ops = call->options->ops;
    int32_t last_gate = call->options->op_count - 1;
    while (last_gate >= 0 && ops[last_gate].kind != WEFT_OP_GATE)
        last_gate--;

    p->alpha = 1;
    p->beta = 0;
    p->step_count = 0;
    p->gate = NO_GATE;
    for (int32_t i = 0; i < call->options->op_count; i++) {
        const weft_op *op = &ops[i];
        RETURN_IF_FAILED(check_op(op_names[i], op, i < last_gate));
        if (op->kind == WEFT_OP_SCALE && i == 0) {
            p->alpha = op->value[0];
            continue;
        }
        if (op->kind == WEFT_OP_ADD_OUTPUT && op->value[0] == 0)
            continue;
        if (op->kind == WEFT_OP_ADD_OUTPUT && p->step_count == 0 && p->beta == 0) {
            p->beta = op->value[0];
            continue;
        }
        if (op->kind == WEFT_OP_GATE)
            p->gate = p->step_count;
        epilogue_step *step = &p->steps[p->step_count++];
        *step = (epilogue_step){
            .kind = op->kind, .activation = op->activation, .value = {op->value[0], op->value[1]}};
        if (op->kind == WEFT_OP_ADD_OUTPUT)
            step->tensor = p->c;
        else if (step_has_tensor(op->kind))
            RETURN_IF_FAILED(
                read_op_tensor(call, p, op_names[i], op->tensor, i < last_gate, &step->tensor));
    }
    if (p->alpha == 0) {
        p->alpha = 1;
        p->k = 0;
    }
    return WEFT_OK;
}
