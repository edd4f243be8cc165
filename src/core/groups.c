#include "core/groups.h"

#include "core/backend.h"
#include "core/error.h"
#include "core/settings.h"

#include <inttypes.h>

static weft_status read_indices(const matmul_call *call, const problem *p, const char *name,
                                const weft_tensor *tensor, const int32_t **indices,
                                int64_t *offset) {
    byte_range range;
    RETURN_IF_FAILED(check_tensor(name, tensor, &range));
    if (tensor->type != WEFT_S32 || tensor->rank != 1)
        return fail(WEFT_INVALID, "%s is %s %s: it must be an s32 vector", name,
                    weft_type_name(tensor->type), shape_of(tensor).text);
    if (tensor->shape[0] > 1 && tensor->stride[0] != 1)
        return fail(WEFT_INVALID, "%s has the stride %" PRId64 ": it must be contiguous", name,
                    tensor->stride[0]);
    *offset = p->device->backend->has_addresses ? 0 : tensor->offset;
    *indices = tensor->data && range.begin != range.end
                   ? (const int32_t *)tensor->data + (tensor->offset - *offset)
                   : NULL;
    return call->will_run ? check_input(call, p, name, tensor, range) : WEFT_OK;
}

static weft_status check_shapes(const matmul_call *call, const problem *p, bool gated) {
    const weft_tensor *a = call->a, *b = call->b, *c = call->c;
    if (a->rank != 2 || b->rank != 3 || c->rank != 2)
        return fail(WEFT_INVALID,
                    "a is %s, b is %s and c is %s: groups need two matrices, and in b one for each",
                    shape_of(a).text, shape_of(b).text, shape_of(c).text);
    if (c->shape[1] != (gated ? p->n / 2 : p->n))
        return fail(WEFT_INVALID, "c is %s but the %sproduct with b (%s) has %" PRId64 " columns",
                    shape_of(c).text, gated ? "gated " : "", shape_of(b).text,
                    gated ? p->n / 2 : p->n);
    return WEFT_OK;
}

weft_status read_groups(const matmul_call *call, problem *p, bool gated) {
    weft_groups given;
    RETURN_IF_FAILED(read_sized("groups", call->options->groups, &given, sizeof given));
    RETURN_IF_FAILED(check_shapes(call, p, gated));
    row_groups *groups = &p->groups;
    *groups = (row_groups){.gathers = given.a_rows != NULL,
                           .scatters = given.c_rows != NULL,
                           .a_height = call->a->shape[0],
                           .c_height = call->c->shape[0]};
    RETURN_IF_FAILED(
        read_indices(call, p, "groups.sizes", given.sizes, &groups->sizes, &groups->sizes_offset));
    if (given.sizes->shape[0] != call->b->shape[0])
        return fail(WEFT_INVALID, "groups.sizes is %s but b is %s: each matrix needs a size",
                    shape_of(given.sizes).text, shape_of(call->b).text);
    if (given.a_rows)
        RETURN_IF_FAILED(read_indices(call, p, "groups.a_rows", given.a_rows, &groups->a_rows,
                                      &groups->a_rows_offset));
    if (given.c_rows)
        RETURN_IF_FAILED(read_indices(call, p, "groups.c_rows", given.c_rows, &groups->c_rows,
                                      &groups->c_rows_offset));

    const weft_tensor *from = given.a_rows ? given.a_rows : call->a;
    const weft_tensor *to = given.c_rows ? given.c_rows : call->c;
    if (from->shape[0] != to->shape[0])
        return fail(WEFT_INVALID, "%s is %s but %s is %s: they must have the same number of rows",
                    given.a_rows ? "groups.a_rows" : "a", shape_of(from).text,
                    given.c_rows ? "groups.c_rows" : "c", shape_of(to).text);
    p->m = groups->a_height ? from->shape[0] : 0; /* with no rows to read, all are skipped */
    return WEFT_OK;
}
