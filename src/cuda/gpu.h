/* An open GPU: what it is, and the calls into the CUDA runtime that the rest share. */
#ifndef WEFT_CUDA_GPU_H
#define WEFT_CUDA_GPU_H

#include "core/backend.h"
#include "cuda/arguments.h"

#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

enum { AMPERE = 80, HOPPER = 90 };

typedef struct gpu {
    weft_device *device;
    int32_t index;
    int32_t architecture; /* as in sm_90; WEFT_CUDA_MAX_ARCH may have lowered it */
    int32_t multiprocessors;
    int32_t shared_bytes; /* the most that one block may have */
    int64_t l2_bytes;
    double hertz, bytes_per_second; /* nominal, so that they depend on the model alone */
    bool has_fast_f64;
    cudaMemPool_t pool; /* for runs that bring no workspace; NULL if the GPU has no pools */
    PFN_cuCtxGetCurrent_v4000 get_context;
    PFN_cuCtxSetCurrent_v4000 set_context;
    PFN_cuTensorMapEncodeTiled_v12000 encode_map;
} gpu;

static inline const gpu *gpu_of(const weft_device *device) {
    return (const gpu *)device->state;
}

weft_status open_gpu(weft_device *device, int32_t index);
void close_gpu(weft_device *device);

/* A status and a sentence for the result of a CUDA call; `action` reads like "launching a kernel".
 */
weft_status check_cuda(const gpu *g, cudaError_t error, const char *action);

/* What `leave_gpu` restores. */
typedef struct visit {
    bool switched;
    CUcontext context;
    enum cudaStreamCaptureMode capture_mode;
} visit;

/* Makes the GPU this thread's current one, and lets it allocate and free while any thread captures
 * a graph. Pass the result to `leave_gpu`. */
visit enter_gpu(const gpu *g);
void leave_gpu(const gpu *g, visit previous);

typedef struct launch_shape {
    int64_t blocks; /* kernels loop over their work, so more than a grid can hold is fine */
    int32_t cluster;
    int32_t shared_bytes; /* 0 for the entry point's */
} launch_shape;

weft_status launch(const gpu *g, const entry_point *entry, launch_shape shape, void *arguments,
                   void *stream);

#endif
