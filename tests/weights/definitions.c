/* Each encoding's definition, one weight at a time and with no code of the library's. */
#include "samples.h"

gguf_block gguf_block_of(weft_encoding encoding) {
    static const gguf_block blocks[] = {
        [WEFT_ENCODING_GGUF_Q4_0] = {32, 18},   [WEFT_ENCODING_GGUF_Q5_0] = {32, 22},
        [WEFT_ENCODING_GGUF_Q8_0] = {32, 34},   [WEFT_ENCODING_GGUF_Q4_K] = {256, 144},
        [WEFT_ENCODING_GGUF_Q5_K] = {256, 176}, [WEFT_ENCODING_GGUF_Q6_K] = {256, 210},
        [WEFT_ENCODING_GGUF_MXFP4] = {32, 17}};
    return blocks[encoding];
}

static double f16_at(const uint8_t *bytes) {
    const uint16_t half = (uint16_t)(bytes[0] + 256 * bytes[1]);
    return load_element(WEFT_F16, &half, 0);
}

static double mxfp4(int code, int exponent) {
    static const double magnitudes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
    return ldexp(code < 8 ? magnitudes[code] : -magnitudes[code - 8], exponent - 127);
}

/* In each run of `run` bytes, the low nibbles come first. */
static int nibble(const uint8_t *bytes, int i, int run) {
    const int byte = bytes[i / (2 * run) * run + i % run];
    return i % (2 * run) < run ? byte % 16 : byte / 16;
}

static double with_minimum(const uint8_t *block, int i, int code) {
    const uint8_t *six = block + 4;
    const int g = i / 32;
    const int step = g < 4 ? six[g] % 64 : six[g + 4] % 16 + six[g - 4] / 64 * 16;
    const int minimum = g < 4 ? six[g + 4] % 64 : six[g + 4] / 16 + six[g] / 64 * 16;
    return f16_at(block) * step * code - f16_at(block + 2) * minimum;
}

static double gguf_weight(weft_encoding encoding, const uint8_t *block, int i) {
    switch (encoding) {
    case WEFT_ENCODING_GGUF_Q4_0:
        return f16_at(block) * (nibble(block + 2, i, 16) - 8);
    case WEFT_ENCODING_GGUF_Q5_0:
        return f16_at(block) *
               (nibble(block + 6, i, 16) + (block[2 + i / 8] >> i % 8 & 1) * 16 - 16);
    case WEFT_ENCODING_GGUF_Q8_0:
        return f16_at(block) * (int8_t)block[2 + i];
    case WEFT_ENCODING_GGUF_Q4_K:
        return with_minimum(block, i, nibble(block + 16, i, 32));
    case WEFT_ENCODING_GGUF_Q5_K:
        return with_minimum(block, i,
                            nibble(block + 48, i, 32) + (block[16 + i % 32] >> i / 32 & 1) * 16);
    case WEFT_ENCODING_GGUF_Q6_K: {
        const int top = block[128 + i / 128 * 32 + i % 32] >> i % 128 / 32 * 2 & 3;
        return f16_at(block + 208) * (int8_t)block[192 + i / 16] *
               (nibble(block, i, 64) + top * 16 - 32);
    }
    default:
        return mxfp4(nibble(block + 1, i, 16), block[0]);
    }
}

static int field(double word, int64_t index) {
    return (int)((uint32_t)(int32_t)word >> 4 * index & 15);
}

static int64_t awq_field(int64_t column) {
    static const int64_t columns[] = {0, 2, 4, 6, 1, 3, 5, 7};
    int64_t index = 0;
    while (columns[index] != column % 8)
        index++;
    return index;
}

/* The code less its zero point. */
static int centred_code(const sample *s, int64_t matrix, int64_t k, int64_t column, int64_t group) {
    const weft_encoding encoding = s->quantized.encoding;
    const weft_tensor *codes = &s->codes, *zeros = &s->zero_points;
    if (encoding == WEFT_ENCODING_AWQ)
        return field(value_at(codes, matrix, k, column / 8), awq_field(column)) -
               field(value_at(zeros, matrix, group, column / 8), awq_field(column));
    if (encoding == WEFT_ENCODING_GPTQ_V1 || encoding == WEFT_ENCODING_GPTQ_V2) {
        const int stored = field(value_at(zeros, matrix, group, column / 8), column % 8);
        return field(value_at(codes, matrix, k / 8, column), k % 8) -
               (encoding == WEFT_ENCODING_GPTQ_V1 ? (stored + 1) % 16 : stored);
    }
    const bool is_signed = codes->type == WEFT_S8, is_4_bit = encoding == WEFT_ENCODING_INT4;
    int code = is_4_bit ? field(value_at(codes, matrix, k / 2, column), k % 2)
                        : (int)value_at(codes, matrix, k, column);
    code -= is_4_bit && is_signed && code >= 8 ? 16 : 0;
    const int middle = is_signed ? 0 : is_4_bit ? 8 : 128;
    return code - (zeros->data ? (int)value_at(zeros, matrix, group, column) : middle);
}

float defined_weight(const sample *s, int64_t matrix, int64_t k, int64_t column) {
    const weft_encoding encoding = s->quantized.encoding;
    const gguf_block block = gguf_block_of(encoding);
    if (block.weights) {
        const int64_t first = index_of(&s->codes, matrix, column, k / block.weights * block.bytes);
        return (float)gguf_weight(encoding, (const uint8_t *)s->codes.data + first,
                                  (int)(k % block.weights));
    }
    const int32_t *index = s->group_index.data;
    const int64_t group = index ? index[matrix * s->k + k] : k / s->quantized.group;
    const double scale = value_at(&s->scales, matrix, group, column);
    if (encoding == WEFT_ENCODING_MXFP4)
        return (float)mxfp4(field(value_at(&s->codes, matrix, k / 2, column), k % 2), (int)scale);
    return (float)(scale * centred_code(s, matrix, k, column, group));
}
