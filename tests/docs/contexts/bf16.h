/* The same product in bf16, for a GPU. */
#ifndef WEFT_DOCS_BF16_H
#define WEFT_DOCS_BF16_H

#include "context.h"

static uint16_t host_input[m * k], host_weights[n * k];

static inline uint16_t to_bf16(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (uint16_t)(bits >> 16);
}

static inline float from_bf16(uint16_t high) {
    const uint32_t bits = (uint32_t)high << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline void make_bf16_inputs(int weights_are_n_by_k) {
    for (int i = 0; i < m * k; i++)
        host_input[i] = to_bf16((float)input_at(i / k, i % k));
    for (int i = 0; i < n * k; i++)
        host_weights[i] = to_bf16((float)weight_at(weights_are_n_by_k ? i / k : i % n));
}

#endif
