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
bool read_chain(const arguments *given, operands *set, const weft_tensor *b, bool is_planned,
                chain *result);
/* Gives a tensor to each op that took a number in place of one. Like NumPy's, such numbers adopt
 * the precision of the arrays, so all of those must have been added. */
bool hold_numbers(chain *c, operands *set, const weft_tensor *output);

/* libweft takes a first factor of zero for alpha, and then does not read the inputs. Any other
 * keyword must still let their NaNs through, which takes an alpha of 1 before it. */
bool leads_with_zero(const chain *c);
bool put_alpha_first(chain *c);

#endif
