/* The device's limits, timed with kernels/measure.cl. */
#ifndef WEFT_XE_MEASURE_H
#define WEFT_XE_MEASURE_H

#include "xe/program.h"

program measuring_program(const hardware *chip, weft_type type);

weft_status measure_peak(weft_device *device, weft_type type, const weft_options *options,
                         double *flops);
weft_status measure_bandwidth(weft_device *device, const weft_options *options,
                              double *bytes_per_second);

#endif
