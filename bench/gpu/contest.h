/* One product to be raced, its operands on the GPU, and the check of its result. */
#ifndef WEFT_BENCH_CONTEST_H
#define WEFT_BENCH_CONTEST_H

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The last two are fp8's: a scale for each row and each column, or for each block. */
typedef enum fusion { PLAIN, BIAS_GELU, BIAS_GELU_TANH, SWIGLU, LINE_SCALES, BLOCK_SCALES } fusion;

enum { SCALE_BLOCK = 128 };

/* Row-major and dense. With SWIGLU the output has n / 2 columns. */
typedef struct contest {
    int64_t m, n, k;
    bool b_is_nk;
    weft_type type, output;
    weft_precision precision;
    fusion fusion;
    /* Of the weights that weft gets; the encoding is 0 if they are b itself. */
    weft_encoding encoding;
    bool zero_points;
    int64_t group;
    size_t packed_bytes;
    weft_tensor packed;
} contest;

typedef struct operands {
    void *a, *b, *c, *bias;
    float *a_scales, *b_scales;
    void *packed;
} operands;

/* Block scales lie as cuBLASLt wants them: a's with M contiguous, and b's with K, at this pitch. */
static inline __host__ __device__ int64_t b_scale_pitch(const contest *c) {
    return (c->k + 4 * SCALE_BLOCK - 1) / (4 * SCALE_BLOCK) * 4;
}

/* Sets of random operands, together several times L2, so that no call finds its inputs there. */
typedef struct rotation {
    contest contest;
    int32_t sets;
    char *memory;
    size_t a_bytes, b_bytes, c_bytes, bias_bytes, scale_bytes;
} rotation;

/* Prints the error and exits. */
void require_cuda(cudaError_t error);

rotation make_rotation(const contest *c, cudaStream_t stream);
operands operands_of(const rotation *r, int32_t call);
void free_rotation(rotation *r, cudaStream_t stream);

/* Gives the b of every set these values, which are on the host. */
void set_weights(const rotation *r, const float *values, cudaStream_t stream);

/* Fills a call's output with NaN. */
void poison_output(const rotation *r, int32_t call, cudaStream_t stream);
/* The largest |output - exact| / (1 + |exact|) over thousands of outputs, corners included, or
 * infinity if any output at all is not finite. Sums of floats have a standard deviation of one. */
double output_error(const rotation *r, int32_t call, cudaStream_t stream);

/* The separate kernel that a peer needs for SWIGLU: bf16, and n a multiple of 16. */
void apply_swiglu(const void *sums, void *output, int64_t m, int64_t n, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
