/* What weft_gemm can say and weft_matmul has no words for. */
#ifndef WEFT_CORE_GEMM_FLAGS_H
#define WEFT_CORE_GEMM_FLAGS_H

#include "core/problem.h"

enum {
    TRIANGLE_FLAGS = WEFT_GEMM_UPPER | WEFT_GEMM_LOWER,
    KNOWN_FLAGS = WEFT_GEMM_CONJUGATE_A | WEFT_GEMM_CONJUGATE_B | TRIANGLE_FLAGS
};

static inline bool has_valid_flags(const weft_gemm_call *g) {
    return !(g->flags & ~KNOWN_FLAGS) && (g->flags & TRIANGLE_FLAGS) != TRIANGLE_FLAGS;
}

/* The problem's k is set already. */
static inline void read_own_properties(const weft_gemm_call *g, problem *p) {
    p->triangle = g->flags & WEFT_GEMM_UPPER   ? UPPER_TRIANGLE
                  : g->flags & WEFT_GEMM_LOWER ? LOWER_TRIANGLE
                                               : NO_TRIANGLE;
    p->complex_parts = (complex_parts){.alpha = {p->k ? g->alpha[0] : 1, p->k ? g->alpha[1] : 0},
                                       .beta = {g->beta[0], g->beta[1]},
                                       .conjugate_a = g->flags & WEFT_GEMM_CONJUGATE_A,
                                       .conjugate_b = g->flags & WEFT_GEMM_CONJUGATE_B};
}

#endif
