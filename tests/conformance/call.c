/* Hands a trial to the library: packed or not, in one call or through a plan. */
#include <pthread.h>
#include <stdlib.h>

#include "groups.h"
#include "packing.h"
#include "support/number.h"

typedef struct arguments {
    weft_op ops[WEFT_MAX_OPS];
    weft_scaling scaling;
    weft_groups groups;
    weft_options options;
    weft_tensor b;
} arguments;

static const weft_tensor *side_view(const trial *t, side which) {
    return t->sides[which].type ? &t->sides[which].view : NULL;
}

static void prepare_sides(arguments *call, const trial *t) {
    const weft_tensor *of_a = side_view(t, A_SCALING), *of_b = side_view(t, B_SCALING);
    call->scaling = is_fp8(t->a.type)
                        ? (weft_scaling){sizeof call->scaling, NULL, NULL, of_a, of_b}
                        : (weft_scaling){sizeof call->scaling, of_a, of_b, NULL, NULL};
    call->groups = (weft_groups){sizeof call->groups, side_view(t, GROUP_SIZES),
                                 side_view(t, A_ROWS), side_view(t, C_ROWS)};
    call->options.scaling = of_a || of_b ? &call->scaling : NULL;
    call->options.groups = is_grouped(t) ? &call->groups : NULL;
}

static void prepare(arguments *call, const trial *t, const subject *s) {
    for (int32_t i = 0; i < t->step_count; i++) {
        const step *current = &t->steps[i];
        call->ops[i] = current->op;
        if (takes_tensor(current->op.kind))
            call->ops[i].tensor = current->is_output ? &t->c.view : &current->operand.view;
    }
    call->b = t->b.view;
    call->options = (weft_options){.size = sizeof call->options,
                                   .ops = call->ops,
                                   .op_count = t->step_count,
                                   .reproducible = t->reproducible,
                                   .precision = t->precision,
                                   .threads = t->threads,
                                   .device = s->device->handle,
                                   .kernel = s->kernel};
    prepare_sides(call, t);
}

weft_status trial_explain(const trial *t, const subject *s, const weft_tensor *packed) {
    arguments call;
    char text[64];
    prepare(&call, t, s);
    return weft_explain(&t->a.view, packed ? packed : &call.b, &t->c.view, &call.options, text,
                        sizeof text);
}

bool trial_is_accepted(const trial *t, const subject *s) {
    if (!s->kernel)
        return true;
    weft_tensor packed = {0};
    weft_status status = t->packing ? pack_stand_in(t, s->device, &packed) : WEFT_OK;
    if (!status)
        status = trial_explain(t, s, t->packing ? &packed : NULL);
    weft_pack_free(&packed);
    return status != WEFT_UNSUPPORTED; /* other errors are for the run to report */
}

static void enlarge(trial *t) {
    t->m += (int64_t)(t->seed % 3) * 72;
    t->routing.a_height += (int64_t)(t->seed % 5) * 40;
    t->routing.c_height += (int64_t)(t->seed % 7) * 24;
    if (t->packing)
        return;
    t->n += (int64_t)(t->seed / 3 % 3) * 136;
    t->k += (int64_t)(t->seed / 9 % 3) * 264;
    for (int32_t axis = 0; axis < BATCH_AXES; axis++)
        t->batch[axis] += t->batch[axis] != 1;
}

static void transpose_one_array(trial *t) {
    array *const arrays[] = {&t->a, &t->b, &t->c, &t->steps[0].operand};
    arrays[t->seed % (has_own_operand(&t->steps[0]) ? 4 : 3)]->storage.transposed ^= true;
}

/* To the values for which a plan might leave work out: 0 and 1. */
static void change_factors(trial *t) {
    for (int32_t i = 0; i < t->step_count; i++) {
        weft_op *op = &t->steps[i].op;
        if (op->kind == WEFT_OP_SCALE || op->kind == WEFT_OP_ADD_OUTPUT)
            op->value[0] = op->value[0] == 0 || (op->kind == WEFT_OP_SCALE && t->seed / 27 % 3);
    }
}

/* A plan that covers `t`, but was made for another call and with no data. */
static weft_status plan_ahead(const trial *t, const subject *s, const weft_tensor *b,
                              weft_plan **plan) {
    trial planned = *t;
    if (t->route == LARGER_PLAN)
        enlarge(&planned);
    else if (t->route == OTHER_STRIDES)
        transpose_one_array(&planned);
    else
        change_factors(&planned);
    trial_lay_out(&planned);

    arguments call;
    prepare(&call, &planned, s);
    return weft_plan_create(&planned.a.view, t->packing ? b : &call.b, &planned.c.view,
                            &call.options, plan);
}

static weft_status run_through_plan(const trial *t, const subject *s, const arguments *call) {
    weft_plan *plan = NULL;
    weft_run run = {.size = sizeof run};
    weft_status status = WEFT_UNSUPPORTED;
    if (t->route != EXACT_PLAN)
        status = plan_ahead(t, s, &call->b, &plan);
    if (!status) {
        run.ops = call->ops;
        run.scaling = call->options.scaling;
        run.groups = call->options.groups;
    }
    /* A kernel for few rows, say, may refuse that other call. */
    if (t->route == EXACT_PLAN || (status == WEFT_UNSUPPORTED && s->kernel))
        status = weft_plan_create(&t->a.view, &call->b, &t->c.view, &call->options, &plan);
    if (status)
        return status;

    buffer workspace = {0};
    if (t->gives_memory) {
        const size_t skew = s->device->has_addresses ? t->seed / 81 % 3 : 0;
        run.workspace_size = weft_plan_workspace_size(plan);
        workspace = buffer_create_dirty(s->device, run.workspace_size + skew, true);
        run.workspace = (char *)workspace.data + skew;
    }
    status = weft_plan_run(plan, &t->a.view, &call->b, &t->c.view,
                           run.ops || run.workspace ? &run : NULL);
    if (!status)
        status = weft_device_synchronize(s->device->handle, NULL);
    buffer_free(&workspace);
    weft_plan_free(plan);
    return status;
}

static outcome judge_status(const trial *t, const subject *s, weft_status status) {
    if (status == WEFT_UNSUPPORTED && s->kernel)
        return array_is_intact(&t->c) ? REFUSED : failure("a refused call changed the output");
    return status ? failure("status %d: %s", (int)status, weft_last_error()) : PASSED;
}

static outcome multiply(const trial *t, const subject *s, const arguments *call) {
    const weft_status status = t->route == ONE_CALL
                                   ? weft_matmul(&t->a.view, &call->b, &t->c.view, &call->options)
                                   : run_through_plan(t, s, call);
    return judge_status(t, s, status ? status : weft_device_synchronize(s->device->handle, NULL));
}

typedef struct errand {
    const trial *t;
    const subject *s;
    const arguments *call;
    outcome result;
} errand;

static void *run_errand(void *argument) {
    errand *e = argument;
    e->result = multiply(e->t, e->s, e->call);
    return NULL;
}

static outcome multiply_where_asked(const trial *t, const subject *s, const arguments *call) {
    enum { SMALL_STACK = 128 * 1024, GUARD = 1 << 20 /* that no large frame leaps over */ };
    if (!t->on_small_stack)
        return multiply(t, s, call);
    errand e = {t, s, call, FAILED};
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, SMALL_STACK) ||
        pthread_attr_setguardsize(&attributes, GUARD) ||
        pthread_create(&thread, &attributes, run_errand, &e))
        give_up("cannot start a thread");
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    return e.result;
}

static outcome call_library(trial *t, const subject *s) {
    arguments call;
    prepare(&call, t, s);
    if (!t->packing)
        return multiply_where_asked(t, s, &call);

    buffer memory = {0};
    outcome result = judge_status(t, s, pack_b(t, s->device, &call.b, &memory));
    if (result == PASSED)
        result = unpack_b(t, s->device, &call.b);
    if (result == PASSED)
        result = multiply_where_asked(t, s, &call);
    weft_pack_free(&call.b);
    buffer_free(&memory);
    return result;
}

static outcome collect(trial *t) {
    row_source *sources = find_row_sources(t);
    bool *kept = sources ? host_allocate(t->c.size[ROW], sizeof *kept) : NULL;
    for (int64_t i = 0; sources && i < t->c.size[ROW]; i++)
        kept[i] = sources[i].group == UNREACHED;
    t->result = host_allocate(t->c.count, sizeof(double));
    bool intact = array_download(&t->c, kept, t->result);
    free(sources);
    free(kept);
    if (!intact)
        return failure("memory around or between the output's elements changed%s",
                       is_grouped(t) ? ", or a row that no group reaches" : "");

    array *inputs[MOST_INPUTS];
    for (int32_t i = list_inputs(t, inputs); i > 0; i--)
        intact &= array_is_intact(inputs[i - 1]);
    return intact && array_is_intact(&t->b) ? PASSED : failure("an input changed");
}

outcome trial_run(trial *t, const subject *s) {
    if (s->verbose)
        trial_print(t);
    array *inputs[MOST_INPUTS];
    for (int32_t i = list_inputs(t, inputs); i > 0; i--)
        array_upload(inputs[i - 1], s->device);
    if (!t->packing)
        array_upload(&t->b, s->device);
    array_upload(&t->c, s->device);

    outcome result = call_library(t, s);
    if (result == PASSED)
        result = collect(t);
    if (result == FAILED && !s->verbose)
        trial_print(t);
    return result;
}
