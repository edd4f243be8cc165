/* Seeded random numbers that are the same on every platform. */
#ifndef WEFT_TESTS_RANDOM_H
#define WEFT_TESTS_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

#include "support/count_of.h"

typedef struct rng {
    uint64_t state;
} rng;

/* SplitMix64's output at position `index` of the stream `seed`; it doubles as a hash. */
static inline uint64_t mix(uint64_t seed, uint64_t index) {
    uint64_t x = seed + (index + 1) * 0x9E3779B97F4A7C15U;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9U;
    x = (x ^ x >> 27) * 0x94D049BB133111EBU;
    return x ^ x >> 31;
}

static inline uint64_t random_bits(rng *r) {
    return r->state = mix(r->state, 0);
}

/* Both ends are included. */
static inline int64_t random_between(rng *r, int64_t low, int64_t high) {
    return low + (int64_t)(random_bits(r) % (uint64_t)(high - low + 1));
}

static inline bool one_in(rng *r, int64_t n) {
    return random_between(r, 1, n) == 1;
}

#define RANDOM_CHOICE(r, array) ((array)[random_between(r, 0, COUNT_OF(array) - 1)])

#endif
