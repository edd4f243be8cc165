/* One op of the epilogue, as a pass over a block that is still in the first cache. */
#ifndef WEFT_CPU_VECTOR_APPLY_H
#define WEFT_CPU_VECTOR_APPLY_H

#include "cpu/vector/activations.h"

INLINE vec apply_op(const weft_op_kind kind, vec x, vec y, vec first, vec second) {
    switch (kind) {
    case WEFT_OP_SCALE:
        return vec_mul(first, x);
    case WEFT_OP_ADD_OUTPUT:
        return vec_fma(first, y, x);
    case WEFT_OP_ADD:
        return vec_add(x, y);
    case WEFT_OP_MUL:
        return vec_mul(x, y);
    case WEFT_OP_MIN:
        return vec_select(vec_is_nan(y), y, vec_at_most(x, y));
    case WEFT_OP_MAX:
        return vec_select(vec_is_nan(y), y, vec_at_least(x, y));
    case WEFT_OP_RELU:
        return relu(x);
    case WEFT_OP_LEAKY_RELU:
        return vec_mul(x, vec_select(vec_less(x, vec_splat(0)), first, vec_splat(1)));
    case WEFT_OP_CLAMP:
        return vec_at_most(vec_at_least(x, first), second);
    case WEFT_OP_GELU:
        return gelu(x);
    case WEFT_OP_GELU_TANH:
        return gelu_tanh(x);
    case WEFT_OP_SILU:
        return silu(x);
    case WEFT_OP_SIGMOID:
        return sigmoid(x);
    case WEFT_OP_TANH:
        return hyperbolic_tangent(x);
    case WEFT_OP_GATE: /* reaches here as its activation and a product */
        break;
    }
    return x;
}

INLINE void apply_to_rows(const weft_op_kind kind, const block_pass *given) {
    const block_pass pass = *given;
    const bool has_y = kind >= WEFT_OP_ADD_OUTPUT && kind <= WEFT_OP_MAX;
    const bool y_varies = has_y && !pass.y_is_column;
    const vec first = vec_splat((real)pass.value[0]), second = vec_splat((real)pass.value[1]);
    const int64_t tail = pass.columns % LANES, whole = pass.columns - tail;
    for (int64_t row = 0; row < pass.rows; row++) {
        real *x = (real *)pass.x + row * pass.x_stride;
        const real *y = has_y ? (const real *)pass.y + row * pass.y_stride : x;
        const vec row_value = vec_splat(*y);
        for (int64_t j = 0; j < whole; j += LANES) {
            const vec other = y_varies ? vec_load(y + j) : row_value;
            vec_store(x + j, apply_op(kind, vec_load(x + j), other, first, second));
        }
        if (tail) { /* spare lanes repeat a real one, so they raise no flag of their own */
            const vec own = vec_load_first(x + whole, tail, vec_splat(x[whole]));
            const vec other =
                y_varies ? vec_load_first(y + whole, tail, vec_splat(y[whole])) : row_value;
            vec_store_first(x + whole, apply_op(kind, own, other, first, second), tail);
        }
    }
}

#define APPLY_CASE(kind)                                                                           \
    case kind:                                                                                     \
        apply_to_rows(kind, pass);                                                                 \
        break

static void apply(const block_pass *pass) {
    switch (pass->kind) {
        APPLY_CASE(WEFT_OP_SCALE);
        APPLY_CASE(WEFT_OP_ADD_OUTPUT);
        APPLY_CASE(WEFT_OP_ADD);
        APPLY_CASE(WEFT_OP_MUL);
        APPLY_CASE(WEFT_OP_MIN);
        APPLY_CASE(WEFT_OP_MAX);
        APPLY_CASE(WEFT_OP_RELU);
        APPLY_CASE(WEFT_OP_LEAKY_RELU);
        APPLY_CASE(WEFT_OP_CLAMP);
        APPLY_CASE(WEFT_OP_GELU);
        APPLY_CASE(WEFT_OP_GELU_TANH);
        APPLY_CASE(WEFT_OP_SILU);
        APPLY_CASE(WEFT_OP_SIGMOID);
        APPLY_CASE(WEFT_OP_TANH);
    case WEFT_OP_GATE:
        break;
    }
}

#endif
