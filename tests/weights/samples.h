/* Random quantised weights in every encoding, and what they mean. */
#ifndef WEFT_TESTS_WEIGHTS_SAMPLES_H
#define WEFT_TESTS_WEIGHTS_SAMPLES_H

#include "contract/fixtures.h"
#include "support/number.h"
#include "support/random.h"

enum { MATRICES = 2 };

/* MATRICES of k x n. `quantized` points into the struct. */
typedef struct sample {
    weft_quantized quantized;
    weft_tensor codes, scales, zero_points, group_index;
    int64_t k, n;
} sample;

/* The sizes are rounded up to what the encoding can hold. One `shape_seed` gives the same types,
 * shapes and groups whatever the values. */
void draw_sample(sample *s, weft_encoding encoding, int64_t k, int64_t n, uint64_t shape_seed,
                 rng *values);
void free_sample(sample *s);

/* One weight, element by element from the encoding's definition. */
float defined_weight(const sample *s, int64_t matrix, int64_t k, int64_t column);

/* MATRICES of rows x columns, stored by rows or by columns, which the caller frees. */
weft_tensor new_matrices(weft_type type, int64_t rows, int64_t columns, bool by_columns);

static inline int64_t index_of(const weft_tensor *x, int64_t matrix, int64_t row, int64_t column) {
    return matrix * x->stride[0] + row * x->stride[1] + column * x->stride[2];
}

static inline double value_at(const weft_tensor *x, int64_t matrix, int64_t row, int64_t column) {
    return load_element(x->type, x->data, index_of(x, matrix, row, column));
}

typedef struct gguf_block {
    int64_t weights, bytes;
} gguf_block;

/* Zeros for another encoding. */
gguf_block gguf_block_of(weft_encoding encoding);

#endif
