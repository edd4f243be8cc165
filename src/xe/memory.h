/* Buffers: those that weft makes, and checks on those that callers bring. */
#ifndef WEFT_XE_MEMORY_H
#define WEFT_XE_MEMORY_H

#include "xe/device.h"

weft_status allocate_buffer(weft_device *device, size_t bytes, void **memory);
void free_buffer(weft_device *device, void *memory);
weft_status upload(weft_device *device, void *memory, const void *host, size_t bytes, void *stream);
weft_status download(weft_device *device, void *host, const void *memory, size_t bytes,
                     void *stream);
weft_status synchronize(weft_device *device, void *stream);

weft_status clear_buffer(const submission *work, cl_mem buffer, int64_t offset, int64_t bytes);

/* That the buffer is in the device's context and holds the bytes from `begin` to `end`. */
weft_status check_buffer(const weft_device *device, const char *name, cl_mem buffer, int64_t begin,
                         int64_t end);

/* What a kernel does with a buffer. OpenCL leaves it undefined if the buffer's flags forbid it. */
typedef enum buffer_use { READS = 1, WRITES = 2 } buffer_use;
weft_status check_use(const weft_device *device, const char *name, cl_mem buffer, uint32_t uses);

/* Whether the buffer starts on 64 bytes. Only one that wraps the host's memory may not. */
bool is_aligned(cl_mem buffer);

#endif
