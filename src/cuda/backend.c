/* The function table of libweft_cuda, its only export. */
#include "cuda/code_layout.h"
#include "cuda/kernels.h"
#include "cuda/measure.h"
#include "cuda/packing.h"

/* None of it touches a stream, so it is safe while the caller captures a graph. */
static weft_status open_device(weft_device *device, int32_t index) {
    weft_status status = open_gpu(device, index);
    if (status != WEFT_OK)
        return status;
    status = list_kernels(device);
    if (status != WEFT_OK)
        close_gpu(device);
    return status;
}

static weft_status allocate(weft_device *device, size_t bytes, void **memory) {
    const gpu *g = gpu_of(device);
    const visit previous = enter_gpu(g);
    const cudaError_t error = cudaMalloc(memory, bytes);
    leave_gpu(g, previous);
    if (error == cudaErrorMemoryAllocation)
        return device->fail(WEFT_NO_MEMORY, "the GPU has no room for %zu bytes", bytes);
    return check_cuda(g, error, "allocating memory");
}

static void release(weft_device *device, void *memory) {
    const gpu *g = gpu_of(device);
    const visit previous = enter_gpu(g);
    cudaFree(memory);
    leave_gpu(g, previous);
}

static weft_status copy_and_wait(const gpu *g, void *to, const void *from, size_t bytes,
                                 enum cudaMemcpyKind kind, void *stream) {
    const visit previous = enter_gpu(g);
    cudaError_t error = cudaMemcpyAsync(to, from, bytes, kind, stream);
    if (error == cudaSuccess)
        error = cudaStreamSynchronize(stream);
    leave_gpu(g, previous);
    return check_cuda(g, error, "copying between the host and the GPU");
}

static weft_status upload(weft_device *device, void *memory, const void *host, size_t bytes,
                          void *stream) {
    return copy_and_wait(gpu_of(device), memory, host, bytes, cudaMemcpyHostToDevice, stream);
}

static weft_status download(weft_device *device, void *host, const void *memory, size_t bytes,
                            void *stream) {
    return copy_and_wait(gpu_of(device), host, memory, bytes, cudaMemcpyDeviceToHost, stream);
}

static weft_status synchronize(weft_device *device, void *stream) {
    const gpu *g = gpu_of(device);
    const visit previous = enter_gpu(g);
    const cudaError_t error = cudaStreamSynchronize(stream);
    leave_gpu(g, previous);
    return check_cuda(g, error, "waiting for the stream");
}

WEFT_API const backend weft_backend = {
    .interface = BACKEND_INTERFACE,
    .has_addresses = true,
    .open = open_device,
    .close = close_gpu,
    .alloc = allocate,
    .free = release,
    .upload = upload,
    .download = download,
    .synchronize = synchronize,
    .workspace_bound = workspace_bound,
    .choose_format = choose_packed_format,
    .pack = pack_weights,
    .packed_offset = packed_offset,
    .put_codes = put_codes,
    .get_codes = get_codes,
    .measure_peak = measure_peak,
    .measure_bandwidth = measure_bandwidth,
};
