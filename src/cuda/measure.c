#include "cuda/measure.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "cuda/gpu.h"

#include <math.h>

/* Enough to fill every multiprocessor several times over. */
enum { BLOCKS_PER_MULTIPROCESSOR = 8, TRIALS = 4 };

static weft_status time_launches(const gpu *g, const entry_point *entry, probe_arguments *arguments,
                                 const cudaEvent_t *marks, void *stream, double *seconds) {
    const launch_shape shape = {.blocks = (int64_t)g->multiprocessors * BLOCKS_PER_MULTIPROCESSOR};
    weft_status status = WEFT_OK;
    *seconds = INFINITY;
    for (int32_t trial = 0; trial < TRIALS && status == WEFT_OK; trial++) {
        float milliseconds = 0;
        cudaEventRecord(marks[0], stream);
        status = launch(g, entry, shape, arguments, stream);
        cudaEventRecord(marks[1], stream);
        cudaEventSynchronize(marks[1]);
        if (status == WEFT_OK)
            status = check_cuda(g, cudaEventElapsedTime(&milliseconds, marks[0], marks[1]),
                                "timing a kernel");
        *seconds = fmin(*seconds, 1e-3 * milliseconds);
    }
    return status;
}

/* The best time of a probe that is handed `bytes` of zeros. */
static weft_status time_probe(const gpu *g, const entry_point *entry, size_t bytes, int64_t count,
                              void *stream, double *seconds) {
    const visit previous = enter_gpu(g);
    probe_arguments arguments = {.count = count};
    cudaEvent_t marks[2] = {NULL, NULL};
    cudaError_t error = cudaMalloc(&arguments.memory, bytes);
    if (error == cudaSuccess)
        error = cudaMemsetAsync(arguments.memory, 0, bytes, stream);
    for (int32_t i = 0; i < 2 && error == cudaSuccess; i++)
        error = cudaEventCreate(&marks[i]);
    weft_status status = check_cuda(g, error, "preparing a measurement");
    if (status == WEFT_OK)
        status = time_launches(g, entry, &arguments, marks, stream, seconds);
    for (int32_t i = 0; i < 2 && marks[i]; i++)
        cudaEventDestroy(marks[i]);
    cudaFree(arguments.memory);
    leave_gpu(g, previous);
    return status;
}

weft_status measure_peak(weft_device *device, weft_type type, const weft_options *options,
                         double *flops) {
    enum { ROUNDS = 4096, OPERAND_BYTES = 1 << 16 };
    const gpu *g = gpu_of(device);
    const bool hopper = g->architecture == HOPPER;
    const bool tf32 = type == WEFT_F32 && options->precision == WEFT_PRECISION_TF32;
    const bool split = type == WEFT_F32 && options->precision == WEFT_PRECISION_SPLIT && hopper;
    const peak_probe *probe = hopper ? &wgmma_peak : &wmma_peak;
    if (type == WEFT_F64)
        probe = hopper ? &dmma_peak : &wmma_f64_peak;
    else if (type == WEFT_F32 && !tf32 && !split)
        probe = &fma_f32_peak;
    double seconds = 0;
    const weft_status status =
        time_probe(g, &probe->entry, OPERAND_BYTES, ROUNDS, options->stream, &seconds);
    /* An instruction takes as long for any type, and has 32 bytes of K. Only wgmma has fp8. */
    const bool bytes = type_size(type) == 1 && (hopper || !is_fp8(type));
    const double instructions = tf32 ? 2 : split ? SPLIT_PRODUCTS : bytes ? 0.5 : 1;
    if (status == WEFT_OK)
        *flops = probe->flops_per_round * ROUNDS * g->multiprocessors * BLOCKS_PER_MULTIPROCESSOR /
                 instructions / seconds;
    return status;
}

weft_status measure_bandwidth(weft_device *device, const weft_options *options,
                              double *bytes_per_second) {
    enum { CACHE_MULTIPLE = 16, LEAST_BYTES = 256 << 20 }; /* so that L2 holds next to none */
    const gpu *g = gpu_of(device);
    const int64_t bytes = max_i64(CACHE_MULTIPLE * g->l2_bytes, LEAST_BYTES);
    double seconds = 0;
    const weft_status status =
        time_probe(g, &read_probe, (size_t)bytes, bytes / VECTOR_BYTES, options->stream, &seconds);
    if (status == WEFT_OK)
        *bytes_per_second = (double)bytes / seconds;
    return status;
}
