/* Any build of libweft. Its options are plan, packed, reproducible and kernel=NAME. */
#include "library.h"

#include <stdio.h>
#include <weft/weft.h>

#define ENTRY(name) __typeof__(weft_##name) *name /* NOLINT(bugprone-macro-parentheses) */
#define REQUIRE(name) library_require("weft_" #name, &weft.name)

static struct {
    ENTRY(version);
    ENTRY(last_error);
    ENTRY(matmul);
    ENTRY(explain);
    ENTRY(plan_create);
    ENTRY(plan_run);
    ENTRY(plan_free);
    ENTRY(pack);
    ENTRY(pack_free);
    ENTRY(measure_peak);
} weft;

static weft_tensor a, b, c, bias;
static weft_op bias_gelu[2];
static weft_options options;
static const weft_options *call_options; /* NULL, as a user would pass, unless some are set */
static weft_plan *plan;

static void check(weft_status status) {
    if (status)
        fail("%s", weft.last_error());
}

static void open_weft(char version[NOTE_CAPACITY]) {
    REQUIRE(version);
    REQUIRE(last_error);
    REQUIRE(matmul);
    REQUIRE(explain);
    REQUIRE(plan_create);
    REQUIRE(plan_run);
    REQUIRE(plan_free);
    REQUIRE(pack);
    REQUIRE(pack_free);
    REQUIRE(measure_peak);
    snprintf(version, NOTE_CAPACITY, "weft %s", weft.version());
}

static void describe_call(const product *p) {
    const weft_type type = p->f64 ? WEFT_F64 : WEFT_F32;
    a = weft_matrix(p->a, type, p->m, p->k);
    b = p->b_transposed ? weft_transposed(weft_matrix(p->b, type, p->n, p->k))
                        : weft_matrix(p->b, type, p->k, p->n);
    c = weft_matrix(p->c, type, p->m, p->n);
    bias = weft_vector(p->bias, type, p->n);
    bias_gelu[0] = weft_add(&bias);
    bias_gelu[1] = weft_gelu();
    options = (weft_options){.size = sizeof options,
                             .ops = bias_gelu,
                             .op_count = p->bias_gelu ? 2 : 0,
                             .reproducible = library_option("reproducible") != NULL,
                             .kernel = library_option("kernel")};
    call_options = options.op_count || options.reproducible || options.kernel ? &options : NULL;
}

static void release(void) {
    if (plan)
        weft.plan_free(plan);
    plan = NULL;
    if (b.format)
        weft.pack_free(&b);
}

static bool prepare(const product *p, char note[NOTE_CAPACITY]) {
    describe_call(p);
    if (library_option("packed")) {
        const weft_tensor plain = b;
        check(weft.pack(&plain, &(weft_pack_options){.size = sizeof(weft_pack_options)}, &b));
    }
    const weft_status status = weft.explain(&a, &b, &c, call_options, note, NOTE_CAPACITY);
    if (status == WEFT_UNSUPPORTED) {
        snprintf(note, NOTE_CAPACITY, "%s", weft.last_error());
        release();
        return false;
    }
    check(status);
    if (library_option("plan"))
        check(weft.plan_create(&a, &b, &c, call_options, &plan));
    return true;
}

static void multiply(const product *p, int64_t times) {
    (void)p;
    if (plan) {
        while (times--)
            check(weft.plan_run(plan, &a, &b, &c, NULL));
    } else {
        while (times--)
            check(weft.matmul(&a, &b, &c, call_options));
    }
}

static double measure_peak(bool f64) {
    const weft_options defaults = {.size = sizeof defaults};
    double flops = 0;
    check(weft.measure_peak(f64 ? WEFT_F64 : WEFT_F32, &defaults, &flops));
    return flops;
}

const interface weft_interface = {.name = "weft",
                                  .open = open_weft,
                                  .prepare = prepare,
                                  .multiply = multiply,
                                  .release = release,
                                  .measure_peak = measure_peak};
