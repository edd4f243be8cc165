/* Any build of libweft. Its options are plan, packed, reproducible, kernel=NAME, weights=ENCODING
 * and precision=int8. */
#include "blocks.h"
#include "library.h"

#include <stdio.h>
#include <stdlib.h>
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
    ENTRY(pack_size);
    ENTRY(pack_free);
    ENTRY(encoding_name);
    ENTRY(import);
    ENTRY(import_size);
    ENTRY(unpack);
    ENTRY(measure_peak);
} weft;

static weft_tensor a, b, c, bias;
static weft_op bias_gelu[2];
static weft_options options;
static const weft_options *call_options; /* NULL, as a user would pass, unless some are set */
static weft_plan *plan;
static weft_tensor copies[MOST_COPIES]; /* of packed weights */
static int64_t copy_count, next_copy;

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
    REQUIRE(pack_size);
    REQUIRE(pack_free);
    REQUIRE(measure_peak);
    if (library_option("weights")) {
        REQUIRE(encoding_name);
        REQUIRE(import);
        REQUIRE(import_size);
        REQUIRE(unpack);
    }
    snprintf(version, NOTE_CAPACITY, "weft %s", weft.version());
}

static weft_type type_of_a(const product *p) {
    static const weft_type types[INPUT_TYPES] = {WEFT_F32, WEFT_F16, WEFT_BF16,
                                                 WEFT_S8,  WEFT_U8,  WEFT_U8};
    return p->f64 ? WEFT_F64 : types[p->inputs];
}

static void describe_call(const product *p) {
    const weft_type type = type_of_a(p), b_type = has_integers(p) ? WEFT_S8 : type;
    a = weft_matrix(p->a, type, p->m, p->k);
    b = p->b_transposed ? weft_transposed(weft_matrix(p->b, b_type, p->n, p->k))
                        : weft_matrix(p->b, b_type, p->k, p->n);
    c = weft_matrix(p->c, has_integers(p) ? WEFT_S32 : type, p->m, p->n);
    bias = weft_vector(p->bias, p->f64 ? WEFT_F64 : WEFT_F32, p->n);
    bias_gelu[0] = weft_add(&bias);
    bias_gelu[1] = weft_gelu();
    options = (weft_options){.size = sizeof options,
                             .ops = bias_gelu,
                             .op_count = p->bias_gelu ? 2 : 0,
                             .reproducible = library_option("reproducible") != NULL,
                             .kernel = library_option("kernel")};
    options.precision = library_option("precision") ? WEFT_PRECISION_INT8 : WEFT_PRECISION_FULL;
    const bool is_plain =
        !options.op_count && !options.reproducible && !options.kernel && !options.precision;
    call_options = is_plain ? NULL : &options;
}

static void release(void) {
    if (plan)
        weft.plan_free(plan);
    plan = NULL;
    while (copy_count)
        weft.pack_free(&copies[--copy_count]);
}

static weft_encoding find_encoding(const char *name) {
    for (weft_encoding each = WEFT_ENCODING_INT8; weft.encoding_name(each); each++)
        if (strcmp(weft.encoding_name(each), name) == 0)
            return each;
    fail("there is no encoding named %s", name);
}

/* Quantises them if there is an encoding. */
static void pack_copies(const product *p, weft_encoding encoding) {
    const weft_pack_options how = {.size = sizeof how, .encoding = encoding};
    size_t bytes;
    check(weft.pack_size(&b, &how, &bytes));
    for (; copy_count < product_copies(p, (int64_t)bytes); copy_count++)
        check(weft.pack(&b, &how, &copies[copy_count]));
}

static bool import_copies(const product *p, const block_format *format) {
    uint8_t *blocks = random_blocks(format, p);
    if (!blocks)
        return false;
    const weft_tensor codes = weft_matrix(blocks, WEFT_U8, p->n, row_bytes(format, p));
    const weft_quantized source = {
        .size = sizeof source, .encoding = find_encoding(format->name), .codes = &codes};
    const weft_pack_options how = {.size = sizeof how};
    size_t bytes;
    check(weft.import_size(&source, &how, &bytes));
    for (; copy_count < product_copies(p, (int64_t)bytes); copy_count++)
        check(weft.import(&source, &how, &copies[copy_count]));
    free(blocks);
    return true;
}

static bool pack_weights(product *p) {
    const char *weights = library_option("weights");
    const block_format *format = weights ? find_block_format(weights) : NULL;
    if (format && !import_copies(p, format))
        return false;
    if (!format)
        pack_copies(p, weights ? find_encoding(weights) : 0);
    if (weights) {
        check(weft.unpack(&copies[0], &b, NULL));
        product_take_decoded_weights(p);
    }
    b = copies[0];
    return true;
}

static const weft_tensor *next_weights(void) {
    return copy_count > 1 ? &copies[next_copy++ % copy_count] : &b;
}

static bool prepare(product *p, char note[NOTE_CAPACITY]) {
    describe_call(p);
    if ((library_option("packed") || library_option("weights")) && !pack_weights(p)) {
        snprintf(note, NOTE_CAPACITY, "%s", blocks_refusal);
        return false;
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
            check(weft.plan_run(plan, &a, next_weights(), &c, NULL));
    } else {
        while (times--)
            check(weft.matmul(&a, next_weights(), &c, call_options));
    }
}

static double measure_peak(const product *typed) {
    const weft_options defaults = {.size = sizeof defaults};
    double flops = 0;
    check(weft.measure_peak(type_of_a(typed), &defaults, &flops));
    return flops;
}

const interface weft_interface = {.name = "weft",
                                  .open = open_weft,
                                  .prepare = prepare,
                                  .multiply = multiply,
                                  .release = release,
                                  .measure_peak = measure_peak,
                                  .takes_narrow_inputs = true};
