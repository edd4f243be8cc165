/* A kind of array: one of the adapters of weft._frameworks, and what C keeps of it. */
#ifndef WEFT_BINDING_FRAMEWORK_H
#define WEFT_BINDING_FRAMEWORK_H

#include "binding.h"
#include "exchange.h"

typedef struct framework {
    PyObject *adapter;
    PyObject *export, *stream, *allocate, *prepare_to_write; /* its methods */
    const exchange_table *exchange; /* if set, `export` may return the array itself */
    bool shares_stream;             /* otherwise a call waits for the GPU before it returns */
    /* PyTorch's pool, or NULL. */
    int32_t (*count_threads)(uint32_t *count);
    int32_t (*parallel_for)(int64_t begin, int64_t end, int64_t grain,
                            void (*range)(int64_t, int64_t, void *), void *argument);
    struct framework *next;
} framework;

const framework *framework_of(PyObject *array);

#endif
