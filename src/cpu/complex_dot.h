/* The dot product of two complex vectors, which needs no copy at any length. */
#ifndef WEFT_CPU_COMPLEX_DOT_H
#define WEFT_CPU_COMPLEX_DOT_H

#include "core/problem.h"
#include "core/types.h"
#include "cpu/engine.h"

static inline bool is_complex_dot(const problem *p) {
    return is_complex(p->c.type) && p->m == 1 && p->n == 1;
}

void multiply_complex_dot(const engine *e, const problem *p);

#endif
