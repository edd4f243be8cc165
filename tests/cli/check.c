/* --check must be able to fail. */
#include "check.h"
#include "array.h"
#include "support/harness.h"

#include <math.h>

static product subject;
static reason verdict;

/* The row (x, 1) times the column (1, 1), whose result is claimed to be `claim`. */
static bool accepts(float x, weft_op activation, float claim) {
    const float a[2] = {x, 1}, b[2] = {1, 1};
    subject.host = (operands){.a = weft_matrix(a, WEFT_F32, 1, 2),
                              .b = weft_matrix(b, WEFT_F32, 2, 1),
                              .c = weft_matrix(&claim, WEFT_F32, 1, 1)};
    subject.activation = activation;
    const bool passed = check_product(&subject, 100, &verdict);
    subject.host = (operands){0};
    return passed;
}

TEST(check_allows_rounding_and_no_more) {
    const weft_op none = {0};
    CHECK(accepts(2, none, 3) && accepts(2, none, nextafterf(3, 4)));
    CHECK(!accepts(2, none, 3.00001F));
    CHECK(strstr(verdict.text, "element [0, 0] is 3.00001"));
    CHECK(accepts(1, weft_gelu(), 1.9544997F) && !accepts(1, weft_gelu(), 1.9545977F));
    CHECK(accepts(1, weft_gelu_tanh(), 1.9545977F) && !accepts(1, weft_gelu_tanh(), 1.9544997F));
}

TEST(check_wants_nan_and_infinity_exactly_where_they_belong) {
    const weft_op none = {0};
    CHECK(!accepts(2, none, NAN) && !accepts(2, none, INFINITY));
    CHECK(accepts(NAN, weft_relu(), NAN) && !accepts(NAN, weft_relu(), 0));
    CHECK(accepts(INFINITY, none, INFINITY) && !accepts(INFINITY, none, -INFINITY));
    CHECK(!accepts(INFINITY, none, 1) && !accepts(INFINITY, none, NAN));
    CHECK(accepts(INFINITY, weft_sigmoid(), 1) && !accepts(INFINITY, weft_sigmoid(), 0));
}

/* Whether a row of 1, 2, 1, 2... times a column of threes, which is 1152, may give `claim`. */
static bool accepts_narrow(weft_type type, weft_type out_type, double claim) {
    enum { K = 256 };
    float a[K], b[K], c;
    operands *host = &subject.host;
    host->a = weft_matrix(a, type, 1, K);
    host->b = weft_matrix(b, type, K, 1);
    host->c = weft_matrix(&c, out_type, 1, 1);
    for (int64_t i = 0; i < K; i++) {
        array_set(&host->a, i, (double)(1 + i % 2));
        array_set(&host->b, i, 3);
    }
    array_set(&host->c, 0, claim);
    const bool passed = check_product(&subject, K, &verdict);
    *host = (operands){0};
    return passed;
}

TEST(check_allows_each_narrow_type_its_own_error) {
    CHECK(accepts_narrow(WEFT_S8, WEFT_S32, 1152) && !accepts_narrow(WEFT_S8, WEFT_S32, 1153));
    CHECK(accepts_narrow(WEFT_S8, WEFT_S8, 127) && !accepts_narrow(WEFT_S8, WEFT_S8, 126));
    CHECK(accepts_narrow(WEFT_E4M3, WEFT_F32, 1140) && !accepts_narrow(WEFT_E5M2, WEFT_F32, 1130));
    subject.alpha = 0.1;
    CHECK(accepts_narrow(WEFT_S8, WEFT_U8, 115) && !accepts_narrow(WEFT_S8, WEFT_U8, 116));
    subject.alpha = 0;

    subject.quantized_bytes = 1;
    CHECK(!accepts_narrow(WEFT_F32, WEFT_F32, 1153) && accepts_narrow(WEFT_BF16, WEFT_F32, 1156));
    subject.options.precision = WEFT_PRECISION_INT8;
    CHECK(accepts_narrow(WEFT_F32, WEFT_F32, 1158) && !accepts_narrow(WEFT_F32, WEFT_F32, 1159));
}

TEST(check_samples_every_part_of_a_large_result) {
    enum { SIZE = 64, SAMPLES = 1000 };
    static float zeros[SIZE], c[SIZE][SIZE];
    subject.host = (operands){.a = weft_matrix(zeros, WEFT_F32, SIZE, 1),
                              .b = weft_matrix(zeros, WEFT_F32, 1, SIZE),
                              .c = weft_matrix(c, WEFT_F32, SIZE, SIZE)};
    CHECK(check_product(&subject, SAMPLES, &verdict));
    CHECK(strstr(verdict.text, "1000 of 4096"));
    for (int line = 0; line < 2 * SIZE; line++) { /* each row, then each column */
        memset(c, 0, sizeof c);
        for (int i = 0; i < SIZE; i++)
            *(line < SIZE ? &c[line][i] : &c[i][line - SIZE]) = 1;
        CHECK(!check_product(&subject, SAMPLES, &verdict));
    }
}
