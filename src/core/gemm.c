/* The 2-D entry point, for callers with BLAS's arguments in hand. */
#include "core/call.h"
#include "core/dispatch.h"
#include "core/error.h"
#include "core/settings.h"
#include "core/shortcut.h"

static weft_tensor tensor_of(weft_gemm_matrix x, weft_type type, int64_t rows, int64_t columns) {
    return (weft_tensor){.data = x.data,
                         .type = type,
                         .rank = 2,
                         .shape = {rows, columns},
                         .stride = {x.row_stride, x.column_stride}};
}

__attribute__((noinline)) static weft_status gemm(const weft_gemm_call *given,
                                                  const weft_options *given_options) {
    weft_gemm_call g;
    weft_options options;
    if (!given)
        return fail(WEFT_INVALID, "call is a null pointer");
    RETURN_IF_FAILED(read_sized("call", given, &g, sizeof g));
    RETURN_IF_FAILED(read_sized("options", given_options, &options, sizeof options));
    if (g.flags)
        return fail(WEFT_INVALID, "call.flags has the unknown bits %#x", g.flags);
    if (options.op_count)
        return fail(WEFT_INVALID, "options has ops, which only weft_matmul takes");

    const weft_op ops[] = {weft_scale(g.alpha[0]), weft_add_output(g.beta[0])};
    options.ops = ops;
    options.op_count = 2;
    const weft_tensor a = tensor_of(g.a, g.type, g.m, g.k), b = tensor_of(g.b, g.type, g.k, g.n);
    const weft_tensor c = tensor_of(g.c, g.type, g.m, g.n);
    matmul_call call = {.a = &a, .b = &b, .c = &c, .options = &options, .will_run = true};
    problem p;
    RETURN_IF_FAILED(build_problem(&call, &p));
    return choose_and_run(&p, options.kernel);
}

weft_status weft_gemm(const weft_gemm_call *call, const weft_options *options) {
    if (call && call->size == sizeof *call && !call->flags && options_allow_shortcut(options) &&
        cpu_shortcut(call))
        return WEFT_OK;
    return result_of("gemm", gemm(call, options));
}
