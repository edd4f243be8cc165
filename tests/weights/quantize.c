/* The quantiser's promises. */
#include "samples.h"

#include <stdlib.h>

static weft_tensor round_trip(const weft_tensor *b, const weft_pack_options *options) {
    weft_tensor packed;
    CHECK_OK(weft_pack(b, options, &packed));
    const weft_tensor plain = new_matrices(WEFT_F32, b->shape[1], b->shape[2], false);
    CHECK_OK(weft_unpack(&packed, &plain, NULL));
    weft_pack_free(&packed);
    return plain;
}

/* Half the step that covers the group, which may grow by one part in 128 as it is rounded. MXFP4
 * instead clips what lies above 6 of the 8 units that hold its largest weight. */
static double allowed_error(const weft_pack_options *options, double low, double high) {
    const double levels = options->encoding == WEFT_ENCODING_INT8 ? 256 : 16;
    const double reach = fmax(-low, high);
    if (options->encoding == WEFT_ENCODING_MXFP4)
        return reach / 4;
    return (options->zero_points ? high - low : 2 * reach) / (levels - 1) / 2 * 1.008;
}

static void check_column(const weft_tensor *b, const weft_tensor *plain,
                         const weft_pack_options *options, int64_t matrix, int64_t column) {
    for (int64_t first = 0; first < b->shape[1]; first += options->group) {
        const int64_t end =
            first + options->group < b->shape[1] ? first + options->group : b->shape[1];
        double low = 0, high = 0, error = 0;
        for (int64_t k = first; k < end; k++) {
            const double x = value_at(b, matrix, k, column), y = value_at(plain, matrix, k, column);
            CHECK(isfinite(y) && (x != 0 || y == 0));
            low = fmin(low, x), high = fmax(high, x), error = fmax(error, fabs(x - y));
        }
        if (error > allowed_error(options, low, high))
            FAIL("%s in groups of %d: an error of %g in a group from %g to %g",
                 weft_encoding_name(options->encoding), (int)options->group, error, low, high);
    }
}

TEST(no_weight_moves_by_more_than_half_a_step) {
    static const weft_type types[] = {WEFT_F32, WEFT_F64, WEFT_F16, WEFT_BF16};
    static const int64_t groups[] = {16, 17, 32, 100, 128, 320, 1 << 20};
    rng r = {4};
    for (int32_t round = 0; round < 90; round++) {
        const weft_encoding encoding = WEFT_ENCODING_INT8 + round % 3;
        const bool is_mxfp4 = encoding == WEFT_ENCODING_MXFP4;
        const int64_t k = random_between(&r, 1, 700), n = random_between(&r, 1, 80);
        const weft_pack_options options = {.size = sizeof options,
                                           .gated = n % 2 == 0 && one_in(&r, 2),
                                           .encoding = encoding,
                                           .zero_points = !is_mxfp4 && one_in(&r, 2),
                                           .group = is_mxfp4 ? 32 : RANDOM_CHOICE(&r, groups)};
        const weft_tensor b = new_matrices(RANDOM_CHOICE(&r, types), k, n, one_in(&r, 2));
        const int exponent = b.type == WEFT_F16 ? -2 : (int)random_between(&r, -100, 100);
        const int64_t lowest = one_in(&r, 3) ? 0 : -random_between(&r, 1, 3000);
        for (int64_t i = 0; i < MATRICES * k * n; i++)
            store_element(b.type, b.data, i,
                          ldexp((double)random_between(&r, lowest, 1000), exponent));
        const weft_tensor plain = round_trip(&b, &options);
        for (int64_t i = 0; i < MATRICES * n; i++)
            check_column(&b, &plain, &options, i / n, i % n);
        free(b.data);
        free(plain.data);
    }
}

static void check_rounding(const weft_pack_options *options, const float *given,
                           const float *expected) {
    const weft_tensor b = new_matrices(WEFT_F32, 16, 1, false); /* the second is all zeros */
    memcpy(b.data, given, 16 * sizeof *given);
    const weft_tensor plain = round_trip(&b, options);
    for (int64_t k = 0; k < 16; k++)
        CHECK(value_at(&plain, 0, k, 0) == expected[k] && value_at(&plain, 1, k, 0) == 0);
    free(b.data);
    free(plain.data);
}

TEST(weights_that_the_codes_can_hold_are_kept) {
    const float centred[16] = {-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7};
    const float shifted[16] = {-2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13};
    weft_pack_options options = {.size = sizeof options, .encoding = WEFT_ENCODING_INT4};
    check_rounding(&options, centred, centred);
    options.zero_points = true;
    check_rounding(&options, shifted, shifted);
}

TEST(mxfp4_rounds_ties_to_even_and_saturates) {
    const float given[16] = {0.25F, 0.75F, 1.25F, 1.75F, 2.5F,  3.5F,
                             5,     7.9F,  -0.3F, -1.3F, -2.6F, -5.1F};
    const float expected[16] = {0, 1, 1, 2, 2, 4, 4, 6, -0.5F, -1.5F, -3, -6};
    const weft_pack_options options = {.size = sizeof options, .encoding = WEFT_ENCODING_MXFP4};
    check_rounding(&options, given, expected);
}

TEST(one_weight_that_is_too_large_is_found_anywhere) {
    enum { K = 150, N = 3 };
    static float weights[K * N];
    const float spoilers[] = {NAN, INFINITY, -INFINITY, 0x1p127F, -0x1p127F};
    const weft_tensor b = weft_matrix(weights, WEFT_F32, K, N);
    const weft_pack_options options = {sizeof options, .encoding = WEFT_ENCODING_INT4, .group = K};
    weft_tensor packed;
    for (int32_t i = 0; i < K * COUNT_OF(spoilers); i++) {
        float *weight = &weights[i % K * N + i % N];
        *weight = spoilers[i / K];
        CHECK_ERROR(weft_pack(&b, &options, &packed), WEFT_INVALID, "NaN, infinite");
        *weight = i % 2 ? 0x1.fffffep126F : -0x1.fffffep126F;
    }
    CHECK_OK(weft_pack(&b, &options, &packed));
    weft_pack_free(&packed);
}
