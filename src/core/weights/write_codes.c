/* Takes quantised weights from their source to the back end's layout, a block at a time. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/weights/source.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Fewer weights than this take less time than starting a thread does. */
enum { WEIGHTS_FOR_THREADS = 1 << 20 };

typedef struct transcription {
    const weft_format *format;
    const code_source *source;
    batch_shape batch;
    int64_t first_matrix;
    char *image; /* of that matrix and those after it */
    atomic_bool met_non_finite;
} transcription;

void arrange_groups(quantization *q, int64_t k, int64_t group, bool are_consecutive) {
    q->reordered = group < k && (group % CODE_SLICE || !are_consecutive);
    q->group = round_up(max_i64(min_i64(group, k), 1), CODE_SLICE);
    q->depth = k;
    if (q->reordered) /* a k that would overflow here is refused for its size later */
        q->depth = divide_up(min_i64(k, (int64_t)1 << 56), group) * q->group;
}

void run_weight_tasks(const weft_pack_options *options, int64_t weights, int64_t count,
                      void (*run)(void *argument, int64_t task, int32_t seat), void *argument) {
    const cpu_threading threading = {weights < WEIGHTS_FOR_THREADS ? 1 : options->threads,
                                     options->parallel_for, options->pool};
    run_host_tasks(&threading, count, run, argument);
}

static char *matrix_in_image(const transcription *work, int64_t matrix) {
    const int64_t bytes = work->format->matrix_elements * type_size(work->format->type);
    return work->image + (matrix - work->first_matrix) * bytes;
}

/* Each group's last place counts the rows that it has been given, until its own turn comes. */
static void write_order(const transcription *work, int64_t matrix) {
    const quantization *q = &work->format->quantization;
    const code_source *source = work->source;
    int32_t *order = (int32_t *)row_order(work->format, matrix_in_image(work, matrix));
    memset(order, 0xFF, (size_t)q->depth * sizeof *order);
    const operand *index = &source->group_index;
    const int64_t first = matrix_offset(index, &work->batch, matrix);
    for (int32_t k = 0; k < work->format->k; k++) {
        const int64_t group = index->type
                                  ? ((const int32_t *)index->data)[first + k * index->column_stride]
                                  : k / source->group;
        int32_t *places = order + group * q->group;
        const int32_t taken = ~places[q->group - 1]--;
        places[taken] = k;
    }
    for (int64_t last = q->group - 1; last < q->depth; last += q->group)
        order[last] = order[last] < 0 ? -1 : order[last];
}

static view whole_matrix(const transcription *work, const operand *x, int64_t matrix) {
    return x->type ? matrix_view(x, &work->batch, matrix) : (view){0};
}

static void write_strip(void *argument, int64_t task, int32_t seat) {
    (void)seat;
    transcription *work = argument;
    const weft_format *format = work->format;
    const quantization *q = &format->quantization;
    const int64_t across = divide_up(half_columns(format), CODE_WIDTH), halves = 1 + format->gated;
    const int64_t matrix = work->first_matrix + task / across / halves;
    char *destination = matrix_in_image(work, matrix);

    code_block block = {.half = (int32_t)(task / across % halves),
                        .column = task % across * CODE_WIDTH};
    const source_half *half = &work->source->halves[block.half];
    const code_strip strip = {.q = q,
                              .encoding = work->source->encoding,
                              .k = format->k,
                              .group = work->source->group,
                              .values = whole_matrix(work, &half->values, matrix),
                              .scales = whole_matrix(work, &half->scales, matrix),
                              .zero_points = whole_matrix(work, &half->zero_points, matrix),
                              .first_column = half->first_column + block.column,
                              .columns =
                                  (int32_t)min_i64(CODE_WIDTH, half_columns(format) - block.column),
                              .order = q->reordered ? row_order(format, destination) : NULL};
    for (; block.row < q->depth; block.row += CODE_DEPTH) {
        if (!work->source->read(&strip, &block)) {
            work->met_non_finite = true;
            return;
        }
        const int64_t used = divide_up(min_i64(CODE_DEPTH, q->depth - block.row), CODE_SLICE);
        for (int64_t slice = used; slice < CODE_SLICES; slice++) {
            memset(block.codes[slice * CODE_SLICE / 4], 0, CODE_SLICE / 4 * sizeof *block.codes);
            memset(block.scale[slice], 0, sizeof *block.scale);
            memset(block.step[slice], 0, sizeof *block.step);
            memset(block.zero[slice], 0, sizeof *block.zero);
        }
        format->device->backend->put_codes(format, &block, destination);
    }
}

static weft_status write_matrices(const packing *job, transcription *work, int64_t count) {
    const weft_format *format = work->format;
    for (int64_t i = 0; format->quantization.reordered && i < count; i++)
        write_order(work, work->first_matrix + i);
    const int64_t strips = divide_up(half_columns(format), CODE_WIDTH) * (1 + format->gated);
    run_weight_tasks(&job->options, count * format->k * format->n, count * strips, write_strip,
                     work);
    if (work->met_non_finite)
        return fail(WEFT_INVALID,
                    "b holds a weight that is NaN, infinite, or 2^127 or more in size");
    return WEFT_OK;
}

/* One matrix at a time, so that a large batch needs little host memory, unless the memory is a
 * handle, which can be written only from its start. */
static weft_status write_and_upload(const packing *job, transcription *work, char *memory) {
    weft_device *device = job->format.device;
    const int64_t count = device->backend->has_addresses ? 1 : work->batch.count;
    const size_t bytes = job->bytes / (size_t)(work->batch.count / count);
    work->image = aligned_alloc(_Alignof(code_block), bytes);
    if (!work->image)
        return fail(WEFT_NO_MEMORY, "there is no memory to lay out %zu bytes in", bytes);
    weft_status status = WEFT_OK;
    for (; status == WEFT_OK && work->first_matrix < work->batch.count;
         work->first_matrix += count) {
        memset(work->image, 0, bytes);
        status = write_matrices(job, work, count);
        if (status == WEFT_OK)
            status = device->backend->upload(device, memory + (size_t)work->first_matrix * bytes,
                                             work->image, bytes, job->options.stream);
    }
    free(work->image);
    return status;
}

weft_status write_codes(const packing *job, const void *source, void *memory) {
    transcription work = {.format = &job->format,
                          .source = source,
                          .batch = batch_of(job->rank, job->shape),
                          .image = memory};
    return job->format.device->backend == &cpu_backend
               ? write_matrices(job, &work, work.batch.count)
               : write_and_upload(job, &work, memory);
}
