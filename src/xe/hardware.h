/* Finds OpenCL devices and learns what they can do. */
#ifndef WEFT_XE_HARDWARE_H
#define WEFT_XE_HARDWARE_H

#include "core/backend.h"
#include "xe/opencl.h"

typedef enum dpas_support { NO_DPAS, REAL_DPAS, MODELLED_DPAS } dpas_support;

typedef struct hardware {
    cl_device_id id;
    dpas_support dpas;
    bool is_cpu, is_intel_gpu, has_f64;
    int64_t cores; /* Xe cores, or whatever else runs whole work-groups */
    double hertz;
    int64_t local_bytes, largest_group, largest_buffer;
} hardware;

/* Counts GPUs, the most capable first, unless WEFT_XE_DEVICE or WEFT_XE_MODEL admits others. */
weft_status find_device(weft_device *device, int32_t index, cl_device_id *found);

weft_status examine_device(weft_device *device, cl_device_id id, hardware *found);
void describe_hardware(const hardware *chip, char *text, size_t capacity);

#endif
