/* AMX needs the system's permission, which it may refuse. */
#include <signal.h>
#include <stdlib.h>

#include "families.h"

static void multiply_on_any_unit(void) {
    for (const family *f = families; f < families + family_count; f++) {
        job j;
        job_create(&j, f, (sizes){96, 32, 32}, 0);
        CHECK_OK(job_prepare(&j));
        CHECK_OK(job_multiply(&j));
        CHECK_JOB(&j);
        job_free(&j);
    }
    product p = product_create(WEFT_BF16, 32, 32, 32);
    CHECK_PRODUCT(&p);
    product_free(&p);
}

static weft_status multiply_on_amx(void) {
    product p = product_create(WEFT_BF16, 32, 32, 32);
    p.options.kernel = "amx";
    const weft_status status = product_run(&p);
    CHECK(all_equal(&p.c, status ? UNTOUCHED : 32));
    product_free(&p);
    return status;
}

static void skip_without_amx(void) {
    for (int32_t i = 0; i < weft_kernel_count(NULL); i++)
        if (strncmp(weft_kernel_name(NULL, i), "amx", 3) == 0 && !weft_kernel_unavailable(NULL, i))
            return;
    skip_test("this CPU has no AMX");
}

TEST(a_fresh_process_asks_before_it_uses_amx) {
    skip_without_amx();
    const weft_status status = multiply_on_amx();
    if (status) /* as under some sandboxes */
        CHECK_ERROR(status, WEFT_UNSUPPORTED, "does not permit AMX");
    multiply_on_any_unit();
}

/* Linux refuses while a signal stack is too small for the tiles' 8 KB. */
TEST(products_go_on_when_amx_is_refused) {
    static char small[8192];
    CHECK_EQUAL(sigaltstack(&(stack_t){.ss_sp = small, .ss_size = sizeof small}, NULL), 0);
    multiply_on_any_unit();
    CHECK_EQUAL(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL), 0);
}
