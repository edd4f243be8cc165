#include "device.h"

#include "options.h"
#include "types.h"

static const char capsule_name[] = "weft.device";

device the_cpu = {.name = "cpu"};

static const device *find_or_open(const char *name, void *stream) {
    for (const device *known = &the_cpu; known; known = known->next)
        if (strcmp(known->name, name) == 0 && known->adopted_stream == stream)
            return known;
    weft_device *handle;
    if (!succeeded(stream ? weft_device_adopt(name, stream, &handle)
                          : weft_device_open(name, &handle)))
        return NULL;
    device *opened = malloc(sizeof *opened);
    if (!opened) {
        weft_device_close(handle);
        PyErr_NoMemory();
        return NULL;
    }
    *opened = (device){.handle = handle, .adopted_stream = stream, .next = the_cpu.next};
    snprintf(opened->name, sizeof opened->name, "%s", name);
    return the_cpu.next = opened;
}

const device *device_of_dlpack(const char *name, DLDevice place) {
    static const device *latest;
    static DLDevice latest_place;
    if (latest && memcmp(&place, &latest_place, sizeof place) == 0)
        return latest;

    const char *backend = weft_dlpack_backend(place);
    if (backend && strcmp(backend, "cpu") == 0)
        return &the_cpu;
    /* DLPack does not say which context an OpenCL buffer belongs to. */
    if (!backend || strcmp(backend, "cuda") != 0) {
        PyErr_Format(PyExc_TypeError, "%s is on neither the CPU nor CUDA, but DLPack's device %d",
                     name, (int)place.device_type);
        return NULL;
    }
    char full_name[sizeof latest->name];
    snprintf(full_name, sizeof full_name, "cuda:%d", place.device_id);
    latest_place = place;
    return latest = find_or_open(full_name, NULL);
}

PyObject *wrap_device(const device *own) {
    return PyCapsule_New((void *)own, capsule_name, NULL);
}

int unwrap_device(PyObject *capsule, const device **own) {
    *own = PyCapsule_GetPointer(capsule, capsule_name);
    return *own != NULL;
}

static PyObject *open_device(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    PyObject *address;
    if (!PyArg_ParseTuple(arguments, "sO", &name, &address))
        return NULL;
    void *stream = PyLong_AsVoidPtr(address);
    const device *own = PyErr_Occurred() ? NULL : find_or_open(name, stream);
    return own ? wrap_device(own) : NULL;
}

static PyObject *describe_device(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const device *own;
    if (!unwrap_device(capsule, &own))
        return NULL;
    return Py_BuildValue("ss", own->name, weft_device_description(own->handle));
}

static PyObject *list_kernels(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const device *own;
    if (!unwrap_device(capsule, &own))
        return NULL;
    const int32_t count = weft_kernel_count(own->handle);
    PyObject *list = PyList_New(count);
    for (int32_t i = 0; list && i < count; i++) {
        PyObject *pair = Py_BuildValue("sz", weft_kernel_name(own->handle, i),
                                       weft_kernel_unavailable(own->handle, i));
        if (!pair || PyList_SetItem(list, i, pair) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *synchronize(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const device *own;
    if (!unwrap_device(capsule, &own))
        return NULL;
    weft_status status;
    WITHOUT_GIL(status = weft_device_synchronize(own->handle, NULL));
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

/* The peak of a dtype, or for None the bandwidth. */
static PyObject *measure(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const device *own;
    PyObject *dtype, *threads, *precision;
    weft_type type = 0;
    weft_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "O&OOO", unwrap_device, &own, &dtype, &threads, &precision) ||
        !read_threads(threads, NULL, &options) || !read_precision(precision, &options) ||
        (dtype != Py_None && !read_dtype("dtype", dtype, &type)))
        return NULL;
    options.device = own->handle;
    double rate;
    weft_status status;
    WITHOUT_GIL(status = type ? weft_measure_peak(type, &options, &rate)
                              : weft_measure_bandwidth(&options, &rate));
    return succeeded(status) ? PyFloat_FromDouble(rate) : NULL;
}

PyMethodDef device_functions[] = {{"open_device", open_device, METH_VARARGS, NULL},
                                  {"describe_device", describe_device, METH_O, NULL},
                                  {"list_kernels", list_kernels, METH_O, NULL},
                                  {"synchronize", synchronize, METH_O, NULL},
                                  {"measure", measure, METH_VARARGS, NULL},
                                  {0}};
