/* Devices. Each is opened once and never closed, since packed weights may outlive any owner. */
#ifndef WEFT_BINDING_DEVICE_H
#define WEFT_BINDING_DEVICE_H

#include "binding.h"

#include <weft/dlpack.h>

typedef struct device {
    weft_device *handle; /* NULL for the CPU */
    char name[32];
    void *adopted_stream;
    struct device *next;
} device;

extern device the_cpu;

const device *device_of_dlpack(const char *name, DLDevice place);

/* In Python a device is a capsule. The second is a converter for PyArg_ParseTuple. */
PyObject *wrap_device(const device *own);
int unwrap_device(PyObject *capsule, const device **own);

extern PyMethodDef device_functions[];

#endif
