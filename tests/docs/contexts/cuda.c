/* y = x @ w in bf16, as device addresses and as tensors. */
#include "bf16.h"

int main(void) {
    uint16_t result[m * n] = {0};
    void *input, *weights, *output, *stream = NULL;
    weft_device *gpu;
    make_bf16_inputs(1);
    weft_device_open("cuda", &gpu);
    weft_device_alloc(gpu, sizeof host_input, &input);
    weft_device_alloc(gpu, sizeof host_weights, &weights);
    weft_device_alloc(gpu, sizeof result, &output);
    weft_device_upload(gpu, input, host_input, sizeof host_input, stream);
    weft_device_upload(gpu, weights, host_weights, sizeof host_weights, stream);
    const weft_tensor x = weft_matrix(input, WEFT_BF16, m, k),
                      y = weft_matrix(output, WEFT_BF16, m, n);
    const weft_tensor w = weft_transposed(weft_matrix(weights, WEFT_BF16, n, k));
    const weft_options options = {.size = sizeof options, .device = gpu};
    (void)x, (void)w, (void)y, (void)options; /* a sample may make its own */
    {
#include "sample.h"
    } weft_device_download(gpu, result, output, sizeof result, stream);
    for (int i = 0; i < m * n; i++)
        expect(from_bf16(result[i]), product_at(i / n, i % n));
}
