/* The caller's floating-point mode holds on every worker, and padding raises no flags. */
#include <fenv.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "fixtures.h"
#include "support/number.h"

/* A host's pool whose threads have the default mode, and expect to find it again afterwards. */
static void run_in_default_mode(void *pool, int32_t count, void (*task)(void *, int32_t),
                                void *argument) {
    (void)pool;
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    for (int32_t i = 0; i < count; i++)
        task(argument, i);
    CHECK_EQUAL(fegetround(), FE_TONEAREST);
    fesetenv(&callers);
}

/* Starts the workers in the default mode, and leaves one term in each sum: `x` times `y`. */
static product single_terms(double x, double y) {
    setenv("WEFT_NUM_THREADS", "4", 1);
    product p = product_for_threads();
    CHECK_PRODUCT(&p);
    set_all(&p.a, x);
    set_all(&p.b, 0);
    set_all((weft_tensor[]){weft_vector(p.b.data, WEFT_F32, p.b.shape[1])}, y);
    return p;
}

static void check_on_every_pool(product *p, double expected) {
    for (int32_t round = 0; round < 6; round++) { /* workers may come too late for one call */
        p->options.parallel_for = round == 0 ? run_in_default_mode : NULL;
        CHECK_OK(product_run(p));
        CHECK(all_equal(&p->c, expected));
    }
}

TEST(workers_round_as_the_caller_does) {
    product p = single_terms(1 + 0x1p-23, 1 + 0x1p-23);
    fesetround(FE_UPWARD);
    check_on_every_pool(&p, 1 + 0x3p-23);
    CHECK_EQUAL(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    check_on_every_pool(&p, 1 + 0x2p-23);
    product_free(&p);
}

TEST(workers_hand_their_exception_flags_to_the_caller) {
    product p = single_terms(0x1p100, 0x1p100);
    p.options.parallel_for = run_in_default_mode;
    feclearexcept(FE_ALL_EXCEPT);
    CHECK_OK(product_run(&p));
    CHECK(fetestexcept(FE_OVERFLOW) && !fetestexcept(FE_INVALID));
    product_free(&p);
}

TEST(workers_flush_subnormals_as_the_caller_does) {
#ifdef __x86_64__
    product p = single_terms(0x1p-70, 0x1p-70);
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    check_on_every_pool(&p, 0);
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_OFF);
    check_on_every_pool(&p, 0x1p-140);
    product_free(&p);
#else
    skip_test("only x86's switch is tried");
#endif
}

/* Against the results of rounding to nearest, which the conformance suite checks. */
TEST(activations_stay_accurate_in_every_rounding_mode) {
    enum { N = 801 };
    static float inputs[N], outputs[2][N];
    for (int i = 0; i < N; i++)
        inputs[i] = (float)(2 * i - (N - 1)) / 200;
    const weft_tensor one = weft_matrix((float[]){1}, WEFT_F32, 1, 1);
    const weft_tensor x = weft_matrix(inputs, WEFT_F32, 1, N);
    const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    for (weft_op_kind kind = WEFT_OP_GELU; kind <= WEFT_OP_TANH; kind++) {
        const weft_op op = weft_make_op(kind, NULL, 0, 0);
        for (int mode = 0; mode < COUNT_OF(modes); mode++) {
            const weft_tensor y = weft_matrix(outputs[mode > 0], WEFT_F32, 1, N);
            fesetround(modes[mode]);
            CHECK_OK(weft_matmul(&one, &x, &y,
                                 &(weft_options){sizeof(weft_options), &op, .op_count = 1}));
            fesetround(FE_TONEAREST);
            for (int i = 0; mode > 0 && i < N; i++)
                CHECK(fabsf(outputs[1][i] - outputs[0][i]) <= 5e-6F * fabsf(outputs[0][i]));
        }
    }
}

enum { A_IS_INFINITE = 1, A_TRANSPOSED = 2, B_TRANSPOSED = 4, B_PACKED = 8, VARIANTS = 16 };

/* Infinity times a zero of padding would be an invalid operation that the caller never asked for.
 * Returns whether the kernel took the problem. */
static bool check_flags(const char *kernel, weft_type type, const int64_t shape[3], int variant) {
    const int64_t m = shape[0], n = shape[1], k = shape[2];
    const weft_op ops[] = {weft_scale(2), weft_add_output(1)};
    product p = product_create(type, m, n, k), call = p;
    set_all(variant & A_IS_INFINITE ? &p.a : &p.b, INFINITY);
    if (variant & A_TRANSPOSED)
        call.a = weft_transposed(weft_matrix(p.a.data, type, k, m));
    if (variant & B_TRANSPOSED)
        call.b = weft_transposed(weft_matrix(p.b.data, type, n, k));
    if (variant & B_PACKED)
        CHECK_OK(weft_pack((weft_tensor[]){call.b}, NULL, &call.b));
    call.options =
        (weft_options){sizeof call.options, ops, COUNT_OF(ops), .threads = 1, .kernel = kernel};

    feclearexcept(FE_ALL_EXCEPT);
    const weft_status status = product_run(&call);
    const int flags = fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW);
    if (flags)
        FAIL("%s raised flags %#x on %s %" PRId64 "x%" PRId64 "x%" PRId64 ", variant %d", kernel,
             flags, weft_type_name(type), m, n, k, variant);
    CHECK(status == WEFT_UNSUPPORTED || (status == WEFT_OK && all_equal(&p.c, INFINITY)));
    weft_pack_free(&call.b);
    product_free(&p);
    return status == WEFT_OK;
}

TEST(padding_lanes_raise_no_flags) {
    static const int64_t shapes[][3] = {
        {1, 1, 5}, {1, 19, 21}, {19, 1, 21}, {3, 5, 7}, {17, 67, 9}};
    int32_t ran = 0;
    for (int32_t kernel = 0; kernel < weft_kernel_count(NULL); kernel++) {
        const char *name = weft_kernel_name(NULL, kernel);
        for (int32_t i = 0; i < COUNT_OF(shapes) * VARIANTS; i++) {
            for (weft_type type = WEFT_F32; type <= WEFT_BF16; type++)
                ran += check_flags(name, type, shapes[i / VARIANTS], i % VARIANTS);
        }
    }
    CHECK(ran >= 4 * COUNT_OF(shapes) * VARIANTS);
}
