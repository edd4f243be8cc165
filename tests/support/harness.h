/* A small test runner. Each test has a process of its own, so it starts with no threads and no
 * settings read, may change the environment, and cannot take the others down.
 *
 * The program runs every test, or those whose names contain its argument. */
#ifndef WEFT_TESTS_HARNESS_H
#define WEFT_TESTS_HARNESS_H

#include <stdbool.h>
#include <stdint.h>

#include "support/count_of.h"

typedef struct test_case {
    const char *name;
    void (*run)(void);
    struct test_case *next;
} test_case;

void register_test(test_case *test);

#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void) {                               \
        static test_case test = {#name, name, 0};                                                  \
        register_test(&test);                                                                      \
    }                                                                                              \
    static void name(void)

_Noreturn void skip_test(const char *reason);
__attribute__((format(printf, 3, 4))) _Noreturn void fail_test(const char *file, int line,
                                                               const char *format, ...);
void check_equal(const char *file, int line, const char *text, int64_t actual, int64_t expected);

#define FAIL(...) fail_test(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s", #condition))
#define CHECK_EQUAL(actual, expected)                                                              \
    check_equal(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(expected))

#endif
