#include "samples.h"

#include <stdlib.h>

weft_tensor new_matrices(weft_type type, int64_t rows, int64_t columns, bool by_columns) {
    const int64_t shape[3] = {MATRICES, by_columns ? columns : rows, by_columns ? rows : columns};
    void *data = calloc((size_t)(MATRICES * rows * columns), element_size(type));
    CHECK(data);
    const weft_tensor x = weft_array(data, type, 3, shape);
    return by_columns ? weft_transposed(x) : x;
}

static int64_t count_of_elements(const weft_tensor *x) {
    return MATRICES * x->shape[1] * x->shape[2];
}

static weft_tensor random_bytes(weft_type type, int64_t rows, int64_t columns, bool by_columns,
                                rng *r) {
    const weft_tensor x = new_matrices(type, rows, columns, by_columns);
    for (int64_t i = 0; i < count_of_elements(&x) * (int64_t)element_size(type); i++)
        ((uint8_t *)x.data)[i] = (uint8_t)random_bits(r);
    return x;
}

static weft_tensor random_values(weft_type type, const int64_t sizes[2], int64_t low, int64_t high,
                                 double unit, rng *r) {
    const weft_tensor x = new_matrices(type, sizes[0], sizes[1], one_in(r, 2));
    for (int64_t i = 0; i < count_of_elements(&x); i++)
        store_element(type, x.data, i, (double)random_between(r, low, high) * unit);
    return x;
}

static int64_t parts(int64_t total, int64_t size) {
    return (total + size - 1) / size;
}

static void shuffle_groups(sample *s, rng *r) {
    int32_t *index = malloc((size_t)(MATRICES * s->k) * sizeof *index);
    CHECK(index);
    for (int32_t *row = index; row < index + MATRICES * s->k; row += s->k) {
        for (int64_t k = 0; k < s->k; k++) {
            const int64_t other = random_between(r, 0, k);
            row[k] = other < k ? row[other] : 0;
            row[other] = (int32_t)(k / s->quantized.group);
        }
    }
    s->group_index = weft_matrix(index, WEFT_S32, MATRICES, s->k);
    s->quantized.group_index = &s->group_index;
}

static void draw_tensors(sample *s, rng *shape, rng *values) {
    static const int64_t groups[] = {1, 16, 24, 32, 48, 100, 128, 384, 1 << 20};
    static const weft_type scale_types[] = {WEFT_F32, WEFT_F16, WEFT_BF16};
    weft_quantized *q = &s->quantized;
    const bool is_mxfp4 = q->encoding == WEFT_ENCODING_MXFP4, by_columns = one_in(values, 2);
    const bool is_checkpoint = q->encoding >= WEFT_ENCODING_GPTQ_V1;
    const weft_type type = is_checkpoint                  ? WEFT_S32
                           : is_mxfp4 || one_in(shape, 2) ? WEFT_U8
                                                          : WEFT_S8;
    q->group = is_mxfp4 ? 32 : RANDOM_CHOICE(shape, groups);
    if (q->encoding == WEFT_ENCODING_AWQ) {
        s->n = parts(s->n, 8) * 8;
        s->codes = random_bytes(type, s->k, s->n / 8, by_columns, values);
    } else {
        const int64_t in_one = is_checkpoint ? 8 : q->encoding == WEFT_ENCODING_INT8 ? 1 : 2;
        s->codes = random_bytes(type, parts(s->k, in_one), s->n, by_columns, values);
    }
    const int64_t sizes[2] = {parts(s->k, q->group), s->n};
    s->scales = is_mxfp4 ? random_values(WEFT_U8, sizes, 0, 254, 1, values)
                         : random_values(RANDOM_CHOICE(shape, scale_types), sizes, -99999, 99999,
                                         1e-6, values);
    q->scales = &s->scales;
    if (is_mxfp4)
        return;
    const int64_t levels = q->encoding == WEFT_ENCODING_INT8 ? 256 : 16;
    const int64_t lowest = type == WEFT_S8 ? -levels / 2 : 0;
    if (is_checkpoint)
        s->zero_points = random_bytes(WEFT_S32, sizes[0], parts(s->n, 8), by_columns, values);
    else if (one_in(shape, 2))
        s->zero_points = random_values(one_in(shape, 2) ? type : WEFT_S32, sizes, lowest,
                                       lowest + levels - 1, 1, values);
    q->zero_points = s->zero_points.data ? &s->zero_points : NULL;
    if (one_in(shape, 3))
        shuffle_groups(s, shape);
}

void draw_sample(sample *s, weft_encoding encoding, int64_t k, int64_t n, uint64_t shape_seed,
                 rng *values) {
    *s = (sample){
        .quantized = {.size = sizeof s->quantized, .encoding = encoding, .codes = &s->codes},
        .k = k,
        .n = n};
    const gguf_block block = gguf_block_of(encoding);
    if (block.weights) {
        s->k = parts(k, block.weights) * block.weights;
        s->codes = random_bytes(WEFT_U8, n, s->k / block.weights * block.bytes, false, values);
    } else {
        s->quantized.k = k;
        draw_tensors(s, &(rng){shape_seed}, values);
    }
}

void free_sample(sample *s) {
    free(s->codes.data);
    free(s->scales.data);
    free(s->zero_points.data);
    free(s->group_index.data);
}
