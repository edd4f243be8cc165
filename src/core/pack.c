/* Packed weights: validation and ownership. The layout is the back end's. */
#include "core/arithmetic.h"
#include "core/device.h"
#include "core/error.h"
#include "core/fold.h"
#include "core/overlap.h"
#include "core/settings.h"
#include "core/types.h"

#include <stdlib.h>

enum { MEMORY_ALIGNMENT = 256, LARGEST_PADDING = 1024 };

typedef struct packing {
    weft_pack_options options;
    const weft_tensor *sources[2]; /* the second may be NULL */
    byte_range ranges[2];
    weft_format format;
    size_t bytes;
} packing;

static const char *const source_names[2] = {"b", "second_half"};

static weft_status check_sources(packing *job) {
    const weft_tensor *b = job->sources[0], *second = job->sources[1];
    for (int32_t i = 0; i < (second ? 2 : 1); i++) {
        RETURN_IF_FAILED(check_tensor(source_names[i], job->sources[i], &job->ranges[i]));
        if (job->sources[i]->format)
            return fail(WEFT_INVALID, "%s is packed already", source_names[i]);
    }
    if (b->rank < 2)
        return fail(WEFT_INVALID, "b is %s: weights need a rank of 2 or more", shape_of(b).text);
    if (is_integer(b->type) && b->type != WEFT_S8)
        return fail(WEFT_INVALID, "b is %s: integer weights are s8", weft_type_name(b->type));
    if (second && (second->type != b->type || second->rank != b->rank ||
                   memcmp(second->shape, b->shape, (size_t)b->rank * sizeof *b->shape) != 0))
        return fail(WEFT_INVALID, "b is %s %s but second_half is %s %s: they must be alike",
                    weft_type_name(b->type), shape_of(b).text, weft_type_name(second->type),
                    shape_of(second).text);
    if (!second && job->options.gated && b->shape[b->rank - 1] % 2)
        return fail(WEFT_INVALID, "b is %s: a gate needs an even number of columns",
                    shape_of(b).text);
    return WEFT_OK;
}

/* An estimate from above, in floating point so that it cannot overflow itself. */
static bool is_too_large(const weft_tensor *b) {
    double elements = 2;
    for (int32_t axis = 0; axis < b->rank; axis++)
        elements *= (double)b->shape[axis] + (axis >= b->rank - 2 ? LARGEST_PADDING : 0) +
                    (b->shape[axis] == 0);
    return elements > 0x1p56;
}

static weft_status prepare(const weft_tensor *b, const weft_pack_options *options, packing *job) {
    RETURN_IF_FAILED(read_sized("options", options, &job->options, sizeof job->options));
    if (job->options.threads < 0)
        return fail(WEFT_INVALID, "options.threads is %d: it cannot be negative",
                    job->options.threads);
    job->sources[0] = b;
    job->sources[1] = job->options.second_half;
    RETURN_IF_FAILED(check_sources(job));
    if (is_too_large(b))
        return fail(WEFT_INVALID, "b is %s: its packed size overflows", shape_of(b).text);

    job->format = (weft_format){.device = device_or_cpu(job->options.device),
                                .type = b->type,
                                .k = b->shape[b->rank - 2],
                                .n = b->shape[b->rank - 1] * (job->sources[1] ? 2 : 1),
                                .gated = job->options.gated || job->sources[1]};
    RETURN_IF_FAILED(check_device_takes(job->format.device, b->type));
    job->format.device->backend->choose_format(&job->format);
    job->bytes = (size_t)(job->format.matrix_elements * type_size(b->type));
    for (int32_t axis = 0; axis < b->rank - 2; axis++)
        job->bytes *= (size_t)b->shape[axis];
    return WEFT_OK;
}

weft_status weft_pack_size(const weft_tensor *b, const weft_pack_options *options, size_t *bytes) {
    packing job;
    RETURN_IF_FAILED(result_of("pack_size", bytes ? prepare(b, options, &job)
                                                  : fail(WEFT_INVALID, "bytes is a null pointer")));
    *bytes = job.bytes;
    return WEFT_OK;
}

static weft_status check_memory(const packing *job, int32_t source) {
    const weft_tensor *weights = job->sources[source];
    RETURN_IF_FAILED(check_data(source_names[source], weights, job->ranges[source]));
    void *memory = job->options.memory;
    const bool has_addresses = job->format.device->backend->has_addresses;
    if (!memory || job->bytes == 0)
        return WEFT_OK;
    if (job->options.memory_size < job->bytes)
        return fail(WEFT_INVALID, "options.memory has %zu bytes but the packed weights need %zu",
                    job->options.memory_size, job->bytes);
    if (has_addresses && (uintptr_t)memory % MEMORY_ALIGNMENT)
        return fail(WEFT_INVALID, "options.memory is not aligned to %d bytes", MEMORY_ALIGNMENT);
    const int64_t bytes = (int64_t)job->bytes;
    const int64_t distance = (int64_t)((uintptr_t)weights->data - (uintptr_t)memory);
    const weft_tensor storage =
        weft_vector(memory, weights->type, bytes / type_size(weights->type));
    if ((has_addresses || distance == 0) &&
        tensors_overlap(&storage, (byte_range){0, bytes}, weights, job->ranges[source], distance))
        return fail(WEFT_INVALID, "options.memory overlaps %s: weights cannot be packed in place",
                    source_names[source]);
    return WEFT_OK;
}

static operand source_operand(const weft_tensor *weights) {
    operand x = {.data = weights->data,
                 .offset = weights->offset,
                 .type = weights->type,
                 .row_stride = axis_stride(weights, weights->rank - 2),
                 .column_stride = axis_stride(weights, weights->rank - 1)};
    for (int32_t axis = 0; axis < weights->rank - 2; axis++)
        x.batch_stride[axis] = axis_stride(weights, axis);
    return x;
}

static weft_status fill(const packing *job, const weft_format *format, void *memory) {
    const weft_tensor *b = job->sources[0], *second = job->sources[1];
    const weft_pack_options *options = &job->options;
    pack_job work = {.format = format,
                     .halves = {source_operand(b), source_operand(second ? second : b)},
                     .destination = memory,
                     .threading = {options->threads, options->parallel_for, options->pool},
                     .stream = options->stream};
    if (!second && format->gated)
        work.halves[1].offset += format->n / 2 * work.halves[1].column_stride;
    operand *const halves[2] = {&work.halves[0], &work.halves[1]};
    work.batch = fold_batch(b->rank - 2, b->shape, halves, 2);
    return format->device->backend->pack(&work);
}

static weft_tensor packed_tensor(const weft_tensor *b, const weft_format *format, void *memory) {
    weft_tensor packed = {.data = memory, .type = b->type, .rank = b->rank, .format = format};
    packed.shape[b->rank - 2] = format->k;
    packed.shape[b->rank - 1] = format->n;
    int64_t stride = format->matrix_elements;
    for (int32_t axis = b->rank - 3; axis >= 0; axis--) {
        packed.shape[axis] = b->shape[axis];
        packed.stride[axis] = stride;
        stride *= b->shape[axis];
    }
    return packed;
}

static void free_format(weft_format *format) {
    if (format)
        weft_device_free(format->device, format->owned_memory);
    free(format);
}

static weft_status pack(const weft_tensor *b, const weft_pack_options *options,
                        weft_tensor *packed) {
    if (!packed)
        return fail(WEFT_INVALID, "packed is a null pointer");
    packing job;
    RETURN_IF_FAILED(prepare(b, options, &job));
    const bool empty = job.ranges[0].begin == job.ranges[0].end;
    for (int32_t source = 0; !empty && source < (job.sources[1] ? 2 : 1); source++)
        RETURN_IF_FAILED(check_memory(&job, source));

    weft_format *format = malloc(sizeof *format);
    if (!format)
        return fail(WEFT_NO_MEMORY, "there is no memory for the format");
    *format = job.format;
    weft_status status = WEFT_OK;
    if (!job.options.memory && job.bytes)
        status = format->device->backend->alloc(format->device, job.bytes, &format->owned_memory);
    void *memory = job.options.memory ? job.options.memory : format->owned_memory;
    if (status == WEFT_OK && !empty)
        status = fill(&job, format, memory);
    if (status == WEFT_OK)
        *packed = packed_tensor(b, format, memory);
    else
        free_format(format);
    return status;
}

weft_status weft_pack(const weft_tensor *b, const weft_pack_options *options, weft_tensor *packed) {
    return result_of("pack", pack(b, options, packed));
}

void weft_pack_free(weft_tensor *packed) {
    if (!packed || !packed->format)
        return;
    free_format((weft_format *)packed->format);
    *packed = (weft_tensor){0};
}
