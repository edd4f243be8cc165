/* Layouts: packs int8 weights as dot-product instructions want them, and multiplies by them. */
#include <weft/layout.h>

#include <stdio.h>
#include <stdlib.h>

enum { K = 10, N = 6, PADDED_K = 12 };

/* y = x @ w. The innermost loop is one instruction on a CPU with vpdpbusd or sdot. */
static void multiply(const int8_t *x, const int8_t *packed, weft_layout layout, int32_t *y) {
    for (int k = 0; k < K; k += layout.interleave)
        for (int column = 0; column < N; column++) {
            const int8_t *adjacent = packed + weft_layout_offset(layout, k, column);
            for (int i = 0; i < layout.interleave; i++)
                y[column] += x[k + i] * adjacent[i];
        }
}

int main(void) {
    int8_t x[PADDED_K] = {0}, weights[N][K]; /* a row for each output, so K x N column-major */
    for (int k = 0; k < K; k++) {
        x[k] = (int8_t)(k - 3);
        for (int column = 0; column < N; column++)
            weights[column][k] = (int8_t)(7 * column - k * k);
    }

    const weft_layout vnni = weft_vnni(8, K, N); /* four consecutive K side by side */
    int8_t *packed = (int8_t *)calloc((size_t)weft_layout_capacity(vnni, K, N), 1);
    if (!packed)
        return EXIT_FAILURE;
    weft_layout_copy(packed, vnni, weights, weft_column_major(K), K, N, 8);

    int32_t y[N] = {0};
    multiply(x, packed, vnni, y);
    free(packed);

    int wrong = 0;
    for (int column = 0; column < N; column++) {
        int32_t expected = 0;
        for (int k = 0; k < K; k++)
            expected += x[k] * weights[column][k];
        wrong += y[column] != expected;
    }
    printf("%d of %d outputs are wrong\n", wrong, N);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
