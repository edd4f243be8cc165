/* The 2-D entry point, for callers with BLAS's arguments in hand. */
#include "core/call.h"
#include "core/dispatch.h"
#include "core/error.h"
#include "core/gemm_flags.h"
#include "core/settings.h"
#include "core/shortcut.h"
#include "core/types.h"

static weft_tensor tensor_of(weft_gemm_matrix x, weft_type type, int64_t rows, int64_t columns) {
    return (weft_tensor){.data = x.data,
                         .type = type,
                         .rank = 2,
                         .shape = {rows, columns},
                         .stride = {x.row_stride, x.column_stride}};
}

static weft_status check_flags(uint32_t flags) {
    if (flags & ~KNOWN_FLAGS)
        return fail(WEFT_INVALID, "call.flags has the unknown bits %#x", flags & ~KNOWN_FLAGS);
    if ((flags & TRIANGLE_FLAGS) == TRIANGLE_FLAGS)
        return fail(WEFT_INVALID, "call.flags names both triangles: for all of c, name neither");
    return WEFT_OK;
}

static weft_status add_own_properties(const weft_gemm_call *g, problem *p) {
    if (!is_complex(g->type) && !(g->flags & TRIANGLE_FLAGS))
        return WEFT_OK;
    if (p->device->backend != &cpu_backend)
        return fail(WEFT_UNSUPPORTED, "only the CPU has kernels for %s",
                    is_complex(g->type) ? "complex types" : "a triangular output");
    read_own_properties(g, p);
    return WEFT_OK;
}

__attribute__((noinline)) static weft_status gemm(const weft_gemm_call *given,
                                                  const weft_options *given_options) {
    weft_gemm_call g;
    weft_options options;
    if (!given)
        return fail(WEFT_INVALID, "call is a null pointer");
    RETURN_IF_FAILED(read_sized("call", given, &g, sizeof g));
    RETURN_IF_FAILED(read_sized("options", given_options, &options, sizeof options));
    RETURN_IF_FAILED(check_flags(g.flags));
    if (options.op_count || options.scaling || options.groups)
        return fail(WEFT_INVALID, "options has %s, which only weft_matmul takes",
                    options.op_count  ? "ops"
                    : options.scaling ? "scaling"
                                      : "groups");

    /* Of complex factors, the ops say only whether a and b are read. */
    const bool real = !is_complex(g.type), has_terms = g.alpha[0] != 0 || g.alpha[1] != 0;
    const weft_op ops[] = {{.kind = WEFT_OP_SCALE, .value = {real ? g.alpha[0] : has_terms}},
                           {.kind = WEFT_OP_ADD_OUTPUT, .value = {real ? g.beta[0] : 0}}};
    options.ops = ops;
    options.op_count = 2;
    const weft_tensor a = tensor_of(g.a, g.type, g.m, g.k), b = tensor_of(g.b, g.type, g.k, g.n);
    const weft_tensor c = tensor_of(g.c, g.type, g.m, g.n);
    matmul_call call = {
        .a = &a, .b = &b, .c = &c, .options = &options, .will_run = true, .may_be_complex = true};
    problem p;
    RETURN_IF_FAILED(build_problem(&call, &p));
    RETURN_IF_FAILED(add_own_properties(&g, &p));
    return choose_and_run(&p, options.kernel);
}

weft_status weft_gemm(const weft_gemm_call *call, const weft_options *options) {
    if (call && call->size == sizeof *call && options_allow_shortcut(options) &&
        (call->flags || is_complex(call->type) ? cpu_complex_or_triangle_shortcut(call, options)
                                               : cpu_shortcut(call, options)))
        return WEFT_OK;
    return result_of("gemm", gemm(call, options));
}
