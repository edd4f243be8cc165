/* What packing and importing share: the size of packed weights, their memory, and its release. */
#ifndef WEFT_CORE_WEIGHTS_PACKING_H
#define WEFT_CORE_WEIGHTS_PACKING_H

#include "core/backend.h"
#include "core/tensor.h"

typedef struct packing {
    weft_pack_options options;
    int32_t rank;
    int64_t shape[WEFT_MAX_RANK]; /* of the weights as given: one half, if there is a second */
    weft_format format;
    size_t bytes;
    bool is_empty;
} packing;

weft_status read_pack_options(const weft_pack_options *given, weft_pack_options *options);

/* Completes the format and the size, given the options, the shape, and the format's type and
 * quantization. */
weft_status lay_out(packing *job, bool has_second_half);

/* Checks that a source has data, and shares none with the caller's memory for the result. */
weft_status check_source(const packing *job, const char *name, const weft_tensor *source,
                         bool is_on_device);

typedef weft_status weight_writer(const packing *job, const void *source, void *memory);

/* Finds the memory, has it written, and sets `packed` only if all went well. */
weft_status make_packed(const packing *job, weight_writer *write, const void *source,
                        weft_tensor *packed);

/* A tensor whose last two axes are a matrix, broadcast against a batch of this rank. */
operand matrices_in(const weft_tensor *tensor, int32_t batch_rank);
batch_shape batch_of(int32_t rank, const int64_t *shape);

/* The same tensor in host memory. `*copy` is what the caller must free. */
weft_status bring_to_host(weft_device *device, void *stream, weft_tensor *tensor, void **copy);

#endif
