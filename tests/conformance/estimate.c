#include "estimate.h"

#include <float.h>

#include "support/number.h"

/* What an activation may lose, in roundings: about 1e-6 in f32. */
enum { ACTIVATION_ROUNDINGS = 16 };

static const estimate anything = {0, INFINITY};

rounding rounding_of(weft_type accumulator) {
    /* In f64 the reference rounds as often as the library does, hence twice 2^-53. */
    return accumulator == WEFT_F64 ? (rounding){WEFT_F64, 0x1p-52, DBL_MIN}
                                   : (rounding){WEFT_F32, 0x1p-24, FLT_MIN};
}

static estimate exactly(double value) {
    return (estimate){value, 0};
}

static estimate constant(const rounding *r, double value) {
    return (estimate){value, isfinite(value) ? fabs(value - narrow(r->type, value)) : 0};
}

/* A short result of exact operands is the same in any precision, fused or not. */
static estimate rounded(const rounding *r, double value, double error) {
    if (!isfinite(value) || (error == 0 && (float)value == value))
        return exactly(value);
    return (estimate){value, error + r->unit * (fabs(value) + error) + r->tiny};
}

static estimate add(const rounding *r, estimate x, estimate y) {
    if (x.value == 0 && x.error == 0)
        return y;
    return rounded(r, x.value + y.value, x.error + y.error);
}

static bool sign_is_uncertain(estimate x) {
    return x.error > 0 && fabs(x.value) <= x.error;
}

static estimate multiply(const rounding *r, estimate x, estimate y) {
    if (isinf(x.error) || (isinf(x.value) && sign_is_uncertain(y)) ||
        (isinf(y.value) && sign_is_uncertain(x)))
        return anything;
    return rounded(r, x.value * y.value,
                   fabs(x.value) * y.error + fabs(y.value) * x.error + x.error * y.error);
}

static estimate extreme(estimate x, estimate y, bool largest) {
    if (isnan(x.value) || isnan(y.value))
        return exactly(NAN);
    estimate chosen = (x.value > y.value) == largest ? x : y;
    if (fabs(x.value - y.value) <= x.error + y.error)
        chosen.error = fmax(x.error, y.error);
    return chosen;
}

static estimate leaky_relu(const rounding *r, estimate x, double slope) {
    const estimate sloped = multiply(r, x, constant(r, slope));
    estimate result = x.value < 0 ? sloped : x;
    if (sign_is_uncertain(x))
        result.error = x.error + sloped.error;
    return result;
}

static double sigmoid(double x) {
    return x < 0 ? exp(x) / (1 + exp(x)) : 1 / (1 + exp(-x));
}

/* The factor that gelu, gelu_tanh and silu multiply x by. */
static double smooth_step(weft_op_kind kind, double x) {
    if (kind == WEFT_OP_GELU)
        return 0.5 * erfc(-x * M_SQRT1_2);
    if (kind == WEFT_OP_GELU_TANH)
        return sigmoid(2 * M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x));
    return sigmoid(x);
}

static estimate activate(const rounding *r, weft_op_kind kind, estimate x) {
    const double allowance = ACTIVATION_ROUNDINGS * r->unit, size = fabs(x.value);
    double value, error;
    if (kind == WEFT_OP_RELU)
        return extreme(x, exactly(0), true);
    if (kind == WEFT_OP_TANH) {
        value = tanh(x.value);
        error = x.error + allowance * fabs(value);
    } else if (kind == WEFT_OP_SIGMOID) {
        value = sigmoid(x.value);
        const double tail = x.value < 0 && value > 0 ? 2 * size * r->unit : 0;
        error = x.error / 4 + (allowance + tail) * value;
    } else {
        if (x.value == -INFINITY)
            return anything; /* the limit is zero, the formula gives NaN */
        const double steepest_slope = 1.13;
        value = x.value * smooth_step(kind, x.value);
        error = steepest_slope * x.error + allowance * (fabs(value) + fmin(size, 1));
    }
    return isfinite(value) ? (estimate){value, error + ACTIVATION_ROUNDINGS * r->tiny}
                           : exactly(value);
}

estimate estimate_op(const rounding *r, const weft_op *op, estimate x, estimate operand) {
    if (isinf(x.error) || isinf(operand.error))
        return anything;
    switch (op->kind) {
    case WEFT_OP_SCALE:
        return multiply(r, x, constant(r, op->value[0]));
    case WEFT_OP_ADD_OUTPUT:
        return op->value[0] == 0 ? x : add(r, x, multiply(r, operand, constant(r, op->value[0])));
    case WEFT_OP_ADD:
        return add(r, x, operand);
    case WEFT_OP_MUL:
        return multiply(r, x, operand);
    case WEFT_OP_MIN:
    case WEFT_OP_MAX:
        return extreme(x, operand, op->kind == WEFT_OP_MAX);
    case WEFT_OP_LEAKY_RELU:
        return leaky_relu(r, x, op->value[0]);
    case WEFT_OP_CLAMP:
        x = extreme(x, constant(r, op->value[0]), true);
        return extreme(x, constant(r, op->value[1]), false);
    case WEFT_OP_GATE:
        return multiply(r, activate(r, op->activation, x), operand);
    default:
        return activate(r, op->kind, x);
    }
}

bool estimate_allows(estimate x, weft_type type, double actual) {
    if (isinf(x.error) || isnan(x.value))
        return isinf(x.error) || (is_int8(type) ? actual == 0 : isnan(actual));
    /* Rounding is monotonic, so this leaves no room for rounding twice or in another direction. */
    return narrow(type, x.value - x.error) <= actual && actual <= narrow(type, x.value + x.error);
}
