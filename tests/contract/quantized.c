/* What the CPU promises of quantised weights beyond the conformance suite's bounds. */
#include "fixtures.h"
#include "support/random.h"

enum { M = 5, N = 3, K = 256, DEEP_K = 21001, TALL_M = 70 };

/* Every kernel that takes these M x K activations gives `expected` throughout, for each M. */
static void check_every_kernel(const float *row, const weft_tensor *b, weft_precision precision,
                               double expected) {
    static float a[M][K];
    for (int i = 0; i < M; i++)
        memcpy(a[i], row, sizeof a[i]);
    int32_t runs = 0;
    for (int32_t i = 0; i < weft_kernel_count(NULL); i++) {
        const weft_options options = {
            .size = sizeof options, .precision = precision, .kernel = weft_kernel_name(NULL, i)};
        for (int64_t m = 1; m <= M; m++) {
            float c[M][N];
            const weft_tensor x = weft_matrix(a, WEFT_F32, m, K),
                              y = weft_matrix(c, WEFT_F32, m, N);
            const weft_status status = weft_matmul(&x, b, &y, &options);
            if (status == WEFT_UNSUPPORTED)
                break;
            CHECK_OK(status);
            if (!all_equal(&y, expected))
                FAIL("%s gives %a for %d rows, not %a", options.kernel, c[0][0], (int)m, expected);
            runs++;
        }
    }
    CHECK(runs >= M);
}

static const float *row_of(float value) {
    static float row[K];
    for (int k = 0; k < K; k++)
        row[k] = value;
    return row;
}

/* Each column is scale * (code - 3), with the code 3 in its first two rows and 4 in the rest. */
static weft_tensor zeros_and_ones(weft_encoding encoding, float scale) {
    const bool has_pairs = encoding == WEFT_ENCODING_INT4;
    uint8_t codes[K][N], zero_points[N] = {3, 3, 3};
    memset(codes, has_pairs ? 0x44 : 4, sizeof codes);
    memset(codes, has_pairs ? 0x33 : 3, has_pairs ? N : 2 * N);
    const float scales[N] = {scale, scale, scale};
    const weft_tensor parts[] = {weft_matrix(codes, WEFT_U8, has_pairs ? K / 2 : K, N),
                                 weft_matrix(scales, WEFT_F32, 1, N),
                                 weft_matrix(zero_points, WEFT_U8, 1, N)};
    const weft_quantized b = {.size = sizeof b,
                              .encoding = encoding,
                              .codes = &parts[0],
                              .scales = &parts[1],
                              .zero_points = &parts[2]};
    weft_tensor packed;
    CHECK_OK(weft_import(&b, NULL, &packed));
    return packed;
}

TEST(zero_points_cancel_nothing) {
    float row[K];
    memcpy(row, row_of(1), sizeof row);
    row[0] = 0x1p90F;
    for (weft_encoding each = WEFT_ENCODING_INT8; each <= WEFT_ENCODING_INT4; each++) {
        weft_tensor b = zeros_and_ones(each, 1);
        check_every_kernel(row, &b, WEFT_PRECISION_FULL, K - 2);
        weft_pack_free(&b);
    }
}

TEST(sums_do_not_overflow_for_want_of_their_scale) {
    weft_tensor b = zeros_and_ones(WEFT_ENCODING_INT4, 0x1p-120F);
    check_every_kernel(row_of(0x7Fp120F), &b, WEFT_PRECISION_INT8, 127 * (K - 2));
    weft_pack_free(&b);
}

TEST(tiny_activations_are_quantised_too) {
    weft_tensor b = zeros_and_ones(WEFT_ENCODING_INT4, 0x1p127F);
    check_every_kernel(row_of(0x7Fp-133F), &b, WEFT_PRECISION_INT8, 0x7Fp-6 * (K - 2));
    weft_pack_free(&b);
}

/* Integer kernels keep partial sums in 16 bits, which these fill to the brim. */
TEST(extreme_codes_meet_extreme_activations) {
    static const struct {
        weft_encoding encoding;
        int bytes, weights, scale_at; /* of a block */
        int lowest, highest;          /* the bytes that hold such codes */
    } formats[] = {{WEFT_ENCODING_GGUF_Q4_0, 18, 32, 0, 0, 0xFF},
                   {WEFT_ENCODING_GGUF_Q5_0, 22, 32, 0, 0, 0xFF},
                   {WEFT_ENCODING_GGUF_Q8_0, 34, 32, 0, 0x80, 0x7F},
                   {WEFT_ENCODING_GGUF_Q5_K, 176, 256, 0, 0, 0xFF},
                   {WEFT_ENCODING_GGUF_Q6_K, 210, 256, 208, 0, 0xFF}};
    for (int i = 0; i < 2 * COUNT_OF(formats); i++) {
        const weft_encoding encoding = formats[i / 2].encoding;
        const int bytes = formats[i / 2].bytes, blocks = K / formats[i / 2].weights;
        uint8_t data[N * K / 32 * 34];
        memset(data, i % 2 ? formats[i / 2].highest : formats[i / 2].lowest, sizeof data);
        for (uint8_t *block = data; block < data + N * blocks * bytes; block += bytes) {
            const uint8_t one_and_zero[] = {0, 0x3C, 0, 0};
            const bool has_minimum = encoding == WEFT_ENCODING_GGUF_Q5_K;
            memcpy(block + formats[i / 2].scale_at, one_and_zero, has_minimum ? 4 : 2);
            if (has_minimum || encoding == WEFT_ENCODING_GGUF_Q6_K) /* steps of 1 */
                memset(block + (has_minimum ? 4 : 192), 1, has_minimum ? 12 : 16);
        }
        const weft_tensor codes = weft_matrix(data, WEFT_U8, N, blocks * bytes);
        const weft_quantized source = {
            .size = sizeof source, .encoding = encoding, .codes = &codes};
        weft_tensor b;
        CHECK_OK(weft_import(&source, NULL, &b));
        float values[K][N];
        const weft_tensor plain = weft_matrix(values, WEFT_F32, K, N);
        CHECK_OK(weft_unpack(&b, &plain, NULL));
        CHECK(all_equal(&plain, values[0][0]));
        for (int a = -127; a <= 127; a += 254)
            check_every_kernel(row_of((float)a), &b, WEFT_PRECISION_INT8, values[0][0] * a * K);
        weft_pack_free(&b);
    }
}

static void fill_randomly(const weft_tensor *x, uint64_t seed) {
    for (int64_t i = 0; i < x->shape[0] * x->shape[1]; i++)
        ((float *)x->data)[i] = (float)(int32_t)mix(seed, (uint64_t)i) * 0x1p-31F;
}

/* K spans several blocks, which depend on M and begin within groups. */
TEST(reproducible_rows_have_the_same_bits) {
    product p = product_create(WEFT_F32, TALL_M, N, DEEP_K);
    fill_randomly(&p.a, 1);
    fill_randomly(&p.b, 2);
    const weft_pack_options how = {
        .size = sizeof how, .encoding = WEFT_ENCODING_INT4, .zero_points = 1, .group = 96};
    weft_tensor b;
    CHECK_OK(weft_pack(&p.b, &how, &b));
    CHECK_OK(weft_unpack(&b, &p.b, NULL));
    p.options.reproducible = 1;
    CHECK_OK(product_run(&p));
    for (int quantizes = 0; quantizes < 2; quantizes++) {
        /* In full, p.c holds the product with the decoded weights already. */
        p.options.precision = quantizes ? WEFT_PRECISION_INT8 : WEFT_PRECISION_FULL;
        if (quantizes)
            CHECK_OK(weft_matmul(&p.a, &b, &p.c, &p.options));
        for (int64_t m = 1; m <= 8; m *= 2) {
            uint32_t bits[8][N];
            const weft_tensor x = weft_matrix(p.a.data, WEFT_F32, m, DEEP_K);
            const weft_tensor y = weft_matrix(bits, WEFT_F32, m, N);
            CHECK_OK(weft_matmul(&x, &b, &y, &p.options));
            CHECK(memcmp(bits, p.c.data, (size_t)m * sizeof *bits) == 0);
        }
    }
    weft_pack_free(&b);
    product_free(&p);
}

TEST(gguf_weights_stay_as_narrow_as_their_file) {
    enum { WIDTH = 128 };
    const int64_t row_bytes[] = {144, 176, 272, 144, 176, 210, 136};
    for (int i = 0; i < COUNT_OF(row_bytes); i++) {
        const weft_tensor codes = weft_matrix(NULL, WEFT_U8, WIDTH, row_bytes[i]);
        const weft_quantized b = {
            .size = sizeof b, .encoding = WEFT_ENCODING_GGUF_Q4_0 + i, .codes = &codes};
        size_t bytes;
        CHECK_OK(weft_import_size(&b, NULL, &bytes));
        CHECK_EQUAL(bytes, WIDTH * row_bytes[i]);
    }
}
