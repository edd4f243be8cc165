#include "xe/memory.h"

#include <inttypes.h>

weft_status allocate_buffer(weft_device *device, size_t bytes, void **memory) {
    cl_int error;
    *memory = cl.CreateBuffer(xe_of(device)->context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    return check_cl(device, error, "allocating a buffer");
}

void free_buffer(weft_device *device, void *memory) {
    (void)device;
    cl.ReleaseMemObject(memory);
}

static weft_status prepare_copy(weft_device *device, cl_mem buffer, size_t bytes, void *stream,
                                submission *work) {
    RETURN_IF_FAILED(resolve_stream(device, stream, work));
    RETURN_IF_FAILED(check_buffer(device, "the copy", buffer, 0,
                                  bytes > INT64_MAX ? INT64_MAX : (int64_t)bytes));
    return keep_order(work);
}

weft_status upload(weft_device *device, void *memory, const void *host, size_t bytes,
                   void *stream) {
    submission work;
    RETURN_IF_FAILED(prepare_copy(device, memory, bytes, stream, &work));
    return check_cl(
        device, cl.EnqueueWriteBuffer(work.queue, memory, CL_TRUE, 0, bytes, host, 0, NULL, NULL),
        "writing the buffer");
}

weft_status download(weft_device *device, void *host, const void *memory, size_t bytes,
                     void *stream) {
    cl_mem buffer = (cl_mem)memory;
    submission work;
    RETURN_IF_FAILED(prepare_copy(device, buffer, bytes, stream, &work));
    return check_cl(
        device, cl.EnqueueReadBuffer(work.queue, buffer, CL_TRUE, 0, bytes, host, 0, NULL, NULL),
        "reading the buffer");
}

weft_status synchronize(weft_device *device, void *stream) {
    submission work;
    RETURN_IF_FAILED(resolve_stream(device, stream, &work));
    return check_cl(device, cl.Finish(work.queue), "the work on the queue");
}

weft_status clear_buffer(const submission *work, cl_mem buffer, int64_t offset, int64_t bytes) {
    const cl_uint zero = 0;
    RETURN_IF_FAILED(keep_order(work));
    return check_cl(work->device,
                    cl.EnqueueFillBuffer(work->queue, buffer, &zero, sizeof zero, (size_t)offset,
                                         (size_t)bytes, 0, NULL, NULL),
                    "clearing a buffer");
}

weft_status check_buffer(const weft_device *device, const char *name, cl_mem buffer, int64_t begin,
                         int64_t end) {
    cl_context context = NULL;
    size_t size = 0;
    cl.GetMemObjectInfo(buffer, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    cl.GetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
    if (context != xe_of(device)->context)
        return device->fail(WEFT_INVALID, "%s is not in a buffer of the device's context", name);
    if (begin < 0 || end > (int64_t)size)
        return device->fail(WEFT_INVALID,
                            "%s reaches from byte %" PRId64 " to %" PRId64 " of a buffer of %zu",
                            name, begin, end, size);
    return WEFT_OK;
}

weft_status check_use(const weft_device *device, const char *name, cl_mem buffer, uint32_t uses) {
    cl_mem_flags flags = 0;
    cl.GetMemObjectInfo(buffer, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    if (uses & READS && flags & CL_MEM_WRITE_ONLY)
        return device->fail(WEFT_INVALID, "%s must be read, but its buffer is write-only", name);
    if (uses & WRITES && flags & CL_MEM_READ_ONLY)
        return device->fail(WEFT_INVALID, "%s must be written, but its buffer is read-only", name);
    return WEFT_OK;
}

bool is_aligned(cl_mem buffer) {
    void *host = NULL;
    cl.GetMemObjectInfo(buffer, CL_MEM_HOST_PTR, sizeof host, &host, NULL);
    return (uintptr_t)host % 64 == 0;
}
