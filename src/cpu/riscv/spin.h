/* The main tile's multiply-adds and nothing else: the rate that no kernel can exceed. */
#ifndef WEFT_CPU_RISCV_SPIN_H
#define WEFT_CPU_RISCV_SPIN_H

#include "cpu/riscv/rvv.h"

static double spin(int64_t rounds) {
    enum { CHAINS = 6 };
    const size_t lanes = 4 * register_lanes();
    volatile real opaque = (real)0.7853981; /* busy mantissas draw the power that real data does */
    const real x = opaque;
    const GROUP(m4) y = SPLAT(m4)(opaque * (real)1e-3, lanes);
    GROUP(m4) s0, s1, s2, s3, s4, s5;
    GROUP(m4) *const sums[CHAINS] = {&s0, &s1, &s2, &s3, &s4, &s5};
    UNROLL
    for (int i = 0; i < CHAINS; i++) {
        *sums[i] = SPLAT(m4)(opaque, lanes);
    }
    for (int64_t round = 0; round < rounds; round++) {
        UNROLL
        for (int i = 0; i < CHAINS; i++) {
            *sums[i] = __riscv_vfmacc(*sums[i], x, y, lanes);
        }
    }
    UNROLL
    for (int i = 0; i < CHAINS; i++) {
        opaque = __riscv_vfmv_f(__riscv_vfredusum(*sums[i], SPLAT(m1)(0, 1), lanes));
    }
    return 2.0 * (double)lanes * CHAINS * (double)rounds;
}

#endif
