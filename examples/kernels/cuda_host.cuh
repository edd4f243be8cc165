/* What the CUDA examples need around their kernels. */
#ifndef WEFT_EXAMPLES_CUDA_HOST_CUH
#define WEFT_EXAMPLES_CUDA_HOST_CUH

#include <stdio.h>
#include <stdlib.h>

constexpr int EXIT_SKIPPED = 77;

inline void require(cudaError_t error) {
    if (error != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(EXIT_FAILURE);
    }
}

inline void skip_without_gpu() {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) {
        puts("skipped: there is no NVIDIA GPU");
        exit(EXIT_SKIPPED);
    }
}

/* Small whole numbers, whose products are exact, in memory that the host and the GPU share. */
template <typename Element>
Element *whole_numbers(int count) {
    static unsigned state = 1;
    Element *values;
    require(cudaMallocManaged(&values, count * sizeof *values));
    for (int i = 0; i < count; i++) {
        state = state * 1664525U + 1013904223U;
        values[i] = static_cast<Element>(static_cast<int>(state >> 28) - 8);
    }
    return values;
}

/* Waits for the kernel, and compares c (m x n) with a (m x k) times the transpose of b (n x k). */
template <typename Input, typename Output>
int check_product(const Input *a, const Input *b, const Output *c, int m, int n, int k) {
    require(cudaGetLastError());
    require(cudaDeviceSynchronize());
    int wrong = 0;
    for (int i = 0; i < m * n; i++) {
        float sum = 0;
        for (int j = 0; j < k; j++)
            sum += static_cast<float>(a[i / n * k + j]) * static_cast<float>(b[i % n * k + j]);
        wrong += static_cast<float>(c[i]) != sum;
    }
    printf("%d of %d outputs are wrong\n", wrong, m * n);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}

#endif
