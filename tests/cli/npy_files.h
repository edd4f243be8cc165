/* Builds .npy files byte by byte, without the writer under test. */
#ifndef WEFT_TESTS_CLI_NPY_FILES_H
#define WEFT_TESTS_CLI_NPY_FILES_H

#include <stddef.h>

typedef struct file_bytes {
    unsigned char bytes[512];
    size_t length;
} file_bytes;

#define HEADER(descr, shape) "{'descr': '" descr "', 'fortran_order': False, 'shape': " shape ", }"

file_bytes raw_file(const void *bytes, size_t length);
file_bytes npy_file(int version, const char *header, const void *data, size_t data_length);

#endif
