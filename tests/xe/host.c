#include "host.h"

#include <stdlib.h>

static weft_status only_the_status(weft_status status, const char *format, ...) {
    (void)format;
    return status;
}

host open_host(void) {
    weft_device silent = {.fail = only_the_status};
    cl_device_id id = NULL;
    if (load_opencl() || find_device(&silent, 0, &id)) {
        CHECK(!getenv("WEFT_XE_MODEL") && !getenv("WEFT_XE_DEVICE"));
        skip_test("OpenCL has no GPU");
    }
    cl_int error;
    host h = {.context = cl.CreateContext(NULL, 1, &id, NULL, NULL, &error)};
    CHECK_CL(error);
    CHECK_EQUAL(examine_device(&silent, id, &h.chip), WEFT_OK);
    h.queue = make_queue(&h, 0);
    return h;
}

cl_command_queue make_queue(const host *h, cl_command_queue_properties properties) {
    cl_int error;
    cl_command_queue queue = cl.CreateCommandQueue(h->context, h->chip.id, properties, &error);
    CHECK_CL(error);
    return queue;
}

cl_mem make_buffer(const host *h, const void *contents, size_t bytes) {
    cl_int error;
    cl_mem buffer =
        cl.CreateBuffer(h->context, CL_MEM_COPY_HOST_PTR, bytes, (void *)contents, &error);
    CHECK_CL(error);
    return buffer;
}

void read_buffer(const host *h, cl_mem buffer, void *contents, size_t bytes) {
    CHECK_CL(cl.EnqueueReadBuffer(h->queue, buffer, CL_TRUE, 0, bytes, contents, 0, NULL, NULL));
}
