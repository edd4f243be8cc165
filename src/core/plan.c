/* Plans. A run with the planned signature reuses the offer; any other is bid for again, so that it
 * gives the bits of the one-call form, and fits the workspace by the back end's bound. */
#include "core/arithmetic.h"
#include "core/call.h"
#include "core/dispatch.h"
#include "core/error.h"
#include "core/settings.h"
#include "core/shortcut.h"
#include "core/signature.h"

#include <stdlib.h>

/* What the options point to beside the ops, at today's sizes. */
typedef struct sides {
    weft_scaling scaling;
    weft_groups groups;
} sides;

#define SIDE(member)                                                                               \
    { #member, offsetof(sides, member) }
static const struct {
    const char *name;
    size_t offset;
} side_members[] = {SIDE(scaling.a_zero_points),  SIDE(scaling.b_zero_points),
                    SIDE(scaling.a_block_scales), SIDE(scaling.b_block_scales),
                    SIDE(groups.sizes),           SIDE(groups.a_rows),
                    SIDE(groups.c_rows)};
enum { SIDE_TENSORS = COUNT_OF(side_members) };

struct weft_plan {
    weft_tensor a, b, c;
    weft_options options;
    weft_op ops[WEFT_MAX_OPS];
    weft_tensor op_tensors[WEFT_MAX_OPS];
    sides sides;
    weft_tensor side_tensors[SIDE_TENSORS];
    quantization quantization; /* of b, whose format may be freed before the plan is */
    signature planned;         /* matches nothing if the output is empty */
    offer chosen;
    size_t workspace_size;
    weft_type shortcut_type; /* 0 unless runs may try the shortcut */
    bool is_prepared;        /* for the shortcut, at the planned sizes and strides */
    prepared_shortcut prepared;
    char kernel[]; /* options.kernel */
};

static bool op_has_tensor(const weft_op *op) {
    return step_has_tensor(op->kind) && op->kind != WEFT_OP_ADD_OUTPUT;
}

static const weft_tensor **side_tensor(sides *all, int32_t index) {
    return (const weft_tensor **)((char *)all + side_members[index].offset);
}

static weft_status read_sides(const weft_options *options, sides *all) {
    RETURN_IF_FAILED(read_sized("scaling", options->scaling, &all->scaling, sizeof all->scaling));
    return read_sized("groups", options->groups, &all->groups, sizeof all->groups);
}

static void keep_sides(weft_plan *plan) {
    read_sides(&plan->options, &plan->sides); /* as build_problem has */
    for (int32_t i = 0; i < SIDE_TENSORS; i++) {
        const weft_tensor **tensor = side_tensor(&plan->sides, i);
        plan->side_tensors[i] = *tensor ? **tensor : (weft_tensor){0};
        *tensor = *tensor ? &plan->side_tensors[i] : NULL;
    }
    plan->options.scaling = plan->options.scaling ? &plan->sides.scaling : NULL;
    plan->options.groups = plan->options.groups ? &plan->sides.groups : NULL;
}

static void keep_copies(weft_plan *plan, const matmul_call *call) {
    plan->a = *call->a;
    plan->b = *call->b;
    plan->c = *call->c;
    plan->options = *call->options;
    plan->options.ops = plan->ops;
    plan->quantization = call->b->format ? call->b->format->quantization : (quantization){0};
    for (int32_t i = 0; i < plan->options.op_count; i++) {
        plan->ops[i] = call->options->ops[i];
        if (op_has_tensor(&plan->ops[i])) {
            plan->op_tensors[i] = *plan->ops[i].tensor;
            plan->ops[i].tensor = &plan->op_tensors[i];
        }
    }
    keep_sides(plan);
    if (plan->options.kernel)
        plan->options.kernel =
            memcpy(plan->kernel, plan->options.kernel, strlen(plan->options.kernel) + 1);
}

/* A run may bring real strides where the plan's were zero, and an alpha where the plan's was. */
static weft_status size_workspace(matmul_call call, size_t *bytes) {
    const weft_tensor a = weft_array(NULL, call.a->type, call.a->rank, call.a->shape);
    const weft_tensor b = weft_array(NULL, call.b->type, call.b->rank, call.b->shape);
    call.a = &a;
    call.b = call.b->format ? call.b : &b;
    problem largest;
    RETURN_IF_FAILED(build_problem(&call, &largest));
    largest.k = a.shape[a.rank - 1];
    *bytes = bound_workspace(&largest);
    return WEFT_OK;
}

static weft_status create(const weft_tensor *a, const weft_tensor *b, const weft_tensor *c,
                          const weft_options *given, weft_plan **result) {
    if (!result)
        return fail(WEFT_INVALID, "plan is a null pointer");
    *result = NULL;
    weft_options options;
    RETURN_IF_FAILED(read_sized("options", given, &options, sizeof options));
    matmul_call call = {.a = a, .b = b, .c = c, .options = &options};
    problem p;
    offer chosen = {0};
    RETURN_IF_FAILED(build_problem(&call, &p));
    size_t workspace_size = 0;
    if (p.batch.count > 0) {
        RETURN_IF_FAILED(choose_kernel(&p, options.kernel, &chosen));
        RETURN_IF_FAILED(size_workspace(call, &workspace_size));
    }

    weft_plan *plan = malloc(sizeof *plan + (options.kernel ? strlen(options.kernel) + 1 : 0));
    if (!plan)
        return fail(WEFT_NO_MEMORY, "there is no memory for the plan");
    keep_copies(plan, &call);
    plan->planned = (signature){0};
    if (p.batch.count > 0)
        sign_problem(&p, &plan->planned);
    plan->chosen = chosen;
    const bool plain = is_plain_matrix(a, c->type) && is_plain_matrix(b, c->type);
    plan->shortcut_type = plain && options_allow_shortcut(&options) ? c->type : 0;
    weft_gemm_call product;
    describe_product(a, b, c, &product);
    plan->is_prepared = plan->shortcut_type && is_plain_matrix(c, c->type) &&
                        prepare_cpu_shortcut(&product, &options, &plan->prepared);
    plan->workspace_size = workspace_size > chosen.workspace ? workspace_size : chosen.workspace;
    *result = plan;
    return WEFT_OK;
}

weft_status weft_plan_create(const weft_tensor *a, const weft_tensor *b, const weft_tensor *c,
                             const weft_options *options, weft_plan **plan) {
    return result_of("plan_create", create(a, b, c, options, plan));
}

size_t weft_plan_workspace_size(const weft_plan *plan) {
    return plan ? plan->workspace_size : 0;
}

void weft_plan_free(weft_plan *plan) {
    free(plan);
}

static weft_status check_fits(const char *name, const weft_tensor *tensor,
                              const weft_tensor *planned) {
    if (tensor->type != planned->type)
        return fail(WEFT_INVALID, "%s has the type %s but the plan is for %s", name,
                    weft_type_name(tensor->type), weft_type_name(planned->type));
    if (!tensor->format != !planned->format)
        return fail(WEFT_INVALID, "%s is %spacked, unlike the plan's", name,
                    tensor->format ? "" : "not ");
    bool fits = tensor->rank == planned->rank;
    for (int32_t axis = 0; fits && axis < tensor->rank; axis++)
        fits = tensor->shape[axis] <= planned->shape[axis];
    if (!fits)
        return fail(WEFT_INVALID, "%s is %s but the plan is for at most %s", name,
                    shape_of(tensor).text, shape_of(planned).text);
    return WEFT_OK;
}

static weft_status check_same_ops(const weft_plan *plan, const weft_op *ops) {
    for (int32_t i = 0; i < plan->options.op_count; i++) {
        const weft_op *planned = &plan->ops[i];
        if (ops[i].kind != planned->kind ||
            (planned->kind == WEFT_OP_GATE && ops[i].activation != planned->activation))
            return fail(WEFT_INVALID, "ops[%d] is of another kind than the plan's", i);
        if (op_has_tensor(planned) && ops[i].tensor && ops[i].tensor->type != planned->tensor->type)
            return fail(WEFT_INVALID, "ops[%d] has another type than the plan's %s", i,
                        weft_type_name(planned->tensor->type));
    }
    return WEFT_OK;
}

static weft_status check_same_sides(const weft_plan *plan, const weft_options *options) {
    sides all;
    RETURN_IF_FAILED(read_sides(options, &all));
    for (int32_t i = 0; i < SIDE_TENSORS; i++) {
        const weft_tensor *given = *side_tensor(&all, i), *planned = &plan->side_tensors[i];
        if (!given != !planned->type)
            return fail(WEFT_INVALID, "%s is %s, unlike the plan's", side_members[i].name,
                        given ? "set" : "a null pointer");
        if (given)
            RETURN_IF_FAILED(check_fits(side_members[i].name, given, planned));
    }
    return WEFT_OK;
}

static weft_status check_same_quantization(const weft_plan *plan, const weft_format *format) {
    const quantization *q = &format->quantization, *planned = &plan->quantization;
    /* A K of one group or less shrinks the group to fit, and leaves nothing to reorder. */
    const bool has_shrunk = !q->reordered && q->depth <= q->group && q->group <= planned->group;
    if (q->scheme != planned->scheme || q->bits != planned->bits ||
        q->scale_type != planned->scale_type || q->depth > planned->depth ||
        (!has_shrunk && (q->group != planned->group || q->reordered != planned->reordered)))
        return fail(WEFT_INVALID, "b is not quantised in the way that the plan's was");
    return WEFT_OK;
}

__attribute__((noinline)) static weft_status run_plan(const weft_plan *plan, const weft_tensor *a,
                                                      const weft_tensor *b, const weft_tensor *c,
                                                      const weft_run *given) {
    if (!plan)
        return fail(WEFT_INVALID, "plan is a null pointer");
    weft_run run = {0};
    if (given)
        RETURN_IF_FAILED(read_sized("run", given, &run, sizeof run));
    weft_options options = plan->options;
    if (run.ops) {
        RETURN_IF_FAILED(check_same_ops(plan, run.ops));
        options.ops = run.ops;
    }
    if (run.stream)
        options.stream = run.stream;
    if (run.scaling)
        options.scaling = run.scaling;
    if (run.groups)
        options.groups = run.groups;
    options.workspace = run.workspace;
    options.workspace_size = run.workspace_size;

    matmul_call call = {.a = a, .b = b, .c = c, .options = &options, .will_run = true};
    problem p;
    RETURN_IF_FAILED(build_problem(&call, &p));
    RETURN_IF_FAILED(check_fits("a", a, &plan->a));
    RETURN_IF_FAILED(check_fits("b", b, &plan->b));
    RETURN_IF_FAILED(check_fits("c", c, &plan->c));
    if (b->format)
        RETURN_IF_FAILED(check_same_quantization(plan, b->format));
    if (run.scaling || run.groups)
        RETURN_IF_FAILED(check_same_sides(plan, &options));
    if (p.batch.count == 0)
        return WEFT_OK;
    signature own;
    sign_problem(&p, &own);
    return same_signature(&own, &plan->planned) ? run_kernel(&p, options.kernel, &plan->chosen)
                                                : choose_and_run(&p, options.kernel);
}

static bool is_plain_run(const weft_run *run) {
    return !run || (run->size == sizeof *run && !run->scaling && !run->groups);
}

static bool fits_shortcut(const weft_plan *plan, const weft_tensor *a, const weft_tensor *c) {
    return plan && a && c && c->type == plan->shortcut_type && c->shape[0] <= plan->c.shape[0] &&
           c->shape[1] <= plan->c.shape[1] && a->shape[1] <= plan->a.shape[1];
}

__attribute__((noinline)) static weft_status
run_unprepared(const weft_plan *plan, const weft_tensor *a, const weft_tensor *b,
               const weft_tensor *c, const weft_run *run) {
    if (is_plain_run(run) && fits_shortcut(plan, a, c) && tensor_shortcut(a, b, c, &plan->options))
        return WEFT_OK;
    return result_of("plan_run", run_plan(plan, a, b, c, run));
}

/* Non-zero unless the matrices are the same but for their data. It has no branches. */
static uint64_t difference(const weft_tensor *x, const weft_tensor *planned) {
    return (uint64_t)(x->offset | (x->shape[0] ^ planned->shape[0]) |
                      (x->shape[1] ^ planned->shape[1]) | (x->stride[0] ^ planned->stride[0]) |
                      (x->stride[1] ^ 1)) |
           (uint32_t)(x->type ^ planned->type) | (uint32_t)(x->rank ^ 2) | (uintptr_t)x->format;
}

weft_status weft_plan_run(const weft_plan *plan, const weft_tensor *a, const weft_tensor *b,
                          const weft_tensor *c, const weft_run *run) {
    if (plan && plan->is_prepared && a && b && c && is_plain_run(run) &&
        !(difference(a, &plan->a) | difference(b, &plan->b) | difference(c, &plan->c)) &&
        run_prepared_shortcut(&plan->prepared, a->data, b->data, c->data))
        return WEFT_OK;
    return run_unprepared(plan, a, b, c, run);
}
