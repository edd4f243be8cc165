/* Turns keywords into a chain of ops. */
#ifndef WEFT_BINDING_CHAIN_H
#define WEFT_BINDING_CHAIN_H

#include "keywords.h"
#include "operands.h"

typedef struct chain {
    int32_t count;
    bool gated;
    const char *names[WEFT_MAX_OPS]; /* the keyword that each came from */
    weft_op ops[WEFT_MAX_OPS];
    bool is_planned; /* then an alpha of 1 or a beta of 0 keeps its place, for other runs' values */
} chain;

/* ops(activation(alpha * a_scale * b_scale * x + beta * out + bias) + residual) */
bool read_chain(const arguments *given, operands *set, bool is_planned, chain *result);

#endif
