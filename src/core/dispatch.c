#include "core/dispatch.h"

#include "core/bidding.h"
#include "core/error.h"
#include "core/explain.h"
#include "core/memo.h"
#include "core/settings.h"

static weft_status choose_plain_kernel(const problem *p, const char *wanted, offer *chosen) {
    return find_best_offer(p, wanted, chosen) ? WEFT_OK : fail_without_offer(p, wanted);
}

/* The typical group's offer is never run. It refuses a call before any group has been written. */
weft_status choose_kernel(const problem *p, const char *wanted, offer *chosen) {
    if (!runner_of(p))
        return choose_plain_kernel(p, wanted, chosen);
    problem typical;
    runner_of(p)->find_typical(p, &typical);
    RETURN_IF_FAILED(choose_plain_kernel(&typical, wanted, chosen));
    chosen->workspace = runner_of(p)->workspace(p);
    return WEFT_OK;
}

size_t bound_workspace(const problem *largest) {
    return runner_of(largest) ? runner_of(largest)->workspace(largest)
                              : largest->device->backend->workspace_bound(largest);
}

weft_status run_kernel(const problem *p, const char *wanted, const offer *chosen) {
    if (p->workspace && p->workspace_size < chosen->workspace)
        return fail(WEFT_INVALID, "the workspace has %zu bytes but this call needs %zu",
                    p->workspace_size, chosen->workspace);
    if (environment_settings().verbose)
        report_choice(p, wanted, chosen);
    return runner_of(p) ? runner_of(p)->run(p, wanted) : chosen->kernel->run(p, chosen);
}

static weft_status recall_or_choose(const problem *p, offer *chosen) {
    signature key;
    sign_problem(p, &key);
    if (recall_offer(p->device->recent_offers, &key, chosen))
        return WEFT_OK;
    RETURN_IF_FAILED(choose_kernel(p, NULL, chosen));
    remember_offer(p->device->recent_offers, &key, chosen);
    return WEFT_OK;
}

weft_status choose_and_run(const problem *p, const char *wanted) {
    offer chosen;
    if (p->batch.count == 0)
        return WEFT_OK;
    RETURN_IF_FAILED(p->device->recent_offers && !wanted ? recall_or_choose(p, &chosen)
                                                         : choose_kernel(p, wanted, &chosen));
    return run_kernel(p, wanted, &chosen);
}
