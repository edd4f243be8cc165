/* What all of the binding shares. A function that fails sets a Python exception, and returns false
 * or NULL. Statics are guarded by the GIL, and the objects in them live as long as the process. */
#ifndef WEFT_BINDING_H
#define WEFT_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

#define COUNT_OF(array) ((int32_t)(sizeof(array) / sizeof *(array)))

/* Sets the exception and is false. */
#define RAISE(kind, ...) (PyErr_Format(PyExc_##kind, __VA_ARGS__), false)

/* Runs a call into libweft with the GIL released. */
#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        PyThreadState *thread_state = PyEval_SaveThread();                                         \
        statement;                                                                                 \
        PyEval_RestoreThread(thread_state);                                                        \
    } while (0)

static inline bool is_given(const PyObject *argument) {
    return argument && argument != Py_None;
}

/* Raises the library's sentence, with Python's names for the operands and for the call's ops. */
bool raise_last_error(weft_status status, const char *const *op_names, int32_t op_count);

static inline bool succeeded(weft_status status) {
    return status == WEFT_OK || raise_last_error(status, NULL, 0);
}

/* weft._frameworks, borrowed. It holds whatever is easier said in Python. */
PyObject *frameworks_module(void);
/* Calls one of its functions. */
PyObject *ask_python(const char *function, PyObject *argument);

static inline bool is_number(PyObject *argument) {
    return PyFloat_Check(argument) || PyLong_Check(argument);
}

PyObject *shape_tuple(const weft_tensor *tensor);

/* `text` is NULL if the object is absent or None. */
bool read_text(const char *name, PyObject *object, const char **text);
/* The index of a string among `choices`, in which NULL entries are gaps. */
bool read_choice(const char *name, PyObject *object, const char *const *choices, int32_t count,
                 int32_t *index);

#endif
