#include "binding.h"

static PyObject *exception_for(weft_status status) {
    switch (status) {
    case WEFT_UNSUPPORTED:
        return PyExc_TypeError;
    case WEFT_NO_MEMORY:
        return PyExc_MemoryError;
    case WEFT_DEVICE_ERROR:
        return PyExc_RuntimeError;
    default:
        return PyExc_ValueError;
    }
}

/* Takes the reference to `text`, which may be NULL. */
static PyObject *replaced(PyObject *text, const char *from, const char *to) {
    PyObject *result = text ? PyObject_CallMethod(text, "replace", "ss", from, to) : NULL;
    Py_XDECREF(text);
    return result;
}

bool raise_last_error(weft_status status, const char *const *op_names, int32_t op_count) {
    static const char *const names[][2] = {{"pack_size:", "pack:"},
                                           {"import_size:", "pack:"},
                                           {"import:", "pack:"},
                                           {" options.", " "},
                                           {" scaling.", " "},
                                           {" groups.sizes", " group_sizes"},
                                           {" groups.a_rows", " a_rows"},
                                           {" groups.c_rows", " out_rows"},
                                           {" c is ", " out is "},
                                           {" c overlaps ", " out overlaps "}};
    if (PyErr_Occurred()) /* a framework's allocator may have raised */
        return false;
    PyObject *sentence = PyUnicode_FromFormat("%s", weft_last_error());
    for (int32_t i = 0; i < COUNT_OF(names); i++)
        sentence = replaced(sentence, names[i][0], names[i][1]);
    for (int32_t i = 0; i < op_count; i++) {
        char place[24];
        snprintf(place, sizeof place, "ops[%d]", i);
        sentence = replaced(sentence, place, op_names[i]);
    }
    if (sentence)
        PyErr_SetObject(exception_for(status), sentence);
    Py_XDECREF(sentence);
    return false;
}

PyObject *frameworks_module(void) {
    static PyObject *frameworks;
    if (!frameworks)
        frameworks = PyImport_ImportModule("weft._frameworks");
    return frameworks;
}

PyObject *ask_python(const char *function, PyObject *argument) {
    PyObject *frameworks = frameworks_module();
    return frameworks ? PyObject_CallMethod(frameworks, function, "(O)", argument) : NULL;
}

PyObject *shape_tuple(const weft_tensor *tensor) {
    PyObject *shape = PyTuple_New(tensor->rank);
    for (int32_t axis = 0; shape && axis < tensor->rank; axis++) {
        PyObject *size = PyLong_FromLongLong(tensor->shape[axis]);
        if (!size || PyTuple_SetItem(shape, axis, size) < 0)
            Py_CLEAR(shape);
    }
    return shape;
}

bool read_text(const char *name, PyObject *object, const char **text) {
    *text = NULL;
    if (!is_given(object))
        return true;
    if (!PyUnicode_Check(object))
        return RAISE(TypeError, "%s is %R, which is not a string", name, object);
    *text = PyUnicode_AsUTF8AndSize(object, NULL);
    return *text != NULL;
}

bool read_choice(const char *name, PyObject *object, const char *const *choices, int32_t count,
                 int32_t *index) {
    const char *text;
    if (!read_text(name, object, &text))
        return false;
    for (*index = 0; text && *index < count; ++*index)
        if (choices[*index] && strcmp(text, choices[*index]) == 0)
            return true;

    char list[256] = "";
    for (size_t i = 0, length = 0; i < (size_t)count && length < sizeof list; i++)
        if (choices[i])
            length += (size_t)snprintf(list + length, sizeof list - length, "%s%s",
                                       length ? ", " : "", choices[i]);
    return RAISE(ValueError, "%s is %R, which is not one of %s", name, object, list);
}
