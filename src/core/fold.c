#include "core/fold.h"

static void remove_axis(batch_shape *batch, int32_t axis, operand *const *operands, int32_t count) {
    batch->rank--;
    for (; axis <= batch->rank; axis++) {
        const bool vacated = axis == batch->rank;
        batch->size[axis] = vacated ? 0 : batch->size[axis + 1];
        for (int32_t i = 0; i < count; i++)
            operands[i]->batch_stride[axis] = vacated ? 0 : operands[i]->batch_stride[axis + 1];
    }
}

static bool continues_next_axis(const batch_shape *batch, int32_t axis, operand *const *operands,
                                int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        const int64_t *stride = operands[i]->batch_stride;
        if (stride[axis] != stride[axis + 1] * batch->size[axis + 1])
            return false;
    }
    return true;
}

batch_shape fold_batch(int32_t rank, const int64_t *sizes, operand *const *operands,
                       int32_t operand_count) {
    batch_shape batch = {.rank = rank, .count = 1};
    for (int32_t axis = 0; axis < rank; axis++) {
        batch.size[axis] = sizes[axis];
        batch.count *= sizes[axis];
    }
    for (int32_t axis = rank - 1; axis >= 0; axis--) {
        if (batch.size[axis] == 1) {
            remove_axis(&batch, axis, operands, operand_count);
        } else if (axis + 1 < batch.rank &&
                   continues_next_axis(&batch, axis, operands, operand_count)) {
            batch.size[axis + 1] *= batch.size[axis];
            remove_axis(&batch, axis, operands, operand_count);
        }
    }
    return batch;
}

static bool continues_rows(int64_t rows, int32_t axis, operand *const *operands, int32_t count) {
    for (int32_t i = 0; rows > 1 && i < count; i++)
        if (operands[i]->batch_stride[axis] != operands[i]->row_stride * rows)
            return false;
    return true;
}

/* Those that go with b come first, and all the rest have the output's rows. */
typedef struct operand_list {
    operand *all[5 + WEFT_MAX_OPS];
    int32_t count, of_b;
} operand_list;

static void list_operands(problem *p, operand_list *list) {
    const bool scaled = p->scaling.kind != UNSCALED;
    list->count = 0;
    list->all[list->count++] = &p->b;
    if (scaled)
        list->all[list->count++] = &p->scaling.b;
    list->of_b = list->count;
    list->all[list->count++] = &p->a;
    list->all[list->count++] = &p->c;
    if (scaled)
        list->all[list->count++] = &p->scaling.a;
    for (int32_t i = 0; i < p->step_count; i++)
        if (step_has_tensor(p->steps[i].kind))
            list->all[list->count++] = &p->steps[i].tensor;
}

void fold_problem(problem *p, int32_t rank, const int64_t *sizes) {
    if (rank == 0) {
        p->batch = (batch_shape){.count = 1};
        return;
    }
    operand_list list;
    list_operands(p, &list);
    operand *const *operands = list.all;
    const int32_t count = list.count, of_b = list.of_b;
    p->batch = fold_batch(rank, sizes, operands, count);
    if (p->is_grouped)
        return;

    for (int32_t axis = p->batch.rank - 1; axis >= 0; axis--) {
        if (p->b.batch_stride[axis] || operands[of_b - 1]->batch_stride[axis] ||
            !continues_rows(p->m, axis, operands + of_b, count - of_b))
            continue;
        for (int32_t i = of_b; p->m == 1 && i < count; i++)
            operands[i]->row_stride = operands[i]->batch_stride[axis];
        p->m *= p->batch.size[axis];
        p->batch.count /= p->batch.size[axis];
        remove_axis(&p->batch, axis, operands, count);
    }
}
