#include "cuda/staging.h"

#include "core/arithmetic.h"
#include "core/types.h"

#include <math.h>

/* Lines that begin on cache lines load faster, and are padded so while that costs no more. */
enum { MAX_PADDING_BYTES = 8 << 20, MAX_PADDED_LINES = MAX_PADDING_BYTES / LINE_BYTES };

int64_t matrix_count(const batch_shape *batch, const int64_t *batch_stride) {
    int64_t count = 1;
    for (int32_t axis = 0; axis < batch->rank; axis++)
        count *= batch_stride[axis] ? batch->size[axis] : 1;
    return count;
}

/* An input's elements, or if `distinct`, those that broadcasting does not repeat. */
static double elements_of(const operand *x, int64_t rows, int64_t columns, bool distinct) {
    return (double)(distinct && !x->row_stride ? 1 : rows) *
           (double)(distinct && !x->column_stride ? 1 : columns);
}

/* A gathered a counts with the rows that are taken from it. */
static double operand_bytes(const problem *p, bool distinct) {
    const double a = (double)(matrix_count(&p->batch, p->a.batch_stride) * type_size(p->a.type));
    const double b = (double)(matrix_count(&p->batch, p->b.batch_stride) * type_size(p->b.type));
    const double c = (double)(matrix_count(&p->batch, p->c.batch_stride) * type_size(p->c.type));
    const double weights = decodes_weights(p)
                               ? (double)p->b_format->matrix_elements
                               : elements_of(&p->b, p->k, p->n, distinct && !p->b_format);
    return a * elements_of(&p->a, p->m, p->k, distinct) + b * weights +
           c * (double)p->m * (double)output_columns(p);
}

/* A broadcast input is worth writing out while any GPU has room for it. Under `reproducible` it
 * always is, since the kernels that read it in place may have other bits. */
double scratch_limit(const problem *p) {
    const double most_repeated = 0x1p31, allowance = 64 << 20;
    return fmin(operand_bytes(p, false), operand_bytes(p, !p->reproducible) + most_repeated) +
           allowance;
}

bool is_beyond_copying(const problem *p) {
    return operand_bytes(p, false) > 0x1p48;
}

int64_t common_batch_stride(const batch_shape *batch, const int64_t *batch_stride,
                            int64_t *extent) {
    int64_t common = 0, span = 0;
    for (int32_t axis = 0; axis < batch->rank; axis++) {
        span += (batch->size[axis] - 1) * batch_stride[axis];
        for (int64_t other = abs_i64(batch_stride[axis]); other;) {
            const int64_t rest = common % other;
            common = other;
            other = rest;
        }
    }
    *extent = common ? span / common + 1 : 1;
    return common;
}

/* Whether `lines` lines of `length` elements are runs of aligned vectors that do not overlap. */
static bool has_aligned_lines(int64_t length, int64_t element_stride, int64_t lines, int64_t pitch,
                              int64_t size) {
    return (element_stride == 1 || length == 1) &&
           (lines == 1 || (pitch >= length && is_vector_stride(pitch * size)));
}

static bool has_aligned_batch(const batch_shape *batch, const view *v) {
    for (int32_t axis = 0; axis < batch->rank; axis++)
        if (v->batch_stride[axis] < 0)
            return false;
    int64_t extent = 0;
    const int64_t stride = common_batch_stride(batch, v->batch_stride, &extent);
    return is_vector_stride(stride * type_size(v->type)) && extent <= INT32_MAX;
}

/* A copy keeps the source's order where it can, which makes it a plain run of vectors. */
static bool copy_is_transposed(const product *x, const input *in) {
    const int64_t lines = matrix_count(&x->problem->batch, in->view.batch_stride) * x->k;
    return in->may_transpose && in->view.row_stride == 1 && in->view.column_stride != 1 &&
           in->rows * type_size(x->element) >= LINE_BYTES && lines <= MAX_PADDED_LINES;
}

/* Lines aligned to only 16 bytes cost L2 twice the requests. Copying such an input pays if it is
 * much the smaller one, and is read many times over. */
static bool is_worth_aligning(const product *x, const input *in, int64_t pitch_bytes) {
    enum { MANY_ROWS = 4096, SOME_ROWS = 128, DEEP = 1024 };
    const int64_t other_rows = x->m + x->n - in->rows;
    return pitch_bytes % (2 * VECTOR_BYTES) != 0 && in->rows >= SOME_ROWS && x->k >= DEEP &&
           other_rows >= max_i64(MANY_ROWS, 4 * in->rows);
}

static weft_type loaded_type(const product *x, const input *in) {
    return x->math & MATH_BYTES ? in->view.type : x->element;
}

/* Whether the kernel works out an address for each row, and so can follow any. */
static bool reads_each_row_alone(const product *x) {
    return x->kernel->family != FAMILY_WGMMA && x->kernel->family != FAMILY_THIN;
}

static void choose_layout(const product *x, input *in) {
    const view *v = &in->view;
    const bool any_alignment = x->kernel->code->any_alignment;
    /* Counted as a whole vector, an element makes every pitch aligned. */
    const int64_t size = any_alignment ? VECTOR_BYTES : type_size(x->element);
    const bool usable = v->type == loaded_type(x, in) && x->math != MATH_SPLIT &&
                        !(in->gathered && !reads_each_row_alone(x)) &&
                        (any_alignment || has_aligned_batch(&x->problem->batch, v));
    const bool plain =
        usable && has_aligned_lines(x->k, v->column_stride, in->stored_rows, v->row_stride, size);
    const bool transposed =
        usable && !plain && in->may_transpose &&
        has_aligned_lines(in->rows, v->row_stride, x->k, v->column_stride, size);
    in->is_unfit = (!plain && !transposed) ||
                   (!any_alignment &&
                    is_worth_aligning(x, in, (plain ? v->row_stride : v->column_stride) * size));
    in->transposed = in->is_unfit ? copy_is_transposed(x, in) : transposed;
}

/* Padding can make the copies of very short rows outgrow the operands. */
static bool has_room_for_copies(const product *x) {
    return !is_beyond_copying(x->problem) &&
           (double)(copy_bytes(x, &x->a) + copy_bytes(x, &x->b) + MAX_PARTIAL_BYTES +
                    WORKSPACE_ALIGNMENT) <= scratch_limit(x->problem);
}

void choose_layouts(product *x) {
    choose_layout(x, &x->a);
    choose_layout(x, &x->b);
    const bool takes_elements = reads_each_row_alone(x) && x->math != MATH_F64 &&
                                x->a.view.type == loaded_type(x, &x->a) &&
                                x->b.view.type == loaded_type(x, &x->b);
    if (takes_elements && (x->k == 0 || !has_room_for_copies(x)))
        x->a.stays = x->b.stays = true;
    x->b.stays |= x->b.reordered_by != 0;
}

int64_t padded_pitch(int64_t length, int64_t lines, int64_t size) {
    const bool whole_lines = length * size >= LINE_BYTES && lines <= MAX_PADDED_LINES;
    return round_up(length * size, whole_lines ? LINE_BYTES : VECTOR_BYTES) / size;
}

/* The shape of an input's copy; `batch`, `from` and `to` are left to the caller. */
static copy_job shape_of_copy(const product *x, const input *in) {
    const bool transposed = copy_is_transposed(x, in);
    const int64_t matrices = matrix_count(&x->problem->batch, in->view.batch_stride);
    copy_job job = {.type = loaded_type(x, in),
                    .rows = transposed ? x->k : in->rows,
                    .columns = transposed ? in->rows : x->k};
    job.pitch = padded_pitch(job.columns, matrices * job.rows, type_size(job.type));
    job.matrix_stride = job.rows * job.pitch;
    job.plane_stride = x->math == MATH_SPLIT ? matrices * job.matrix_stride : 0;
    return job;
}

int64_t plane_stride(const product *x, const input *in) {
    return x->math == MATH_SPLIT ? shape_of_copy(x, in).plane_stride : 0;
}

int64_t copy_bytes(const product *x, const input *in) {
    if (in->stays || (x->kernel->code->any_alignment && !in->is_unfit))
        return 0;
    const copy_job job = shape_of_copy(x, in);
    const int64_t elements =
        job.plane_stride
            ? SPLIT_PLANES * job.plane_stride
            : matrix_count(&x->problem->batch, in->view.batch_stride) * job.matrix_stride;
    return round_up(elements * type_size(job.type), WORKSPACE_ALIGNMENT);
}

int64_t copy_bytes_bound(arithmetic math, int64_t rows, int64_t k) {
    const int64_t plain = rows * round_up(k * type_size(element_of(math)), VECTOR_BYTES);
    const int64_t padded = plain + min_i64(plain, MAX_PADDING_BYTES);
    return round_up(padded * (math == MATH_SPLIT ? SPLIT_PLANES : 1), WORKSPACE_ALIGNMENT);
}

/* Of the kernel's vector loads. */
static bool is_out_of_reach(const product *x, const input *in) {
    return in->is_unfit ||
           (!x->kernel->code->any_alignment && (uintptr_t)in->view.data % VECTOR_BYTES);
}

bool must_copy(const product *x, const input *in) {
    return !in->stays && is_out_of_reach(x, in);
}

void divide_into_pieces(copy_job *job, int64_t matrices) {
    job->by_vectors = job->from.type == job->type && !job->plane_stride &&
                      (job->from.column_stride == 1 || job->columns == 1);
    const int64_t width = job->by_vectors ? VECTOR_BYTES / type_size(job->type) : COPY_TILE;
    const int64_t across = divide_up(job->columns, width);
    const int64_t down = job->by_vectors ? job->rows : divide_up(job->rows, COPY_TILE);
    job->across = make_divider(across);
    job->down = make_divider(down);
    job->pieces = matrices * down * across;
    job->blocks = divide_up(job->pieces, job->by_vectors ? COPY_THREADS * COPY_VECTORS : 1);
}

weft_status launch_copies(const gpu *g, copy_arguments *copies, weft_type type, void *stream) {
    const launch_shape shape = {.blocks = copies->jobs[0].blocks + copies->jobs[1].blocks};
    return launch(g, type == WEFT_F64 ? &copy_f64 : &copy_f32, shape, copies, stream);
}

/* Fills in the job, and makes the input its destination. */
static void redirect(const product *x, input *in, char *to, copy_job *job) {
    const batch_shape *batch = &x->problem->batch;
    view *v = &in->view;
    *job = shape_of_copy(x, in);
    in->transposed = copy_is_transposed(x, in);
    job->to = to;
    job->routes = in->gathered ? routes_of(x->problem) : (row_routes){0};
    in->gathered = in->is_unfit = false;
    in->stored_rows = in->rows;
    job->from = (view){.data = v->data,
                       .type = v->type,
                       .row_stride = in->transposed ? v->column_stride : v->row_stride,
                       .column_stride = in->transposed ? v->row_stride : v->column_stride};
    for (int32_t axis = 0; axis < batch->rank; axis++) {
        if (v->batch_stride[axis] == 0)
            continue;
        job->from.batch_stride[job->batch.rank] = v->batch_stride[axis];
        job->batch.size[job->batch.rank++] = make_divider(batch->size[axis]);
    }
    int64_t matrices = 1;
    for (int32_t axis = batch->rank - 1; axis >= 0; axis--) {
        if (v->batch_stride[axis] == 0)
            continue;
        v->batch_stride[axis] = matrices * job->matrix_stride;
        matrices *= batch->size[axis];
    }
    divide_into_pieces(job, matrices);
    v->data = to;
    v->type = job->type;
    v->row_stride = job->pitch;
    v->column_stride = job->pitch;
}

/* Gives axes of size one, whose strides mean nothing, those that the layout implies. */
static void settle_strides(const product *x, input *in) {
    int64_t *along = in->transposed ? &in->view.row_stride : &in->view.column_stride;
    int64_t *pitch = in->transposed ? &in->view.column_stride : &in->view.row_stride;
    *along = 1;
    if ((in->transposed ? x->k : in->stored_rows) == 1)
        *pitch = round_up(in->transposed ? in->rows : x->k, VECTOR_BYTES);
}

weft_status stage_inputs(product *x, char *workspace) {
    if (x->kernel->family == FAMILY_FMA)
        return WEFT_OK;
    copy_arguments copies = {0};
    input *inputs[] = {&x->a, &x->b};
    int32_t count = 0;
    for (int32_t i = 0; i < 2; i++) {
        if (must_copy(x, inputs[i])) {
            const int64_t bytes = copy_bytes(x, inputs[i]);
            redirect(x, inputs[i], workspace, &copies.jobs[count++]);
            workspace += bytes;
        }
        if (!is_out_of_reach(x, inputs[i]))
            settle_strides(x, inputs[i]);
    }
    return count ? launch_copies(x->gpu, &copies, x->element, x->problem->stream) : WEFT_OK;
}

direct_input direct_input_of(const product *x, const input *in) {
    const view *v = &in->view;
    const bool by_elements = is_out_of_reach(x, in), transposed = in->transposed && !by_elements;
    return (direct_input){.view = *v,
                          .rows = in->rows,
                          .gathered = in->gathered,
                          .transposed = transposed,
                          .by_elements = by_elements,
                          .dense = !in->gathered && (transposed ? v->column_stride == in->rows
                                                                : v->row_stride == x->k),
                          .reordered_by = in->reordered_by};
}
