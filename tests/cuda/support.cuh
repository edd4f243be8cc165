/* What the tests that need the CUDA API share. */
#ifndef WEFT_TESTS_CUDA_SUPPORT_CUH
#define WEFT_TESTS_CUDA_SUPPORT_CUH

#define _Noreturn [[noreturn]]
extern "C" {
#include "support/harness.h"
}

#include <cuda_runtime.h>
#include <vector>
#include <weft/weft.h>

#define CHECK_CUDA(call)                                                                           \
    do {                                                                                           \
        const cudaError_t error = (call);                                                          \
        if (error != cudaSuccess)                                                                  \
            FAIL("%s: %s", #call, cudaGetErrorString(error));                                      \
    } while (0)

#define CHECK_WEFT(call) ((call) == WEFT_OK ? (void)0 : FAIL("%s: %s", #call, weft_last_error()))

inline void need_gpu() {
    int major = 0;
    if (cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0) != cudaSuccess ||
        major < 8)
        skip_test("there is no NVIDIA GPU of sm_80 or later");
}

inline weft_options gpu_options() {
    need_gpu();
    weft_options options = {};
    options.size = sizeof options;
    CHECK_WEFT(weft_device_open("cuda", &options.device));
    return options;
}

inline cudaStream_t make_stream() {
    cudaStream_t stream = nullptr;
    CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

/* The graph of what `queue` puts on the stream. */
template <typename Queue>
cudaGraphExec_t capture(cudaStream_t stream, Queue queue) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    CHECK_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    queue();
    CHECK_CUDA(cudaStreamEndCapture(stream, &graph));
    CHECK_CUDA(cudaGraphInstantiate(&replay, graph, 0));
    return replay;
}

inline void finish_kernels() {
    CHECK_CUDA(cudaGetLastError());
    CHECK_CUDA(cudaDeviceSynchronize());
}

template <typename T>
class device_array {
  public:
    explicit device_array(size_t count) : count_(count) {
        CHECK_CUDA(cudaMalloc(&data_, count * sizeof(T)));
    }
    explicit device_array(const std::vector<T> &values) : device_array(values.size()) {
        upload(values);
    }
    device_array(const device_array &) = delete;
    device_array &operator=(const device_array &) = delete;
    ~device_array() {
        cudaFree(data_);
    }

    T *data() const {
        return data_;
    }
    void upload(const std::vector<T> &values) const {
        CHECK_CUDA(cudaMemcpy(data_, values.data(), count_ * sizeof(T), cudaMemcpyHostToDevice));
        finish_kernels();
    }
    std::vector<T> download() const {
        std::vector<T> values(count_);
        finish_kernels();
        CHECK_CUDA(cudaMemcpy(values.data(), data_, count_ * sizeof(T), cudaMemcpyDeviceToHost));
        return values;
    }

  private:
    T *data_ = nullptr;
    size_t count_;
};

#endif
