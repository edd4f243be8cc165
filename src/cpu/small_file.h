/* Reads the kernel's small text files without allocating. */
#ifndef WEFT_CPU_SMALL_FILE_H
#define WEFT_CPU_SMALL_FILE_H

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum { SMALL_PATH = 1024 };

/* False if the file is absent or empty. What does not fit is cut. */
static inline bool read_small_file(const char *folder, const char *name, char *text,
                                   size_t capacity) {
    char path[SMALL_PATH];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= SMALL_PATH)
        return false;
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const ssize_t length = read(file, text, capacity - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

#endif
