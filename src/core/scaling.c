#include "core/scaling.h"

#include "core/error.h"
#include "core/settings.h"
#include "core/types.h"

/* Nothing bounds the other sides of an empty input, so adding to one could overflow. */
static int64_t blocks_in(int64_t length) {
    return length / SCALE_BLOCK + (length % SCALE_BLOCK != 0);
}

/* The input's shape, with one entry for all of K or for each block. */
static void shape_for(const weft_tensor *input, bool is_a, scaling_kind kind, int64_t *shape) {
    const int32_t last = input->rank - 1, k_axis = is_a || last == 0 ? last : last - 1;
    memcpy(shape, input->shape, sizeof input->shape);
    shape[k_axis] = kind == ZERO_POINTS ? 1 : blocks_in(shape[k_axis]);
    if (kind == BLOCK_SCALES && k_axis != last)
        shape[last] = blocks_in(shape[last]);
}

static weft_status read_side(const matmul_call *call, problem *p, const char *name,
                             const weft_tensor *tensor, bool is_a) {
    operand *x = is_a ? &p->scaling.a : &p->scaling.b;
    const weft_tensor *input = is_a ? call->a : call->b;
    const bool zero_points = p->scaling.kind == ZERO_POINTS;
    *x = (operand){0};
    if (!tensor)
        return zero_points
                   ? WEFT_OK
                   : fail(WEFT_INVALID,
                          "%s is a null pointer: both inputs need block scales, or neither", name);

    byte_range range;
    RETURN_IF_FAILED(check_tensor(name, tensor, &range));
    if (zero_points ? !is_integer(input->type) : !is_fp8(input->type))
        return fail(WEFT_INVALID, "%s is for %s inputs, but these are %s", name,
                    zero_points ? "integer" : "fp8", weft_type_name(input->type));
    if (tensor->format || (zero_points ? !is_integer(tensor->type) : tensor->type != WEFT_F32))
        return fail(WEFT_INVALID, "%s is %s: it must be plain %s", name,
                    tensor->format ? "packed" : weft_type_name(tensor->type),
                    zero_points ? "s8, u8 or s32" : "f32");
    int64_t shape[WEFT_MAX_RANK];
    shape_for(input, is_a, p->scaling.kind, shape);
    if (!broadcasts_to(tensor, input->rank, shape))
        return fail(WEFT_INVALID, "%s is %s, but %s is %s and so it must broadcast to %s", name,
                    shape_of(tensor).text, is_a ? "a" : "b", shape_of(input).text,
                    format_shape(input->rank, shape).text);
    (is_a ? read_a_shaped : read_b_shaped)(call, tensor, x);
    return call->will_run && p->k > 0 ? check_input(call, p, name, tensor, range) : WEFT_OK;
}

weft_status read_scaling(const matmul_call *call, problem *p) {
    weft_scaling given;
    RETURN_IF_FAILED(read_sized("scaling", call->options->scaling, &given, sizeof given));
    if (given.a_zero_points || given.b_zero_points) {
        p->scaling.kind = ZERO_POINTS;
        RETURN_IF_FAILED(read_side(call, p, "scaling.a_zero_points", given.a_zero_points, true));
        RETURN_IF_FAILED(read_side(call, p, "scaling.b_zero_points", given.b_zero_points, false));
    }
    if (given.a_block_scales || given.b_block_scales) {
        p->scaling.kind = BLOCK_SCALES;
        RETURN_IF_FAILED(read_side(call, p, "scaling.a_block_scales", given.a_block_scales, true));
        RETURN_IF_FAILED(read_side(call, p, "scaling.b_block_scales", given.b_block_scales, false));
    }
    return WEFT_OK;
}
