/* Quantised weights: the exact rounding of every decoder, products large enough to fill a GPU, and
 * reproducible rows. Each runs in every kernel that takes it. */
#include "support/harness.h"
#include "support/number.h"
#include "support/random.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK_WEFT(call) ((call) == WEFT_OK ? (void)0 : FAIL("%s: %s", #call, weft_last_error()))

/* Each test has a process of its own, which is what releases its memory. */
static weft_device *gpu;
static rng generator;

static const weft_type activation_types[] = {WEFT_BF16, WEFT_F16, WEFT_F32};

static weft_options gpu_options(void) {
    if (!gpu && weft_device_open("cuda", &gpu) != WEFT_OK)
        skip_test(weft_last_error());
    return (weft_options){.size = sizeof(weft_options), .device = gpu};
}

static int64_t count_of(const weft_tensor *t) {
    return t->shape[0] * t->stride[0];
}

static size_t bytes_of(const weft_tensor *t) {
    return (size_t)count_of(t) * element_size(t->type);
}

/* Of zeros. It has a batch axis unless `matrices` is 0. */
static weft_tensor host_array(weft_type type, int64_t matrices, int64_t rows, int64_t columns) {
    const int64_t shape[] = {matrices, rows, columns};
    weft_tensor t = weft_array(NULL, type, matrices ? 3 : 2, shape + !matrices);
    t.data = calloc(bytes_of(&t), 1);
    CHECK(t.data);
    return t;
}

static weft_tensor filled(weft_tensor t, int64_t low, int64_t high) {
    for (int64_t i = 0; i < count_of(&t); i++)
        store_element(t.type, t.data, i, (double)random_between(&generator, low, high));
    return t;
}

static weft_tensor moved_to_gpu(weft_tensor host) {
    weft_tensor t = host;
    CHECK_WEFT(weft_device_alloc(gpu, bytes_of(&t), &t.data));
    CHECK_WEFT(weft_device_upload(gpu, t.data, host.data, bytes_of(&t), NULL));
    free(host.data);
    return t;
}

static weft_tensor copied_to_host(const weft_tensor *t) {
    weft_tensor host = host_array(t->type, 0, t->shape[0], t->shape[1]);
    CHECK_WEFT(weft_device_download(gpu, host.data, t->data, bytes_of(t), NULL));
    return host;
}

/* ---- Weights --------------------------------------------------------------------------------- */

typedef struct recipe {
    weft_encoding encoding;
    weft_type scale_type; /* 0 for GGUF */
    int64_t group;        /* for GGUF, the bytes of 256 weights */
    enum { PLAIN, ZEROS, SHUFFLED /* with zero points too */ } form;
} recipe;

/* From tiny to as large as f16 allows, with every bit in use; or if `simple`, 1/2 or 1. */
static double random_scale(const recipe *r, bool simple) {
    if (r->encoding == WEFT_ENCODING_MXFP4)
        return (double)random_between(&generator,
                                      simple                  ? 126
                                      : one_in(&generator, 8) ? 0
                                                              : 100,
                                      simple ? 127 : 140);
    if (simple)
        return ldexp(1, -one_in(&generator, 2));
    return ldexp((double)random_between(&generator, -(1 << 24), 1 << 24),
                 (int)random_between(&generator, -34, 7) - 24);
}

/* Every pair of bytes is an f16 below 2. */
static weft_tensor random_blocks(int64_t n, int64_t row_bytes) {
    const weft_tensor bytes = filled(host_array(WEFT_U8, 0, n, row_bytes), 0, 255);
    for (int64_t i = 1; i < count_of(&bytes); i += 2)
        ((uint8_t *)bytes.data)[i] &= 0xBF;
    return bytes;
}

static weft_tensor shuffled_groups(int64_t k, int64_t group) {
    int32_t *index = host_array(WEFT_S32, 0, 1, k).data;
    for (int64_t row = 0; row < k; row++) {
        const int64_t other = random_between(&generator, 0, row);
        index[row] = index[other];
        index[other] = (int32_t)(row / group);
    }
    return weft_vector(index, WEFT_S32, k);
}

typedef struct weights {
    weft_tensor packed;  /* on the GPU */
    weft_tensor decoded; /* on the host */
} weights;

static weights make_weights(const recipe *r, int64_t matrices, int64_t k, int64_t n, bool gated,
                            bool simple) {
    const bool is_wide = r->encoding == WEFT_ENCODING_INT8;
    const int64_t groups = (k + r->group - 1) / r->group;
    weft_tensor parts[4] = {0};
    weft_quantized b = {sizeof b, r->encoding, .k = k, .codes = &parts[0]};
    if (!r->scale_type) {
        parts[0] = random_blocks(n, k / 256 * r->group);
    } else {
        parts[0] = filled(host_array(WEFT_U8, matrices, is_wide ? k : (k + 1) / 2, n), 0, 255);
        parts[1] = host_array(r->scale_type, matrices, groups, n);
        for (int64_t i = 0; i < count_of(&parts[1]); i++)
            store_element(r->scale_type, parts[1].data, i, random_scale(r, simple));
        parts[2] = filled(host_array(WEFT_U8, matrices, groups, n), 0, is_wide ? 255 : 15);
        parts[3] = shuffled_groups(k, r->group);
        b.group = r->group;
        b.scales = &parts[1];
        b.zero_points = r->form != PLAIN ? &parts[2] : NULL;
        b.group_index = r->form == SHUFFLED ? &parts[3] : NULL;
    }
    weights w = {.decoded = host_array(WEFT_F32, matrices, k, n)};
    const weft_pack_options options = {sizeof options, gpu, .gated = gated};
    CHECK_WEFT(weft_import(&b, &options, &w.packed));
    CHECK_WEFT(weft_unpack(&w.packed, &w.decoded, NULL));
    for (int32_t i = 0; i < COUNT_OF(parts); i++)
        free(parts[i].data);
    return w;
}

/* ---- Products -------------------------------------------------------------------------------- */

static void clear(const weft_tensor *c) {
    CHECK(cudaMemset(c->data, 0, bytes_of(c)) == cudaSuccess);
    CHECK(cudaDeviceSynchronize() == cudaSuccess);
}

static void compare(const weft_tensor *c, const weft_tensor *expected, const char *kernel,
                    int32_t trial) {
    const weft_tensor result = copied_to_host(c);
    for (int64_t i = 0; i < count_of(c); i++) {
        const double actual = load_element(c->type, result.data, i);
        const double right = load_element(c->type, expected->data, i);
        if (actual != right)
            FAIL("%s, case %d: output (%ld, %ld) is %a, not %a", kernel, trial,
                 (long)(i / c->shape[1]), (long)(i % c->shape[1]), actual, right);
    }
    free(result.data);
}

/* One kernel scales sums, and so does not round the weights. */
static void check_kernels(const weft_tensor *a, const weft_tensor *b, const weft_tensor *c,
                          weft_options options, const weft_tensor *expected,
                          const weft_tensor *unrounded, int32_t trial) {
    int32_t takers = 0;
    for (int32_t i = 0; i < weft_kernel_count(gpu); i++) {
        options.kernel = weft_kernel_name(gpu, i);
        clear(c);
        const weft_status status = weft_matmul(a, b, c, &options);
        if (status == WEFT_UNSUPPORTED)
            continue;
        CHECK_WEFT(status);
        compare(c, strstr(options.kernel, "mma_tma_quantized_16") ? unrounded : expected,
                options.kernel, trial);
        takers++;
    }
    CHECK(takers > 0);
}

TEST(quantized_weights_are_rounded_once) {
    enum { K = 512, N = 202 };
    static const recipe recipes[] = {
        {WEFT_ENCODING_INT4, WEFT_BF16, 128, PLAIN}, {WEFT_ENCODING_INT4, WEFT_F16, 256, ZEROS},
        {WEFT_ENCODING_INT4, WEFT_BF16, 48, ZEROS},  {WEFT_ENCODING_INT4, WEFT_F16, 64, PLAIN},
        {WEFT_ENCODING_INT4, WEFT_F32, 128, ZEROS},  {WEFT_ENCODING_INT4, WEFT_F16, 128, SHUFFLED},
        {WEFT_ENCODING_INT8, WEFT_BF16, K, PLAIN},   {WEFT_ENCODING_INT8, WEFT_F32, 16, ZEROS},
        {WEFT_ENCODING_INT8, WEFT_F16, 21, ZEROS},   {WEFT_ENCODING_MXFP4, WEFT_U8, 32, PLAIN},
        {WEFT_ENCODING_GGUF_Q5_0, .group = 176},     {WEFT_ENCODING_GGUF_Q4_K, .group = 144},
        {WEFT_ENCODING_GGUF_Q5_K, .group = 176},     {WEFT_ENCODING_GGUF_Q6_K, .group = 210}};
    const weft_options options = gpu_options();
    const weft_tensor c = moved_to_gpu(host_array(WEFT_F32, 0, K, N));
    const weft_tensor expected = host_array(WEFT_F32, 0, K, N);
    for (int32_t i = 0; i < COUNT_OF(recipes); i++) {
        const weights w = make_weights(&recipes[i], 0, K, N, false, false);
        for (int32_t t = 0; t < COUNT_OF(activation_types); t++) {
            weft_tensor identity = host_array(activation_types[t], 0, K, K);
            for (int64_t row = 0; row < K; row++)
                store_element(identity.type, identity.data, row * (K + 1), 1);
            identity = moved_to_gpu(identity);
            for (int64_t j = 0; j < count_of(&expected); j++)
                store_element(WEFT_F32, expected.data, j,
                              narrow(identity.type, load_element(WEFT_F32, w.decoded.data, j)));
            check_kernels(&identity, &w.packed, &c, options, &expected, &w.decoded, 10 * i + t);
        }
    }
}

/* Sizes that leave some groups empty and some rows over; rows come from anywhere and go backwards.
 */
static void draw_groups(int64_t m, int64_t count, weft_tensor lists[3]) {
    const weft_tensor host[] = {
        filled(host_array(WEFT_S32, 0, 1, count), -m / count, 3 * m / count),
        filled(host_array(WEFT_S32, 0, 1, m), -1, m), host_array(WEFT_S32, 0, 1, m)};
    for (int64_t row = 0; row < m; row++)
        store_element(WEFT_S32, host[2].data, row, (double)(m - 1 - row));
    for (int32_t i = 0; i < COUNT_OF(host); i++)
        lists[i] = weft_vector(moved_to_gpu(host[i]).data, WEFT_S32, host[i].shape[1]);
}

/* Captures the product while all groups are empty, and replays it once they are not. */
static void replay_with_new_sizes(const weft_tensor *a, const weft_tensor *b, const weft_tensor *c,
                                  weft_options options) {
    weft_groups groups = *options.groups;
    const weft_tensor *drawn = groups.sizes;
    const weft_tensor sizes = weft_vector(
        moved_to_gpu(host_array(WEFT_S32, 0, 1, drawn->shape[0])).data, WEFT_S32, drawn->shape[0]);
    cudaStream_t stream = NULL;
    cudaGraph_t graph = NULL;
    cudaGraphExec_t replay = NULL;
    CHECK(cudaStreamCreate(&stream) == cudaSuccess);
    groups.sizes = &sizes;
    options.groups = &groups;
    options.stream = stream;
    clear(c);
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
    CHECK_WEFT(weft_matmul(a, b, c, &options));
    CHECK(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
    CHECK(cudaGraphInstantiate(&replay, graph, 0) == cudaSuccess);
    CHECK(cudaGraphLaunch(replay, stream) == cudaSuccess);
    CHECK(cudaMemcpyAsync(sizes.data, drawn->data, bytes_of(&sizes), cudaMemcpyDeviceToDevice,
                          stream) == cudaSuccess);
    CHECK(cudaGraphLaunch(replay, stream) == cudaSuccess);
    CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
}

/* All sums are exact, so the dense product of the decoded weights is the one right result. */
TEST(large_quantized_products_equal_dense_ones) {
    static const recipe plain = {WEFT_ENCODING_INT4, WEFT_BF16, 128, PLAIN},
                        shuffled = {WEFT_ENCODING_INT4, WEFT_F16, 128, SHUFFLED},
                        wide = {WEFT_ENCODING_INT8, WEFT_F32, 16, ZEROS},
                        e2m1 = {WEFT_ENCODING_MXFP4, WEFT_U8, 32, PLAIN};
    static const struct {
        const recipe *recipe;
        int64_t m, n, k, groups;
        bool gated;
    } cases[] = {{&plain, 1, 1000, 5000, 0, false},     {&wide, 13, 778, 4099, 0, true},
                 {&shuffled, 70, 1290, 2500, 0, false}, {&plain, 2100, 2430, 520, 0, true},
                 {&wide, 1500, 3201, 300, 0, false},    {&plain, 24, 512, 2048, 8, true},
                 {&e2m1, 3000, 1100, 416, 40, false},   {&shuffled, 500, 300, 700, 5, true}};
    for (int32_t i = 0; i < COUNT_OF(cases); i++) {
        const int64_t m = cases[i].m, n = cases[i].n, k = cases[i].k, count = cases[i].groups;
        weft_options options = gpu_options();
        const weights w = make_weights(cases[i].recipe, count, k, n, cases[i].gated, true);
        const weft_tensor dense = moved_to_gpu(w.decoded);
        const weft_tensor bias = moved_to_gpu(filled(host_array(WEFT_F32, count, 1, n), -9, 9));
        const weft_tensor c = moved_to_gpu(host_array(WEFT_F32, 0, m, n >> cases[i].gated));
        const weft_op ops[] = {weft_add(&bias), weft_gate(WEFT_OP_RELU)};
        weft_tensor lists[3];
        const weft_groups groups = {sizeof groups, &lists[0], &lists[1], &lists[2]};
        options.ops = ops;
        options.op_count = 1 + cases[i].gated;
        if (count) {
            draw_groups(m, count, lists);
            options.groups = &groups;
        }
        for (int32_t t = 0; t < COUNT_OF(activation_types); t++) {
            const weft_tensor a =
                moved_to_gpu(filled(host_array(activation_types[t], 0, m, k), -2, 2));
            clear(&c);
            CHECK_WEFT(weft_matmul(&a, &dense, &c, &options));
            const weft_tensor expected = copied_to_host(&c);
            check_kernels(&a, &w.packed, &c, options, &expected, &expected, 10 * i + t);
            if (count) {
                replay_with_new_sizes(&a, &w.packed, &c, options);
                compare(&c, &expected, "a graph", 10 * i + t);
            }
            free(expected.data);
        }
    }
}

/* Without an epilogue, sums go straight out: from a cluster, from one tile a block, and from
 * several. The last shapes have a second kernel that adds up clusters, a tail, and both. */
TEST(plain_quantized_products_equal_dense_ones) {
    static const recipe recipes[] = {{WEFT_ENCODING_INT4, WEFT_BF16, 128, PLAIN},
                                     {WEFT_ENCODING_INT4, WEFT_F16, 32, ZEROS}};
    static const int64_t shapes[][3] = {{1, 1000, 5000},   {15, 264, 4000},   {101, 1288, 2500},
                                        {300, 520, 1300},  {2390, 2440, 300}, {100, 202, 40000},
                                        {125, 6000, 2100}, {100, 2048, 16384}};
    const weft_options options = gpu_options();
    for (int32_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        const int64_t m = shapes[i / 2][0], n = shapes[i / 2][1], k = shapes[i / 2][2];
        const weft_type type = activation_types[i / 2 % 2];
        const weights w = make_weights(&recipes[i % 2], 0, k, n, false, true);
        const weft_tensor dense = moved_to_gpu(w.decoded);
        const weft_tensor a = moved_to_gpu(filled(host_array(type, 0, m, k), -2, 2));
        const weft_tensor c = moved_to_gpu(host_array(type, 0, m, n));
        CHECK_WEFT(weft_matmul(&a, &dense, &c, &options));
        const weft_tensor expected = copied_to_host(&c);
        check_kernels(&a, &w.packed, &c, options, &expected, &expected, i);
        free(expected.data);
    }
}

TEST(misaligned_quantized_weights_are_refused) {
    static const recipe r = {WEFT_ENCODING_INT4, WEFT_BF16, 128, PLAIN};
    const weft_options options = gpu_options();
    weights w = make_weights(&r, 0, 128, 8, false, true);
    const weft_tensor a = moved_to_gpu(host_array(WEFT_BF16, 0, 1, 128));
    const weft_tensor c = moved_to_gpu(host_array(WEFT_BF16, 0, 1, 8));
    w.packed.data = (char *)w.packed.data + 4;
    CHECK_EQUAL(weft_matmul(&a, &w.packed, &c, &options), WEFT_INVALID);
    CHECK_WEFT(weft_device_synchronize(gpu, NULL));
}

/* Whichever kernel takes a reproducible product, and however few its rows. With f32 activations the
 * bits are those of the published order. */
TEST(reproducible_quantized_rows_have_fixed_bits) {
    enum { M = 150, N = 300, K = 3000 };
    static const recipe recipes[] = {{WEFT_ENCODING_INT4, WEFT_BF16, 128, ZEROS},
                                     {WEFT_ENCODING_INT8, WEFT_F32, 128, PLAIN}};
    weft_options options = gpu_options();
    options.reproducible = 1;
    for (int32_t i = 0; i < COUNT_OF(recipes); i++) {
        const weights w = make_weights(&recipes[i], 0, K, N, false, false);
        const weft_tensor dense = moved_to_gpu(w.decoded);
        for (int32_t t = 0; t < COUNT_OF(activation_types); t++) {
            weft_tensor a =
                moved_to_gpu(filled(host_array(activation_types[t], 0, M, K), -999, 999));
            weft_tensor c = moved_to_gpu(host_array(WEFT_F32, 0, M, N));
            CHECK_WEFT(weft_matmul(&a, a.type == WEFT_F32 ? &dense : &w.packed, &c, &options));
            const weft_tensor expected = copied_to_host(&c);
            for (int64_t rows = M; rows > 0; rows /= 12) {
                a.shape[0] = c.shape[0] = rows;
                check_kernels(&a, &w.packed, &c, options, &expected, &expected, 10 * i + t);
            }
            free(expected.data);
        }
    }
}
