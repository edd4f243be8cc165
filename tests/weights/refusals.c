/* Weights that do not fit together are refused by name. */
#include "samples.h"

#include <unistd.h>

static int32_t words[1024];

/* 64 x 16 weights in groups of 32. */
typedef struct checkpoint {
    weft_quantized b;
    weft_tensor codes, scales, zeros, index;
    int32_t groups[64];
} checkpoint;

static checkpoint *gptq(void) {
    static checkpoint c;
    c = (checkpoint){.b = {.size = sizeof c.b,
                           .encoding = WEFT_ENCODING_GPTQ_V2,
                           .group = 32,
                           .codes = &c.codes,
                           .scales = &c.scales,
                           .zero_points = &c.zeros,
                           .group_index = &c.index},
                     .codes = weft_matrix(words, WEFT_S32, 8, 16),
                     .scales = weft_matrix(words, WEFT_F16, 2, 16),
                     .zeros = weft_matrix(words, WEFT_S32, 2, 2),
                     .index = weft_vector(c.groups, WEFT_S32, 64)};
    for (int32_t k = 0; k < 64; k++)
        c.groups[k] = k % 2;
    return &c;
}

static weft_status import(const weft_quantized *b) {
    weft_tensor packed = {.rank = UNTOUCHED};
    const weft_status status = weft_import(b, NULL, &packed);
    CHECK((packed.rank == UNTOUCHED) == (status != WEFT_OK));
    weft_pack_free(&packed);
    return status;
}

/* Makes the changes to a valid checkpoint `c`. */
#define CHECK_REFUSED(changes, ...)                                                                \
    do {                                                                                           \
        checkpoint *c = gptq();                                                                    \
        changes;                                                                                   \
        CHECK_ERROR(import(&c->b), WEFT_INVALID, __VA_ARGS__);                                     \
    } while (0)

TEST(a_checkpoint_s_tensors_must_fit_together) {
    CHECK_OK(import(&gptq()->b));
    CHECK_REFUSED(c->b.encoding = 99, "encoding", "99");
    CHECK_REFUSED(c->b.group = 16, "scales is 2x16", "groups of 16", "4x16");
    CHECK_REFUSED(c->b.group = -1, "group", "negative");
    CHECK_REFUSED(c->b.k = 56, "b.k is 56", "holds 64");
    CHECK_REFUSED(c->scales.shape[1] = 15, "scales is 2x15", "2x16");
    CHECK_REFUSED(c->scales.type = WEFT_S8, "scales is s8");
    CHECK_REFUSED(c->scales.data = NULL, "scales", "null");
    CHECK_REFUSED(c->zeros.shape[1] = 16, "zero_points is 2x16", "2x2");
    CHECK_REFUSED(c->b.zero_points = NULL, "zero_points", "null");
    CHECK_REFUSED(c->codes.type = WEFT_U8, "codes is u8", "s32");
    CHECK_REFUSED(c->codes.rank = 1, "codes", "rank");
    CHECK_REFUSED(c->index.shape[0] = 1, "group_index is 1", "64");
    CHECK_REFUSED(c->groups[5] = 2, "group_index holds 2", "2 groups");
    CHECK_REFUSED(c->groups[5] = -1, "group_index holds -1");
    CHECK_REFUSED(c->groups[5] = 0, "group 0 more than", "32");
}

TEST(a_second_half_must_be_like_the_first) {
    int32_t groups[64];
    for (int32_t k = 0; k < 64; k++)
        groups[k] = k / 32;
    const weft_tensor index = weft_vector(groups, WEFT_S32, 64),
                      scales = weft_matrix(words, WEFT_F32, 2, 16);
    weft_quantized half;
    CHECK_REFUSED((half = c->b, c->b.second_half = &half, half.group = 64), "second_half", "group");
    CHECK_REFUSED((half = c->b, c->b.second_half = &half, half.scales = &scales),
                  "second_half.scales");
    CHECK_REFUSED((half = c->b, c->b.second_half = &half, half.group_index = &index),
                  "second_half.group_index differs");
}

TEST(gguf_rows_must_be_whole_blocks) {
    weft_tensor codes = weft_matrix(words, WEFT_U8, 4, 143);
    weft_quantized b = {.size = sizeof b, .encoding = WEFT_ENCODING_GGUF_Q4_K, .codes = &codes};
    CHECK_ERROR(import(&b), WEFT_INVALID, "codes is 4x143", "gguf_q4_k", "144 bytes");
    codes = weft_matrix(words, WEFT_U8, 4, 144);
    CHECK_OK(import(&b));
    b.k = 512;
    CHECK_ERROR(import(&b), WEFT_INVALID, "b.k is 512", "holds 256");
    b.k = 0, b.group = 128;
    CHECK_ERROR(import(&b), WEFT_INVALID, "b.group is 128", "groups of 32");
    b.group = 0, b.scales = &codes;
    CHECK_ERROR(import(&b), WEFT_INVALID, "scales is set");
}

TEST(plain_factors_must_be_in_range) {
    const uint8_t sixteen = 16, not_a_number = 255;
    const weft_tensor codes = weft_matrix(words, WEFT_U8, 16, 3),
                      zero = weft_vector(&sixteen, WEFT_U8, 1);
    weft_tensor scale = weft_vector(words, WEFT_F32, 1);
    weft_quantized b = {.size = sizeof b,
                        .encoding = WEFT_ENCODING_INT4,
                        .codes = &codes,
                        .scales = &scale,
                        .zero_points = &zero};
    CHECK_ERROR(import(&b), WEFT_INVALID, "zero_points holds 16", "0 to 15");
    b.encoding = WEFT_ENCODING_MXFP4, b.zero_points = NULL;
    scale = weft_vector(&not_a_number, WEFT_U8, 1);
    CHECK_ERROR(import(&b), WEFT_INVALID, "scales holds 255");
}

TEST(every_zero_point_of_a_batch_is_checked) {
    uint8_t values[2 * 2 * 3] = {0};
    const weft_tensor codes = weft_array(words, WEFT_U8, 3, (const int64_t[]){2, 16, 3});
    const weft_tensor zeros = weft_array(values, WEFT_U8, 3, (const int64_t[]){2, 2, 3});
    const weft_tensor scale = weft_vector(words, WEFT_F32, 1);
    const weft_quantized b = {sizeof b, WEFT_ENCODING_INT4, .group = 16, &codes, &scale, &zeros};
    for (int32_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = 16;
        CHECK_ERROR(import(&b), WEFT_INVALID, "zero_points holds 16");
        values[i] = 15;
    }
}

TEST(the_quantiser_names_what_it_cannot_do) {
    float weights[32] = {0};
    weft_tensor b = weft_matrix(weights, WEFT_F32, 16, 2), packed;
    weft_pack_options options = {.size = sizeof options, .group = 8};
    CHECK_ERROR(weft_pack(&b, &options, &packed), WEFT_INVALID, "options.group", "encoding is not");
    options.encoding = WEFT_ENCODING_INT4;
    CHECK_ERROR(weft_pack(&b, &options, &packed), WEFT_INVALID, "options.group is 8", "16 or more");
    options.encoding = WEFT_ENCODING_MXFP4;
    CHECK_ERROR(weft_pack(&b, &options, &packed), WEFT_INVALID, "options.group is 8", "of 32");
    options.encoding = WEFT_ENCODING_AWQ, options.group = 0;
    CHECK_ERROR(weft_pack(&b, &options, &packed), WEFT_INVALID, "awq", "int8, int4 or mxfp4");
    options.encoding = WEFT_ENCODING_INT8;
    weights[31] = NAN;
    CHECK_ERROR(weft_pack(&b, &options, &packed), WEFT_INVALID, "b holds", "NaN");
    weights[31] = -INFINITY;
    CHECK_ERROR(weft_pack(&b, &options, &packed), WEFT_INVALID, "b holds", "infinite");
    weights[31] = -0x1.FFFFFEp127F; /* it would decode to an infinity */
    CHECK_ERROR(weft_pack(&b, &options, &packed), WEFT_INVALID, "b holds", "2^127");
    b.type = WEFT_S8;
    CHECK_ERROR(weft_pack(&b, &options, &packed), WEFT_INVALID, "b is s8");
}

TEST(unpacking_needs_a_like_tensor_of_its_own) {
    float values[32] = {0};
    weft_tensor plain = weft_matrix(values, WEFT_F32, 16, 2), packed;
    CHECK_ERROR(weft_unpack(&plain, &plain, NULL), WEFT_INVALID, "packed is plain");
    CHECK_OK(weft_pack(&plain, NULL, &packed));
    plain.type = WEFT_F16;
    CHECK_ERROR(weft_unpack(&packed, &plain, NULL), WEFT_INVALID, "plain is f16 16x2");
    plain = weft_matrix(packed.data, WEFT_F32, 16, 2);
    CHECK_ERROR(weft_unpack(&packed, &plain, NULL), WEFT_INVALID, "plain overlaps");
    weft_pack_free(&packed);
}

/* Were they checked for each matrix that shares them, the last check would come after minutes. */
TEST(shared_factors_are_checked_once) {
    const int32_t groups[2] = {1, 0};
    const float one = 1;
    const int8_t zero = 0;
    const weft_tensor codes = {(void *)&zero, .type = WEFT_S8, 3, {(int64_t)1 << 34, 2, 1}};
    const weft_tensor scales = weft_vector(&one, WEFT_F32, 1);
    const weft_tensor zero_points = weft_vector(&zero, WEFT_S8, 1);
    const weft_tensor group_index = weft_vector(groups, WEFT_S32, 2);
    const weft_quantized b = {sizeof b, WEFT_ENCODING_INT8, .group = 1,  &codes,
                              &scales,  &zero_points,       &group_index};
    alarm(30);
    CHECK_ERROR(weft_import(&b, NULL, NULL), WEFT_INVALID, "packed is a null pointer");
}
