#include "core/weights/packing.h"

#include "core/arithmetic.h"
#include "core/device.h"
#include "core/error.h"
#include "core/overlap.h"
#include "core/settings.h"
#include "core/types.h"

#include <stdlib.h>

enum { MEMORY_ALIGNMENT = 256, LARGEST_PADDING = 1024 };

weft_status read_pack_options(const weft_pack_options *given, weft_pack_options *options) {
    RETURN_IF_FAILED(read_sized("options", given, options, sizeof *options));
    if (options->threads < 0)
        return fail(WEFT_INVALID, "options.threads is %d: it cannot be negative", options->threads);
    options->device = device_or_cpu(options->device);
    return WEFT_OK;
}

/* An estimate from above, in floating point so that it cannot overflow itself. */
static bool is_too_large(const packing *job) {
    const quantization *q = &job->format.quantization;
    const int64_t k = max_i64(job->shape[job->rank - 2], q->depth), n = job->shape[job->rank - 1];
    double elements = 2 * ((double)k + LARGEST_PADDING) * ((double)n + LARGEST_PADDING);
    for (int32_t axis = 0; axis < job->rank - 2; axis++)
        elements *= (double)max_i64(job->shape[axis], 1);
    return elements > 0x1p56 || (q->reordered && k > INT32_MAX);
}

static void append_row_order(weft_format *format) {
    const int64_t alignment = MEMORY_ALIGNMENT / sizeof(float);
    format->matrix_elements = format->order_offset = round_up(format->matrix_elements, alignment);
    if (format->quantization.reordered)
        format->matrix_elements += round_up(format->quantization.depth, alignment);
}

weft_status lay_out(packing *job, bool has_second_half) {
    weft_format *format = &job->format;
    const int64_t k = job->shape[job->rank - 2], n = job->shape[job->rank - 1];
    if (!has_second_half && job->options.gated && n % 2)
        return fail(WEFT_INVALID, "b is %s: a gate needs an even number of columns",
                    format_shape(job->rank, job->shape).text);
    if (is_too_large(job))
        return fail(WEFT_INVALID, "b is %s: its packed size overflows",
                    format_shape(job->rank, job->shape).text);
    format->device = job->options.device;
    format->k = k;
    format->n = has_second_half ? 2 * n : n;
    format->gated = job->options.gated || has_second_half;
    RETURN_IF_FAILED(check_not_complex(format->type));
    format->device->backend->choose_format(format);
    if (is_quantized(format))
        append_row_order(format);

    const int64_t matrices = batch_of(job->rank, job->shape).count;
    job->bytes = (size_t)(matrices * format->matrix_elements * type_size(format->type));
    job->is_empty = matrices == 0 || k == 0 || n == 0;
    return WEFT_OK;
}

weft_status check_source(const packing *job, const char *name, const weft_tensor *source,
                         bool is_on_device) {
    byte_range range;
    RETURN_IF_FAILED(check_tensor(name, source, &range));
    RETURN_IF_FAILED(check_data(name, source, range));
    const backend *table = job->format.device->backend;
    void *memory = job->options.memory;
    if (!memory || job->is_empty || !(is_on_device || table == &cpu_backend))
        return WEFT_OK;
    const int64_t bytes = (int64_t)job->bytes;
    const int64_t distance = (int64_t)((uintptr_t)source->data - (uintptr_t)memory);
    const weft_tensor storage = weft_vector(memory, WEFT_U8, bytes);
    if ((table->has_addresses || distance == 0) &&
        tensors_overlap(&storage, (byte_range){0, bytes}, source, range, distance))
        return fail(WEFT_INVALID, "options.memory overlaps %s: weights cannot be packed in place",
                    name);
    return WEFT_OK;
}

static weft_status check_given_memory(const packing *job) {
    if (job->options.memory_size < job->bytes)
        return fail(WEFT_INVALID, "options.memory has %zu bytes but the packed weights need %zu",
                    job->options.memory_size, job->bytes);
    if (job->format.device->backend->has_addresses &&
        (uintptr_t)job->options.memory % MEMORY_ALIGNMENT)
        return fail(WEFT_INVALID, "options.memory is not aligned to %d bytes", MEMORY_ALIGNMENT);
    return WEFT_OK;
}

static weft_tensor packed_tensor(const packing *job, const weft_format *format, void *memory) {
    weft_tensor packed = {
        .data = memory, .type = format->type, .rank = job->rank, .format = format};
    packed.shape[job->rank - 2] = format->k;
    packed.shape[job->rank - 1] = format->n;
    int64_t stride = format->matrix_elements;
    for (int32_t axis = job->rank - 3; axis >= 0; axis--) {
        packed.shape[axis] = job->shape[axis];
        packed.stride[axis] = stride;
        stride *= job->shape[axis];
    }
    return packed;
}

static void free_format(weft_format *format) {
    weft_device_free(format->device, format->owned_memory);
    free(format);
}

weft_status make_packed(const packing *job, weight_writer *write, const void *source,
                        weft_tensor *packed) {
    if (!packed)
        return fail(WEFT_INVALID, "packed is a null pointer");
    if (job->options.memory && !job->is_empty)
        RETURN_IF_FAILED(check_given_memory(job));
    weft_format *format = malloc(sizeof *format);
    if (!format)
        return fail(WEFT_NO_MEMORY, "there is no memory for the format");
    *format = job->format;
    weft_status status = WEFT_OK;
    if (!job->options.memory && job->bytes)
        status = format->device->backend->alloc(format->device, job->bytes, &format->owned_memory);
    void *memory = job->options.memory ? job->options.memory : format->owned_memory;
    if (status == WEFT_OK && !job->is_empty)
        status = write(job, source, memory);
    if (status == WEFT_OK)
        *packed = packed_tensor(job, format, memory);
    else
        free_format(format);
    return status;
}

void weft_pack_free(weft_tensor *packed) {
    if (!packed || !packed->format)
        return;
    free_format((weft_format *)packed->format);
    *packed = (weft_tensor){0};
}

operand matrices_in(const weft_tensor *tensor, int32_t batch_rank) {
    operand x = {.data = tensor->data,
                 .offset = tensor->offset,
                 .type = tensor->type,
                 .row_stride = axis_stride(tensor, tensor->rank - 2),
                 .column_stride = axis_stride(tensor, tensor->rank - 1)};
    for (int32_t axis = 0; axis < batch_rank; axis++)
        x.batch_stride[axis] = axis_stride(tensor, tensor->rank - 2 - batch_rank + axis);
    return x;
}

batch_shape batch_of(int32_t rank, const int64_t *shape) {
    batch_shape batch = {.rank = rank - 2, .count = 1};
    for (int32_t axis = 0; axis < batch.rank; axis++)
        batch.count *= batch.size[axis] = shape[axis];
    return batch;
}

weft_status bring_to_host(weft_device *device, void *stream, weft_tensor *tensor, void **copy) {
    *copy = NULL;
    if (device->backend == &cpu_backend)
        return WEFT_OK;
    byte_range range;
    RETURN_IF_FAILED(check_tensor("b", tensor, &range));
    /* A handle can be read only from its start. */
    const int64_t first = device->backend->has_addresses ? range.begin : 0;
    const size_t bytes = (size_t)(range.end - first);
    *copy = malloc(bytes);
    if (!*copy)
        return fail(WEFT_NO_MEMORY, "there is no memory for a copy of %zu bytes", bytes);
    const char *memory = (const char *)tensor->data + first;
    tensor->data = *copy;
    tensor->offset -= first / type_size(tensor->type);
    return device->backend->download(device, *copy, memory, bytes, stream);
}
