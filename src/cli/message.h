/* How the command says what went wrong. */
#ifndef WEFT_CLI_MESSAGE_H
#define WEFT_CLI_MESSAGE_H

#include <stdbool.h>
#include <weft/weft.h>

/* For the parts that print nothing themselves: why they failed, to follow a file's name. */
typedef struct reason {
    char text[256];
} reason;

void set_reason(reason *why, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Prints "weft: " and the message on a line of standard error. */
void print_complaint(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same as expressions that are false, to be returned. */
#define REFUSE(why, ...) (set_reason(why, __VA_ARGS__), false)
#define COMPLAIN(...) (print_complaint(__VA_ARGS__), false)

/* The library's latest error without the name of the function, which means nothing in a shell. */
const char *library_error(void);
/* Whether a call of the library went well. Complains if not. */
bool succeeded(weft_status status);

#endif
