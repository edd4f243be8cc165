#include "xe/device.h"

#include "xe/program.h"

#include <stdlib.h>

weft_status check_cl(const weft_device *device, cl_int error, const char *action) {
    if (error == CL_SUCCESS)
        return WEFT_OK;
    if (error == CL_OUT_OF_HOST_MEMORY || error == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
        error == CL_INVALID_BUFFER_SIZE)
        return device->fail(WEFT_NO_MEMORY, "%s failed for lack of memory (OpenCL error %d)",
                            action, error);
    return device->fail(WEFT_DEVICE_ERROR, "%s failed with OpenCL error %d", action, error);
}

static cl_context context_of(cl_command_queue queue) {
    cl_context context = NULL;
    cl.GetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    return context;
}

static cl_int attach(xe_device *xe, cl_command_queue queue) {
    cl_int error = CL_SUCCESS;
    if (queue) {
        cl.RetainContext(xe->context = context_of(queue));
        cl.RetainCommandQueue(xe->queue = queue);
    } else {
        xe->context = cl.CreateContext(NULL, 1, &xe->chip.id, NULL, NULL, &error);
        if (!error)
            xe->queue = cl.CreateCommandQueue(xe->context, xe->chip.id, 0, &error);
    }
    cl_uint no_fault = 0;
    if (!error && xe->chip.dpas == MODELLED_DPAS)
        xe->fault =
            cl.CreateBuffer(xe->context, CL_MEM_COPY_HOST_PTR, sizeof no_fault, &no_fault, &error);
    return error;
}

weft_status create_device(weft_device *device, cl_device_id id, cl_command_queue queue) {
    xe_device *xe = device->state = calloc(1, sizeof *xe);
    if (!xe)
        return device->fail(WEFT_NO_MEMORY, "there is no memory for the device");
    pthread_mutex_init(&xe->lock, NULL);
    weft_status status = examine_device(device, id, &xe->chip);
    if (!status)
        status = check_cl(device, attach(xe, queue), "opening the device");
    if (status)
        destroy_device(device);
    return status;
}

/* OpenCL keeps a released buffer until the commands that use it are done. */
static void release_scratch(scratch *s) {
    if (s->buffer) {
        cl.ReleaseMemObject(s->buffer);
        cl.ReleaseCommandQueue(s->queue);
    }
    *s = (scratch){0};
}

void destroy_device(weft_device *device) {
    xe_device *xe = xe_of(device);
    if (xe->queue) {
        cl.Finish(xe->queue);
        cl.ReleaseCommandQueue(xe->queue);
    }
    for (int32_t i = 0; i < SCRATCH_QUEUES; i++)
        release_scratch(&xe->scratches[i]);
    release_kernels(xe);
    if (xe->fault)
        cl.ReleaseMemObject(xe->fault);
    if (xe->context)
        cl.ReleaseContext(xe->context);
    pthread_mutex_destroy(&xe->lock);
    free(xe);
}

weft_status resolve_stream(weft_device *device, void *stream, submission *work) {
    const xe_device *xe = xe_of(device);
    cl_command_queue queue = stream ? stream : xe->queue;
    cl_command_queue_properties properties = 0;
    cl_device_id id = NULL;
    cl.GetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    cl.GetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &id, NULL);
    *work = (submission){device, queue, properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
    if (context_of(queue) != xe->context || id != xe->chip.id)
        return device->fail(WEFT_INVALID, "the stream is not a queue of this device and its "
                                          "context: weft_device_adopt opens one that is");
    return WEFT_OK;
}

weft_status begin_submission(weft_device *device, void *stream, submission *work) {
    RETURN_IF_FAILED(resolve_stream(device, stream, work));
    pthread_mutex_lock(&xe_of(device)->lock);
    return WEFT_OK;
}

weft_status end_submission(const submission *work, weft_status status) {
    if (status == WEFT_OK)
        status = keep_order(work);
    pthread_mutex_unlock(&xe_of(work->device)->lock);
    return status ? status : check_cl(work->device, cl.Flush(work->queue), "flushing the queue");
}

weft_status keep_order(const submission *work) {
    if (!work->out_of_order)
        return WEFT_OK;
    return check_cl(work->device, cl.EnqueueBarrierWithWaitList(work->queue, 0, NULL, NULL),
                    "ordering the queue");
}

weft_status borrow_scratch(const submission *work, size_t bytes, cl_mem *buffer) {
    xe_device *xe = xe_of(work->device);
    scratch *s = xe->scratches;
    while (s < xe->scratches + SCRATCH_QUEUES && s->queue != work->queue)
        s++;
    if (s == xe->scratches + SCRATCH_QUEUES) {
        s = &xe->scratches[xe->next_scratch];
        xe->next_scratch = (xe->next_scratch + 1) % SCRATCH_QUEUES;
    }
    if (s->queue != work->queue || s->bytes < bytes) {
        release_scratch(s);
        cl_int error;
        cl_mem fresh = cl.CreateBuffer(xe->context, CL_MEM_READ_WRITE, bytes, NULL, &error);
        RETURN_IF_FAILED(check_cl(work->device, error, "allocating a workspace"));
        cl.RetainCommandQueue(work->queue); /* so that no new queue can take its handle */
        *s = (scratch){work->queue, fresh, bytes};
    }
    *buffer = s->buffer;
    return WEFT_OK;
}
