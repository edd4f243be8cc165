/* libweft_blas.so from outside: what Netlib's testers (netlib.sh) do not reach. */
#include <complex.h>
#include <dirent.h>
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/harness.h"

enum { ROW_MAJOR = 101, COLUMN_MAJOR, AS_IS = 111, TRANSPOSE, ADJOINT, CONJUGATE, UPPER = 121 };

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);
void dgemv_64_(const char *, const int64_t *, const int64_t *, const double *, const double *,
               const int64_t *, const double *, const int64_t *, const double *, double *,
               const int64_t *);
void dgemm_batch_strided_(const char *, const char *, const int *, const int *, const int *,
                          const double *, const double *, const int *, const int *, const double *,
                          const int *, const int *, const double *, double *, const int *,
                          const int *, const int *);
double complex zdotc_64_(const int64_t *, const void *, const int64_t *, const void *,
                         const int64_t *);
float complex cdotu_(const int *, const void *, const int *, const void *, const int *);
float cblas_sdot(int, const float *, int, const float *, int);
double cblas_ddot64_(int64_t, const double *, int64_t, const double *, int64_t);
void cblas_dgemm(int, int, int, int, int, int, double, const void *, int, const void *, int, double,
                 void *, int);
void cblas_dgemv(int, int, int, int, double, const double *, int, const double *, int, double,
                 double *, int);
void cblas_zgemv(int, int, int, int, const void *, const void *, int, const void *, int,
                 const void *, void *, int);
void cblas_dsyrk(int, int, int, int, int, double, const void *, int, double, void *, int);
void cblas_dgemv_64(int, int, int64_t, int64_t, double, const double *, int64_t, const double *,
                    int64_t, double, double *, int64_t);
void cblas_zsyrk(int, int, int, int, int, const void *, const void *, int, const void *, void *,
                 int);
void cblas_dgemm_batch_strided(int, int, int, int, int, int, double, const double *, int, int,
                               const double *, int, int, double, double *, int, int, int);
void cblas_cgemm_batch_strided(int, int, int, int, int, int, const void *, const void *, int, int,
                               const void *, int, int, const void *, void *, int, int, int);

#define HANDLER __attribute__((visibility("default")))
HANDLER void xerbla_(const char *name, const int *position, size_t length);
HANDLER void xerbla_64_(const char *name, const int64_t *position, size_t length);
HANDLER void cblas_xerbla(int position, const char *name, const char *format, ...);
HANDLER void cblas_xerbla_64(int64_t position, const char *name, const char *format, ...);

static char reported[64];

void xerbla_(const char *name, const int *position, size_t length) {
    snprintf(reported, sizeof reported, "%.*s:%d", (int)length, name, *position);
}

void xerbla_64_(const char *name, const int64_t *position, size_t length) {
    snprintf(reported, sizeof reported, "wide %.*s:%d", (int)length, name, (int)*position);
}

void cblas_xerbla(int position, const char *name, const char *format, ...) {
    (void)format;
    snprintf(reported, sizeof reported, "%s:%d", name, position);
}

void cblas_xerbla_64(int64_t position, const char *name, const char *format, ...) {
    (void)format;
    snprintf(reported, sizeof reported, "wide %s:%d", name, (int)position);
}

#define CHECK_REPORTED(text) (strcmp(reported, text) == 0 ? (void)0 : FAIL("got %s", reported))

static bool holds(const double *found, const double *right, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (found[i] != right[i])
            return false;
    return true;
}

#define CHECK_HOLDS(found, ...)                                                                    \
    CHECK(holds(found, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double)))

static void *function_named(const char *prefix, char letter, const char *routine,
                            const char *suffix) {
    char name[64];
    snprintf(name, sizeof name, "%s%c%s%s", prefix, letter, routine, suffix);
    void *address = dlsym(RTLD_DEFAULT, name);
    if (!address)
        FAIL("%s is not exported", name);
    return address;
}

static void check_names(char letter, const char *fortran, const char *cblas) {
    void *narrow = function_named("", letter, fortran, "_");
    void *wide = function_named("", letter, fortran, "_64_");
    CHECK(function_named("scipy_", letter, fortran, "_") == narrow);
    CHECK(function_named("scipy_", letter, fortran, "_64_") == wide);
    CHECK(function_named("", letter, fortran, "_64") == wide);
    narrow = function_named("cblas_", letter, cblas, "");
    wide = function_named("cblas_", letter, cblas, "64_");
    CHECK(function_named("scipy_cblas_", letter, cblas, "") == narrow);
    CHECK(function_named("scipy_cblas_", letter, cblas, "64_") == wide);
    CHECK(function_named("cblas_", letter, cblas, "_64") == wide);
}

TEST(every_name_is_exported) {
    static const char *const routines[] = {"gemm", "gemm_batch_strided", "gemv", "syrk"};
    for (const char *letter = "sdcz"; *letter; letter++) {
        for (int i = 0; i < COUNT_OF(routines); i++)
            check_names(*letter, routines[i], routines[i]);
        if (strchr("sd", *letter)) {
            check_names(*letter, "dot", "dot");
        } else {
            check_names(*letter, "dotu", "dotu_sub");
            check_names(*letter, "dotc", "dotc_sub");
        }
    }
}

TEST(dot_takes_any_step_and_length) {
    const float x[] = {1, 2, 3}, y[] = {10, 20, 40};
    CHECK(cblas_sdot(3, x, -1, y, 1) == 110);
    CHECK(cblas_sdot(3, x, 0, y, 1) == 70);
    CHECK(cblas_sdot(-1, NULL, 1, NULL, -1) == 0);
    CHECK(cblas_ddot64_(2, (double[]){1, 2}, 1, (double[]){3, 0, 4}, 2) == 11);
    CHECK(cblas_ddot64_(-((int64_t)1 << 32) + 1, NULL, 1, NULL, 1) == 0); /* 1 if cut to 32 bits */
    const int64_t one = 1;
    CHECK(zdotc_64_(&one, (double[]){1, 2}, &one, (double[]){3, 4}, &one) == 11 - 2 * I);
    CHECK(cdotu_(&(int){1}, x, &(int){1}, y, &(int){1}) == -30 + 40 * I);
}

TEST(no_terms_scale_c_in_gemm_but_not_in_gemv) {
    double c[] = {3, NAN};
    cblas_dgemv(ROW_MAJOR, AS_IS, 1, 0, 1, NULL, 1, NULL, 1, 2, c, 1);
    CHECK_HOLDS(c, 3);
    cblas_dgemm(ROW_MAJOR, AS_IS, AS_IS, 1, 1, 0, 1, NULL, 1, NULL, 1, 2, c, 1);
    CHECK_HOLDS(c, 6);
    cblas_dgemm(ROW_MAJOR, AS_IS, AS_IS, 1, 2, 5, 0, NULL, 5, NULL, 2, 0, c, 2);
    CHECK_HOLDS(c, 0, 0);
}

TEST(only_a_beta_of_exactly_one_changes_nothing) {
    const double zero[2] = {0, 0}, beta[2] = {1, 2};
    double y[2] = {3, 4};
    cblas_zgemv(ROW_MAJOR, AS_IS, 1, 1, zero, zero, 1, zero, 1, beta, y, 1);
    CHECK_HOLDS(y, -5, 10);
}

TEST(gemv_conjugates_without_transposing) {
    const double a[] = {1, 2, 0, 1}, x[] = {3, 4, 1, 0}, one[] = {1, 0}, zero[] = {0, 0};
    double y[2];
    cblas_zgemv(ROW_MAJOR, CONJUGATE, 1, 2, one, a, 2, x, 1, zero, y, 1);
    CHECK_HOLDS(y, 11, -3);
}

TEST(bad_arguments_reach_the_programs_handlers) {
    double c[] = {5, 5, 5, 5};
    const double one = 1, a[] = {1, 2, 3, 4};
    const int two = 2;
    const int64_t wide_two = 2;
    dgemm_("n", "x", &two, &two, &two, &one, a, &two, a, &two, &one, c, &two);
    CHECK_REPORTED("DGEMM :2");
    dgemv_64_("t", &wide_two, &wide_two, &one, a, &wide_two, a, &(int64_t){0}, &one, c, &wide_two);
    CHECK_REPORTED("wide DGEMV :8");
    cblas_dgemm(ROW_MAJOR, AS_IS, AS_IS, 1, 1, 2, 1, a, 1, a, 1, 0, c, 1);
    CHECK_REPORTED("cblas_dgemm:9");
    cblas_dgemv_64(ROW_MAJOR, AS_IS, 1, 1, 1, a, 1, a, 1, 0, c, 0);
    CHECK_REPORTED("wide cblas_dgemv:12");
    cblas_zsyrk(ROW_MAJOR, UPPER, ADJOINT, 1, 1, a, a, 1, a, c, 1);
    CHECK_REPORTED("cblas_zsyrk:3");
    cblas_dgemm_batch_strided(ROW_MAJOR, AS_IS, AS_IS, 1, 1, 1, 1, a, 1, 1, a, 1, 1, 0, c, 1, 1,
                              -1);
    CHECK_REPORTED("cblas_dgemm_batch_strided:18");
    CHECK_HOLDS(c, 5, 5, 5, 5);
}

TEST(batches_follow_their_strides) {
    const double a[] = {1, 2, NAN, 3, 4}, b[] = {1, 10, 100, 1000};
    double c[] = {1, 1, 7, 1, 1};
    cblas_dgemm_batch_strided(ROW_MAJOR, AS_IS, TRANSPOSE, 1, 2, 2, 2, a, 2, 3, b, 2, 0, -1, c, 2,
                              3, 2);
    CHECK_HOLDS(c, 41, 4199, 7, 85, 8599);

    /* Products that share their output are added to it in turn. */
    const int one = 1, two = 2;
    dgemm_batch_strided_("N", "N", &one, &one, &two, &(double){1}, a, &one, &(int){3}, b, &two,
                         &two, &(double){1}, c, &one, &(int){0}, &two);
    CHECK_HOLDS(c, 41 + 21 + 4300, 4199);

    const float complex x[] = {1 + 2 * I, 3 * I}, y[] = {3 + 4 * I, 0, 2}, alpha = I, beta = 0;
    float complex z[2];
    cblas_cgemm_batch_strided(COLUMN_MAJOR, ADJOINT, AS_IS, 1, 1, 1, &alpha, x, 1, 1, y, 1, 2,
                              &beta, z, 1, 1, 2);
    CHECK(z[0] == 2 + 11 * I && z[1] == 6);
}

TEST(an_output_may_be_an_input) {
    double x[] = {1, 2, 3, 4};
    cblas_dgemm(ROW_MAJOR, AS_IS, AS_IS, 2, 2, 2, 1, x, 2, x, 2, 1, x, 2);
    CHECK_HOLDS(x, 8, 12, 18, 26);
}

TEST(operands_may_be_misaligned) {
    const double a[] = {1, 2, 3, 4};
    double c[4];
    _Alignas(double) char bytes[4 + 2 * sizeof a] = {0};
    memcpy(bytes + 4, a, sizeof a);
    cblas_dgemm(COLUMN_MAJOR, TRANSPOSE, AS_IS, 2, 2, 2, 1, bytes + 4, 2, a, 2, 0,
                bytes + 4 + sizeof a, 2);
    memcpy(c, bytes + 4 + sizeof a, sizeof c);
    CHECK_HOLDS(c, 5, 11, 11, 25);
}

/* The element below the diagonal lies on a page that cannot be touched. */
TEST(a_product_on_copies_keeps_to_its_triangle) {
    const int page = (int)sysconf(_SC_PAGESIZE), pitch = 2 * page / (int)sizeof(double);
    char *pages =
        mmap(NULL, (size_t)page * 4, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages + page, (size_t)page, PROT_NONE) == 0);
    double *c = (double *)(pages + page) - 1;
    char *misaligned = pages + 4;
    memcpy(misaligned, (double[]){2, 3}, 2 * sizeof(double));
    c[0] = 1;
    cblas_dsyrk(COLUMN_MAJOR, UPPER, AS_IS, 2, 1, 1, misaligned, 2, 1, c, pitch);
    CHECK_HOLDS(c, 5);
    CHECK_HOLDS(c + pitch, 6, 9);
}

static void multiply_large_matrices(void) {
    enum { SIDE = 400 };
    static double ones[SIDE * SIDE], c[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++)
        ones[i] = 1;
    cblas_dgemm(ROW_MAJOR, TRANSPOSE, TRANSPOSE, SIDE, SIDE, SIDE, 1, ones, SIDE, ones, SIDE, 0, c,
                SIDE);
    for (int i = 0; i < SIDE * SIDE; i++)
        CHECK(c[i] == SIDE);
}

TEST(a_product_is_computed_when_memory_has_run_out) {
    if (!RUNS_NATIVELY)
        skip_test("sanitizers and emulators need memory of their own");
    static void *volatile hoard;
    CHECK(setrlimit(RLIMIT_DATA, &(struct rlimit){1, 1}) == 0);
    while ((hoard = malloc(16)))
        continue;
    multiply_large_matrices();
}

static int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

static int threads_used(void) {
    if (!RUNS_NATIVELY)
        skip_test("sanitizers and emulators have threads of their own");
    multiply_large_matrices();
    return count_threads();
}

TEST(omp_num_threads_is_honoured) {
    setenv("OMP_NUM_THREADS", "5,2", 1);
    CHECK_EQUAL(threads_used(), 5);
}

TEST(weft_num_threads_comes_first) {
    setenv("OMP_NUM_THREADS", "5", 1);
    setenv("WEFT_NUM_THREADS", "3", 1);
    CHECK_EQUAL(threads_used(), 3);
}
