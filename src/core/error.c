#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>

enum { CAUSE_CAPACITY = 480, FUNCTION_CAPACITY = 32 };

static _Thread_local char sentence[FUNCTION_CAPACITY + CAUSE_CAPACITY];

const char *weft_last_error(void) {
    return sentence;
}

weft_status fail(weft_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, CAUSE_CAPACITY, format, arguments);
    va_end(arguments);
    return status;
}

weft_status fail_in(const char *function, weft_status status) {
    char cause[CAUSE_CAPACITY];
    memcpy(cause, sentence, sizeof cause);
    cause[sizeof cause - 1] = '\0';
    snprintf(sentence, sizeof sentence, "%s: %s", function, cause);
    return status;
}
