/* A single dot product. It has no neighbours to fill the FMA pipes with, so it keeps four sums. */
#ifndef WEFT_CPU_VECTOR_INNER_H
#define WEFT_CPU_VECTOR_INNER_H

#include "cpu/vector/real.h"

static void inner(const block_product *block) {
    enum { CHAINS = 4 };
    const real *a = block->a, *b = block->b;
    const vec zero = vec_splat(0);
    vec sums[CHAINS] = {zero, zero, zero, zero};
    int64_t k = 0;
    while (k + (int64_t)CHAINS * LANES <= block->k) {
        UNROLL
        for (int chain = 0; chain < CHAINS; chain++, k += LANES) {
            sums[chain] = vec_fma(vec_load(a + k), vec_load(b + k), sums[chain]);
        }
    }
    vec sum = vec_add(vec_add(sums[0], sums[1]), vec_add(sums[2], sums[3]));
    for (; k < block->k; k += LANES) {
        const int64_t count = min_i64(LANES, block->k - k);
        sum = vec_fma(vec_load_first(a + k, count, zero), vec_load_first(b + k, count, zero), sum);
    }
    real *c = block->c;
    const real scaled = real_of(block->blend.alpha) * vec_sum(sum);
    *c = block->blend.mode & ADDED ? real_fma(real_of(block->blend.beta), *c, scaled) : scaled;
}

#endif
