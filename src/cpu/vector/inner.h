/* A single dot product. It has no neighbours to fill the FMA pipes with, so it keeps four sums. */
#ifndef WEFT_CPU_VECTOR_INNER_H
#define WEFT_CPU_VECTOR_INNER_H

#include "cpu/vector/real.h"

enum { INNER_CHAINS = 4 };

INLINE vec add_chains(const vec sums[INNER_CHAINS]) {
    return vec_add(vec_add(sums[0], sums[1]), vec_add(sums[2], sums[3]));
}

static void inner(const block_product *block) {
    const real *a = block->a, *b = block->b;
    const vec zero = vec_splat(0);
    vec sums[INNER_CHAINS] = {zero, zero, zero, zero};
    int64_t k = 0;
    while (k + (int64_t)INNER_CHAINS * LANES <= block->k) {
        UNROLL
        for (int chain = 0; chain < INNER_CHAINS; chain++, k += LANES) {
            sums[chain] = vec_fma(vec_load(a + k), vec_load(b + k), sums[chain]);
        }
    }
    vec sum = add_chains(sums);
    for (; k < block->k; k += LANES) {
        const int64_t count = min_i64(LANES, block->k - k);
        sum = vec_fma(vec_load_first(a + k, count, zero), vec_load_first(b + k, count, zero), sum);
    }
    real *c = block->c;
    const real scaled = real_of(block->blend.alpha) * vec_sum(sum);
    *c = block->blend.mode & ADDED ? real_fma(real_of(block->blend.beta), *c, scaled) : scaled;
}

/* Sums (re re, im im) in `straight` and (re im, im re) in `crossed`. */
INLINE void add_complex_terms(vec x, vec y, vec *straight, vec *crossed) {
    *straight = vec_fma(x, y, *straight);
    *crossed = vec_fma(x, vec_swap_pairs(y), *crossed);
}

static void complex_inner(const void *x, const void *y, int64_t count, bool conjugate, void *sum) {
    static const real alternating[] = {1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1};
    _Static_assert(sizeof alternating >= sizeof(vec), "each lane has a sign");
    const real *a = x, *b = y;
    const vec zero = vec_splat(0), signs = vec_load(alternating);
    vec straights[INNER_CHAINS] = {zero, zero, zero, zero},
        crosseds[INNER_CHAINS] = {zero, zero, zero, zero};
    int64_t k = 0;
    while (k + (int64_t)INNER_CHAINS * LANES <= 2 * count) {
        UNROLL
        for (int chain = 0; chain < INNER_CHAINS; chain++, k += LANES) {
            add_complex_terms(vec_load(a + k), vec_load(b + k), straights + chain,
                              crosseds + chain);
        }
    }
    vec straight = add_chains(straights), crossed = add_chains(crosseds);
    for (; k < 2 * count; k += LANES) {
        const int64_t left = min_i64(LANES, 2 * count - k);
        add_complex_terms(vec_load_first(a + k, left, zero), vec_load_first(b + k, left, zero),
                          &straight, &crossed);
    }
    real *parts = sum;
    parts[0] = vec_sum(conjugate ? straight : vec_mul(straight, signs));
    parts[1] = vec_sum(conjugate ? vec_mul(crossed, signs) : crossed);
}

#endif
