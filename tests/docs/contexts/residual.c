/* y = gelu(alpha * x @ w + b) + residual */
#include "layer.h"

int main(void) {
    const float alpha = 0.5F, seven = 7;
    const weft_tensor residual = weft_vector(&seven, WEFT_F32, 1);
    make_layer();
    {
#include "sample.h"
    }
    for (int i = 0; i < m * n; i++)
        expect(output[i], activated_at(i / n, i % n, alpha) + seven);
}
