#include "entrant.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct call {
    weft_tensor a, b, c, bias, a_scales, b_scales;
    weft_scaling scaling;
    weft_op ops[2];
    int32_t op_count;
} call;

void require_weft(weft_status status) {
    if (status == WEFT_OK)
        return;
    fprintf(stderr, "%s\n", weft_last_error());
    exit(EXIT_FAILURE);
}

static void describe_scales(const contest *c, const operands *x, call *result) {
    const int64_t depth = (c->k + SCALE_BLOCK - 1) / SCALE_BLOCK,
                  width = (c->n + SCALE_BLOCK - 1) / SCALE_BLOCK;
    if (c->fusion == LINE_SCALES) {
        result->a_scales = weft_matrix(x->a_scales, WEFT_F32, c->m, 1);
        result->b_scales = weft_vector(x->b_scales, WEFT_F32, c->n);
        result->ops[0] = weft_mul(&result->a_scales);
        result->ops[1] = weft_mul(&result->b_scales);
        return;
    }
    result->a_scales = weft_transposed(weft_matrix(x->a_scales, WEFT_F32, depth, c->m));
    result->b_scales = weft_transposed(weft_matrix(x->b_scales, WEFT_F32, width, depth));
    result->b_scales.stride[1] = b_scale_pitch(c);
    result->scaling =
        (weft_scaling){sizeof result->scaling, NULL, NULL, &result->a_scales, &result->b_scales};
    result->op_count = 0;
}

static const weft_scaling *scaling_of(const contest *c, const call *described) {
    return c->fusion == BLOCK_SCALES ? &described->scaling : NULL;
}

static void describe(const contest *c, const operands *x, call *result) {
    result->a = weft_matrix(x->a, c->type, c->m, c->k);
    result->b = c->b_is_nk ? weft_transposed(weft_matrix(x->b, c->type, c->n, c->k))
                           : weft_matrix(x->b, c->type, c->k, c->n);
    if (c->encoding) {
        result->b = c->packed;
        result->b.data = x->packed;
    }
    result->c = weft_matrix(x->c, c->output, c->m, c->fusion == SWIGLU ? c->n / 2 : c->n);
    result->bias = weft_vector(x->bias, c->output, c->n);
    result->ops[0] = c->fusion == SWIGLU ? weft_swiglu() : weft_add(&result->bias);
    result->ops[1] = c->fusion == BIAS_GELU ? weft_gelu() : weft_gelu_tanh();
    result->op_count = c->fusion == PLAIN ? 0 : c->fusion == SWIGLU ? 1 : 2;
    if (c->fusion >= LINE_SCALES)
        describe_scales(c, x, result);
}

entrant make_entrant(const contest *c, weft_options options) {
    entrant e = {.contest = *c};
    call shape;
    describe(c, &(operands){0}, &shape);
    options.ops = shape.ops;
    options.op_count = shape.op_count;
    options.scaling = scaling_of(c, &shape);
    options.precision = c->precision;
    require_weft(weft_plan_create(&shape.a, &shape.b, &shape.c, &options, &e.plan));
    require_weft(weft_explain(&shape.a, &shape.b, &shape.c, &options, e.choice, sizeof e.choice));
    e.choice[strcspn(e.choice, "\n")] = '\0';
    require_cuda(cudaMallocAsync(&e.workspace, weft_plan_workspace_size(e.plan), options.stream));
    return e;
}

void run_entrant(void *state, const operands *x, cudaStream_t stream) {
    const entrant *e = state;
    call now;
    describe(&e->contest, x, &now);
    const weft_run run = {.size = sizeof run,
                          .ops = now.ops,
                          .stream = stream,
                          .workspace = e->workspace,
                          .workspace_size = weft_plan_workspace_size(e->plan),
                          .scaling = scaling_of(&e->contest, &now)};
    require_weft(weft_plan_run(e->plan, &now.a, &now.b, &now.c, &run));
}

void free_entrant(entrant *e, cudaStream_t stream) {
    weft_plan_free(e->plan);
    require_cuda(cudaFreeAsync(e->workspace, stream));
}
