#include "entrant.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct call {
    weft_tensor a, b, c, bias;
    weft_op ops[2];
    int32_t op_count;
} call;

void require_weft(weft_status status) {
    if (status == WEFT_OK)
        return;
    fprintf(stderr, "%s\n", weft_last_error());
    exit(EXIT_FAILURE);
}

static void describe(const contest *c, const operands *x, call *result) {
    result->a = weft_matrix(x->a, c->type, c->m, c->k);
    result->b = c->b_is_nk ? weft_transposed(weft_matrix(x->b, c->type, c->n, c->k))
                           : weft_matrix(x->b, c->type, c->k, c->n);
    result->c = weft_matrix(x->c, c->type, c->m, c->fusion == SWIGLU ? c->n / 2 : c->n);
    result->bias = weft_vector(x->bias, c->type, c->n);
    result->ops[0] = c->fusion == SWIGLU ? weft_swiglu() : weft_add(&result->bias);
    result->ops[1] = c->fusion == BIAS_GELU ? weft_gelu() : weft_gelu_tanh();
    result->op_count = c->fusion == PLAIN ? 0 : c->fusion == SWIGLU ? 1 : 2;
}

entrant make_entrant(const contest *c, weft_options options) {
    entrant e = {.contest = *c};
    call shape;
    describe(c, &(operands){0}, &shape);
    options.ops = shape.ops;
    options.op_count = shape.op_count;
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
    const weft_run run = {sizeof run, now.ops, stream, e->workspace,
                          weft_plan_workspace_size(e->plan)};
    require_weft(weft_plan_run(e->plan, &now.a, &now.b, &now.c, &run));
}

void free_entrant(entrant *e, cudaStream_t stream) {
    weft_plan_free(e->plan);
    require_cuda(cudaFreeAsync(e->workspace, stream));
}
