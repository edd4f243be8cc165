/* Every kernel of the device refuses a problem with a reason or bids for it; the cheapest wins. */
#ifndef WEFT_CORE_DISPATCH_H
#define WEFT_CORE_DISPATCH_H

#include "core/backend.h"

/* `wanted` is options.kernel. The problem's output is not empty. */
weft_status choose_kernel(const problem *p, const char *wanted, offer *chosen);
/* Its bidding alone, for the parts that a group_runner makes. False if every kernel refuses. */
bool find_best_offer(const problem *p, const char *wanted, offer *chosen);

/* Enough for every run of a plan that was made for this problem. */
size_t bound_workspace(const problem *largest);

weft_status run_kernel(const problem *p, const char *wanted, const offer *chosen);

/* Both, unless the output is empty. */
weft_status choose_and_run(const problem *p, const char *wanted);

/* The chosen kernel on one line, then each of the others. */
void explain_choice(const problem *p, const char *wanted, const offer *chosen, char *text,
                    size_t capacity);

#endif
