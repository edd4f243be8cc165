/* Element types, which Python knows by NumPy's names. */
#ifndef WEFT_BINDING_TYPES_H
#define WEFT_BINDING_TYPES_H

#include "binding.h"

enum { TYPE_LIMIT = WEFT_E5M2 + 1 };

/* Ends a sentence on an operand of another type. */
#define TYPES_TAKEN                                                                                \
    ", a type that weft does not take: it multiplies floats, int8 and uint8, and indexes by int32"

const char *dtype_name(weft_type type);
/* The same as a borrowed string. */
PyObject *dtype_string(weft_type type);
/* `dtype` is any framework's, or NumPy's or weft's name for one. `name` says whose it is. */
bool read_dtype(const char *name, PyObject *dtype, weft_type *type);

bool is_real_float(weft_type type);
/* The type of a @ b when the caller names none; 0 if they cannot be multiplied. */
weft_type promote(weft_type a, weft_type b, bool has_ops);

#endif
