/* Imported weights decode to exactly what their encoding defines. */
#include "samples.h"

#include <stdlib.h>

static void check_half(const sample *s, const weft_tensor *plain, int64_t first_column) {
    for (int64_t i = 0; i < MATRICES * s->k * s->n; i++) {
        const int64_t matrix = i / (s->k * s->n), k = i / s->n % s->k, column = i % s->n;
        const double actual = value_at(plain, matrix, k, first_column + column);
        const double expected = defined_weight(s, matrix, k, column);
        if (actual != expected && !(isnan(actual) && isnan(expected)))
            FAIL("%s, %dx%d in groups of %d: weight %d, %d, %d is %a, not %a",
                 weft_encoding_name(s->quantized.encoding), (int)s->k, (int)s->n,
                 (int)s->quantized.group, (int)matrix, (int)k, (int)column, actual, expected);
    }
}

static void check_import(weft_encoding encoding, int64_t k, int64_t n, int32_t threads, rng *r) {
    const uint64_t shape_seed = random_bits(r);
    const int64_t half_count = random_between(r, 1, 2);
    sample halves[2];
    for (int64_t half = 0; half < half_count; half++)
        draw_sample(&halves[half], encoding, k, n, shape_seed, r);
    halves[0].quantized.second_half = half_count == 2 ? &halves[1].quantized : NULL;
    const weft_pack_options options = {
        .size = sizeof options, .gated = halves[0].n % 2 == 0 && one_in(r, 2), .threads = threads};

    weft_tensor packed;
    CHECK_OK(weft_import(&halves[0].quantized, &options, &packed));
    const weft_tensor plain =
        new_matrices(WEFT_F32, halves[0].k, half_count * halves[0].n, one_in(r, 2));
    CHECK_OK(weft_unpack(&packed, &plain, &options));
    for (int64_t half = 0; half < half_count; half++) {
        check_half(&halves[half], &plain, half * halves[0].n);
        free_sample(&halves[half]);
    }
    weft_pack_free(&packed);
    free(plain.data);
}

TEST(every_encoding_is_imported_without_loss) {
    rng r = {1};
    int32_t encodings = 0;
    for (weft_encoding encoding = 1; weft_encoding_name(encoding); encoding++, encodings++)
        for (int32_t round = 0; round < 24; round++)
            check_import(encoding, random_between(&r, 1, round % 2 ? 600 : 40),
                         random_between(&r, 1, round % 4 < 2 ? 20 : 140), 1, &r);
    CHECK_EQUAL(encodings, WEFT_ENCODING_GGUF_MXFP4);
}

TEST(threads_import_the_same_weights) {
    rng r = {2};
    check_import(WEFT_ENCODING_GPTQ_V2, 1000, 600, 3, &r);
    check_import(WEFT_ENCODING_GGUF_Q4_K, 1024, 600, 3, &r);
}

/* Whole blocks of contiguous codes have readers of their own. */
TEST(whole_blocks_are_imported_without_loss) {
    rng r = {5};
    for (weft_encoding encoding = 1; encoding <= WEFT_ENCODING_AWQ; encoding++)
        for (int32_t round = 0; round < 12; round++)
            check_import(encoding, 520, 72, 1, &r);
}

/* Its second half then begins within a word of eight columns. */
TEST(a_gate_may_part_the_words_of_a_checkpoint) {
    rng r = {6};
    const weft_pack_options options = {.size = sizeof options, .gated = true};
    for (int32_t round = 0; round < 30; round++) {
        sample s;
        weft_tensor packed;
        draw_sample(&s, WEFT_ENCODING_GPTQ_V1 + round % 3, 256, 136, random_bits(&r), &r);
        CHECK_OK(weft_import(&s.quantized, &options, &packed));
        const weft_tensor plain = new_matrices(WEFT_F32, s.k, s.n, false);
        CHECK_OK(weft_unpack(&packed, &plain, NULL));
        check_half(&s, &plain, 0);
        weft_pack_free(&packed);
        free(plain.data);
        free_sample(&s);
    }
}

TEST(imported_4_bit_weights_stay_narrow) {
    const weft_tensor codes = weft_matrix(NULL, WEFT_U8, 4096, (int64_t)4096 / 256 * 144);
    const weft_quantized b = {
        .size = sizeof b, .encoding = WEFT_ENCODING_GGUF_Q4_K, .codes = &codes};
    size_t bytes = 0;
    CHECK_OK(weft_import_size(&b, NULL, &bytes));
    CHECK((double)bytes * 8 / 4096 / 4096 < 4.7);
}

TEST(dense_weights_unpack_to_their_own_bits) {
    static const weft_type types[] = {WEFT_F32, WEFT_F64, WEFT_F16, WEFT_BF16};
    rng r = {3};
    for (int32_t round = 0; round < 40; round++) {
        const weft_type type = types[round % COUNT_OF(types)];
        const int64_t k = random_between(&r, 1, 70), n = 2 * random_between(&r, 1, 70);
        const weft_tensor b = new_matrices(type, k, n, false),
                          plain = new_matrices(type, k, n, false);
        for (int64_t i = 0; i < MATRICES * k * n; i++)
            store_element(type, b.data, i, (double)random_between(&r, -120, 120));
        const weft_pack_options options = {.size = sizeof options, .gated = one_in(&r, 2)};
        weft_tensor packed;
        CHECK_OK(weft_pack(&b, &options, &packed));
        CHECK_OK(weft_unpack(&packed, &plain, NULL));
        CHECK(memcmp(b.data, plain.data, (size_t)(MATRICES * k * n) * element_size(type)) == 0);
        weft_pack_free(&packed);
        free(b.data);
        free(plain.data);
    }
}
