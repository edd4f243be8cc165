/* Independent multiply-adds and nothing else: the rate that no kernel can exceed. */
#ifndef WEFT_CPU_VECTOR_SPIN_H
#define WEFT_CPU_VECTOR_SPIN_H

#include "cpu/vector/real.h"

static double spin(int64_t rounds) {
    /* Two pipes of latency 4 need 8; wider cores have the registers for the main tile's count. */
    enum { CHAINS = SPIN_CHAINS };
    volatile real opaque = (real)0.7853981; /* busy mantissas draw the power that real data does */
    const vec x = vec_splat(opaque), y = vec_splat(opaque * (real)1e-3);
    vec sums[CHAINS];
    UNROLL
    for (int i = 0; i < CHAINS; i++) {
        sums[i] = vec_splat(opaque);
    }
    for (int64_t round = 0; round < rounds; round++) {
        UNROLL
        for (int i = 0; i < CHAINS; i++) {
            sums[i] = FUSED ? vec_accumulate(x, y, sums[i]) : vec_fma(x, sums[i], y);
        }
    }
    UNROLL
    for (int i = 0; i < CHAINS; i++) {
        opaque = vec_sum(sums[i]);
    }
    return 2.0 * LANES * CHAINS * (double)rounds;
}

#endif
