/* The arguments of matmul, which explain and plans share. */
#ifndef WEFT_BINDING_KEYWORDS_H
#define WEFT_BINDING_KEYWORDS_H

#include "binding.h"

// clang-format off
#define ARGUMENTS(X)                                                                               \
    X(a) X(b) X(out) X(out_dtype) X(alpha) X(beta) X(bias) X(activation) X(residual)               \
    X(reproducible) X(ops) X(a_scale) X(b_scale) X(a_zero_points) X(b_zero_points)                 \
    X(a_block_scales) X(b_block_scales) X(group_sizes) X(a_rows) X(out_rows) X(precision)          \
    X(threads) X(kernel) X(allow_atomics)
// clang-format on

/* Each is NULL unless it was given. */
typedef struct arguments {
#define FIELD(name) PyObject *name;
    ARGUMENTS(FIELD)
#undef FIELD
} arguments;

bool intern_keywords(void);
/* From a vectorcall. */
bool read_arguments(PyObject *const *values, Py_ssize_t positional, PyObject *names,
                    arguments *given);

#endif
