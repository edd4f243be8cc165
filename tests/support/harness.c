#include "support/harness.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The time limit only turns a hang into a failure; it leaves room for emulators. */
enum { EXIT_SKIPPED = 77, TIME_LIMIT_SECONDS = 300 };

static test_case *tests, **end_of_tests = &tests;
static const char *current_name;

void register_test(test_case *test) {
    *end_of_tests = test;
    end_of_tests = &test->next;
}

void skip_test(const char *reason) {
    printf("skipped %s: %s\n", current_name, reason);
    _exit(EXIT_SKIPPED);
}

void fail_test(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("%s:%d: ", file, line);
    vprintf(format, arguments);
    printf("\n");
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

void check_equal(const char *file, int line, const char *text, int64_t actual, int64_t expected) {
    if (actual != expected)
        fail_test(file, line, "%s is %" PRId64 ", not %" PRId64, text, actual, expected);
}

/* Returns whether the test passed or was skipped. */
static bool run_in_child(const test_case *test) {
    current_name = test->name;
    const pid_t child = fork();
    if (child == 0) {
        alarm(TIME_LIMIT_SECONDS);
        test->run();
        exit(EXIT_SUCCESS);
    }
    int status = 0;
    const bool waited = child > 0 && waitpid(child, &status, 0) == child;
    const int code = waited && WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
    if (WIFSIGNALED(status))
        printf("%s\n", strsignal(WTERMSIG(status)));
    if (code != EXIT_SKIPPED)
        printf("%-7s %s\n", code == EXIT_SUCCESS ? "ok" : "FAILED", test->name);
    return code == EXIT_SUCCESS || code == EXIT_SKIPPED;
}

int main(int argc, char **argv) {
    static const char *const settings[] = {"WEFT_NUM_THREADS", "WEFT_VERBOSE", "WEFT_REPRODUCIBLE",
                                           "WEFT_MAX_ISA"};
    for (int32_t i = 0; i < COUNT_OF(settings); i++)
        unsetenv(settings[i]);
    setvbuf(stdout, NULL, _IOLBF, 0);

    int32_t started = 0, failed = 0;
    for (const test_case *test = tests; test; test = test->next) {
        if (argc > 1 && !strstr(test->name, argv[1]))
            continue;
        started++;
        failed += !run_in_child(test);
    }
    printf("%d of %d failed\n", failed, started);
    return failed || !started ? EXIT_FAILURE : EXIT_SUCCESS;
}
