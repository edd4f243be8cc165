#include "core/bidding.h"

#include "core/error.h"

static bool is_wanted(const weft_device *device, int32_t index, const char *wanted) {
    const char *name = device->kernels[index]->name;
    if (strncmp(name, wanted, strlen(wanted)) != 0)
        return false;
    for (int32_t other = 0; other < device->kernel_count; other++)
        if (strcmp(device->kernels[other]->name, wanted) == 0)
            return other == index;
    return true;
}

static const char *ask(const problem *p, int32_t index, offer *result) {
    if (p->device->unavailable[index])
        return p->device->unavailable[index];
    const kernel *bidder = p->device->kernels[index];
    result->kernel = bidder;
    result->unbeatable = false;
    result->workspace = 0;
    result->fallback = NULL;
    return bidder->bid(bidder, p, result);
}

const char *ask_kernel(const problem *p, const char *wanted, int32_t index, offer *result) {
    return wanted && !is_wanted(p->device, index, wanted) ? "options.kernel names another"
                                                          : ask(p, index, result);
}

weft_status fail_without_offer(const problem *p, const char *wanted) {
    const char *name = NULL, *reason = NULL;
    for (int32_t i = p->device->kernel_count - 1; i >= 0; i--) {
        /* The first kernel that the hardware can run has the most useful reason. */
        if ((wanted && !is_wanted(p->device, i, wanted)) || (name && p->device->unavailable[i]))
            continue;
        offer refused;
        name = p->device->kernels[i]->name;
        reason = ask(p, i, &refused);
    }
    if (!name)
        return fail(WEFT_INVALID, "options.kernel is \"%s\", but the device has no such kernel",
                    wanted ? wanted : "");
    return fail(WEFT_UNSUPPORTED, "no permitted kernel takes this problem (%s: %s)", name, reason);
}

bool find_best_offer(const problem *p, const char *wanted, offer *chosen) {
    const weft_device *device = p->device;
    bool found = false;
    for (int32_t i = 0; i < device->kernel_count && !(found && chosen->unbeatable); i++) {
        offer rival;
        offer *bid = found ? &rival : chosen;
        if (ask_kernel(p, wanted, i, bid))
            continue;
        if (found && (rival.unbeatable || rival.seconds < chosen->seconds))
            *chosen = rival;
        found = true;
    }
    if (found && device->backend->settle)
        device->backend->settle(p, chosen);
    return found;
}
