#include "keywords.h"

#include <stddef.h>

static struct {
    const char *text;
    size_t offset;
    PyObject *interned;
} keywords[] = {
#define KEYWORD(name) {#name, offsetof(arguments, name), NULL},
    ARGUMENTS(KEYWORD)
#undef KEYWORD
};

bool intern_keywords(void) {
    for (int32_t i = 0; i < COUNT_OF(keywords); i++)
        if (!(keywords[i].interned = PyUnicode_InternFromString(keywords[i].text)))
            return false;
    return true;
}

/* Names in source code are interned, so the second loop is for those built at run time. */
static int32_t find_keyword(PyObject *name) {
    for (int32_t i = 0; i < COUNT_OF(keywords); i++)
        if (keywords[i].interned == name)
            return i;
    for (int32_t i = 0; i < COUNT_OF(keywords); i++)
        if (PyUnicode_Compare(keywords[i].interned, name) == 0)
            return i;
    return -1;
}

bool read_arguments(PyObject *const *values, Py_ssize_t positional, PyObject *names,
                    arguments *given) {
    if (positional > 2)
        return RAISE(TypeError, "matmul takes a and b, and all else by keyword");
    *given =
        (arguments){.a = positional > 0 ? values[0] : NULL, .b = positional > 1 ? values[1] : NULL};
    const Py_ssize_t count = names ? PyTuple_Size(names) : 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *name = PyTuple_GetItem(names, i);
        const int32_t index = find_keyword(name);
        if (index < 0)
            return RAISE(TypeError, "matmul has no keyword %R", name);
        PyObject **place = (PyObject **)((char *)given + keywords[index].offset);
        if (*place)
            return RAISE(TypeError, "matmul got %R twice", name);
        *place = values[positional + i];
    }
    return (given->a && given->b) || RAISE(TypeError, "matmul needs both a and b");
}
