/* The CPU's limits, for benchmarks to compare with. */
#ifndef WEFT_CPU_MEASURE_H
#define WEFT_CPU_MEASURE_H

#include <weft/weft.h>

weft_status measure_cpu_peak(weft_device *device, weft_type type, const weft_options *options,
                             double *flops);
weft_status measure_cpu_bandwidth(weft_device *device, const weft_options *options,
                                  double *bytes_per_second);

#endif
