#include "report.h"

#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/count_of.h"

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTERM};
static struct sigaction earlier_actions[NSIG];
static char replay_command[1024];

static void write_text(const char *text) {
    const ssize_t written = write(STDOUT_FILENO, text, strlen(text));
    (void)written;
}

/* Passes the signal on, so that a sanitizer or debugger still sees it. */
static void on_fatal_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    write_text(number == SIGTERM
                   ? "FAILED: told to stop, as by a time limit"
                   : "FAILED: a fatal signal (a guard page, if the fault is in memory)");
    write_text("\n  replay: ");
    write_text(replay_command);
    write_text("\n");
    sigaction(number, &earlier_actions[number], NULL);
    const bool recurs_on_return = info->si_code > 0;
    if (!recurs_on_return)
        raise(number);
}

void report_crashes(void) {
    const struct sigaction action = {.sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO};
    for (int32_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, &earlier_actions[fatal_signals[i]]);
}

void set_replay_command(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(replay_command, sizeof replay_command, format, arguments);
    va_end(arguments);
}

outcome failure(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("FAILED: ");
    vprintf(format, arguments);
    printf("\n  replay: %s\n", replay_command);
    va_end(arguments);
    return FAILED;
}

void give_up(const char *reason) {
    failure("%s", reason);
    exit(EXIT_FAILURE);
}
