/* Devices: the CPU, which is always there, and those of back ends that are loaded on demand. */
#ifndef WEFT_CORE_DEVICE_H
#define WEFT_CORE_DEVICE_H

#include "core/backend.h"

weft_device *device_or_cpu(const weft_device *device);

#endif
