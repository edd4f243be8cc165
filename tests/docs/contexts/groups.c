/* Two experts with the same weights and different biases, which take the tokens in reverse. */
#include "layer.h"

int main(void) {
    const int32_t counts[] = {2, m - 2}, order[m] = {4, 3, 2, 1, 0};
    const float of_experts[] = {100, 900};
    const int64_t one_for_each[] = {2, 1, 1};
    make_layer();
    const weft_tensor sizes = weft_vector(counts, WEFT_S32, 2),
                      tokens = weft_vector(order, WEFT_S32, m);
    const weft_tensor biases = weft_array(of_experts, WEFT_F32, 3, one_for_each);
    const weft_tensor hidden = weft_matrix(output, WEFT_F32, m, n / 2);
    const weft_tensor experts = {weights, 0, WEFT_F32, 3, {2, k, n}, {0, 1, k}, NULL};
    {
#include "sample.h"
    }
    for (int i = 0; i < m * n / 2; i++) {
        const int row = i / (n / 2), column = i % (n / 2);
        const double added = of_experts[row >= counts[0]];
        expect(output[i], (product_at(order[row], column) + added) *
                              (product_at(order[row], n / 2 + column) + added));
    }
}
