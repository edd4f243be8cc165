#include "packing.h"

#include <inttypes.h>
#include <stdlib.h>

#include "support/number.h"
#include "weights.h"

/* Larger plain weights would show no more, and reading them back is slow. */
enum { MOST_READ_BACK = 1 << 15 };

static weft_pack_options options_for(const trial *t, const target *device) {
    weft_pack_options options = {.size = sizeof options,
                                 .device = device->handle,
                                 .gated = trial_gate(t) >= 0,
                                 .threads = t->threads};
    if (t->weights.by_quantizer) {
        options.encoding = t->weights.encoding;
        options.zero_points = t->weights.halves[0][ZERO_POINTS].type != 0;
        options.group = t->weights.group;
    }
    return options;
}

weft_status pack_stand_in(const trial *t, const target *device, weft_tensor *packed) {
    const weft_pack_options options = options_for(t, device);
    if (is_imported(t))
        return weights_import(t, &options, NULL, packed);

    /* One element, repeated to b's shape. */
    const double zero = 0;
    buffer element = buffer_create(device, sizeof zero, false);
    buffer_write(&element, &zero, sizeof zero);
    weft_tensor b = t->b.view;
    b.data = element.data;
    b.offset = 0;
    memset(b.stride, 0, sizeof b.stride);
    const weft_status status = weft_pack(&b, &options, packed);
    if (weft_device_synchronize(device->handle, NULL))
        give_up(weft_last_error());
    buffer_free(&element);
    return status;
}

/* One half of b's columns, as an array of its own. */
static array half_of_b(const trial *t, int64_t which) {
    array half = t->b;
    half.storage.transposed ^= which && half.storage.padding; /* halves need not be alike */
    array_lay_out(&half, t->k, t->n, t->batch);
    half.values = t->b.values ? host_allocate(half.count, sizeof(double)) : NULL;
    for (int64_t i = 0; half.values && i < half.count; i++)
        half.values[i] = t->b.values[(i / t->n * 2 + which) * t->n + i % t->n];
    return half;
}

static void give_memory(const target *device, weft_pack_options *options, buffer *memory) {
    *memory = buffer_create_dirty(device, options->memory_size, options->memory_size % 256 == 0);
    options->memory = memory->data;
}

weft_status pack_b(trial *t, const target *device, weft_tensor *packed, buffer *memory) {
    weft_pack_options options = options_for(t, device);
    weft_status status = WEFT_OK;
    if (is_imported(t)) {
        if (t->gives_memory) {
            status = weights_import(t, &options, &options.memory_size, NULL);
            give_memory(device, &options, memory);
        }
        return status ? status : weights_import(t, &options, NULL, packed);
    }

    array halves[2] = {0}, *source = &t->b;
    if (t->packing == PACKED_FROM_HALVES) {
        halves[0] = half_of_b(t, 0);
        halves[1] = half_of_b(t, 1);
        array_upload(&halves[1], device);
        options.second_half = &halves[1].view;
        source = &halves[0];
    }
    array_upload(source, device);
    if (t->gives_memory) {
        status = weft_pack_size(&source->view, &options, &options.memory_size);
        give_memory(device, &options, memory);
    }
    if (!status)
        status = weft_pack(&source->view, &options, packed);
    if (!status)
        status = weft_device_synchronize(device->handle, NULL);
    array_unload(source);
    array_free(&halves[0]);
    array_free(&halves[1]);
    return status;
}

/* Returns values in b's shape, or NULL after a failure. */
static double *read_back(const trial *t, const weft_tensor *packed) {
    const weft_pack_options options = {.size = sizeof options, .threads = t->threads};
    array plain = t->b;
    plain.type = packed->type;
    plain.repeated = 0;
    plain.values = NULL;
    array_lay_out(&plain, t->k, t->b.size[COLUMN], t->batch);
    array_upload(&plain, &host);
    double *values = host_allocate(plain.count, sizeof(double));
    const weft_status status = weft_unpack(packed, &plain.view, &options);
    if (status || !array_download(&plain, NULL, values)) {
        failure("%s", status ? weft_last_error() : "weft_unpack wrote around its output");
        free(values);
        values = NULL;
    }
    array_unload(&plain);
    return values;
}

static outcome compare_weights(const trial *t, const weft_tensor *packed, const char *problem) {
    double *values = read_back(t, packed);
    outcome result = values ? PASSED : FAILED;
    for (int64_t i = 0, n = t->b.size[COLUMN]; result == PASSED && i < t->b.count; i++)
        if (values[i] != t->b.values[i] && !(isnan(values[i]) && isnan(t->b.values[i])))
            result = failure("%s: matrix %" PRId64 ", row %" PRId64 ", column %" PRId64
                             " is %a and then %a",
                             problem, i / n / t->k, i / n % t->k, i % n, t->b.values[i], values[i]);
    free(values);
    return result;
}

/* The contract tests check the CPU's decoding against the formats' definitions. */
static outcome compare_with_cpu(trial *t) {
    weft_tensor packed;
    buffer memory = {0};
    outcome result = PASSED;
    const weft_status status = pack_b(t, &host, &packed, &memory);
    if (status == WEFT_OK) {
        result = compare_weights(t, &packed, "the device and the CPU decode differently");
        weft_pack_free(&packed);
    } else if (status != WEFT_UNSUPPORTED) {
        result = failure("on the CPU: %s", weft_last_error());
    }
    buffer_free(&memory);
    return result;
}

outcome unpack_b(trial *t, const target *device, const weft_tensor *packed) {
    if (!t->weights.encoding)
        return t->b.values && t->b.count <= MOST_READ_BACK
                   ? compare_weights(t, packed, "packing changed the weights")
                   : PASSED;
    double *decoded = read_back(t, packed);
    if (!decoded)
        return FAILED;
    free(t->b.values);
    t->b.values = decoded;
    return is_imported(t) && !device->is_cpu ? compare_with_cpu(t) : PASSED;
}
