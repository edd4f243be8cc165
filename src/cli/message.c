#include "message.h"

#include <stdarg.h>
#include <stdio.h>

void set_reason(reason *why, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why->text, sizeof why->text, format, arguments);
    va_end(arguments);
}

void print_complaint(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fputs("weft: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

const char *library_error(void) {
    const char *error = weft_last_error();
    const char *after_name = error + strspn(error, "abcdefghijklmnopqrstuvwxyz_");
    return strncmp(after_name, ": ", 2) == 0 ? after_name + 2 : error;
}

bool succeeded(weft_status status) {
    return status == WEFT_OK || COMPLAIN("%s", library_error());
}
