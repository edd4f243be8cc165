/* The bidding in words, for weft_explain and WEFT_VERBOSE. */
#ifndef WEFT_CORE_EXPLAIN_H
#define WEFT_CORE_EXPLAIN_H

#include "core/backend.h"

/* The chosen kernel on one line, then each of the others. */
void explain_choice(const problem *p, const char *wanted, const offer *chosen, char *text,
                    size_t capacity);

/* The problem and then the same, on standard error. */
void report_choice(const problem *p, const char *wanted, const offer *chosen) __attribute__((cold));

#endif
