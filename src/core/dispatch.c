#include "core/dispatch.h"

#include "core/error.h"
#include "core/memo.h"
#include "core/settings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_wanted(const weft_device *device, int32_t index, const char *wanted) {
    const char *name = device->kernels[index]->name;
    if (strncmp(name, wanted, strlen(wanted)) != 0)
        return false;
    for (int32_t other = 0; other < device->kernel_count; other++)
        if (strcmp(device->kernels[other]->name, wanted) == 0)
            return other == index;
    return true;
}

/* Returns the kernel's reason for refusing, or NULL once it has made an offer. */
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

static weft_status fail_without_offer(const problem *p, const char *wanted) {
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
        if ((wanted && !is_wanted(device, i, wanted)) || ask(p, i, bid))
            continue;
        if (found && (rival.unbeatable || rival.seconds < chosen->seconds))
            *chosen = rival;
        found = true;
    }
    if (found && device->backend->settle)
        device->backend->settle(p, chosen);
    return found;
}

static const group_runner *runner_of(const problem *p) {
    return p->is_grouped ? p->device->backend->groups : NULL;
}

static weft_status choose_plain_kernel(const problem *p, const char *wanted, offer *chosen) {
    if (find_best_offer(p, wanted, chosen))
        return WEFT_OK;
    const weft_status status = fail_without_offer(p, wanted);
    if (status == WEFT_OK) /* so that the analyser sees that success comes with an offer */
        __builtin_unreachable();
    return status;
}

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

__attribute__((format(printf, 3, 4))) static void append(char *text, size_t capacity,
                                                         const char *format, ...) {
    const size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, capacity - length, format, arguments);
    va_end(arguments);
}

/* Below 256 cubed, a call is over too soon for its kernel to matter much. */
static bool is_large(const problem *p) {
    const int64_t matrices = p->is_grouped ? 1 : p->batch.count;
    return (double)matrices * (double)p->m * (double)p->n * (double)p->k >= 0x1p24;
}

void explain_choice(const problem *p, const char *wanted, const offer *chosen, char *text,
                    size_t capacity) {
    const char *fallback = is_large(p) ? chosen->fallback : NULL;
    problem typical;
    if (runner_of(p)) {
        runner_of(p)->find_typical(p, &typical);
        p = &typical;
    }
    char schedule[DESCRIPTION_CAPACITY];
    chosen->kernel->describe(p, chosen, schedule, sizeof schedule);
    snprintf(text, capacity, "%s: %s%s%s\n", chosen->kernel->name, schedule,
             fallback ? "; a generic fallback, because " : "", fallback ? fallback : "");
    for (int32_t i = 0; i < p->device->kernel_count; i++) {
        const kernel *other = p->device->kernels[i];
        if (other == chosen->kernel)
            continue;
        offer lost;
        const char *reason = wanted && !is_wanted(p->device, i, wanted)
                                 ? "options.kernel names another"
                                 : ask(p, i, &lost);
        if (reason)
            append(text, capacity, "  %s refused: %s\n", other->name, reason);
        else if (chosen->unbeatable)
            append(text, capacity, "  %s lost: the problem is too small to ask it\n", other->name);
        else
            append(text, capacity, "  %s lost: an estimated %.3g us against %.3g\n", other->name,
                   lost.seconds * 1e6, chosen->seconds * 1e6);
    }
}

__attribute__((cold)) static void report(const problem *p, const char *wanted,
                                         const offer *chosen) {
    char *text = malloc(WEFT_EXPLAIN_CAPACITY);
    if (text)
        explain_choice(p, wanted, chosen, text, WEFT_EXPLAIN_CAPACITY);
    fprintf(stderr,
            "weft: %" PRId64 " of %" PRId64 "x%" PRId64 "x%" PRId64 ", %s by %s into %s, on %s%s",
            p->batch.count, p->m, p->n, p->k, weft_type_name(p->a.type), weft_type_name(p->b.type),
            weft_type_name(p->c.type), text ? text : chosen->kernel->name, text ? "" : "\n");
    free(text);
}

weft_status run_kernel(const problem *p, const char *wanted, const offer *chosen) {
    if (p->workspace && p->workspace_size < chosen->workspace)
        return fail(WEFT_INVALID, "the workspace has %zu bytes but this call needs %zu",
                    p->workspace_size, chosen->workspace);
    if (environment_settings().verbose)
        report(p, wanted, chosen);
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
