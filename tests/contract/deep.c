/* Products so deep that K is cut into pieces, which random cases meet only on some machines. */
#include "fixtures.h"

#include <string.h>

#include "support/random.h"

enum { FEW_ROWS = 24, MANY_ROWS = 132, N = 24, K = 8192 };

/* With terms whose sum depends on their order. */
static product inexact_product(void) {
    rng generator = {1};
    product p = product_create(WEFT_F32, MANY_ROWS, N, K);
    for (int64_t i = 0; i < (int64_t)MANY_ROWS * K; i++)
        ((float *)p.a.data)[i] = (float)random_between(&generator, -999, 999) / 7;
    return p;
}

static void check_first_rows_repeat(product *p, int32_t threads) {
    float first[FEW_ROWS * N];
    CHECK_OK(product_run(p));
    memcpy(first, p->c.data, sizeof first);
    set_all(&p->c, UNTOUCHED);
    p->a.shape[0] = p->c.shape[0] = FEW_ROWS;
    p->options.threads = threads;
    CHECK_OK(product_run(p));
    for (int32_t i = 0; i < COUNT_OF(first); i++)
        CHECK(((const float *)p->c.data)[i] == first[i]);
}

TEST(a_deep_product_has_the_same_bits_on_any_threads) {
    product p = inexact_product();
    p.a.shape[0] = p.c.shape[0] = FEW_ROWS;
    p.options.threads = 1;
    check_first_rows_repeat(&p, 3);
    product_free(&p);
}

TEST(a_deep_reproducible_product_has_the_same_bits_with_few_rows) {
    product p = inexact_product();
    p.options.reproducible = 1;
    check_first_rows_repeat(&p, 0);
    product_free(&p);
}
