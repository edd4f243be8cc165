/* An open device, and the submissions through which all work reaches its queues. */
#ifndef WEFT_XE_DEVICE_H
#define WEFT_XE_DEVICE_H

#include "core/error.h"
#include "xe/hardware.h"

#include <pthread.h>

/* Commands on one queue run in order, so all of its calls can use the same memory. */
typedef struct scratch {
    cl_command_queue queue;
    cl_mem buffer;
    size_t bytes;
} scratch;

enum { SCRATCH_QUEUES = 8 };

typedef struct xe_device {
    hardware chip;
    cl_context context;
    cl_command_queue queue; /* for a NULL stream */
    cl_mem fault;           /* where the model reports; NULL without it */

    pthread_mutex_t lock; /* over the rest, and over kernels' arguments */
    struct built_kernel *kernels;
    scratch scratches[SCRATCH_QUEUES];
    int32_t next_scratch;
} xe_device;

static inline xe_device *xe_of(const weft_device *device) {
    return device->state;
}

/* Opens `id` in a context of its own, or if `queue` is not NULL, in the queue's. */
weft_status create_device(weft_device *device, cl_device_id id, cl_command_queue queue);
void destroy_device(weft_device *device);

/* Turns an OpenCL error code into a status and a sentence that begins with `action`. */
weft_status check_cl(const weft_device *device, cl_int error, const char *action);

/* The commands of one call, which no other thread's come between. */
typedef struct submission {
    weft_device *device;
    cl_command_queue queue;
    bool out_of_order;
} submission;

/* Enough for a lone command, which needs no lock. */
weft_status resolve_stream(weft_device *device, void *stream, submission *work);
weft_status begin_submission(weft_device *device, void *stream, submission *work);
/* Returns `status`, which is that of the commands, unless that is WEFT_OK and ending fails. */
weft_status end_submission(const submission *work, weft_status status);
/* Goes before each command, so that an out-of-order queue keeps them in order too. */
weft_status keep_order(const submission *work);

weft_status borrow_scratch(const submission *work, size_t bytes, cl_mem *buffer);

#endif
