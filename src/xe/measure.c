#include "xe/measure.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "xe/kernels/arguments.h"
#include "xe/memory.h"

#include <math.h>
#include <time.h>

/* A limit is the best that the device does, so noise is met by taking the fastest trial. */
enum { TRIALS = 3 };
static const double SHORTEST_TRIAL = 0.01; /* a thousand times what a launch takes */

static bool goes_to_dpas(const hardware *chip, weft_type type) {
    return chip->dpas && type_size(type) <= 2 && !is_fp8(type);
}

program measuring_program(const hardware *chip, weft_type type) {
    program code = make_program(measure_source);
    add_accumulator(&code, is_integer(type) ? WEFT_S32 : type == WEFT_F64 ? WEFT_F64 : WEFT_F32);
    if (goes_to_dpas(chip, type))
        add_dpas_input(&code, chip, type);
    return code;
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static weft_status time_kernel(const submission *work, const program *code, const launch *call,
                               double *fastest) {
    *fastest = INFINITY;
    for (int32_t trial = 0; trial < TRIALS; trial++) {
        const double start = seconds_now();
        RETURN_IF_FAILED(launch_kernel(work, code, call));
        RETURN_IF_FAILED(synchronize(work->device, work->queue));
        *fastest = fmin(*fastest, seconds_now() - start);
    }
    return WEFT_OK;
}

static weft_status spin(const submission *work, weft_type type, double *flops) {
    enum { GROUPS_PER_CORE = 32, STRIP = 8, DPAS_ROWS = 8, DPAS_DEPTH_BYTES = 32 };
    const hardware *chip = &xe_of(work->device)->chip;
    const bool dpas = goes_to_dpas(chip, type);
    const program code = measuring_program(chip, type);
    cl_mem sink;
    RETURN_IF_FAILED(borrow_scratch(work, sizeof(cl_uint), &sink));

    int64_t rounds = 1;
    const argument arguments[] = {ARGUMENT(rounds), ARGUMENT(sink)};
    const launch call = {
        "spin", chip->cores * GROUPS_PER_CORE, MEASURE_GROUP, dpas, arguments, COUNT_OF(arguments)};
    double seconds = 0;
    while (seconds < SHORTEST_TRIAL && rounds < INT32_MAX / 4) {
        rounds *= 4;
        RETURN_IF_FAILED(time_kernel(work, &code, &call, &seconds));
    }
    const int64_t per_link = dpas ? DPAS_ROWS * DPAS_DEPTH_BYTES / type_size(type) : STRIP;
    *flops = 2 * (double)(call.groups * MEASURE_GROUP * MEASURE_CHAINS * per_link) *
             (double)rounds / seconds;
    return WEFT_OK;
}

weft_status measure_peak(weft_device *device, weft_type type, const weft_options *options,
                         double *flops) {
    if (type == WEFT_F64 && !xe_of(device)->chip.has_f64)
        return device->fail(WEFT_UNSUPPORTED, "the device has no f64");
    submission work;
    RETURN_IF_FAILED(begin_submission(device, options->stream, &work));
    return end_submission(&work, spin(&work, type, flops));
}

static weft_status stream(const submission *work, cl_mem memory, int64_t groups, int64_t bytes,
                          double *seconds) {
    const program code = measuring_program(&xe_of(work->device)->chip, WEFT_F32);
    RETURN_IF_FAILED(clear_buffer(work, memory, 0, bytes));
    return time_kernel(work, &code,
                       &(launch){"stream", groups, MEASURE_GROUP, false, &ARGUMENT(memory), 1},
                       seconds);
}

weft_status measure_bandwidth(weft_device *device, const weft_options *options,
                              double *bytes_per_second) {
    enum { GROUP_BYTES = MEASURE_GROUP * MEASURE_CHAINS * 16 };
    const int64_t beyond_any_cache = (int64_t)1 << 30;
    const int64_t groups =
        min_i64(beyond_any_cache, xe_of(device)->chip.largest_buffer) / GROUP_BYTES;
    void *memory;
    RETURN_IF_FAILED(allocate_buffer(device, (size_t)(groups * GROUP_BYTES), &memory));
    submission work;
    double seconds = 0;
    weft_status status = begin_submission(device, options->stream, &work);
    if (status == WEFT_OK)
        status =
            end_submission(&work, stream(&work, memory, groups, groups * GROUP_BYTES, &seconds));
    if (status == WEFT_OK)
        *bytes_per_second = (double)(groups * GROUP_BYTES) / seconds;
    free_buffer(device, memory);
    return status;
}
