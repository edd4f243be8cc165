#include "xe/chain.h"

#include "core/arithmetic.h"
#include "xe/matrices.h"
#include "xe/program.h"

_Static_assert((int)OP_BUFFERS == WEFT_MAX_OPS, "each op may have a buffer");
_Static_assert((int)OP_SCALE == WEFT_OP_SCALE && (int)OP_MAX == WEFT_OP_MAX &&
                   (int)OP_TANH == WEFT_OP_TANH && (int)OP_SWAP_HALVES == WEFT_OP_GATE,
               "the kernels number the ops as the API does");

uint64_t bits_of_value(const problem *p, double value) {
    const union {
        double value;
        uint64_t bits;
    } wide = {value};
    const union {
        float value;
        uint32_t bits;
    } narrow = {(float)value};
    return p->accumulator == WEFT_F64 ? wide.bits : narrow.bits;
}

static instruction *append(chain *ops, int32_t op) {
    const int32_t index = ops->length++;
    instruction *added =
        &ops->pages[index / INSTRUCTIONS_PER_PAGE].instructions[index % INSTRUCTIONS_PER_PAGE];
    *added = (instruction){.op = op};
    return added;
}

static void append_step(chain *ops, const problem *p, const epilogue_step *step, int32_t buffer,
                        int64_t first_column) {
    instruction *added = append(ops, step->kind);
    added->value[0] = bits_of_value(p, step->value[0]);
    added->value[1] = bits_of_value(p, step->value[1]);
    if (step_has_tensor(step->kind)) {
        ops->buffers[buffer] = step->tensor.data;
        added->buffer = buffer;
        added->tensor = view_of(&step->tensor);
        added->tensor.offset += first_column * step->tensor.column_stride;
    }
}

weft_status compile_chain(const problem *p, chain *result) {
    result->length = 0;
    memset(result->buffers, 0, sizeof result->buffers);
    if (p->beta != 0) { /* an op that is not among the steps, so a buffer is left for it */
        const epilogue_step beta = {WEFT_OP_ADD_OUTPUT, .value = {p->beta}, .tensor = p->c};
        append_step(result, p, &beta, p->step_count, 0);
    }
    for (int32_t i = 0; i < p->step_count; i++) {
        const epilogue_step *step = &p->steps[i];
        if (step_has_tensor(step->kind)) {
            const matrices x =
                shaped_like_output(p, &step->tensor, i < p->gate ? p->n : output_columns(p));
            RETURN_IF_FAILED(check_matrices(p->device, "an op's tensor", x, &p->batch, READS));
        }
        if (i != p->gate) {
            append_step(result, p, step, i, 0);
            continue;
        }
        append(result, step->activation);
        append(result, OP_SWAP_HALVES);
        for (int32_t earlier = 0; earlier < i; earlier++)
            append_step(result, p, &p->steps[earlier], earlier, p->n / 2);
        append(result, OP_MULTIPLY_HALVES);
    }
    return WEFT_OK;
}

weft_status upload_chain(const submission *work, const chain *ops, cl_mem workspace) {
    const program code = make_program(copy_source);
    for (int64_t page = 0; page * INSTRUCTIONS_PER_PAGE < ops->length; page++) {
        const argument arguments[] = {ARGUMENT(ops->pages[page]), ARGUMENT(page),
                                      ARGUMENT(workspace)};
        RETURN_IF_FAILED(launch_kernel(
            work, &code,
            &(launch){"write_page", 1, 1, .arguments = arguments, COUNT_OF(arguments)}));
    }
    return WEFT_OK;
}
