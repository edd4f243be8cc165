/* NumPy's arrays, through its C API: neither DLPack nor the buffer protocol carries ml_dtypes, and
 * both cost more than a tiny product. */
#ifndef WEFT_BINDING_NDARRAY_H
#define WEFT_BINDING_NDARRAY_H

#include "binding.h"

/* Imports NumPy. Until then, nothing is an ndarray. */
bool load_numpy(void);
bool is_ndarray(PyObject *object);

/* Returns the array that `tensor` views: a copy, if an input is misaligned or byte-swapped. */
PyObject *view_ndarray(const char *name, PyObject *object, bool is_output, weft_tensor *tensor);
/* Allocates a contiguous `tensor`, and sets its data. */
PyObject *new_ndarray(weft_tensor *tensor, bool zeroed);
/* Steals the array, and turns it into a scalar if it has no axes. */
PyObject *ndarray_result(PyObject *array);

#endif
