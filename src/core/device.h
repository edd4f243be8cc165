/* Devices: the CPU, which is always there, and those of back ends that are loaded on demand. */
#ifndef WEFT_CORE_DEVICE_H
#define WEFT_CORE_DEVICE_H

#include "core/backend.h"

weft_device *device_or_cpu(const weft_device *device);

/* These refuse a feature, under the given name, or a type that the back end does not know. */
weft_status check_device_has(const weft_device *device, feature wanted, const char *name);
weft_status check_device_takes(const weft_device *device, weft_type type);

#endif
