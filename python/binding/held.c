#include "held.h"

#include "types.h"

PyTypeObject *held_type;

static bool is_held(PyObject *object, bool filled, held **result) {
    *result = (held *)object;
    if (PyObject_TypeCheck(object, held_type) && ((*result)->device != NULL) == filled)
        return true;
    return RAISE(TypeError, "this %R did not come from weft", Py_TYPE(object));
}

int blank_held(PyObject *object, held **blank) {
    return is_held(object, false, blank);
}

int filled_held(PyObject *object, held **filled) {
    return is_held(object, true, filled);
}

static void deallocate(PyObject *object) {
    held *self = (held *)object;
    if (self->owns_data)
        weft_device_free(self->device->handle, self->tensor.data);
    weft_pack_free(&self->tensor);
    Py_XDECREF(self->memory);
    PyTypeObject *type = Py_TYPE(object);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

static PyObject *get_shape(PyObject *object, void *Py_UNUSED(closure)) {
    held *self;
    return filled_held(object, &self) ? shape_tuple(&self->tensor) : NULL;
}

static PyObject *get_dtype(PyObject *object, void *Py_UNUSED(closure)) {
    held *self;
    return filled_held(object, &self) ? PyUnicode_FromString(dtype_name(self->tensor.type)) : NULL;
}

static PyObject *get_device(PyObject *object, void *Py_UNUSED(closure)) {
    held *self;
    return filled_held(object, &self) ? wrap_device(self->device) : NULL;
}

bool create_held_type(void) {
    static PyGetSetDef properties[] = {{.name = "shape", .get = get_shape},
                                       {.name = "dtype", .get = get_dtype},
                                       {.name = "_device", .get = get_device},
                                       {0}};
    static PyType_Slot slots[] = {
        {Py_tp_dealloc, (void *)deallocate}, {Py_tp_getset, properties}, {0}};
    static PyType_Spec spec = {"weft._core.Held", sizeof(held), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    held_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return held_type != NULL;
}

static bool read_shape(PyObject *sizes, weft_type type, weft_tensor *tensor, size_t *bytes) {
    const Py_ssize_t rank = PyTuple_Size(sizes);
    if (rank > WEFT_MAX_RANK)
        return RAISE(ValueError, "the shape has %zd axes: weft takes at most %d", rank,
                     WEFT_MAX_RANK);
    int64_t shape[WEFT_MAX_RANK];
    *bytes = (size_t)weft_type_bits(type) / 8;
    for (int32_t axis = 0; axis < rank; axis++) {
        shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(sizes, axis));
        if (shape[axis] < 0 || __builtin_mul_overflow(*bytes, shape[axis], bytes))
            return !PyErr_Occurred() && RAISE(ValueError, "no array has the shape %R", sizes);
    }
    *tensor = weft_array(NULL, type, (int32_t)rank, shape);
    return true;
}

/* Makes a blank a contiguous array, in the caller's memory or in new. Returns its bytes. */
static PyObject *hold(PyObject *Py_UNUSED(module), PyObject *arguments) {
    held *self;
    const device *own;
    PyObject *shape, *dtype, *address;
    weft_type type;
    weft_tensor tensor;
    size_t bytes;
    if (!PyArg_ParseTuple(arguments, "O&O&O!OO", blank_held, &self, unwrap_device, &own,
                          &PyTuple_Type, &shape, &dtype, &address) ||
        !read_dtype("dtype", dtype, &type) || !read_shape(shape, type, &tensor, &bytes))
        return NULL;
    if (address != Py_None)
        tensor.data = PyLong_AsVoidPtr(address);
    else
        succeeded(weft_device_alloc(own->handle, bytes, &tensor.data));
    if (PyErr_Occurred())
        return NULL;
    self->tensor = tensor;
    self->device = own;
    self->owns_data = address == Py_None;
    return PyLong_FromSize_t(bytes);
}

/* Makes a blank a view of an array, with the last two axes exchanged. */
static PyObject *transpose(PyObject *Py_UNUSED(module), PyObject *arguments) {
    held *self, *base;
    if (!PyArg_ParseTuple(arguments, "O&O&", blank_held, &self, filled_held, &base))
        return NULL;
    if (base->tensor.format)
        return PyErr_Format(PyExc_TypeError, "packed weights cannot be transposed");
    self->tensor = weft_transposed(base->tensor);
    self->device = base->device;
    self->memory = Py_NewRef((PyObject *)base);
    return Py_NewRef(Py_None);
}

/* Between an array and a contiguous buffer, which Python has made of the same size. */
static PyObject *transfer(PyObject *arguments, bool upload) {
    held *self;
    Py_buffer host;
    if (!PyArg_ParseTuple(arguments, upload ? "O&y*" : "O&w*", filled_held, &self, &host))
        return NULL;
    weft_device *handle = self->device->handle;
    void *memory = self->tensor.data;
    const size_t bytes = (size_t)host.len;
    weft_status status;
    WITHOUT_GIL(status = upload ? weft_device_upload(handle, memory, host.buf, bytes, NULL)
                                : weft_device_download(handle, host.buf, memory, bytes, NULL));
    PyBuffer_Release(&host);
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *upload(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return transfer(arguments, true);
}

static PyObject *download(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return transfer(arguments, false);
}

PyMethodDef memory_functions[] = {{"hold", hold, METH_VARARGS, NULL},
                                  {"transpose", transpose, METH_VARARGS, NULL},
                                  {"upload", upload, METH_VARARGS, NULL},
                                  {"download", download, METH_VARARGS, NULL},
                                  {0}};
