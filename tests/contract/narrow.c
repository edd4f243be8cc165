/* Integer, quantised and grouped products are as good guests as those of floats. */
#include <limits.h>
#include <signal.h>
#include <stdlib.h>

#include "fixtures.h"

typedef struct variant {
    weft_type type;
    weft_encoding encoding;
    weft_precision precision;
    bool grouped;
} variant;

static const variant variants[] = {
    {.type = WEFT_S8},
    {.type = WEFT_S8, .grouped = true},
    {.type = WEFT_BF16, .grouped = true},
    {.type = WEFT_F32, .encoding = WEFT_ENCODING_MXFP4},
    {.type = WEFT_BF16, .encoding = WEFT_ENCODING_MXFP4, .grouped = true},
    {.type = WEFT_F16, .encoding = WEFT_ENCODING_INT4, .precision = WEFT_PRECISION_INT8}};

/* Ones by ones into f32. It points into itself. */
typedef struct narrow_product {
    product plain;
    weft_tensor b; /* what the call gets */
    int32_t size_data[2], *row_data;
    weft_tensor sizes, rows;
    weft_groups groups;
} narrow_product;

/* With a gather and a scatter, which need scratch of their own. */
static void add_groups(narrow_product *p, int32_t m) {
    p->b = (weft_tensor){.data = p->b.data,
                         .type = p->b.type,
                         .rank = 3,
                         .shape = {2, p->b.shape[0], p->b.shape[1]},
                         .stride = {0, p->b.shape[1], 1}};
    p->size_data[0] = m / 3;
    p->size_data[1] = m - m / 3;
    p->row_data = calloc((size_t)m, sizeof *p->row_data);
    CHECK(p->row_data);
    for (int32_t i = 0; i < m; i++)
        p->row_data[i] = m - 1 - i;
    p->sizes = weft_vector(p->size_data, WEFT_S32, 2);
    p->rows = weft_vector(p->row_data, WEFT_S32, m);
    p->groups = (weft_groups){sizeof p->groups, &p->sizes, &p->rows, &p->rows};
    p->plain.options.groups = &p->groups;
}

static void create(narrow_product *p, variant v, int32_t m, int64_t n, int64_t k) {
    *p = (narrow_product){.plain = product_create(v.type, m, n, k)};
    free(p->plain.c.data);
    p->plain.c = weft_matrix(calloc((size_t)(m * n), sizeof(float)), WEFT_F32, m, n);
    CHECK(p->plain.c.data);
    p->plain.options.precision = v.precision;
    p->b = p->plain.b;
    if (v.grouped)
        add_groups(p, m);
    const weft_pack_options options = {.size = sizeof options, .encoding = v.encoding};
    const weft_tensor source = p->b;
    if (v.encoding)
        CHECK_OK(weft_pack(&source, &options, &p->b));
}

static void destroy(narrow_product *p) {
    weft_pack_free(&p->b);
    free(p->row_data);
    product_free(&p->plain);
}

static weft_status multiply(const narrow_product *p) {
    set_all(&p->plain.c, UNTOUCHED);
    return weft_matmul(&p->plain.a, &p->b, &p->plain.c, &p->plain.options);
}

/* Quantising a rounds its scale, so the sums need not be whole. */
static bool is_right(const narrow_product *p) {
    const float first = *(const float *)p->plain.c.data, k = (float)p->plain.a.shape[1];
    return first > 0.99999F * k && first < 1.00001F * k && all_equal(&p->plain.c, first);
}

static void *multiply_each_variant(void *unused) {
    static const int32_t shapes[][3] = {{1, 4096, 768}, {3, 8, 32768}, {40, 70, 512}};
    for (int32_t i = 0; i < COUNT_OF(variants) * COUNT_OF(shapes); i++) {
        const int32_t *shape = shapes[i % COUNT_OF(shapes)];
        narrow_product p;
        create(&p, variants[i / COUNT_OF(shapes)], shape[0], shape[1] / (RUNS_NATIVELY ? 1 : 8),
               shape[2]);
        CHECK_OK(multiply(&p));
        CHECK(is_right(&p));
        destroy(&p);
    }
    return unused;
}

TEST(a_small_stack_suffices_for_narrow_types) {
    run_on_thread(multiply_each_variant, NULL, (size_t)128 * 1024);
}

TEST(narrow_products_survive_each_failed_allocation) {
    for (int32_t i = 0; i < COUNT_OF(variants); i++) {
        narrow_product p;
        create(&p, variants[i], 40, 64, 256 << i % 3);
        int32_t turn = 0;
        do {
            refuse_requests(&memory_supply, turn, INT_MAX);
            const weft_status status = multiply(&p);
            if (status)
                CHECK_ERROR(status, WEFT_NO_MEMORY, "memory");
            CHECK(status || is_right(&p));
        } while (memory_supply.requests > turn++);
        refuse_requests(&memory_supply, 0, 0);
        destroy(&p);
    }
}

TEST(a_narrow_run_with_a_workspace_does_not_allocate) {
    for (int32_t i = 0; i < COUNT_OF(variants); i++) {
        narrow_product p;
        int32_t tasks = 0;
        create(&p, variants[i], 70, 100, 300);
        weft_options options = p.plain.options;
        options.threads = 3;
        options.parallel_for = run_backwards;
        options.pool = &tasks;
        weft_plan *plan = NULL;
        CHECK_OK(weft_plan_create(&p.plain.a, &p.b, &p.plain.c, &options, &plan));
        weft_run run = {.size = sizeof run, .workspace_size = weft_plan_workspace_size(plan)};
        run.workspace = malloc(run.workspace_size);

        refuse_requests(&memory_supply, 0, INT_MAX);
        CHECK_OK(weft_plan_run(plan, &p.plain.a, &p.b, &p.plain.c, &run));
        CHECK_EQUAL(memory_supply.requests, 0);
        CHECK(is_right(&p));
        refuse_requests(&memory_supply, 0, 0);
        free(run.workspace);
        weft_plan_free(plan);
        destroy(&p);
    }
}

static void multiply_on_any_unit(void) {
    for (int32_t i = 0; i < COUNT_OF(variants); i++) {
        narrow_product p;
        create(&p, variants[i], 96, 32, 32);
        CHECK_OK(multiply(&p));
        CHECK(is_right(&p));
        destroy(&p);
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
