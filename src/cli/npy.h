/* NumPy's .npy format, versions 1 to 3: a signature, the header's length, the header (a Python
 * dictionary of descr, fortran_order and shape) and then the elements. */
#ifndef WEFT_CLI_NPY_H
#define WEFT_CLI_NPY_H

#include "message.h"

#include <stdio.h>

#define NPY_SIGNATURE "\x93NUMPY"
enum { NPY_SIGNATURE_LENGTH = sizeof NPY_SIGNATURE - 1 };

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

typedef enum npy_kind {
    NPY_FLOAT = 'f',
    NPY_SIGNED = 'i',
    NPY_UNSIGNED = 'u',
    NPY_BOOLEAN = 'b'
} npy_kind;

typedef struct npy_type {
    npy_kind kind;
    int32_t bytes;
} npy_type;

typedef struct npy_header {
    npy_type type;
    bool big_endian, fortran_order;
    int32_t rank;
    int64_t shape[WEFT_MAX_RANK]; /* addressable */
} npy_header;

bool npy_parse_header(const char *text, size_t length, npy_header *header, reason *why);

/* Reads one array, for array_free to release, and tells how it was `stored`. Floats and 8-bit
 * integers keep their width; other integers and booleans become f64. The file may be hostile, and
 * may be a pipe. */
bool npy_read(FILE *file, weft_tensor *array, npy_type *stored, reason *why);

/* Writes a row-major f16, f32 or f64 array, or with `as_integers` any one of whole numbers as
 * int64. Errors are left in the stream. */
void npy_write(FILE *file, const weft_tensor *array, bool as_integers);

#endif
