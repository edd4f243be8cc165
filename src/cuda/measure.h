/* The device's limits, measured by the probe kernels. */
#ifndef WEFT_CUDA_MEASURE_H
#define WEFT_CUDA_MEASURE_H

#include "core/backend.h"

weft_status measure_peak(weft_device *device, weft_type type, const weft_options *options,
                         double *flops);
weft_status measure_bandwidth(weft_device *device, const weft_options *options,
                              double *bytes_per_second);

#endif
