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
/* put_alpha_first, on a call that has been read. read_call sees to it, unless the call is planned.
 */
bool add_alpha(call *x);
/* succeeded, which also names each op by its keyword. */
bool call_succeeded(const call *x, weft_status status);

#endif
