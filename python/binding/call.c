#include "call.h"

#include "held.h"
#include "options.h"
#include "types.h"

static bool add_zero_points(operands *set, const char *name, PyObject *given,
                            const weft_tensor **tensor) {
    if (!given || !PyLong_Check(given))
        return add_optional(set, name, given, tensor);
    int overflow;
    const long value = PyLong_AsLongAndOverflow(given, &overflow);
    if (overflow || value != (int32_t)value)
        return RAISE(ValueError, "%s is %R, which does not fit int32", name, given);
    return add_number(set, name, (double)value, WEFT_S32, tensor);
}

static bool read_scaling_and_groups(call *x) {
    const arguments *given = &x->given;
    operands *set = &x->set;
    weft_scaling *scaling = &x->scaling;
    weft_groups *groups = &x->groups;
    scaling->size = sizeof *scaling;
    groups->size = sizeof *groups;

    const int32_t before = set->count;
    if (!add_zero_points(set, "a_zero_points", given->a_zero_points, &scaling->a_zero_points) ||
        !add_zero_points(set, "b_zero_points", given->b_zero_points, &scaling->b_zero_points) ||
        !add_optional(set, "a_block_scales", given->a_block_scales, &scaling->a_block_scales) ||
        !add_optional(set, "b_block_scales", given->b_block_scales, &scaling->b_block_scales))
        return false;
    x->options.scaling = set->count > before ? scaling : NULL;

    if (!add_optional(set, "group_sizes", given->group_sizes, &groups->sizes) ||
        !add_optional(set, "a_rows", given->a_rows, &groups->a_rows) ||
        !add_optional(set, "out_rows", given->out_rows, &groups->c_rows))
        return false;
    x->options.groups = groups->sizes ? groups : NULL;
    return groups->sizes || !(groups->a_rows || groups->c_rows) ||
           RAISE(ValueError, "a_rows and out_rows need group_sizes");
}

static bool read_options(call *x) {
    const arguments *given = &x->given;
    weft_options *options = &x->options;
    options->ops = x->chain.ops;
    options->op_count = x->chain.count;
    return place_call(&x->set, given->threads, options) &&
           read_flag(given->reproducible, &options->reproducible) &&
           read_flag(given->allow_atomics, &options->allow_atomics) &&
           read_precision(given->precision, options) &&
           read_text("kernel", given->kernel, &options->kernel);
}

static int64_t size_from_right(const weft_tensor *x, int32_t place) {
    return place < x->rank ? x->shape[x->rank - 1 - place] : 1;
}

/* Returns the rank, or -1 if there is no product. */
static int32_t product_shape(const call *x, int64_t shape[WEFT_MAX_RANK]) {
    const weft_tensor *a = x->a, *b = x->b;
    if (a->rank == 0 || b->rank == 0 || size_from_right(a, 0) != size_from_right(b, b->rank > 1))
        return -1;
    const int64_t columns = size_from_right(b, 0) / (x->chain.gated ? 2 : 1);
    if (x->options.groups) {
        const weft_tensor *index = x->groups.a_rows ? x->groups.a_rows : x->groups.c_rows;
        shape[0] = index ? size_from_right(index, 0) : size_from_right(a, 1);
        shape[1] = columns;
        return 2;
    }
    int32_t rank = 0;
    for (int32_t place = (a->rank > b->rank ? a->rank : b->rank) - 1; place >= 2; place--) {
        const int64_t of_a = size_from_right(a, place), of_b = size_from_right(b, place);
        if (of_a != of_b && of_a != 1 && of_b != 1)
            return -1;
        shape[rank++] = of_a == 1 ? of_b : of_a;
    }
    if (a->rank > 1)
        shape[rank++] = size_from_right(a, 1);
    if (b->rank > 1)
        shape[rank++] = columns;
    return rank;
}

static bool default_type(const call *x, weft_type *type) {
    const weft_type a = x->a->type, b = x->b->type;
    const bool quantized = x->b->format && ((const held *)x->given.b)->is_quantized;
    *type = !quantized                          ? promote(a, b, x->chain.count > 0)
            : is_real_float(a) && a != WEFT_F64 ? a
                                                : 0;
    if (*type)
        return true;
    const char *rule = quantized ? "a must be float32, float16 or bfloat16"
                       : a == WEFT_C64 || a == WEFT_C128 || b == WEFT_C64 || b == WEFT_C128
                           ? "only weft.gemm takes complex types"
                           : "weft takes floats by floats, int8 or uint8 by int8, and fp8 by fp8";
    return RAISE(TypeError, "matmul: a is %s and b is %s: %s", dtype_name(a),
                 quantized ? "quantised" : dtype_name(b), rule);
}

static bool read_output(call *x) {
    const arguments *given = &x->given;
    weft_type type;
    if (!default_type(x, &type))
        return false;
    const bool sums_are_floats = x->b->type != WEFT_S8;
    if (is_given(given->out_dtype) && !read_dtype("out_dtype", given->out_dtype, &type))
        return false;

    if (!is_given(given->out)) {
        int64_t shape[WEFT_MAX_RANK];
        const int32_t rank = product_shape(x, shape);
        x->shapes_fit = rank >= 0;
        x->fresh = weft_array(NULL, type, x->shapes_fit ? rank : 0, shape);
        x->c = &x->fresh;
    } else if (!add_output(&x->set, "out", given->out, &x->c)) {
        return false;
    } else if (is_given(given->out_dtype) && x->c->type != type) {
        return RAISE(TypeError, "out is %s but out_dtype is %s", dtype_name(x->c->type),
                     dtype_name(type));
    }
    return !sums_are_floats || is_real_float(x->c->type) ||
           RAISE(TypeError,
                 "matmul: the output is %s, but a product of floats needs a real float "
                 "type of 16 bits or more",
                 dtype_name(x->c->type));
}

bool add_alpha(call *x) {
    x->options.op_count++;
    return put_alpha_first(&x->chain);
}

bool read_call(PyObject *const *values, Py_ssize_t positional, PyObject *names, bool is_planned,
               call *x) {
    begin_operands(&x->set);
    x->options = (weft_options){.size = sizeof x->options};
    return read_arguments(values, positional, names, &x->given) &&
           add_input(&x->set, "a", x->given.a, &x->a) &&
           add_input(&x->set, "b", x->given.b, &x->b) &&
           read_chain(&x->given, &x->set, x->b, is_planned, &x->chain) &&
           read_scaling_and_groups(x) && read_options(x) && read_output(x) &&
           hold_numbers(&x->chain, &x->set, x->c) &&
           (is_planned || !leads_with_zero(&x->chain) || add_alpha(x));
}

bool call_succeeded(const call *x, weft_status status) {
    return status == WEFT_OK || raise_last_error(status, x->chain.names, x->chain.count);
}
