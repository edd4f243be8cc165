/* Options that several functions take. An absent one is NULL or None. */
#ifndef WEFT_BINDING_OPTIONS_H
#define WEFT_BINDING_OPTIONS_H

#include "framework.h"

/* Also borrows the pool of `kind`, which may be NULL. */
bool read_threads(PyObject *count, const framework *kind, weft_options *options);
bool read_precision(PyObject *name, weft_options *options);
bool read_flag(PyObject *object, int32_t *flag);
/* Leaves `value` as it is if the object is NULL. */
bool read_number(const char *name, PyObject *object, double *value);

extern PyMethodDef thread_functions[];

#endif
