#include "core/explain.h"

#include "core/bidding.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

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
        const char *reason = ask_kernel(p, wanted, i, &lost);
        if (reason)
            append(text, capacity, "  %s refused: %s\n", other->name, reason);
        else if (chosen->unbeatable)
            append(text, capacity, "  %s lost: the problem is too small to ask it\n", other->name);
        else
            append(text, capacity, "  %s lost: an estimated %.3g us against %.3g\n", other->name,
                   lost.seconds * 1e6, chosen->seconds * 1e6);
    }
}

void report_choice(const problem *p, const char *wanted, const offer *chosen) {
    char *text = malloc(WEFT_EXPLAIN_CAPACITY);
    if (text)
        explain_choice(p, wanted, chosen, text, WEFT_EXPLAIN_CAPACITY);
    fprintf(stderr,
            "weft: %" PRId64 " of %" PRId64 "x%" PRId64 "x%" PRId64 ", %s by %s into %s, on %s%s",
            p->batch.count, p->m, p->n, p->k, weft_type_name(p->a.type), weft_type_name(p->b.type),
            weft_type_name(p->c.type), text ? text : chosen->kernel->name, text ? "" : "\n");
    free(text);
}
