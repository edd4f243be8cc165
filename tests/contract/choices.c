/* Choices of kernel that cost a factor of two when they go wrong, and that no result would show. */
#include "fixtures.h"

#include <string.h>

static void check_is_read_in_place(weft_type type, int64_t m, int64_t n, int64_t k) {
    static char text[WEFT_EXPLAIN_CAPACITY];
    const weft_tensor a = weft_matrix(NULL, type, m, k), b = weft_matrix(NULL, type, k, n),
                      c = weft_matrix(NULL, type, m, n);
    CHECK_OK(weft_explain(&a, &b, &c, NULL, text, sizeof text));
    text[strcspn(text, "\n")] = 0;
    if (strstr(text, "b copied"))
        FAIL("%dx%dx%d: %s", (int)m, (int)n, (int)k, text);
}

TEST(a_row_or_two_never_repay_a_copy_of_the_matrix) {
    static const int64_t sides[] = {300, 512, 1000, 1024, 4096};
    for (weft_type type = WEFT_F32; type <= WEFT_F64; type++)
        for (int64_t m = 1; m <= 2; m++)
            for (int n = 0; n < COUNT_OF(sides); n++)
                for (int k = 0; k < COUNT_OF(sides); k++)
                    check_is_read_in_place(type, m, sides[n], sides[k]);
}
