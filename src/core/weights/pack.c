/* weft_pack: plain weights, kept as they are or quantised. The layout is the back end's. */
#include "core/error.h"
#include "core/fold.h"
#include "core/weights/encodings.h"
#include "core/weights/source.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DEFAULT_GROUP = 128 };

static weft_status check_weights(const char *name, const weft_tensor *weights) {
    byte_range range;
    RETURN_IF_FAILED(check_tensor(name, weights, &range));
    return weights->format ? fail(WEFT_INVALID, "%s is packed already", name) : WEFT_OK;
}

static weft_status check_halves(const weft_tensor *b, const weft_tensor *second) {
    RETURN_IF_FAILED(check_weights("b", b));
    if (second)
        RETURN_IF_FAILED(check_weights("second_half", second));
    if (b->rank < 2)
        return fail(WEFT_INVALID, "b is %s: weights need a rank of 2 or more", shape_of(b).text);
    if (is_integer(b->type) && b->type != WEFT_S8)
        return fail(WEFT_INVALID, "b is %s: integer weights are s8", weft_type_name(b->type));
    if (second && !are_alike(b, second))
        return fail(WEFT_INVALID, "b is %s %s but second_half is %s %s: they must be alike",
                    weft_type_name(b->type), shape_of(b).text, weft_type_name(second->type),
                    shape_of(second).text);
    return WEFT_OK;
}

static weft_status choose_quantization(const weft_tensor *b, packing *job) {
    weft_pack_options *options = &job->options;
    const encoding_traits *traits = traits_of(options->encoding);
    if (!traits || traits->family != PLAIN_CODES)
        return fail(WEFT_INVALID, "options.encoding is %s: weft quantises to int8, int4 or mxfp4",
                    traits ? traits->name : "unknown");
    if (!is_wide_float(b->type))
        return fail(WEFT_INVALID, "b is %s: only f32, f64, f16 and bf16 are quantised",
                    weft_type_name(b->type));
    if (options->zero_points && traits->scheme == E2M1)
        return fail(WEFT_INVALID, "options.zero_points is set, but mxfp4 has none");
    if (options->group == 0)
        options->group = traits->group ? traits->group : DEFAULT_GROUP;
    if (traits->group ? options->group != traits->group : options->group < CODE_SLICE)
        return fail(WEFT_INVALID, "options.group is %" PRId64 ", but %s has groups of %s",
                    options->group, traits->name, traits->group ? "32" : "16 or more");

    /* Scales are 16-bit floats with the range of b, and likely a's type, which GPUs decode fastest.
     * Their coarseness costs nothing, since the codes are made for the rounded scale. */
    const weft_type scale_type = b->type == WEFT_F16 ? WEFT_F16 : WEFT_BF16;
    quantization *q = &job->format.quantization;
    *q = (quantization){.scheme = options->zero_points ? ZERO_POINT : traits->scheme,
                        .bits = traits->bits,
                        .scale_type = traits->scheme == E2M1 ? WEFT_F32 : scale_type};
    arrange_groups(q, b->shape[b->rank - 2], options->group, true);
    q->group = traits->group ? traits->group : q->group;
    job->format.type = WEFT_F32;
    return WEFT_OK;
}

static weft_status prepare(const weft_tensor *b, const weft_pack_options *given, packing *job) {
    *job = (packing){0};
    const weft_pack_options *options = &job->options;
    RETURN_IF_FAILED(read_pack_options(given, &job->options));
    RETURN_IF_FAILED(check_halves(b, options->second_half));
    job->rank = b->rank;
    memcpy(job->shape, b->shape, sizeof b->shape);
    job->format.type = b->type;
    if (options->encoding)
        RETURN_IF_FAILED(choose_quantization(b, job));
    else if (options->group || options->zero_points)
        return fail(WEFT_INVALID, "options.%s is set, but options.encoding is not",
                    options->group ? "group" : "zero_points");
    return lay_out(job, options->second_half != NULL);
}

weft_status weft_pack_size(const weft_tensor *b, const weft_pack_options *options, size_t *bytes) {
    packing job;
    RETURN_IF_FAILED(result_of("pack_size", bytes ? prepare(b, options, &job)
                                                  : fail(WEFT_INVALID, "bytes is a null pointer")));
    *bytes = job.bytes;
    return WEFT_OK;
}

static weft_status write_as_they_are(const packing *job, const void *source, void *memory) {
    const weft_pack_options *options = &job->options;
    const weft_tensor *b = source, *second = options->second_half;
    pack_job work = {
        .format = &job->format,
        .halves = {matrices_in(b, b->rank - 2), matrices_in(second ? second : b, b->rank - 2)},
        .destination = memory,
        .threading = {options->threads, options->parallel_for, options->pool},
        .stream = options->stream};
    if (!second && job->format.gated)
        work.halves[1].offset += job->format.n / 2 * work.halves[1].column_stride;
    operand *const halves[2] = {&work.halves[0], &work.halves[1]};
    work.batch = fold_batch(b->rank - 2, b->shape, halves, 2);
    return job->format.device->backend->pack(&work);
}

static weft_status write_quantized(const packing *job, const void *source, void *memory) {
    const weft_pack_options *options = &job->options;
    const weft_tensor *given[2] = {source, options->second_half};
    code_source floats = {
        .read = quantize_block, .encoding = options->encoding, .group = options->group};
    void *copies[2] = {NULL, NULL};
    weft_status status = WEFT_OK;
    for (int32_t half = 0; status == WEFT_OK && half < 2 && given[half]; half++) {
        weft_tensor weights = *given[half];
        status = bring_to_host(options->device, options->stream, &weights, &copies[half]);
        floats.halves[half].values = matrices_in(&weights, job->rank - 2);
    }
    if (!given[1])
        floats.halves[1] =
            (source_half){.values = floats.halves[0].values, .first_column = job->format.n / 2};
    if (status == WEFT_OK)
        status = write_codes(job, &floats, memory);
    free(copies[0]);
    free(copies[1]);
    return status;
}

static weft_status pack(const weft_tensor *b, const weft_pack_options *options,
                        weft_tensor *packed) {
    packing job;
    RETURN_IF_FAILED(prepare(b, options, &job));
    RETURN_IF_FAILED(check_source(&job, "b", b, true));
    if (job.options.second_half)
        RETURN_IF_FAILED(check_source(&job, "second_half", job.options.second_half, true));
    return make_packed(&job, job.options.encoding ? write_quantized : write_as_they_are, b, packed);
}

weft_status weft_pack(const weft_tensor *b, const weft_pack_options *options, weft_tensor *packed) {
    return result_of("pack", pack(b, options, packed));
}
