#include "contest.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

namespace {

constexpr int THREADS = 256, BLOCKS = 2048, SAMPLES = 4096, WARP = 32;
constexpr size_t ALIGNMENT = 256;

__device__ uint64_t mix(uint64_t x) {
    x = (x + 1) * 0x9E3779B97F4A7C15U;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9U;
    x = (x ^ x >> 27) * 0x94D049BB133111EBU;
    return x ^ x >> 31;
}

__device__ double element(const void *data, weft_type type, int64_t i) {
    switch (type) {
    case WEFT_F64:
        return static_cast<const double *>(data)[i];
    case WEFT_F32:
        return static_cast<const float *>(data)[i];
    case WEFT_F16:
        return __half2float(static_cast<const half *>(data)[i]);
    case WEFT_S32:
        return static_cast<const int32_t *>(data)[i];
    case WEFT_S8:
        return static_cast<const int8_t *>(data)[i];
    case WEFT_E4M3:
        return static_cast<float>(static_cast<const __nv_fp8_e4m3 *>(data)[i]);
    default:
        return __bfloat162float(static_cast<const nv_bfloat16 *>(data)[i]);
    }
}

/* Normal values, as real tensors have: the power that a product draws depends on its bits. */
__global__ void fill(void *data, weft_type type, int64_t count, float mean, float deviation) {
    for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += BLOCKS * THREADS) {
        const uint64_t bits = mix(i);
        const float radius = sqrtf(-2 * logf(((bits >> 40) + 1) * 0x1p-24F));
        const float value = mean + deviation * radius * cospif((bits & 0xFFFFFF) * 0x1p-23F);
        if (type == WEFT_F64)
            static_cast<double *>(data)[i] = value * (1 + (bits >> 12) * 0x1p-72);
        else if (type == WEFT_F32)
            static_cast<float *>(data)[i] = value;
        else if (type == WEFT_F16)
            static_cast<half *>(data)[i] = value;
        else if (type == WEFT_S8)
            static_cast<int8_t *>(data)[i] = __float2int_rn(fminf(fmaxf(value, -128), 127));
        else if (type == WEFT_E4M3)
            static_cast<__nv_fp8_e4m3 *>(data)[i] = __nv_fp8_e4m3(value);
        else
            static_cast<nv_bfloat16 *>(data)[i] = value;
    }
}

__device__ double scale_of(const contest &c, const operands &x, int64_t row, int64_t column,
                           int64_t k) {
    if (c.fusion == LINE_SCALES)
        return double{x.a_scales[row]} * x.b_scales[column];
    if (c.fusion != BLOCK_SCALES)
        return 1;
    const int64_t block = k / SCALE_BLOCK;
    return double{x.a_scales[block * c.m + row]} *
           x.b_scales[column / SCALE_BLOCK * b_scale_pitch(&c) + block];
}

__device__ double exact_sum(const contest &c, const operands &x, int64_t row, int64_t column) {
    double sum = 0;
    for (int64_t k = threadIdx.x % WARP; k < c.k; k += WARP)
        sum += scale_of(c, x, row, column, k) * element(x.a, c.type, row * c.k + k) *
               element(x.b, c.type, c.b_is_nk ? column * c.k + k : k * c.n + column);
    for (int distance = 1; distance < WARP; distance *= 2)
        sum += __shfl_xor_sync(~0U, sum, distance);
    return sum;
}

__device__ double exact_output(const contest &c, const operands &x, int64_t row, int64_t column) {
    const double sum = exact_sum(c, x, row, column);
    if (c.fusion == PLAIN || c.fusion >= LINE_SCALES)
        return sum;
    if (c.fusion == SWIGLU)
        return sum / (1 + exp(-sum)) * exact_sum(c, x, row, column + c.n / 2);
    const double y = sum + element(x.bias, c.output, column);
    if (c.fusion == BIAS_GELU)
        return y * normcdf(y);
    return y / 2 * (1 + tanh(sqrt(2 / M_PI) * (y + 0.044715 * y * y * y)));
}

/* The bits of a double that is not negative are in its order. */
__device__ unsigned long long worst_error;

__global__ void check(contest c, operands x) {
    const int64_t columns = c.fusion == SWIGLU ? c.n / 2 : c.n;
    const int64_t thread = blockIdx.x * THREADS + threadIdx.x, sample = thread / WARP;
    const int64_t row = sample < 4 ? sample / 2 * (c.m - 1) : mix(2 * sample) % c.m;
    const int64_t column = sample < 4 ? sample % 2 * (columns - 1) : mix(2 * sample + 1) % columns;
    const double exact = exact_output(c, x, row, column);
    double error = fabs(element(x.c, c.output, row * columns + column) - exact) / (1 + fabs(exact));
    for (int64_t i = thread; i < c.m * columns; i += SAMPLES * WARP)
        error = isfinite(element(x.c, c.output, i)) ? error : INFINITY;
    if (thread % WARP == 0 || isinf(error))
        atomicMax(&worst_error, __double_as_longlong(error));
}

struct alignas(16) bf16_vector {
    nv_bfloat16 at[8];
};

__global__ void swiglu(const bf16_vector *sums, bf16_vector *output, int half) {
    const int column = blockIdx.y * THREADS + threadIdx.x;
    if (column >= half)
        return;
    const bf16_vector *row = sums + int64_t{blockIdx.x} * 2 * half;
    bf16_vector gate = row[column];
    const bf16_vector up = row[half + column];
    for (int i = 0; i < 8; i++) {
        const float x = gate.at[i];
        gate.at[i] = __fdividef(x, 1 + __expf(-x)) * static_cast<float>(up.at[i]);
    }
    output[int64_t{blockIdx.x} * half + column] = gate;
}

__global__ void narrow(void *data, weft_type type, const float *values, int64_t count) {
    for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += BLOCKS * THREADS) {
        if (type == WEFT_F32)
            static_cast<float *>(data)[i] = values[i];
        else if (type == WEFT_F16)
            static_cast<half *>(data)[i] = values[i];
        else
            static_cast<nv_bfloat16 *>(data)[i] = values[i];
    }
}

size_t packed_room(const contest *c) {
    return (c->packed_bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

size_t set_bytes(const rotation *r) {
    return r->a_bytes + r->b_bytes + r->c_bytes + r->bias_bytes + 2 * r->scale_bytes +
           packed_room(&r->contest);
}

} // namespace

void require_cuda(cudaError_t error) {
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(error));
    exit(EXIT_FAILURE);
}

rotation make_rotation(const contest *c, cudaStream_t stream) {
    constexpr size_t cache_multiple = 3, most_sets = 2048;
    const auto bytes = [&](int64_t count, weft_type type) {
        return (count * weft_type_bits(type) / 8 + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    };
    const int64_t scales =
        c->fusion >= LINE_SCALES
            ? std::max(c->m, c->n) * (c->fusion == BLOCK_SCALES ? b_scale_pitch(c) : 1)
            : 0;
    rotation r = {*c,
                  0,
                  nullptr,
                  bytes(c->m * c->k, c->type),
                  bytes(c->k * c->n, c->type),
                  bytes(c->m * c->n / (c->fusion == SWIGLU ? 2 : 1), c->output),
                  bytes(c->n, c->output),
                  bytes(scales, WEFT_F32)};
    int l2_bytes = 0;
    require_cuda(cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, 0));
    const size_t least_read = set_bytes(&r) - (c->encoding ? r.b_bytes : 0);
    r.sets = std::min(cache_multiple * l2_bytes / least_read + 2, most_sets);
    require_cuda(cudaMallocAsync(&r.memory, r.sets * set_bytes(&r), stream));
    const auto fill_bytes = [&](void *data, size_t size, weft_type type, float mean,
                                float deviation) {
        fill<<<BLOCKS, THREADS, 0, stream>>>(data, type, size * 8 / weft_type_bits(type), mean,
                                             deviation);
    };
    fill_bytes(r.memory, r.sets * set_bytes(&r), c->type, 0,
               c->type == WEFT_S8 ? 32 : powf(c->k, -0.25F));
    for (int32_t set = 0; c->fusion != PLAIN && c->output != c->type && set < r.sets; set++) {
        const operands x = operands_of(&r, set);
        fill_bytes(x.bias, r.bias_bytes, c->output, 0, 1);
        fill_bytes(x.a_scales, 2 * r.scale_bytes, WEFT_F32, 1, 0.125F);
    }
    return r;
}

operands operands_of(const rotation *r, int32_t call) {
    char *a = r->memory + call % r->sets * set_bytes(r), *c = a + r->a_bytes + r->b_bytes;
    float *scales = reinterpret_cast<float *>(c + r->c_bytes + r->bias_bytes);
    return {a,
            a + r->a_bytes,
            c,
            c + r->c_bytes,
            scales,
            scales + r->scale_bytes / sizeof(float),
            a + set_bytes(r) - packed_room(&r->contest)};
}

void free_rotation(rotation *r, cudaStream_t stream) {
    require_cuda(cudaFreeAsync(r->memory, stream));
}

void set_weights(const rotation *r, const float *values, cudaStream_t stream) {
    const int64_t count = r->contest.k * r->contest.n;
    float *copy = nullptr;
    require_cuda(cudaMallocAsync(&copy, count * sizeof *copy, stream));
    require_cuda(
        cudaMemcpyAsync(copy, values, count * sizeof *copy, cudaMemcpyHostToDevice, stream));
    for (int32_t set = 0; set < r->sets; set++)
        narrow<<<BLOCKS, THREADS, 0, stream>>>(operands_of(r, set).b, r->contest.type, copy, count);
    require_cuda(cudaFreeAsync(copy, stream));
    require_cuda(cudaStreamSynchronize(stream));
}

void poison_output(const rotation *r, int32_t call, cudaStream_t stream) {
    require_cuda(cudaMemsetAsync(operands_of(r, call).c, 0xFF, r->c_bytes, stream));
}

double output_error(const rotation *r, int32_t call, cudaStream_t stream) {
    double error = 0;
    require_cuda(cudaMemcpyToSymbolAsync(worst_error, &error, sizeof error, 0,
                                         cudaMemcpyHostToDevice, stream));
    check<<<SAMPLES * WARP / THREADS, THREADS, 0, stream>>>(r->contest, operands_of(r, call));
    require_cuda(cudaMemcpyFromSymbolAsync(&error, worst_error, sizeof error, 0,
                                           cudaMemcpyDeviceToHost, stream));
    require_cuda(cudaStreamSynchronize(stream));
    return error;
}

void apply_swiglu(const void *sums, void *output, int64_t m, int64_t n, cudaStream_t stream) {
    const int half = n / 16;
    swiglu<<<dim3(m, (half + THREADS - 1) / THREADS), THREADS, 0, stream>>>(
        static_cast<const bf16_vector *>(sums), static_cast<bf16_vector *>(output), half);
}
