/* The one-call entry points: call -> problem -> offer -> run. */
#include "core/call.h"
#include "core/dispatch.h"
#include "core/error.h"
#include "core/explain.h"
#include "core/settings.h"
#include "core/shortcut.h"

#include <stdio.h>

const char *weft_version(void) {
    return WEFT_VERSION;
}

__attribute__((noinline)) static weft_status matmul(const weft_tensor *a, const weft_tensor *b,
                                                    const weft_tensor *c,
                                                    const weft_options *given) {
    weft_options options;
    RETURN_IF_FAILED(read_sized("options", given, &options, sizeof options));
    matmul_call call = {.a = a, .b = b, .c = c, .options = &options, .will_run = true};
    problem p;
    RETURN_IF_FAILED(build_problem(&call, &p));
    return choose_and_run(&p, options.kernel);
}

weft_status weft_matmul(const weft_tensor *a, const weft_tensor *b, const weft_tensor *c,
                        const weft_options *options) {
    if (options_allow_shortcut(options) && tensor_shortcut(a, b, c, options))
        return WEFT_OK;
    return result_of("matmul", matmul(a, b, c, options));
}

static weft_status explain(const weft_tensor *a, const weft_tensor *b, const weft_tensor *c,
                           const weft_options *given, char *text, size_t capacity) {
    if (!text || capacity == 0)
        return fail(WEFT_INVALID, "text is null or has no capacity");
    text[0] = '\0';
    weft_options options;
    RETURN_IF_FAILED(read_sized("options", given, &options, sizeof options));
    matmul_call call = {.a = a, .b = b, .c = c, .options = &options};
    problem p;
    offer chosen;
    RETURN_IF_FAILED(build_problem(&call, &p));
    if (p.batch.count == 0) {
        snprintf(text, capacity, "none: the output is empty\n");
        return WEFT_OK;
    }
    RETURN_IF_FAILED(choose_kernel(&p, options.kernel, &chosen));
    explain_choice(&p, options.kernel, &chosen, text, capacity);
    return WEFT_OK;
}

weft_status weft_explain(const weft_tensor *a, const weft_tensor *b, const weft_tensor *c,
                         const weft_options *options, char *text, size_t capacity) {
    return result_of("explain", explain(a, b, c, options, text, capacity));
}
