#include "ndarray.h"

#include "types.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

bool load_numpy(void) {
    return PyArray_ImportNumPyAPI() == 0;
}

bool is_ndarray(PyObject *object) {
    return PyArray_API && PyArray_Check(object);
}

static bool has_whole_strides(PyArrayObject *array) {
    const npy_intp mask = PyArray_ITEMSIZE(array) - 1;
    for (int axis = 0; axis < PyArray_NDIM(array); axis++)
        if (PyArray_DIM(array, axis) > 1 && PyArray_STRIDE(array, axis) & mask)
            return false;
    return true;
}

PyObject *view_ndarray(const char *name, PyObject *object, bool is_output, weft_tensor *tensor) {
    PyArrayObject *array = (PyArrayObject *)object;
    weft_type type;
    if (!read_dtype(name, (PyObject *)PyArray_DESCR(array), &type))
        return NULL;
    if (PyArray_NDIM(array) > WEFT_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "%s has %d axes: weft takes at most %d", name,
                            PyArray_NDIM(array), WEFT_MAX_RANK);
    if (is_output && PyArray_FailUnlessWriteable(array, name) < 0)
        return NULL;

    if (PyArray_ISBEHAVED_RO(array) && has_whole_strides(array))
        Py_INCREF(object);
    else if (is_output)
        return PyErr_Format(PyExc_ValueError, "%s is misaligned or byte-swapped", name);
    else
        array = (PyArrayObject *)PyArray_FromArray(
            array, PyArray_DescrNewByteorder(PyArray_DESCR(array), NPY_NATIVE),
            NPY_ARRAY_ENSURECOPY | NPY_ARRAY_CARRAY);
    if (!array)
        return NULL;

    *tensor = (weft_tensor){.data = PyArray_DATA(array), .type = type, .rank = PyArray_NDIM(array)};
    const int shift = __builtin_ctzll((uint64_t)PyArray_ITEMSIZE(array));
    for (int axis = 0; axis < tensor->rank; axis++) {
        tensor->shape[axis] = PyArray_DIM(array, axis);
        tensor->stride[axis] = PyArray_STRIDE(array, axis) >> shift;
    }
    return (PyObject *)array;
}

static PyObject *numpy_dtype(weft_type type) {
    static PyObject *dtypes[TYPE_LIMIT];
    if (!dtypes[type] && dtype_string(type))
        dtypes[type] = ask_python("numpy_dtype", dtype_string(type));
    return Py_XNewRef(dtypes[type]);
}

PyObject *new_ndarray(weft_tensor *tensor, bool zeroed) {
    PyObject *dtype = load_numpy() ? numpy_dtype(tensor->type) : NULL;
    if (!dtype)
        return NULL;
    npy_intp shape[WEFT_MAX_RANK];
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        shape[axis] = tensor->shape[axis];
    PyObject *array = zeroed ? PyArray_Zeros(tensor->rank, shape, (PyArray_Descr *)dtype, false)
                             : PyArray_Empty(tensor->rank, shape, (PyArray_Descr *)dtype, false);
    if (array)
        tensor->data = PyArray_DATA((PyArrayObject *)array);
    return array;
}

PyObject *ndarray_result(PyObject *array) {
    return PyArray_Return((PyArrayObject *)array);
}
