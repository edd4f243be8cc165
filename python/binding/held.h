/* weft._core.Held: a tensor in weft's own form. weft.Packed and weft.DeviceArray derive from it. */
#ifndef WEFT_BINDING_HELD_H
#define WEFT_BINDING_HELD_H

#include "device.h"

typedef struct held {
    PyObject_HEAD weft_tensor tensor; /* without a type until it is filled */
    const device *device;             /* likewise NULL */
    PyObject *memory;                 /* the array that holds packed weights, or a view's base */
    bool owns_data;                   /* from weft_device_alloc */
    bool is_quantized;
} held;

extern PyTypeObject *held_type;
bool create_held_type(void);

/* Converters for PyArg_ParseTuple. */
int blank_held(PyObject *object, held **blank);
int filled_held(PyObject *object, held **filled);

extern PyMethodDef memory_functions[];

#endif
