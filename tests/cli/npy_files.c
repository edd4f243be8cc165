#include "npy_files.h"

#include "support/harness.h"

#include <string.h>

static void append(file_bytes *file, const void *bytes, size_t length) {
    CHECK(file->length + length <= sizeof file->bytes);
    memcpy(file->bytes + file->length, bytes, length);
    file->length += length;
}

file_bytes raw_file(const void *bytes, size_t length) {
    file_bytes file = {.length = 0};
    append(&file, bytes, length);
    return file;
}

file_bytes npy_file(int version, const char *header, const void *data, size_t data_length) {
    const size_t length = strlen(header);
    const unsigned char version_and_length[] = {version, 0, length % 256, length / 256, 0, 0};
    file_bytes file = raw_file("\x93NUMPY", 6);
    append(&file, version_and_length, version == 1 ? 4 : 6);
    append(&file, header, length);
    append(&file, data, data_length);
    return file;
}
