#include "cuda/gpu.h"

#include "core/arithmetic.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Scratch up to this size stays in the pool between calls, since mapping it anew takes far longer
 * than the product that needs it. */
static const uint64_t pool_kept_bytes = 512 << 20;
static const double least_hertz = 6e8, least_bandwidth = 5e10;

weft_status check_cuda(const gpu *g, cudaError_t error, const char *action) {
    if (error == cudaSuccess)
        return WEFT_OK;
    return g->device->fail(error == cudaErrorMemoryAllocation ? WEFT_NO_MEMORY : WEFT_DEVICE_ERROR,
                           "CUDA failed while %s: %s", action, cudaGetErrorString(error));
}

/* A thread without a context claims to be on GPU 0. The driver's calls would fail on it, and
 * putting it back there with cudaSetDevice would create a context on that GPU. */
visit enter_gpu(const gpu *g) {
    visit previous = {.capture_mode = cudaStreamCaptureModeRelaxed};
    int current = -1;
    if (g->get_context(&previous.context) == CUDA_SUCCESS && previous.context)
        cudaGetDevice(&current);
    previous.switched = current != g->index;
    if (previous.switched)
        cudaSetDevice(g->index); /* which opening it has shown to work */
    cudaThreadExchangeStreamCaptureMode(&previous.capture_mode);
    return previous;
}

void leave_gpu(const gpu *g, visit previous) {
    cudaThreadExchangeStreamCaptureMode(&previous.capture_mode);
    if (previous.switched)
        g->set_context(previous.context);
}

weft_status launch(const gpu *g, const entry_point *entry, launch_shape shape, void *arguments,
                   void *stream) {
    /* Every kernel awaits the one before it, so it may be set up while that one ends. */
    cudaLaunchAttribute attributes[] = {
        {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
         .val.programmaticStreamSerializationAllowed = 1},
        {.id = cudaLaunchAttributeClusterDimension, .val.clusterDim = {shape.cluster, 1, 1}}};
    const cudaLaunchConfig_t config = {
        .gridDim = {min_i64(shape.blocks, INT32_MAX), 1, 1},
        .blockDim = {entry->threads, 1, 1},
        .dynamicSmemBytes = shape.shared_bytes ? shape.shared_bytes : entry->shared_bytes,
        .stream = stream,
        .attrs = attributes,
        .numAttrs = (g->architecture >= HOPPER) + (shape.cluster > 1)};
    return check_cuda(g, cudaLaunchKernelExC(&config, entry->function, &arguments),
                      "launching a kernel");
}

static weft_status check_present(weft_device *device, int32_t index) {
    int count = 0, driver = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    cudaDriverGetVersion(&driver);
    if (driver == 0)
        return device->fail(WEFT_NO_DEVICE, "no NVIDIA driver is installed");
    if (error == cudaErrorInsufficientDriver)
        return device->fail(
            WEFT_NO_DEVICE, "the NVIDIA driver supports CUDA %d.%d, but weft was built with %d.%d",
            driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    if (error != cudaSuccess)
        return device->fail(WEFT_NO_DEVICE, "the NVIDIA driver offers no GPU: %s",
                            cudaGetErrorString(error));
    if (index >= count)
        return device->fail(WEFT_NO_DEVICE, "there is no cuda:%d: the driver sees %d GPU%s", index,
                            count, count == 1 ? "" : "s");
    return WEFT_OK;
}

static int32_t attribute(const gpu *g, enum cudaDeviceAttr which) {
    int value = 0;
    cudaDeviceGetAttribute(&value, which, g->index);
    return value;
}

static weft_status read_properties(gpu *g) {
    struct cudaDeviceProp properties;
    const weft_status status =
        check_cuda(g, cudaGetDeviceProperties(&properties, g->index), "asking what the GPU is");
    if (status != WEFT_OK)
        return status;
    g->architecture = properties.major * 10 + properties.minor;
    if (g->architecture < AMPERE)
        return g->device->fail(WEFT_NO_DEVICE, "%s is sm_%d, but weft needs sm_%d or later",
                               properties.name, g->architecture, AMPERE);
    g->multiprocessors = properties.multiProcessorCount;
    g->shared_bytes = (int32_t)properties.sharedMemPerBlockOptin;
    g->l2_bytes = properties.l2CacheSize;
    /* The cost model divides by these, and integrated or virtual GPUs may not tell them. */
    g->hertz = fmax(1e3 * attribute(g, cudaDevAttrClockRate), least_hertz);
    g->bytes_per_second =
        fmax(2e3 * attribute(g, cudaDevAttrMemoryClockRate) * properties.memoryBusWidth / 8,
             least_bandwidth);
    g->has_fast_f64 = attribute(g, cudaDevAttrSingleToDoublePrecisionPerfRatio) <= 4;
    snprintf(g->device->description, DESCRIPTION_CAPACITY,
             "%.128s: sm_%d, %d multiprocessors, %d MB of L2, %.0f GB of memory", properties.name,
             g->architecture, g->multiprocessors, properties.l2CacheSize >> 20,
             (double)properties.totalGlobalMem / (1 << 30));

    const char *limit = getenv("WEFT_CUDA_MAX_ARCH");
    if (limit && *limit) {
        char *end = NULL;
        const long most = strtol(limit, &end, 10);
        if (*end || most < AMPERE)
            return g->device->fail(WEFT_INVALID,
                                   "WEFT_CUDA_MAX_ARCH is \"%s\", not a number from %d up", limit,
                                   AMPERE);
        g->architecture = (int32_t)min_i64(g->architecture, most);
    }
    return WEFT_OK;
}

/* Returns the name of one that is missing, or NULL. */
static const char *find_driver_functions(gpu *g) {
    const struct {
        const char *name;
        void *field;
    } wanted[] = {{"cuCtxGetCurrent", (void *)&g->get_context},
                  {"cuCtxSetCurrent", (void *)&g->set_context},
                  {"cuTensorMapEncodeTiled", (void *)&g->encode_map}};
    for (int32_t i = 0; i < COUNT_OF(wanted); i++) {
        void *address = NULL;
        cudaGetDriverEntryPointByVersion(wanted[i].name, &address, 12000, cudaEnableDefault, NULL);
        if (!address)
            return wanted[i].name;
        memcpy(wanted[i].field, (const void *)&address, sizeof address);
    }
    return NULL;
}

static cudaError_t create_pool(gpu *g) {
    const struct cudaMemPoolProps pool = {.allocType = cudaMemAllocationTypePinned,
                                          .location = {cudaMemLocationTypeDevice, g->index}};
    uint64_t kept = pool_kept_bytes;
    const cudaError_t error = cudaMemPoolCreate(&g->pool, &pool);
    return error ? error : cudaMemPoolSetAttribute(g->pool, cudaMemPoolAttrReleaseThreshold, &kept);
}

static weft_status acquire_resources(gpu *g) {
    const char *missing = find_driver_functions(g);
    if (missing)
        return g->device->fail(WEFT_NO_DEVICE, "the NVIDIA driver lacks %s", missing);
    const visit previous = enter_gpu(g);
    cudaError_t error = previous.switched ? cudaSetDevice(g->index) : cudaSuccess;
    if (error == cudaSuccess && attribute(g, cudaDevAttrMemoryPoolsSupported))
        error = create_pool(g);
    leave_gpu(g, previous);
    return check_cuda(g, error, "opening the GPU");
}

weft_status open_gpu(weft_device *device, int32_t index) {
    weft_status status = check_present(device, index);
    if (status != WEFT_OK)
        return status;
    gpu *g = calloc(1, sizeof *g);
    if (!g)
        return device->fail(WEFT_NO_MEMORY, "there is no memory for the device");
    g->device = device;
    g->index = index;
    device->state = g;
    status = read_properties(g);
    if (status == WEFT_OK)
        status = acquire_resources(g);
    if (status != WEFT_OK)
        close_gpu(device);
    return status;
}

void close_gpu(weft_device *device) {
    gpu *g = device->state;
    if (g->pool) {
        const visit previous = enter_gpu(g);
        cudaMemPoolDestroy(g->pool);
        leave_gpu(g, previous);
    }
    free(g);
    device->state = NULL;
}
