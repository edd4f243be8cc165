#include "xe/matrices.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "xe/codes.h"
#include "xe/program.h"

_Static_assert((int)BATCH_AXES == MAX_BATCH_RANK, "views hold every batch axis");
_Static_assert((int)TYPE_F32 == WEFT_F32 && (int)TYPE_F64 == WEFT_F64 &&
                   (int)TYPE_F16 == WEFT_F16 && (int)TYPE_BF16 == WEFT_BF16 &&
                   (int)TYPE_S8 == WEFT_S8 && (int)TYPE_U8 == WEFT_U8 &&
                   (int)TYPE_S32 == WEFT_S32 && (int)TYPE_E4M3 == WEFT_E4M3 &&
                   (int)TYPE_E5M2 == WEFT_E5M2,
               "the kernels number the types as the API does");

view view_of(const operand *x) {
    view layout = {x->offset, x->row_stride, x->column_stride, .type = x->type};
    memcpy(layout.batch_stride, x->batch_stride, sizeof layout.batch_stride);
    return layout;
}

batch_sizes sizes_of(const batch_shape *batch) {
    batch_sizes sizes = {.rank = (uint32_t)batch->rank};
    for (int32_t axis = 0; axis < batch->rank; axis++)
        sizes.size[axis] = (uint32_t)batch->size[axis];
    return sizes;
}

matrices matrices_of(const operand *x, int64_t rows, int64_t columns) {
    return (matrices){x->data, view_of(x), rows, columns, .second_half = 0};
}

int64_t padded_columns(weft_type type, int64_t columns) {
    return round_up(columns, LINE_BYTES / type_size(type));
}

/* A packed matrix has K rows, and each half of a row starts on a cache line. */
static int64_t packed_half(const weft_format *format) {
    return padded_columns(format->type, half_columns(format));
}

static int64_t packed_pitch(const weft_format *format) {
    return packed_half(format) * (format->gated ? 2 : 1);
}

matrices activations_of(const problem *p) {
    return matrices_of(&p->a, p->is_grouped ? p->groups.a_height : p->m, p->k);
}

matrices shaped_like_output(const problem *p, const operand *x, int64_t columns) {
    return matrices_of(x, p->is_grouped ? p->groups.c_height : p->m, columns);
}

matrices weights_of(const problem *p) {
    matrices b = matrices_of(&p->b, p->k, p->n);
    b.second_half = p->gate == NO_GATE ? 0 : p->n / 2;
    if (is_quantized(p->b_format)) { /* only its extent counts */
        b.rows = b.layout.column_stride = 1;
        b.columns = p->b_format->matrix_elements;
    } else if (p->b_format) {
        b.columns = b.layout.row_stride = packed_pitch(p->b_format);
        b.layout.column_stride = 1;
        b.second_half = p->gate == NO_GATE ? 0 : b.columns / 2;
    }
    return b;
}

matrices transposed(matrices x) {
    matrices result = {x.buffer, x.layout, x.columns, x.rows, .second_half = 0};
    result.layout.row_stride = x.layout.column_stride;
    result.layout.column_stride = x.layout.row_stride;
    return result;
}

static void extend(int64_t range[2], int64_t length, int64_t stride) {
    range[stride > 0] += (length - 1) * stride;
}

weft_status check_matrices(const weft_device *device, const char *name, matrices x,
                           const batch_shape *batch, uint32_t uses) {
    int64_t range[2] = {x.layout.offset, x.layout.offset + 1};
    extend(range, x.rows, x.layout.row_stride);
    extend(range, x.columns, x.layout.column_stride);
    for (int32_t axis = 0; axis < batch->rank; axis++)
        extend(range, batch->size[axis], x.layout.batch_stride[axis]);
    const int64_t size = type_size(x.layout.type);
    RETURN_IF_FAILED(check_buffer(device, name, x.buffer, range[0] * size, range[1] * size));
    return check_use(device, name, x.buffer, uses);
}

matrices with_unit_strides(matrices x) {
    if (x.rows == 1)
        x.layout.row_stride = padded_columns(x.layout.type, x.columns);
    if (x.columns == 1)
        x.layout.column_stride = 1;
    return x;
}

bool has_block_layout(matrices x) {
    const int32_t size = (int32_t)type_size(x.layout.type);
    x = with_unit_strides(x);
    /* Heights are left to the bid, since no copy would change them. */
    weft_xe_surface surface = {
        .width = x.columns * size, .height = 1, .pitch = x.layout.row_stride * size};
    for (int32_t axis = 0; axis < BATCH_AXES; axis++)
        surface.base |= (uint64_t)(x.layout.batch_stride[axis] * size);
    return x.layout.column_stride == 1 && !weft_xe_check_surface(surface, size) &&
           !weft_xe_check_x(x.second_half, size);
}

bool starts_aligned(matrices x) {
    return x.layout.offset * type_size(x.layout.type) % LINE_BYTES == 0 && is_aligned(x.buffer);
}

int64_t distinct_matrices(const view *layout, const batch_shape *batch) {
    int64_t count = 1;
    for (int32_t axis = 0; axis < batch->rank; axis++)
        count *= layout->batch_stride[axis] ? batch->size[axis] : 1;
    return count;
}

static int64_t copy_pitch(matrices x) {
    return x.second_half ? 2 * padded_columns(x.layout.type, x.second_half)
                         : padded_columns(x.layout.type, x.columns);
}

int64_t copy_bytes(matrices x, const batch_shape *batch) {
    return distinct_matrices(&x.layout, batch) * x.rows * copy_pitch(x) * type_size(x.layout.type);
}

/* `to` has a column stride of 1. */
static weft_status copy_matrices(const submission *work, matrices from, const batch_shape *batch,
                                 cl_mem buffer, view to) {
    const copy_job job = {from.rows,   from.columns, padded_columns(from.layout.type, from.columns),
                          from.layout, to,           sizes_of(batch)};
    const argument arguments[] = {ARGUMENT(job), ARGUMENT(from.buffer), ARGUMENT(buffer)};
    const program code = make_program(copy_source);
    const int64_t tiles = divide_up(job.rows, COPY_TILE) * divide_up(job.padded_columns, COPY_TILE);
    return launch_kernel(work, &code,
                         &(launch){"copy", batch->count * tiles, COPY_GROUP, .arguments = arguments,
                                   COUNT_OF(arguments)});
}

weft_status repitch(const submission *work, matrices *x, const batch_shape *batch, cl_mem buffer,
                    int64_t offset) {
    const int64_t pitch = copy_pitch(*x);
    matrices copy = {buffer,
                     {offset / type_size(x->layout.type), pitch, 1, .type = x->layout.type},
                     x->rows,
                     pitch,
                     x->second_half ? pitch / 2 : 0};
    batch_shape distinct = {.rank = batch->rank, .count = 1};
    for (int32_t axis = batch->rank - 1; axis >= 0; axis--) {
        const bool repeats = x->layout.batch_stride[axis] == 0;
        copy.layout.batch_stride[axis] = repeats ? 0 : distinct.count * x->rows * pitch;
        distinct.size[axis] = repeats ? 1 : batch->size[axis];
        distinct.count *= distinct.size[axis];
    }

    matrices from = *x;
    view to = copy.layout;
    if (x->second_half) {
        from.columns = x->second_half;
        RETURN_IF_FAILED(copy_matrices(work, from, &distinct, buffer, to));
        from.layout.offset += x->second_half * from.layout.column_stride;
        to.offset += copy.second_half;
    }
    *x = copy;
    return copy_matrices(work, from, &distinct, buffer, to);
}

void choose_format(weft_format *format) {
    format->matrix_elements =
        is_quantized(format) ? code_elements(format) : format->k * packed_pitch(format);
}

int64_t packed_offset(const weft_format *format, int64_t k, int64_t column) {
    const int64_t half = half_columns(format);
    return k * packed_pitch(format) + column / half * packed_half(format) + column % half;
}

static weft_status pack_halves(const submission *work, const pack_job *job) {
    static const char *const names[] = {"b", "second_half"};
    const weft_format *format = job->format;
    view to = {.row_stride = packed_pitch(format), .column_stride = 1, .type = format->type};
    int64_t elements = format->matrix_elements;
    for (int32_t axis = job->batch.rank - 1; axis >= 0; axis--) {
        to.batch_stride[axis] = elements;
        elements *= job->batch.size[axis];
    }
    RETURN_IF_FAILED(check_buffer(work->device, "options.memory", job->destination, 0,
                                  elements * type_size(format->type)));
    RETURN_IF_FAILED(check_use(work->device, "options.memory", job->destination, READS | WRITES));
    if (!is_aligned(job->destination))
        return work->device->fail(WEFT_INVALID, "options.memory wraps memory that is not aligned");

    const int32_t count = format->gated ? 2 : 1;
    matrices halves[2];
    for (int32_t i = 0; i < count; i++) {
        halves[i] = matrices_of(&job->halves[i], format->k, format->n / count);
        RETURN_IF_FAILED(check_matrices(work->device, names[i], halves[i], &job->batch, READS));
    }
    for (int32_t i = 0; i < count; i++, to.offset += packed_half(format))
        RETURN_IF_FAILED(copy_matrices(work, halves[i], &job->batch, job->destination, to));
    return WEFT_OK;
}

weft_status pack_weights(const pack_job *job) {
    submission work;
    RETURN_IF_FAILED(begin_submission(job->format->device, job->stream, &work));
    return end_submission(&work, pack_halves(&work, job));
}
