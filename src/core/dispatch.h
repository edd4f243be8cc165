/* Chooses a kernel for a problem, and runs it. */
#ifndef WEFT_CORE_DISPATCH_H
#define WEFT_CORE_DISPATCH_H

#include "core/backend.h"

/* `wanted` is options.kernel. The problem's output is not empty. */
weft_status choose_kernel(const problem *p, const char *wanted, offer *chosen);
weft_status run_kernel(const problem *p, const char *wanted, const offer *chosen);

/* Both, unless the output is empty. */
weft_status choose_and_run(const problem *p, const char *wanted);

/* Enough for every run of a plan that was made for this problem. */
size_t bound_workspace(const problem *largest);

#endif
