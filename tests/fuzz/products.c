/* weft_matmul, plans and weft_gemm refuse a call and touch nothing, or write only c's elements.
 * They agree with weft_explain and with each other. Calls too large to run are still bid for. */
#include "draw_call.h"

enum { MOST_TERMS = 1 << 22, MOST_OUTPUT_BYTES = 1 << 20 };

static char before[MOST_OUTPUT_BYTES], first_result[MOST_OUTPUT_BYTES];

static void remember(const weft_tensor *c) {
    const extent output = extent_of(c);
    memcpy(before, output.begin, output.bytes);
}

/* Undoes the call, and requires that only a successful one changed anything, and only elements. */
static void restore(const weft_tensor *c, weft_status status) {
    const extent output = extent_of(c);
    const size_t size = (size_t)weft_type_bits(c->type) / 8;
    for (int64_t i = output.bytes && status == WEFT_OK ? element_count(c) : 0; i > 0; i--) {
        char *element = element_at(c, i - 1);
        memcpy(element, before + (element - output.begin), size);
    }
    REQUIRE(memcmp(output.begin, before, output.bytes) == 0);
}

static weft_status explain(const call *x) {
    static char text[WEFT_EXPLAIN_CAPACITY];
    return check_status("explain",
                        weft_explain(&x->a, &x->b, &x->c, &x->options, text, sizeof text));
}

/* For a valid call. */
static bool is_brief(const input *in, const call *x) {
    const weft_tensor *rows = x->groups.a_rows;
    return in->all_exist && (double)element_count(&x->c) * (double)x->a.shape[x->a.rank - 1] *
                                    (rows ? (double)rows->shape[0] + 1 : 1) <=
                                MOST_TERMS;
}

/* Leaves the output in first_result. */
static weft_status multiply(const call *x) {
    const extent output = extent_of(&x->c);
    remember(&x->c);
    const weft_status status =
        check_status("matmul", weft_matmul(&x->a, &x->b, &x->c, &x->options));
    memcpy(first_result, output.begin, output.bytes);
    restore(&x->c, status);
    return status;
}

static weft_status run_plan(const weft_plan *plan, const call *x, bool has_workspace) {
    const extent output = extent_of(&x->c);
    weft_run run = {sizeof run, x->ops, .scaling = x->options.scaling, .groups = x->options.groups};
    run.workspace_size = weft_plan_workspace_size(plan);
    run.workspace = has_workspace ? take_guarded(run.workspace_size) : NULL;
    const weft_status status =
        check_status("plan_run", weft_plan_run(plan, &x->a, &x->b, &x->c, &run));
    REQUIRE(status || memcmp(output.begin, first_result, output.bytes) == 0);
    REQUIRE(!status || !strstr(weft_last_error(), "workspace"));
    restore(&x->c, status);
    return status;
}

/* The same bytes with other sizes give a call that the plan may or may not cover. */
static void run_another(input in, sizes s, const call *planned, const weft_plan *plan) {
    call x;
    draw_call(&in, s, &x);
    const weft_options *own = &x.options, *other = &planned->options;
    const bool has_like_options = own->op_count == other->op_count &&
                                  !own->scaling == !other->scaling &&
                                  !own->groups == !other->groups;
    if (has_like_options && explain(&x) == WEFT_OK && is_brief(&in, &x)) {
        const weft_status status = multiply(&x);
        REQUIRE(run_plan(plan, &x, true) || status == WEFT_OK);
    }
    weft_pack_free(&x.w.packed);
}

static void fuzz_matmul(input *in, bool varies, bool has_workspace) {
    const sizes s = draw_sizes(in), other = varies ? draw_sizes(in) : s;
    const input start = *in;
    call x;
    draw_call(in, s, &x);
    const weft_status verdict = explain(&x);
    weft_plan *plan = NULL;
    REQUIRE(check_status("plan_create", weft_plan_create(&x.a, &x.b, &x.c, &x.options, &plan)) ==
            verdict);
    if (verdict) {
        REQUIRE(multiply(&x) != WEFT_OK);
    } else if (varies) {
        run_another(start, other, &x, plan);
    } else if (is_brief(in, &x)) {
        const weft_status status = multiply(&x);
        REQUIRE(run_plan(plan, &x, has_workspace) == status);
    }
    weft_plan_free(plan);
    weft_pack_free(&x.w.packed);
}

static weft_gemm_matrix as_matrix(const weft_tensor *x) {
    return (weft_gemm_matrix){extent_of(x).bytes ? element_at(x, 0) : x->data, x->stride[0],
                              x->stride[1]};
}

static bool has_form(const weft_tensor *x, weft_type type, int64_t rows, int64_t columns) {
    return x->type == type && x->rank == 2 && x->shape[0] == rows && x->shape[1] == columns;
}

static void fuzz_gemm(input *in) {
    static const weft_type types[] = {WEFT_F32, WEFT_F64, WEFT_C64, WEFT_C128, WEFT_BF16, WEFT_S8};
    const sizes s = draw_sizes(in);
    const shape none = {0};
    call x = {.options = draw_options(in)};
    weft_gemm_call g = {.size = sizeof g, .m = s.m, .n = s.n, .k = s.k};
    g.type = DRAW_CHOICE(in, types);
    g.flags = (uint32_t)draw_instead_of(in, draw_byte(in) % 2 ? draw_byte(in) % 16 : 0);
    for (int32_t part = 0; part < 4; part++)
        (part < 2 ? g.alpha : g.beta)[part % 2] = draw_factor(in);
    x.a = *draw_tensor(in, g.type, with_matrix(none, s.m, s.k), NUMBERS);
    x.b = *draw_tensor(in, g.type, with_matrix(none, s.k, s.n), NUMBERS);
    x.c = *draw_tensor(in, g.type, with_matrix(none, s.m, s.n), NUMBERS);
    draw_aliasing(in, &x.a, &x.c);
    if (!has_form(&x.a, g.type, s.m, s.k) || !has_form(&x.b, g.type, s.k, s.n) ||
        !has_form(&x.c, g.type, s.m, s.n))
        return;
    g.a = as_matrix(&x.a), g.b = as_matrix(&x.b), g.c = as_matrix(&x.c);

    /* What has no memory may be passed only in a call that must be refused. */
    const weft_tensor c = x.c;
    const bool may_run = is_brief(in, &x);
    x.a.type = x.b.type = x.c.type = WEFT_F32;
    x.a.offset = x.b.offset = x.c.offset = 0;
    x.options.kernel = may_run ? x.options.kernel : NULL;
    if (!may_run && explain(&x) != WEFT_INVALID)
        return;
    remember(&c);
    const weft_status status = check_status("gemm", weft_gemm(&g, &x.options));
    REQUIRE(may_run || status);
    restore(&c, status);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input in = start_input(data, size, false);
    const int way = draw_byte(&in) % 5;
    if (way == 4)
        fuzz_gemm(&in);
    else
        fuzz_matmul(&in, way == 3, way != 2);
    return 0;
}
