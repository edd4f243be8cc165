#include "trial.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "groups.h"
#include "support/number.h"
#include "weights.h"

trial plain_trial(weft_type type, int64_t m, int64_t n, int64_t k) {
    const array matrix = {.type = type, .hidden = BATCH_BITS};
    trial t = {.m = m, .n = n, .k = k, .a = matrix, .b = matrix, .c = matrix, .contents = ONES};
    for (int32_t axis = 0; axis < BATCH_AXES; axis++)
        t.batch[axis] = 1;
    return t;
}

step *trial_add_step(trial *t, weft_op op) {
    step *added = &t->steps[t->step_count++];
    const weft_type type = is_integer(t->c.type) ? WEFT_F32 : t->c.type;
    *added = (step){.op = op, .operand = {.type = type, .hidden = t->c.hidden}};
    return added;
}

bool takes_tensor(weft_op_kind kind) {
    return kind == WEFT_OP_ADD || kind == WEFT_OP_MUL || kind == WEFT_OP_MIN || kind == WEFT_OP_MAX;
}

bool has_own_operand(const step *s) {
    return takes_tensor(s->op.kind) && !s->is_output;
}

int32_t trial_gate(const trial *t) {
    for (int32_t i = 0; i < t->step_count; i++)
        if (t->steps[i].op.kind == WEFT_OP_GATE)
            return i;
    return -1;
}

weft_type trial_accumulator(const trial *t) {
    bool wide = t->a.type == WEFT_F64 || t->b.type == WEFT_F64 || t->c.type == WEFT_F64;
    for (int32_t i = 0; i < t->step_count; i++)
        wide |= has_own_operand(&t->steps[i]) && t->steps[i].operand.type == WEFT_F64;
    return wide ? WEFT_F64 : WEFT_F32;
}

family trial_family(const trial *t) {
    if (!is_int8(t->a.type))
        return t->weights.encoding ? QUANTIZED : is_fp8(t->a.type) ? FP8 : FLOATS;
    const bool has_zero_points = t->sides[A_SCALING].type || t->sides[B_SCALING].type;
    return has_zero_points || is_int8(t->c.type) ? REQUANTIZED : INT8;
}

int32_t list_inputs(trial *t, array *inputs[MOST_INPUTS]) {
    int32_t count = 0;
    inputs[count++] = &t->a;
    for (int32_t i = 0; i < t->step_count; i++)
        if (has_own_operand(&t->steps[i]))
            inputs[count++] = &t->steps[i].operand;
    for (int32_t i = 0; i < SIDES; i++)
        if (t->sides[i].type)
            inputs[count++] = &t->sides[i];
    return count;
}

static int64_t count_blocks(int64_t size) {
    return (size + SCALE_BLOCK - 1) / SCALE_BLOCK;
}

static void lay_out_sides(trial *t) {
    const bool blocks = is_fp8(t->a.type);
    const int64_t depth = blocks ? count_blocks(t->k) : 1, n = t->b.size[COLUMN];
    array_lay_out(&t->sides[A_SCALING], t->a.size[ROW], depth, t->batch);
    array_lay_out(&t->sides[B_SCALING], depth, blocks ? count_blocks(n) : n, t->batch);
    for (side which = GROUP_SIZES; which <= C_ROWS; which++) {
        array *x = &t->sides[which];
        x->hidden = BATCH_BITS | ROW_BIT;
        array_lay_out(x, 1, which == GROUP_SIZES ? t->batch[GROUP_AXIS] : t->m, t->batch);
    }
}

void trial_lay_out(trial *t) {
    const int32_t gate = trial_gate(t);
    const int64_t c_rows = t->sides[C_ROWS].type ? t->routing.c_height : t->m;
    array_lay_out(&t->a, t->sides[A_ROWS].type ? t->routing.a_height : t->m, t->k, t->batch);
    array_lay_out(&t->b, t->k, gate < 0 ? t->n : 2 * t->n, t->batch);
    array_lay_out(&t->c, c_rows, t->n, t->batch);
    for (int32_t i = 0; i < t->step_count; i++)
        if (has_own_operand(&t->steps[i]))
            array_lay_out(&t->steps[i].operand, c_rows, i < gate ? 2 * t->n : t->n, t->batch);
    lay_out_sides(t);
    if (t->weights.encoding && !t->packing)
        t->packing = PACKED;
    if (is_imported(t))
        weights_lay_out(t);
}

void trial_free(trial *t) {
    array *inputs[MOST_INPUTS];
    for (int32_t i = list_inputs(t, inputs); i > 0; i--)
        array_free(inputs[i - 1]);
    array_free(&t->b);
    array_free(&t->c);
    weights_free(&t->weights);
    free(t->result);
    t->result = NULL;
}

static void print_step(const step *s) {
    static const char *const names[] = {
        "",           "scale", "add_output", "add",       "mul",  "min",     "max",  "relu",
        "leaky_relu", "clamp", "gelu",       "gelu_tanh", "silu", "sigmoid", "tanh", "gate"};
    const char *name = names[s->op.kind];
    if (has_own_operand(s))
        array_print(name, &s->operand);
    else if (s->is_output)
        printf("  %s: c\n", name);
    else if (s->op.kind == WEFT_OP_GATE)
        printf("  gate: %s\n", names[s->op.activation]);
    else
        printf("  %s: %g, %g\n", name, s->op.value[0], s->op.value[1]);
}

void trial_print(const trial *t) {
    static const char *const contents_names[] = {"integers", "reals", "with NaN",
                                                 "with NaN and Inf", "fixed values"};
    static const char *const packing_names[] = {"", ", packed", ", packed from halves"};
    static const char *const route_names[] = {"one call", "plan", "larger plan",
                                              "plan for other strides", "plan for other factors"};
    static const char *const precision_names[] = {"", ", tf32", ", split", ", int8 activations",
                                                  ", fast fp8"};
    printf("  %" PRId64 "x%" PRId64 "x%" PRId64 ", %s, %s, threads %d%s%s%s%s\n", t->m, t->n, t->k,
           contents_names[t->contents], route_names[t->route], t->threads,
           packing_names[t->packing], precision_names[t->precision],
           t->reproducible ? ", reproducible" : "", t->gives_memory ? ", caller's memory" : "");
    array_print("a", &t->a);
    array_print("b", &t->b);
    if (t->weights.encoding)
        weights_print(&t->weights);
    array_print("c", &t->c);
    for (side which = A_SCALING; which <= B_SCALING; which++)
        if (t->sides[which].type)
            array_print(which == A_SCALING ? "a's scaling" : "b's scaling", &t->sides[which]);
    groups_print(t);
    for (int32_t i = 0; i < t->step_count; i++)
        print_step(&t->steps[i]);
}
