/* What only weft_gemm has: complex types, conjugation and triangular outputs. */
#include <fenv.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "contract/fixtures.h"
#include "sample.h"

enum { THINNING = RUNS_NATIVELY ? 1 : 8 };

static const weft_type types[] = {WEFT_F32, WEFT_F64, WEFT_C64, WEFT_C128};
static const uint32_t triangles[] = {0, WEFT_GEMM_UPPER, WEFT_GEMM_LOWER};

typedef struct sizes {
    int64_t m, n, k;
} sizes;

/* Between them they reach several blocks along each axis, pieces of k, and both gemv forms. */
static const sizes large[] = {{301, 301, 290},  {1100, 1100, 9}, {45, 45, 6000}, {1, 900, 700},
                              {900, 1, 700},    {1, 1, 70000},   {7, 700, 400},  {700, 5, 400},
                              {130, 130, 1100}, {1, 5, 30000}};

static weft_gemm_call random_call(rng *r, weft_type type, sizes size) {
    static const double factors[][2] = {{1, 0}, {1, 0}, {-1, 0}, {2, 0}, {0, 1}, {0.5, -2}};
    weft_gemm_call call = {.type = type, .m = size.m, .n = size.n, .k = size.k};
    call.flags = (uint32_t)random_between(r, 0, WEFT_GEMM_CONJUGATE_A | WEFT_GEMM_CONJUGATE_B);
    if (size.m == size.n || one_in(r, 4))
        call.flags |= RANDOM_CHOICE(r, triangles);
    if (!one_in(r, 12))
        memcpy(call.alpha, RANDOM_CHOICE(r, factors), sizeof call.alpha);
    if (!one_in(r, 3))
        memcpy(call.beta, RANDOM_CHOICE(r, factors), sizeof call.beta);
    return call;
}

static sizes small_sizes(rng *r) {
    static const int64_t limits[] = {1, 4, 20, 70};
    int64_t side[3];
    for (int i = 0; i < 3; i++)
        side[i] = one_in(r, 30) ? 0 : random_between(r, 1, RANDOM_CHOICE(r, limits));
    return (sizes){side[0], one_in(r, 2) ? side[0] : side[1], side[2]};
}

/* False if the options name a kernel and it refuses. */
static bool try_case(rng *r, weft_type type, sizes size, const weft_options *options) {
    sample s = sample_create(r, random_call(r, type, size), true);
    const weft_status status = sample_run(&s, options);
    if (status != WEFT_UNSUPPORTED || !options->kernel) {
        CHECK_OK(status);
        sample_check(&s, options);
    }
    sample_free(&s);
    return status == WEFT_OK;
}

TEST(small_products_match_the_reference) {
    rng r = {1};
    for (int i = 0; i < 6000 / THINNING; i++) {
        const weft_options options = {sizeof options, .reproducible = one_in(&r, 6)};
        try_case(&r, types[i % COUNT_OF(types)], small_sizes(&r), &options);
    }
}

TEST(large_products_match_the_reference) {
    rng r = {2};
    for (int i = 0; i < 12 * COUNT_OF(large) / THINNING; i++) {
        const weft_options options = {sizeof options, .reproducible = one_in(&r, 6),
                                      .threads = (int32_t)random_between(&r, 1, 5)};
        try_case(&r, RANDOM_CHOICE(&r, types), large[i % COUNT_OF(large)], &options);
    }
}

TEST(every_kernel_matches_the_reference) {
    rng r = {3};
    for (int32_t index = 0; index < weft_kernel_count(NULL); index++) {
        const weft_options options = {sizeof options, .threads = 3,
                                      .kernel = weft_kernel_name(NULL, index)};
        const bool wide = strstr(options.kernel, "f64");
        if (weft_kernel_unavailable(NULL, index) || (!wide && !strstr(options.kernel, "f32")))
            continue;
        int taken = 0;
        for (int i = 0; i < 320 / THINNING; i++) {
            const sizes size = i % 80 < 2 ? (sizes){70, 70, 1100} : small_sizes(&r);
            taken += try_case(&r, types[wide + i % 2 * 2], size, &options);
        }
        CHECK(taken > 0);
    }
}

static sample large_sample(int number) {
    rng r = {(uint64_t)number};
    const weft_type type = RANDOM_CHOICE(&r, types);
    return sample_create(&r, random_call(&r, type, large[number % COUNT_OF(large)]), false);
}

static uint64_t digest_with(const sample *s, weft_options options) {
    options.size = sizeof options;
    CHECK_OK(sample_run(s, &options));
    uint64_t digest = 0;
    for (size_t byte = 0; byte < s->c.bytes; byte++)
        digest = mix(digest, (unsigned char)s->c.memory[byte]);
    return digest;
}

static uint64_t digest_of_run(const sample *s, int32_t threads) {
    return digest_with(s, (weft_options){.threads = threads});
}

/* A call that names its device never takes the shortcut. */
TEST(the_shortcut_changes_no_bit) {
    weft_device *cpu;
    CHECK_OK(weft_device_open("cpu", &cpu));
    rng r = {4};
    for (int i = 0; i < 2000 / THINNING; i++) {
        const weft_type type = types[i % COUNT_OF(types)];
        sample s = sample_create(&r, random_call(&r, type, small_sizes(&r)), false);
        CHECK_EQUAL(digest_with(&s, (weft_options){0}),
                    digest_with(&s, (weft_options){.device = cpu}));
        sample_free(&s);
    }
    weft_device_close(cpu);
}

/* The runs without memory come first, before the library has any that it could keep. */
TEST(bits_depend_on_neither_memory_nor_threads) {
    enum { SAMPLES = (RUNS_NATIVELY ? 4 : 1) * COUNT_OF(large) };
    uint64_t digests[SAMPLES];
    int refusals = 0;
    for (int i = 0; i < SAMPLES; i++) {
        sample s = large_sample(i);
        refuse_requests(&memory_supply, 0, INT_MAX);
        digests[i] = digest_of_run(&s, 4);
        refusals += memory_supply.requests;
        refuse_requests(&memory_supply, 0, 0);
        sample_free(&s);
    }
    CHECK(refusals >= SAMPLES / 2);
    for (int i = 0; i < SAMPLES; i++) {
        sample s = large_sample(i);
        CHECK_EQUAL(digest_of_run(&s, 1), digests[i]);
        CHECK_EQUAL(digest_of_run(&s, 2 + i % 3), digests[i]);
        sample_free(&s);
    }
}

/* Each row of c lies across a page boundary, with its unwanted part on an inaccessible page. */
static void check_guarded_triangle(weft_type type, uint32_t triangle) {
    enum { SIDE = 200, DEPTH = 300 };
    const int64_t size = weft_type_bits(type) / 8, page = sysconf(_SC_PAGESIZE);
    const bool upper = triangle == WEFT_GEMM_UPPER;
    char *pages = mmap(NULL, 2 * SIDE * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *zeros = calloc(SIDE * DEPTH, size);
    CHECK(pages != MAP_FAILED && zeros);
    for (int64_t row = 0; row < SIDE; row++)
        CHECK(mprotect(pages + (2 * row + upper) * page, page, PROT_READ | PROT_WRITE) == 0);
    const weft_gemm_call call = {sizeof call,
                                 type,
                                 triangle,
                                 SIDE,
                                 SIDE,
                                 DEPTH,
                                 .a = {zeros, DEPTH, 1},
                                 .b = {zeros, 1, DEPTH},
                                 .c = {pages + page - (upper ? 0 : size), 2 * page / size - 1, 1},
                                 .alpha = {1},
                                 .beta = {2}};
    CHECK_OK(weft_gemm(&call, &(weft_options){sizeof(weft_options), .threads = 3}));
    munmap(pages, 2 * SIDE * page);
    free(zeros);
}

TEST(the_other_triangle_is_not_even_read) {
    for (int i = 0; i < COUNT_OF(types); i++) {
        check_guarded_triangle(types[i], WEFT_GEMM_UPPER);
        check_guarded_triangle(types[i], WEFT_GEMM_LOWER);
    }
}

static weft_gemm_call one_by_one(const double *a, const double *b, double *c) {
    return (weft_gemm_call){
        sizeof(weft_gemm_call), WEFT_C128,           0,           1,           1, 1,
        .a.data = (void *)a,    .b.data = (void *)b, .c.data = c, .alpha = {1}};
}

TEST(a_real_factor_keeps_an_infinity) {
    for (int32_t reproducible = 0; reproducible < 2; reproducible++) {
        double c[2] = {INFINITY, 1};
        weft_gemm_call call = one_by_one((double[]){1, 2}, (double[]){3, 4}, c);
        call.beta[0] = 2;
        feclearexcept(FE_ALL_EXCEPT);
        CHECK_OK(
            weft_gemm(&call, &(weft_options){sizeof(weft_options), .reproducible = reproducible}));
        CHECK(c[0] == INFINITY && c[1] == 12);
        CHECK(!fetestexcept(FE_INVALID));
    }
}

TEST(bad_flags_and_operands_are_refused) {
    double x[4] = {1, 2, 3, 4}, c[2] = {UNTOUCHED, UNTOUCHED};
    weft_gemm_call call = one_by_one(x, x, c);
    call.flags = WEFT_GEMM_UPPER | WEFT_GEMM_LOWER;
    CHECK_ERROR(weft_gemm(&call, NULL), WEFT_INVALID, "gemm", "both triangles");
    call.flags = 0x101;
    CHECK_ERROR(weft_gemm(&call, NULL), WEFT_INVALID, "unknown bits 0x100");
    call = one_by_one(NULL, x, c);
    CHECK_ERROR(weft_gemm(&call, NULL), WEFT_INVALID, "a is 1x1", "null");
    call = one_by_one(x, x, x + 1); /* they share one part */
    CHECK_ERROR(weft_gemm(&call, NULL), WEFT_INVALID, "c overlaps a");
    CHECK(c[0] == UNTOUCHED && c[1] == UNTOUCHED && x[1] == 2);
}

TEST(other_calls_refuse_complex_types) {
    float x[2] = {1, 2}, y[2] = {3, 4}, sum = UNTOUCHED;
    const weft_tensor pair = weft_matrix(x, WEFT_C64, 1, 1), real = weft_matrix(y, WEFT_F32, 1, 1);
    const weft_tensor c = weft_matrix(&sum, WEFT_F32, 1, 1);
    const weft_op add = weft_add(&pair);
    const weft_options with_op = {sizeof with_op, .ops = &add, .op_count = 1};
    weft_plan *plan;
    weft_tensor packed;
    double flops;
    CHECK_ERROR(weft_matmul(&pair, &real, &c, NULL), WEFT_UNSUPPORTED, "a is c64", "weft_gemm");
    CHECK_ERROR(weft_matmul(&real, &real, &c, &with_op), WEFT_INVALID, "ops[0] is c64");
    CHECK_ERROR(weft_plan_create(&pair, &pair, &pair, NULL, &plan), WEFT_UNSUPPORTED, "weft_gemm");
    CHECK_ERROR(weft_pack(&pair, NULL, &packed), WEFT_UNSUPPORTED, "weft_gemm");
    CHECK_ERROR(weft_measure_peak(WEFT_C128, NULL, &flops), WEFT_UNSUPPORTED, "weft_gemm");
    CHECK(sum == UNTOUCHED);
}
