/* The entry points that measure a device's limits. */
#include "core/device.h"
#include "core/error.h"
#include "core/settings.h"
#include "core/tensor.h"
#include "core/types.h"

static weft_status prepare_measurement(const weft_options *given, const double *result,
                                       weft_options *options) {
    RETURN_IF_FAILED(read_sized("options", given, options, sizeof *options));
    if (!result)
        return fail(WEFT_INVALID, "the place for the result is a null pointer");
    if (options->threads < 0)
        return fail(WEFT_INVALID, "options.threads is %d: it cannot be negative", options->threads);
    options->device = device_or_cpu(options->device);
    return WEFT_OK;
}

weft_status weft_measure_peak(weft_type type, const weft_options *options, double *flops) {
    weft_options o;
    if (!type_size(type))
        return fail(WEFT_INVALID, "measure_peak: %d is not a type", (int)type);
    if (type == WEFT_S32)
        return fail(WEFT_INVALID, "measure_peak: s32 is a type of sums, not of inputs");
    RETURN_IF_FAILED(result_of("measure_peak", prepare_measurement(options, flops, &o)));
    RETURN_IF_FAILED(result_of("measure_peak", check_not_complex(type)));
    return result_of("measure_peak", o.device->backend->measure_peak(o.device, type, &o, flops));
}

weft_status weft_measure_bandwidth(const weft_options *options, double *bytes_per_second) {
    weft_options o;
    RETURN_IF_FAILED(
        result_of("measure_bandwidth", prepare_measurement(options, bytes_per_second, &o)));
    return result_of("measure_bandwidth",
                     o.device->backend->measure_bandwidth(o.device, &o, bytes_per_second));
}
