/* Memory for tests: on the host, and on the device under test. Running out ends the program. */
#ifndef WEFT_TESTS_MEMORY_H
#define WEFT_TESTS_MEMORY_H

#include <stdbool.h>
#include <weft/weft.h>

typedef struct target {
    const char *name;
    weft_device *handle;
    bool is_cpu;
    bool has_addresses; /* otherwise its memory is an opaque handle */
} target;

/* The CPU, for what is in host memory whatever the device. */
extern const target host;

/* On the CPU a buffer lies between two inaccessible pages, and touches one of them. */
typedef struct buffer {
    const target *device;
    void *data;
    void *mapping;
    size_t mapping_size;
} buffer;

/* Zeroed, and never NULL. */
void *host_allocate(int64_t count, size_t size);

buffer buffer_create(const target *device, size_t bytes, bool ends_at_guard);
/* Scratch for the library, which must not rely on finding zeros there. */
buffer buffer_create_dirty(const target *device, size_t bytes, bool ends_at_guard);
void buffer_write(const buffer *to, const void *from, size_t bytes);
void buffer_read(void *to, const buffer *from, size_t bytes);
/* Also takes a zeroed or already freed buffer. */
void buffer_free(buffer *b);

#endif
