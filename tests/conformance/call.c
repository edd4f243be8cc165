/* Hands a trial to the library: packed or not, in one call or through a plan. */
#include <stdlib.h>

#include "trial.h"

typedef struct arguments {
    weft_op ops[WEFT_MAX_OPS];
    weft_options options;
    weft_tensor b;
} arguments;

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
}

static weft_pack_options pack_options_for(const trial *t, const target *device) {
    return (weft_pack_options){.size = sizeof(weft_pack_options),
                               .device = device->handle,
                               .gated = trial_gate(t) >= 0,
                               .threads = t->threads};
}

/* Only weft_pack can make a packed tensor, so this packs one element, repeated to b's shape. */
static void pack_stand_in(const trial *t, const target *device, weft_tensor *packed) {
    const weft_pack_options options = pack_options_for(t, device);
    buffer element = buffer_create_dirty(device, sizeof(double), false);
    weft_tensor b = t->b.view;
    b.data = element.data;
    b.offset = 0;
    memset(b.stride, 0, sizeof b.stride);
    if (weft_pack(&b, &options, packed) || weft_device_synchronize(device->handle, NULL))
        give_up(weft_last_error());
    buffer_free(&element);
}

bool trial_is_accepted(const trial *t, const subject *s) {
    if (!s->kernel)
        return true; /* any valid problem must run */
    arguments call;
    char text[64];
    prepare(&call, t, s);
    if (t->packing)
        pack_stand_in(t, s->device, &call.b);
    const weft_status status =
        weft_explain(&t->a.view, &call.b, &t->c.view, &call.options, text, sizeof text);
    if (t->packing)
        weft_pack_free(&call.b);
    return status != WEFT_UNSUPPORTED; /* other errors are for the run to report */
}

/* One half of b's columns, as an array of its own. */
static array half_of_b(const trial *t, int64_t which) {
    array half = t->b;
    half.storage.transposed ^= which && half.storage.padding; /* halves need not be alike */
    array_lay_out(&half, t->k, t->n, t->batch);
    half.values = t->b.values ? host_allocate(half.count, sizeof(double)) : NULL;
    for (int64_t i = 0; half.values && i < half.count; i++)
        half.values[i] = t->b.values[(i / t->n * 2 + which) * t->n + i % t->n];
    return half;
}

/* The source is gone on return, since packed weights must not need it. */
static weft_status pack(trial *t, const target *device, weft_tensor *packed, buffer *memory) {
    weft_pack_options options = pack_options_for(t, device);
    array halves[2] = {0}, *source = &t->b;
    if (t->packing == PACKED_FROM_HALVES) {
        halves[0] = half_of_b(t, 0);
        halves[1] = half_of_b(t, 1);
        array_upload(&halves[1], device);
        options.second_half = &halves[1].view;
        source = &halves[0];
    }
    array_upload(source, device);

    weft_status status = WEFT_OK;
    if (t->gives_memory) {
        status = weft_pack_size(&source->view, &options, &options.memory_size);
        *memory = buffer_create_dirty(device, options.memory_size, options.memory_size % 256 == 0);
        options.memory = memory->data;
    }
    if (!status)
        status = weft_pack(&source->view, &options, packed);
    if (!status)
        status = weft_device_synchronize(device->handle, NULL);
    array_unload(source);
    array_free(&halves[0]);
    array_free(&halves[1]);
    return status;
}

static void enlarge(trial *t) {
    t->m += (int64_t)(t->seed % 3) * 72;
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
    if (t->route != EXACT_PLAN) {
        status = plan_ahead(t, s, &call->b, &plan);
        run.ops = status ? NULL : call->ops;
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

static weft_status call_library(trial *t, const subject *s) {
    arguments call;
    buffer packed_memory = {0};
    prepare(&call, t, s);
    weft_status status = t->packing ? pack(t, s->device, &call.b, &packed_memory) : WEFT_OK;
    if (!status) {
        status = t->route == ONE_CALL ? weft_matmul(&t->a.view, &call.b, &t->c.view, &call.options)
                                      : run_through_plan(t, s, &call);
        if (!status)
            status = weft_device_synchronize(s->device->handle, NULL);
        if (t->packing)
            weft_pack_free(&call.b);
    }
    buffer_free(&packed_memory);
    return status;
}

static outcome collect(trial *t, const subject *s, weft_status status) {
    if (status == WEFT_UNSUPPORTED && s->kernel)
        return array_is_intact(&t->c) ? REFUSED : failure("a refused call changed the output");
    if (status)
        return failure("status %d: %s", (int)status, weft_last_error());

    t->result = host_allocate(t->c.count, sizeof(double));
    if (!array_download(&t->c, t->result))
        return failure("memory around or between the output's elements changed");
    bool intact = array_is_intact(&t->a) && array_is_intact(&t->b);
    for (int32_t i = 0; i < t->step_count; i++)
        intact &= array_is_intact(&t->steps[i].operand);
    return intact ? PASSED : failure("an input changed");
}

outcome trial_run(trial *t, const subject *s) {
    if (s->verbose)
        trial_print(t);
    array_upload(&t->a, s->device);
    if (!t->packing)
        array_upload(&t->b, s->device);
    array_upload(&t->c, s->device);
    for (int32_t i = 0; i < t->step_count; i++)
        if (has_own_operand(&t->steps[i]))
            array_upload(&t->steps[i].operand, s->device);

    const outcome result = collect(t, s, call_library(t, s));
    if (result == FAILED && !s->verbose)
        trial_print(t);
    return result;
}
