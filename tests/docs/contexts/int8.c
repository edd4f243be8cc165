/* u8 by s8 into u8, with zero points and scales. */
#include "context.h"

int main(void) {
    uint8_t input[m * k], zeros[m], output[m * n];
    int8_t weights[k * n];
    const float row_scale = 0.25F, column_scale = 0x1p-6F, output_zero = 3;
    for (int i = 0; i < m * k; i++) {
        zeros[i / k] = (uint8_t)(100 + i / k);
        input[i] = (uint8_t)(input_at(i / k, i % k) + zeros[i / k]);
    }
    for (int i = 0; i < k * n; i++)
        weights[i] = (int8_t)weight_at(i % n);
    const weft_tensor x = weft_matrix(input, WEFT_U8, m, k),
                      w = weft_matrix(weights, WEFT_S8, k, n);
    const weft_tensor y = weft_matrix(output, WEFT_U8, m, n),
                      x_zeros = weft_matrix(zeros, WEFT_U8, m, 1);
    const weft_tensor x_scales = weft_vector(&row_scale, WEFT_F32, 1);
    const weft_tensor w_scales = weft_vector(&column_scale, WEFT_F32, 1);
    const weft_tensor y_zero = weft_vector(&output_zero, WEFT_F32, 1);
    {
#include "sample.h"
    }
    for (int i = 0; i < m * n; i++)
        expect(output[i], rint(product_at(i / n, i % n) * row_scale * column_scale + output_zero));
}
