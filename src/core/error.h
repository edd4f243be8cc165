/* Failures: a status for the program and a sentence for its author. */
#ifndef WEFT_CORE_ERROR_H
#define WEFT_CORE_ERROR_H

#include <weft/weft.h>

/* Records the sentence for weft_last_error and returns `status`. */
weft_status fail(weft_status status, const char *format, ...)
    __attribute__((cold, format(printf, 2, 3)));

/* Puts the public function's name before the sentence just recorded, and returns `status`. */
weft_status fail_in(const char *function, weft_status status) __attribute__((cold));

static inline weft_status result_of(const char *function, weft_status status) {
    return status == WEFT_OK ? WEFT_OK : fail_in(function, status);
}

#define RETURN_IF_FAILED(call)                                                                     \
    do {                                                                                           \
        const weft_status status_ = (call);                                                        \
        if (status_ != WEFT_OK)                                                                    \
            return status_;                                                                        \
    } while (0)

#endif
