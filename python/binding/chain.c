#include "chain.h"

#include "options.h"
#include "types.h"

enum { SWIGLU = WEFT_OP_GATE + 1, GEGLU, NAME_COUNT };

static const char *const op_names[NAME_COUNT] = {[WEFT_OP_SCALE] = "scale",
                                                 [WEFT_OP_ADD_OUTPUT] = "add_output",
                                                 [WEFT_OP_ADD] = "add",
                                                 [WEFT_OP_MUL] = "mul",
                                                 [WEFT_OP_MIN] = "min",
                                                 [WEFT_OP_MAX] = "max",
                                                 [WEFT_OP_RELU] = "relu",
                                                 [WEFT_OP_LEAKY_RELU] = "leaky_relu",
                                                 [WEFT_OP_CLAMP] = "clamp",
                                                 [WEFT_OP_GELU] = "gelu",
                                                 [WEFT_OP_GELU_TANH] = "gelu_tanh",
                                                 [WEFT_OP_SILU] = "silu",
                                                 [WEFT_OP_SIGMOID] = "sigmoid",
                                                 [WEFT_OP_TANH] = "tanh",
                                                 [WEFT_OP_GATE] = "gate",
                                                 [SWIGLU] = "swiglu",
                                                 [GEGLU] = "geglu"};

static int32_t parameter_count(int32_t kind) {
    if (kind == WEFT_OP_CLAMP)
        return 2;
    return kind < WEFT_OP_RELU || kind == WEFT_OP_LEAKY_RELU || kind == WEFT_OP_GATE;
}

static bool takes_tensor(int32_t kind) {
    return kind >= WEFT_OP_ADD && kind <= WEFT_OP_MAX;
}

static bool read_activation(PyObject *name, int32_t *kind) {
    const char *plain[NAME_COUNT];
    for (int32_t i = 0; i < NAME_COUNT; i++)
        plain[i] = parameter_count(i) == 0 ? op_names[i] : NULL;
    return read_choice("activation", name, plain, NAME_COUNT, kind);
}

static bool push(chain *c, const char *name, weft_op op) {
    if (c->count == WEFT_MAX_OPS)
        return RAISE(ValueError, "a chain has at most %d ops, those of the keywords included",
                     WEFT_MAX_OPS);
    c->gated |= op.kind == WEFT_OP_GATE;
    c->names[c->count] = name;
    c->ops[c->count++] = op;
    return true;
}

static bool push_activation(chain *c, const char *name, int32_t kind) {
    return push(c, name,
                kind == SWIGLU  ? weft_swiglu()
                : kind == GEGLU ? weft_geglu()
                                : weft_make_op((weft_op_kind)kind, NULL, 0, 0));
}

static bool push_tensor(chain *c, operands *set, const char *name, weft_op_kind kind,
                        PyObject *array) {
    if (!push(c, name, weft_make_op(kind, NULL, 0, 0)))
        return false;
    if (is_number(array)) /* for hold_numbers */
        return read_number(name, array, &c->ops[c->count - 1].value[0]);
    const weft_tensor **tensor = &c->ops[c->count - 1].tensor;
    return add_input(set, name, array, tensor) &&
           (is_real_float((*tensor)->type) ||
            RAISE(TypeError, "%s is %s: it needs a float type of 16 bits or more", name,
                  dtype_name((*tensor)->type)));
}

static bool push_beta(chain *c, const char *name, double beta, const arguments *given) {
    if (beta != 0 && !is_given(given->out))
        return RAISE(ValueError, "%s adds the old output, so it needs out", name);
    return (beta == 0 && !c->is_planned) || push(c, name, weft_add_output(beta));
}

static bool push_factor(chain *c, operands *set, const char *name, PyObject *factor) {
    double value;
    if (!is_given(factor))
        return true;
    if (is_number(factor))
        return read_number(name, factor, &value) && push(c, name, weft_scale(value));
    return push_tensor(c, set, name, WEFT_OP_MUL, factor);
}

/* A vector would broadcast along the columns, unnoticed if there are as many as rows. */
static bool push_row_factor(chain *c, operands *set, PyObject *factor, const weft_tensor *b) {
    if (!is_given(factor))
        return true;
    if (!push_factor(c, set, "a_scale", factor))
        return false;
    const weft_tensor *scales = c->ops[c->count - 1].tensor;
    return !scales || scales->rank == 0 || b->rank < 2 || scales->shape[scales->rank - 1] == 1 ||
           RAISE(ValueError, "a_scale has %ld columns: scales for a's rows are M x 1",
                 scales->shape[scales->rank - 1]);
}

/* A name, or a tuple of a name and its parameters. */
static bool push_listed(chain *c, operands *set, PyObject *item, const arguments *given) {
    const Py_ssize_t length = PyTuple_Check(item) ? PyTuple_Size(item) : 0;
    int32_t kind;
    if (!read_choice("an op", length ? PyTuple_GetItem(item, 0) : item, op_names, NAME_COUNT,
                     &kind))
        return false;
    const char *name = op_names[kind];
    const int32_t count = parameter_count(kind);
    if ((length ? length - 1 : 0) != count)
        return RAISE(ValueError, "the op %s takes %d parameter%s", name, count,
                     count == 1 ? "" : "s");
    if (count == 0)
        return push_activation(c, name, kind);

    PyObject *first = PyTuple_GetItem(item, 1);
    if (takes_tensor(kind))
        return push_tensor(c, set, name, (weft_op_kind)kind, first);
    if (kind == WEFT_OP_GATE)
        return read_activation(first, &kind) && push(c, name, weft_gate((weft_op_kind)kind));
    double value[2] = {0};
    if (!read_number(name, first, &value[0]) ||
        (count == 2 && !read_number(name, PyTuple_GetItem(item, 2), &value[1])))
        return false;
    return kind == WEFT_OP_ADD_OUTPUT
               ? push_beta(c, name, value[0], given)
               : push(c, name, weft_make_op((weft_op_kind)kind, NULL, value[0], value[1]));
}

static bool push_list(chain *c, operands *set, const arguments *given) {
    if (!PyList_Check(given->ops) && !PyTuple_Check(given->ops))
        return RAISE(TypeError, "ops is %R, which is not a list", given->ops);
    PyObject *items = PySequence_Tuple(given->ops);
    bool good = items != NULL;
    for (Py_ssize_t i = 0; good && i < PyTuple_Size(items); i++)
        good = push_listed(c, set, PyTuple_GetItem(items, i), given);
    Py_XDECREF(items);
    return good;
}

bool read_chain(const arguments *given, operands *set, const weft_tensor *b, bool is_planned,
                chain *result) {
    result->is_planned = is_planned;
    result->count = 0;
    result->gated = false;
    double alpha = 1, beta = 0;
    int32_t kind;
    return read_number("alpha", given->alpha, &alpha) && read_number("beta", given->beta, &beta) &&
           (!is_given(given->alpha) || (alpha == 1 && !is_planned) ||
            push(result, "alpha", weft_scale(alpha))) &&
           push_row_factor(result, set, given->a_scale, b) &&
           push_factor(result, set, "b_scale", given->b_scale) &&
           (!is_given(given->beta) || push_beta(result, "beta", beta, given)) &&
           (!is_given(given->bias) || push_tensor(result, set, "bias", WEFT_OP_ADD, given->bias)) &&
           (!is_given(given->activation) || (read_activation(given->activation, &kind) &&
                                             push_activation(result, "activation", kind))) &&
           (!is_given(given->residual) ||
            push_tensor(result, set, "residual", WEFT_OP_ADD, given->residual)) &&
           (!is_given(given->ops) || push_list(result, set, given));
}

static weft_type type_of_sums(const operands *set, const weft_tensor *output) {
    for (int32_t i = 0; i < set->count; i++)
        if (set->tensors[i].type == WEFT_F64)
            return WEFT_F64;
    return output->type == WEFT_F64 ? WEFT_F64 : WEFT_F32;
}

bool hold_numbers(chain *c, operands *set, const weft_tensor *output) {
    for (int32_t i = 0; i < c->count; i++) {
        weft_op *op = &c->ops[i];
        if (takes_tensor(op->kind) && !op->tensor &&
            !add_number(set, c->names[i], op->value[0], type_of_sums(set, output), &op->tensor))
            return false;
    }
    return true;
}

bool leads_with_zero(const chain *c) {
    return c->count > 0 && c->ops[0].kind == WEFT_OP_SCALE && c->ops[0].value[0] == 0 &&
           strcmp(c->names[0], "alpha") != 0;
}

bool put_alpha_first(chain *c) {
    if (!push(c, "alpha", weft_scale(1)))
        return false;
    const size_t others = (size_t)c->count - 1;
    memmove(c->ops + 1, c->ops, others * sizeof *c->ops);
    memmove(c->names + 1, c->names, others * sizeof *c->names);
    c->ops[0] = weft_scale(1);
    c->names[0] = "alpha";
    return true;
}
