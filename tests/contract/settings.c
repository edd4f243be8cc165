/* weft_explain, the kernel list and the environment. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fixtures.h"

static bool begins_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *explain(int64_t m, int64_t n, int64_t k, const weft_options *options) {
    static char text[WEFT_EXPLAIN_CAPACITY];
    const weft_tensor a = weft_matrix(NULL, WEFT_F32, m, k), b = weft_matrix(NULL, WEFT_F32, k, n);
    const weft_tensor c = weft_matrix(NULL, WEFT_F32, m, n);
    CHECK_OK(weft_explain(&a, &b, &c, options, text, sizeof text));
    return text;
}

TEST(explain_accounts_for_every_kernel) {
    const char *text = explain(512, 512, 512, NULL);
    int32_t chosen = 0;
    for (int32_t i = 0; i < weft_kernel_count(NULL); i++) {
        const char *name = weft_kernel_name(NULL, i),
                   *unavailable = weft_kernel_unavailable(NULL, i);
        char first_line[128], later_line[128];
        snprintf(first_line, sizeof first_line, "%s: ", name);
        snprintf(later_line, sizeof later_line, "\n  %s ", name);
        chosen += begins_with(text, first_line);
        CHECK(begins_with(text, first_line) != (strstr(text, later_line) != NULL));
        CHECK(!unavailable || strstr(text, unavailable));
    }
    CHECK_EQUAL(chosen, 1);
    CHECK(strstr(text, "thread") && strstr(text, "thread") < strchr(text, '\n'));
}

TEST(explain_cuts_its_text_to_fit) {
    product p = product_create(WEFT_F32, 64, 64, 64);
    const char *whole = explain(64, 64, 64, NULL);
    for (size_t capacity = 1; capacity < 200 && capacity <= strlen(whole); capacity += 11) {
        char text[200];
        memset(text, '#', sizeof text);
        CHECK_OK(weft_explain(&p.a, &p.b, &p.c, NULL, text, capacity));
        CHECK(strlen(text) == capacity - 1 && begins_with(whole, text) && text[capacity] == '#');
    }
    CHECK(all_equal(&p.c, UNTOUCHED));
    product_free(&p);
}

TEST(kernels_have_distinct_names_that_select_them) {
    const int32_t count = weft_kernel_count(NULL);
    for (int32_t i = 0; i < count; i++)
        for (int32_t j = 0; j < i; j++)
            CHECK(strcmp(weft_kernel_name(NULL, i), weft_kernel_name(NULL, j)) != 0);
    CHECK(!weft_kernel_name(NULL, -1) && !weft_kernel_name(NULL, count));
    const weft_options options = {.size = sizeof options, .kernel = "generic"};
    CHECK(begins_with(explain(512, 512, 512, &options), "generic"));
}

static bool has_vector_kernels(void) {
    for (int32_t i = 0; i < weft_kernel_count(NULL); i++)
        if (!weft_kernel_unavailable(NULL, i) && !begins_with(weft_kernel_name(NULL, i), "generic"))
            return true;
    return false;
}

TEST(large_products_get_a_vector_kernel) {
#ifdef __x86_64__
    CHECK(has_vector_kernels() || !__builtin_cpu_supports("avx2") ||
          !__builtin_cpu_supports("fma"));
#endif
    if (!has_vector_kernels())
        skip_test("this CPU runs only the portable kernels");
    CHECK(!begins_with(explain(1024, 1024, 1024, NULL), "generic"));
    CHECK(!begins_with(explain(1, 4096, 4096, NULL), "generic"));
}

TEST(max_isa_generic_leaves_only_portable_kernels) {
    setenv("WEFT_MAX_ISA", "generic", 1);
    CHECK(!has_vector_kernels());
    product p = product_create(WEFT_F32, 40, 40, 40);
    CHECK_PRODUCT(&p);
    set_all(&p.c, UNTOUCHED);
    for (int32_t i = 0; i < weft_kernel_count(NULL); i++) {
        p.options.kernel = weft_kernel_name(NULL, i);
        if (weft_kernel_unavailable(NULL, i))
            CHECK_ERROR(product_run(&p), WEFT_UNSUPPORTED, weft_kernel_unavailable(NULL, i));
    }
    CHECK(all_equal(&p.c, UNTOUCHED));
    product_free(&p);
}

TEST(max_isa_avx2_stops_there) {
#ifdef __x86_64__
    setenv("WEFT_MAX_ISA", "avx2", 1);
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        CHECK(begins_with(explain(1024, 1024, 1024, NULL), "avx2"));
        return;
    }
#endif
    skip_test("this CPU has no AVX2");
}

/* All that one good and one bad call write to a file descriptor. */
static const char *output_of_calls(int descriptor, product p) {
    static char text[WEFT_EXPLAIN_CAPACITY];
    FILE *capture = tmpfile();
    CHECK(capture);
    const int original = dup(descriptor);
    dup2(fileno(capture), descriptor);
    const weft_status good = product_run(&p), bad = weft_matmul(&p.a, &p.a, &p.c, NULL);
    fflush(NULL);
    dup2(original, descriptor);
    CHECK(good == WEFT_OK && bad == WEFT_INVALID);
    rewind(capture);
    text[fread(text, 1, sizeof text - 1, capture)] = '\0';
    fclose(capture);
    product_free(&p);
    return text;
}

TEST(nothing_is_printed_unasked) {
    setenv("WEFT_VERBOSE", "0", 1);
    CHECK(!*output_of_calls(STDOUT_FILENO, product_create(WEFT_F32, 33, 34, 35)));
    CHECK(!*output_of_calls(STDERR_FILENO, product_create(WEFT_F32, 33, 34, 35)));
}

TEST(verbose_explains_each_call_on_stderr) {
    setenv("WEFT_VERBOSE", "1", 1);
    const char *text = output_of_calls(STDERR_FILENO, product_create(WEFT_F32, 33, 34, 35));
    CHECK(strstr(text, "33x34x35") && strstr(text, explain(33, 34, 35, NULL)));
}

TEST(verbose_names_a_generic_fallback_on_a_large_problem) {
    setenv("WEFT_VERBOSE", "1", 1);
    product large = product_create(WEFT_E4M3, 256, 256, 257);
    free(large.c.data);
    large.c = weft_matrix(calloc((size_t)256 * 256, sizeof(float)), WEFT_F32, 256, 256);
    CHECK(strstr(output_of_calls(STDERR_FILENO, large), "a generic fallback, because fp8 is"));

    const weft_options portable = {.size = sizeof portable, .kernel = "generic"};
    CHECK(strstr(explain(256, 256, 256, &portable), "fallback, because the kernel is portable C"));
    CHECK(!strstr(explain(256, 256, 255, &portable), "fallback"));
    const char *best = explain(256, 256, 256, NULL);
    CHECK_EQUAL(strstr(best, "fallback") != NULL, begins_with(best, "generic"));
}

/* In the published order the first run stays at 2^24, losing all its ones, and the second is 256.
 * A dot product that is summed in lanes keeps most of those ones. */
TEST(reproducible_can_be_set_for_all_calls) {
    setenv("WEFT_REPRODUCIBLE", "1", 1);
    product p = product_create(WEFT_F32, 1, 8, 512);
    p.b = weft_transposed(weft_matrix(p.b.data, WEFT_F32, 8, 512));
    ((float *)p.a.data)[0] = 0x1p24F;
    for (int32_t call = 0; call < 2; call++) { /* the first opens the shortcut for small products */
        CHECK_OK(weft_matmul(&p.a, &p.b, &p.c, NULL));
        CHECK(all_equal(&p.c, 0x1p24 + 256));
    }
    product_free(&p);
}

TEST(num_threads_sets_the_default) {
    setenv("WEFT_NUM_THREADS", "3", 1);
    CHECK_EQUAL(weft_default_threads(), 3);
}

static void keep_one_cpu(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one))
        skip_test("the affinity cannot be set");
}

TEST(the_default_thread_count_respects_affinity) {
    keep_one_cpu();
    CHECK_EQUAL(weft_default_threads(), 1);
}

TEST(a_senseless_num_threads_is_ignored) {
    keep_one_cpu();
    setenv("WEFT_NUM_THREADS", "-4", 1);
    CHECK_EQUAL(weft_default_threads(), 1);
}
