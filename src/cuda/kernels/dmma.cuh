/* The f64 matrix instruction of sm_90, which runs at twice the rate of the one that WMMA offers. */
#ifndef WEFT_CUDA_DMMA_CUH
#define WEFT_CUDA_DMMA_CUH

#include "cuda/kernels/common.cuh"

constexpr int DMMA_M = 16, DMMA_N = 8, DMMA_K = 4;

/* With g = lane / 4 and t = lane % 4, a lane holds a[i] = A(g + 8 i, t), b = B(t, g) and
 * sums[i] = C(g + i / 2 * 8, 2 t + i % 2). */
DEVICE void dmma(double (&sums)[4], const double (&a)[2], double b) {
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6},"
        " {%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a[0]), "d"(a[1]), "d"(b));
}

#endif
