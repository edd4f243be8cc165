/* The tests as a user of OpenCL, with a context and queues of their own. */
#ifndef WEFT_TESTS_XE_HOST_H
#define WEFT_TESTS_XE_HOST_H

#include "support/harness.h"
#include "xe/hardware.h"

typedef struct host {
    hardware chip;
    cl_context context;
    cl_command_queue queue;
} host;

/* On the device that "xe" names. Skips the test if there is none and the environment names none. */
host open_host(void);
cl_command_queue make_queue(const host *h, cl_command_queue_properties properties);
cl_mem make_buffer(const host *h, const void *contents, size_t bytes);
void read_buffer(const host *h, cl_mem buffer, void *contents, size_t bytes);

#define CHECK_CL(call) CHECK_EQUAL(call, CL_SUCCESS)

#endif
