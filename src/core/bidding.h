/* Every kernel of the device refuses a problem with a reason or bids for it; the cheapest wins.
 * `wanted` is options.kernel throughout, and no output is empty. */
#ifndef WEFT_CORE_BIDDING_H
#define WEFT_CORE_BIDDING_H

#include "core/backend.h"

/* Returns the kernel's reason for refusing, or NULL once it has made an offer. */
const char *ask_kernel(const problem *p, const char *wanted, int32_t index, offer *result);

/* False if every kernel refuses. */
bool find_best_offer(const problem *p, const char *wanted, offer *chosen);

/* Records why they did. */
weft_status fail_without_offer(const problem *p, const char *wanted) __attribute__((cold));

/* NULL unless the problem is grouped, and its device runs each group as a product of its own. */
static inline const group_runner *runner_of(const problem *p) {
    return p->is_grouped ? p->device->backend->groups : NULL;
}

#endif
