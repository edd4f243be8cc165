/* A product, read from Python's arguments into what libweft takes. */
#ifndef WEFT_BINDING_CALL_H
#define WEFT_BINDING_CALL_H

#include "chain.h"

typedef struct call {
    arguments given;
    const weft_tensor *a, *b, *c;
    weft_tensor fresh; /* c, if no `out` was given. It has no data yet */
    bool shapes_fit;   /* if not, libweft will say why, and `fresh` is a scalar */
    weft_options options;
    weft_scaling scaling;
    weft_groups groups;
    chain chain;
    operands set;
} call;

/* Whether or not it succeeds, release `set` afterwards. */
bool read_call(PyObject *const *values, Py_ssize_t positional, PyObject *names, bool is_planned,
               call *x);
/* succeeded, with a note on what Python calls the operand that the sentence names. */
bool call_succeeded(const call *x, weft_status status);

#endif
