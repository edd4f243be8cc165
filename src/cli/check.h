/* Compares a product's result with a plain reference in long double that shares no code with the
 * library. An element may differ by as much as rounding can explain, in any order of summation. */
#ifndef WEFT_CLI_CHECK_H
#define WEFT_CLI_CHECK_H

#include "message.h"
#include "product.h"

/* Checks the host's c: all of it, or an even sample if that would take more than `most_terms`
 * multiplications. The verdict says what was checked and how close it came, or what is wrong. */
bool check_product(const product *p, int64_t most_terms, reason *verdict);

#endif
