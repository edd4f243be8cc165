#include "core/type_rules.h"

#include "core/backend.h"
#include "core/error.h"
#include "core/types.h"

static weft_status refuse_types(const matmul_call *call, weft_status status, const char *rule) {
    const char *b = is_quantized(call->b->format) ? "quantised" : weft_type_name(call->b->type);
    return fail(status, "a is %s, b is %s and c is %s: %s", weft_type_name(call->a->type), b,
                weft_type_name(call->c->type), rule);
}

/* f32, f16 or bf16. */
static bool fits_f32(weft_type type) {
    return is_wide_float(type) && type != WEFT_F64;
}

static weft_status check_integers(const matmul_call *call) {
    const weft_type a = call->a->type, b = call->b->type, c = call->c->type;
    if ((a != WEFT_S8 && a != WEFT_U8) || b != WEFT_S8)
        return refuse_types(call, WEFT_INVALID, "integers need s8 or u8 by s8");
    if (!fits_f32(c) && !is_integer(c))
        return fail(WEFT_INVALID, "c is %s: integer sums go into s32, s8, u8, f32, f16 or bf16",
                    weft_type_name(c));
    if (c == WEFT_S32 && call->options->op_count)
        return fail(WEFT_INVALID, "c is s32, which takes no ops: they need another output");
    return WEFT_OK;
}

weft_status choose_accumulator(const matmul_call *call, problem *p) {
    const weft_type a = call->a->type, b = call->b->type, c = call->c->type;
    p->accumulator = WEFT_F32;
    if (is_quantized(call->b->format))
        return fits_f32(a) && fits_f32(c)
                   ? WEFT_OK
                   : refuse_types(call, WEFT_INVALID, "quantised weights need f32, f16 or bf16");
    if (is_integer(a) || is_integer(b) || is_integer(c)) {
        p->accumulator = WEFT_S32;
        return check_integers(call);
    }
    if (is_fp8(a) || is_fp8(b) || is_fp8(c))
        return is_fp8(a) && is_fp8(b) && fits_f32(c)
                   ? WEFT_OK
                   : refuse_types(call, WEFT_INVALID, "fp8 goes by fp8 into f32, f16 or bf16");
    if (!call->may_be_complex && (is_complex(a) || is_complex(b) || is_complex(c)))
        return refuse_types(call, WEFT_UNSUPPORTED, "only weft_gemm takes complex types");
    if (a == WEFT_F64 || b == WEFT_F64 || part_type(c) == WEFT_F64)
        p->accumulator = WEFT_F64;
    return WEFT_OK;
}

bool has_narrow_inputs(const problem *p) {
    return type_size(p->a.type) == 1 || is_quantized(p->b_format);
}
