#include "xe/general.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "xe/codes.h"

_Static_assert((int)SCALED_BLOCK == SCALE_BLOCK, "the kernel's blocks of scales are core's");

bool needs_general_kernel(const problem *p) {
    return is_fp8(p->a.type) || is_quantized(p->b_format) || p->is_grouped ||
           p->scaling.kind != UNSCALED || type_size(p->c.type) == 1;
}

static weft_status find_scaling(const problem *p, general_inputs *found) {
    const int64_t block = p->scaling.kind == BLOCK_SCALES ? SCALE_BLOCK : 1;
    const int64_t depth = divide_up(p->k, block);
    const matrices a = matrices_of(&p->scaling.a, activations_of(p).rows, depth);
    const matrices b = matrices_of(&p->scaling.b, depth, divide_up(p->n, block));
    found->described.a_scaling = a.layout;
    found->described.b_scaling = b.layout;
    found->buffers[A_SCALING] = a.buffer;
    found->buffers[B_SCALING] = b.buffer;
    if (a.layout.type)
        RETURN_IF_FAILED(check_matrices(p->device, "a's scaling", a, &p->batch, READS));
    return b.layout.type ? check_matrices(p->device, "b's scaling", b, &p->batch, READS) : WEFT_OK;
}

static weft_status find_vector(const problem *p, const char *name, const int32_t *handle,
                               int64_t offset, int64_t length, cl_mem *buffer) {
    *buffer = (cl_mem)handle;
    const matrices vector = {*buffer, {offset, 0, 1, .type = WEFT_S32}, 1, length, 0};
    return check_matrices(p->device, name, vector, &(batch_shape){.count = 1}, READS);
}

static weft_status find_routes(const problem *p, general_inputs *found) {
    const row_groups *g = &p->groups;
    found->described.routes = (routing){p->batch.count,   g->sizes_offset, g->a_rows_offset,
                                        g->c_rows_offset, g->a_height,     g->c_height};
    if (g->gathers)
        RETURN_IF_FAILED(find_vector(p, "groups.a_rows", g->a_rows, g->a_rows_offset, p->m,
                                     &found->buffers[A_ROWS]));
    if (g->scatters)
        RETURN_IF_FAILED(find_vector(p, "groups.c_rows", g->c_rows, g->c_rows_offset, p->m,
                                     &found->buffers[C_ROWS]));
    return find_vector(p, "groups.sizes", g->sizes, g->sizes_offset, p->batch.count,
                       &found->buffers[GROUP_SIZES]);
}

weft_status find_general_inputs(const problem *p, general_inputs *found) {
    *found = (general_inputs){.described.routes = {.a_height = p->m, .c_height = p->m}};
    if (p->k && is_quantized(p->b_format))
        found->described.weights = layout_of_codes(p->b_format);
    if (p->k && p->scaling.kind != UNSCALED)
        RETURN_IF_FAILED(find_scaling(p, found));
    return p->is_grouped ? find_routes(p, found) : WEFT_OK;
}
