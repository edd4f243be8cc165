/* A linear layer in f32, as arrays and as tensors. */
#ifndef WEFT_DOCS_LAYER_H
#define WEFT_DOCS_LAYER_H

#include "context.h"

static float input[m * k], weights[n * k], bias[n], output[m * n];
static weft_tensor x, w, b, y;

static inline void make_layer(void) {
    for (int i = 0; i < m * k; i++)
        input[i] = (float)input_at(i / k, i % k);
    for (int i = 0; i < n * k; i++)
        weights[i] = (float)weight_at(i / k);
    for (int i = 0; i < n; i++)
        bias[i] = i % 2 ? -1e6F : 100;
    x = weft_matrix(input, WEFT_F32, m, k);
    w = weft_transposed(weft_matrix(weights, WEFT_F32, n, k));
    b = weft_vector(bias, WEFT_F32, n);
    y = weft_matrix(output, WEFT_F32, m, n);
}

/* The sums are so far from zero that gelu is relu. */
static inline double activated_at(int row, int column, double factor) {
    return fmax(factor * product_at(row, column) + bias[column], 0);
}

#endif
