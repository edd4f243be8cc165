#include "core/operands.h"

#include "core/backend.h"
#include "core/error.h"
#include "core/overlap.h"

weft_status check_input(const matmul_call *call, const problem *p, const char *name,
                        const weft_tensor *input, byte_range range) {
    RETURN_IF_FAILED(check_data(name, input, range));
    const int64_t distance = (int64_t)((uintptr_t)input->data - (uintptr_t)call->c->data);
    if (range.begin == range.end || distance >= call->c_range.end - range.begin ||
        distance <= call->c_range.begin - range.end ||
        (distance && !p->device->backend->has_addresses))
        return WEFT_OK;
    const weft_tensor storage = input->format ? packed_storage(input) : *input;
    if (tensors_overlap(call->c, call->c_range, &storage, range, distance))
        return fail(WEFT_INVALID, "c overlaps %s: the output must not share elements with an input",
                    name);
    return WEFT_OK;
}
