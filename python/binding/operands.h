/* The arrays of one call, as tensors. The first leads: it decides the device, the stream, the
 * threads and the kind of any new array. */
#ifndef WEFT_BINDING_OPERANDS_H
#define WEFT_BINDING_OPERANDS_H

#include "device.h"
#include "framework.h"

/* a, b, the output, four for scaling, three for groups, a workspace, and one for each op. */
enum { MAX_OPERANDS = 11 + WEFT_MAX_OPS };

typedef struct operands {
    PyObject *leader;
    const char *leader_name;
    const framework *kind; /* the leader's; NULL for NumPy */
    const device *device;
    DLDevice place; /* the same, if the leader came through DLPack */
    void *stream;
    versioned_tensor *workspace; /* or NULL */
    bool must_wait;              /* some array's framework does not know of `stream` */
    int32_t count;
    PyObject *owners[MAX_OPERANDS];
    weft_tensor tensors[MAX_OPERANDS];
} operands;

void begin_operands(operands *set);
void release_operands(operands *set);
/* Calls `body` between the two. */
PyObject *with_operands(PyObject *(*body)(PyObject *, operands *), PyObject *arguments);

bool add_input(operands *set, const char *name, PyObject *array, const weft_tensor **tensor);
/* `tensor` is NULL if the array is absent or None. */
bool add_optional(operands *set, const char *name, PyObject *array, const weft_tensor **tensor);
bool add_output(operands *set, const char *name, PyObject *array, const weft_tensor **tensor);
/* A scalar of the leader's kind, on its device. */
bool add_number(operands *set, const char *name, double value, weft_type type,
                const weft_tensor **tensor);
/* Returns a new array of the leader's kind with the type and shape of `tensor`, which becomes its
 * view. */
PyObject *new_array(const operands *set, weft_tensor *tensor, bool zeroed);

/* Fills in the device, the stream, the threads, and the leader's allocator. */
bool place_call(operands *set, PyObject *threads, weft_options *options);
/* Whether the leader's framework has a GPU allocator that follows the stream. */
bool allocates_on_gpu(const operands *set);
/* For the end of a call, without the GIL. */
weft_status wait_if_needed(const operands *set, weft_status status);

#endif
