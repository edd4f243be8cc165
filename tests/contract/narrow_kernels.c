/* What only the CPU's narrow kernels can get wrong. */
#include <fenv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fixtures.h"

/* Without VNNI, strips of seven bits take a way that would saturate on any other. */
TEST(one_large_pair_among_small_bytes_is_exact) {
    enum { M = 11, N = 20, K = 1700 };
    static uint8_t a[M][K];
    static int8_t b[K][N];
    static int32_t c[M][N];
    const weft_tensor x = weft_matrix(a, WEFT_U8, M, K), w = weft_matrix(b, WEFT_S8, K, N);
    const weft_tensor y = weft_matrix(c, WEFT_S32, M, N);
    memset(b, -128, sizeof b);
    const int places[][2] = {{0, 0}, {4, 1022}, {7, 1024}, {M - 1, K - 2}};
    for (int i = 0; i < COUNT_OF(places); i++) {
        memset(a, 127, sizeof a);
        memset(&a[places[i][0]][places[i][1]], 129, 2);
        CHECK_OK(weft_matmul(&x, &w, &y, NULL));
        for (int at = 0; at < M * N; at++)
            CHECK_EQUAL(c[at / N][at % N], -128 * (127 * K + (at / N == places[i][0] ? 4 : 0)));
    }
}

/* Over whole tiles, kernels sum straight into an output of their own type. Each case has one reason
 * not to. a's row i is all i + 1, and b all ones. */
TEST(sums_reach_the_output_directly_only_if_nothing_stands_between) {
    enum { M = 12, N = 128, K = 64, SUM = K };
    enum { PLAIN, ALPHA, BETA, CLAMP, SCATTER, BY_COLUMNS, CASES };
    int32_t count = M, backwards[M];
    float c[M * N];
    const weft_tensor sizes = weft_vector(&count, WEFT_S32, 1);
    const weft_tensor c_rows = weft_vector(backwards, WEFT_S32, M);
    const weft_groups groups = {sizeof groups, &sizes, .c_rows = &c_rows};
    const weft_op ops[CASES] = {
        [ALPHA] = weft_scale(2), [BETA] = weft_add_output(1), [CLAMP] = weft_clamp(0, SUM)};
    product halves = product_create(WEFT_BF16, M, N, K);
    for (int32_t row = 0; row < M; row++) {
        const weft_tensor line =
            weft_vector((uint16_t *)halves.a.data + (ptrdiff_t)row * K, WEFT_BF16, K);
        set_all(&line, row + 1);
        backwards[row] = M - 1 - row;
    }
    for (int32_t i = 0; i < weft_kernel_count(NULL) * CASES; i++) {
        const int32_t which = i % CASES;
        product p = halves;
        p.options.kernel = weft_kernel_name(NULL, i / CASES);
        p.c = weft_matrix(c, WEFT_F32, M, N);
        set_all(&p.c, UNTOUCHED);
        p.options.ops = &ops[which];
        p.options.op_count = which >= ALPHA && which <= CLAMP;
        if (which == SCATTER) {
            p.b = weft_array(halves.b.data, WEFT_BF16, 3, (const int64_t[]){1, K, N});
            p.options.groups = &groups;
        } else if (which == BY_COLUMNS) {
            p.c = weft_transposed(weft_matrix(c, WEFT_F32, N, M));
        }
        const weft_status status = product_run(&p);
        if (status == WEFT_UNSUPPORTED)
            continue;
        CHECK_OK(status);
        for (int32_t at = 0; at < M * N; at++) {
            const int32_t row = which == BY_COLUMNS ? at % M : at / N, sum = SUM * (row + 1);
            const int32_t expected[CASES] = {sum, 2 * sum,         sum + UNTOUCHED,
                                             SUM, SUM * (M - row), sum};
            CHECK(c[at] == (float)expected[which]);
        }
    }
    product_free(&halves);
}

TEST(narrow_outputs_round_to_nearest_in_every_mode) {
    enum { N = 80 };
    const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    const struct {
        weft_type type;
        double step;
    } halves[] = {{WEFT_F16, 0x1p-10}, {WEFT_BF16, 0x1p-7}};
    const double cases[][2] = {{0.25, 0}, {0.5, 0}, {0.75, 1}, {1.5, 2}}; /* in steps above 1 */
    for (int i = 0; i < COUNT_OF(modes) * COUNT_OF(halves) * COUNT_OF(cases); i++) {
        const double *steps = cases[i % COUNT_OF(cases)];
        const int half = i / COUNT_OF(cases) % COUNT_OF(halves);
        product p = product_create(WEFT_F32, 1, N, 1);
        p.c.type = halves[half].type;
        set_all(&p.a, 1 + steps[0] * halves[half].step);
        fesetround(modes[i / COUNT_OF(cases) / COUNT_OF(halves)]);
        CHECK_OK(product_run(&p));
        fesetround(FE_TONEAREST);
        CHECK(all_equal(&p.c, 1 + steps[1] * halves[half].step));
        product_free(&p);
    }
}

static bool has_asked_for_amx(void) {
#ifdef SYS_arch_prctl
    enum { GET_PERMITTED = 0x1022, TILE_DATA = 18 };
    uint64_t permitted = 0;
    return syscall(SYS_arch_prctl, GET_PERMITTED, &permitted) == 0 && permitted >> TILE_DATA & 1;
#else
    return false;
#endif
}

TEST(only_narrow_products_ask_for_amx) {
    const bool had_asked = has_asked_for_amx();
    product wide = product_create(WEFT_F32, 256, 256, 256);
    CHECK_PRODUCT(&wide);
    const bool wide_asked = has_asked_for_amx();
    product_free(&wide);
    product narrow = product_create(WEFT_BF16, 32, 32, 32);
    CHECK_PRODUCT(&narrow);
    product_free(&narrow);
    if (had_asked || !has_asked_for_amx())
        skip_test("the system grants no AMX, or grants it unasked");
    CHECK(!wide_asked);
}
