#include "array.h"
#include "check.h"
#include "commands.h"
#include "npy.h"
#include "output_file.h"

#include <errno.h>
#include <math.h>

/* The reference takes a few seconds over this many. */
static const int64_t most_checked_terms = INT64_C(1) << 29;
/* Every whole number up to here is an f64. */
static const double exact_integer_limit = 0x1p53;

typedef struct stored_types {
    npy_type a, b, bias; /* the bias's is zero if there is none */
} stored_types;

static bool load(const char *path, bool transposed, weft_tensor *array, npy_type *stored) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return COMPLAIN("%s: %s", path, strerror(errno));
    reason why;
    const bool loaded = npy_read(file, array, stored, &why);
    fclose(file);
    if (loaded && transposed)
        *array = weft_transposed(*array);
    return loaded || COMPLAIN("%s: %s", path, why.text);
}

static bool save(const char *path, const weft_tensor *array, bool as_integers) {
    reason why;
    FILE *file = output_file_open(path, &why);
    if (file)
        npy_write(file, array, as_integers);
    return (file && output_file_finish(file, &why)) ||
           COMPLAIN("cannot write %s: %s", path, why.text);
}

/* NumPy promotes an integer to the narrowest float that holds it, or failing that to f64. */
static int32_t promoted_bytes(npy_type type) {
    return type.kind == NPY_FLOAT ? type.bytes : 2 * type.bytes;
}

static bool multiplies_integers(const stored_types *stored) {
    return stored->a.kind != NPY_FLOAT && stored->b.kind != NPY_FLOAT;
}

static weft_type result_type(const stored_types *stored, const arguments *given) {
    if (given->out_type)
        return given->out_type;
    const int32_t a = promoted_bytes(stored->a), b = given->weights ? 0 : promoted_bytes(stored->b);
    const int32_t bias = promoted_bytes(stored->bias);
    if (multiplies_integers(stored) || a >= 8 || b >= 8 || bias >= 8)
        return WEFT_F64;
    return a == 4 || b == 4 || bias == 4 ? WEFT_F32 : WEFT_F16;
}

static bool result_is_integer(const stored_types *stored, const arguments *given) {
    return multiplies_integers(stored) && stored->bias.kind != NPY_FLOAT && !given->out_type &&
           (!given->activation.kind || given->activation.kind == WEFT_OP_RELU);
}

static double largest_magnitude(const weft_tensor *array) {
    const int64_t count = array->data ? array_count(array) : 0;
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(array_get(array, i)));
    return largest;
}

static bool copy_as_f64(const weft_tensor *array, bool magnitudes, weft_tensor *copy) {
    *copy = *array;
    copy->type = WEFT_F64;
    if (!array_allocate(copy, "a copy of an input"))
        return false;
    const int64_t count = array_count(array);
    for (int64_t i = 0; i < count; i++)
        array_set(copy, i, magnitudes ? fabs(array_get(array, i)) : array_get(array, i));
    return true;
}

/* The library's integer sums go through the ops in f32, and wrap at 32 bits. */
static bool suits_integer_kernels(const operands *host, const arguments *given) {
    const weft_tensor *a = &host->a;
    return is_integer(a->type) && host->b.type == WEFT_S8 && !given->bias && !given->out_type &&
           !given->activation.kind && a->rank && a->shape[a->rank - 1] <= INT32_MAX / (255 * 128);
}

static bool widen_integers(operands *host) {
    for (weft_tensor *array = host->all; array < host->all + OPERAND_COUNT; array++) {
        weft_tensor narrow = *array;
        if (!is_integer(narrow.type))
            continue;
        const bool copied = copy_as_f64(&narrow, false, array);
        array_free(&narrow);
        if (!copied)
            return false;
    }
    return true;
}

static bool compute(product *p) {
    return product_upload(p) && (!p->packing.size || product_pack(p, NULL)) && product_run(p, 1) &&
           product_download(p);
}

/* The largest element of |a| @ |b| + |bias|, which no partial sum can exceed in any order. */
static bool largest_partial_sum(const operands *host, bool with_bias, double *largest) {
    product p;
    const bool ok = product_open(&p, &(arguments){0}) && copy_as_f64(&host->a, true, &p.host.a) &&
                    copy_as_f64(&host->b, true, &p.host.b) &&
                    (!with_bias || copy_as_f64(&host->bias, true, &p.host.bias)) &&
                    product_describe(&p, WEFT_F64, "|a|", "|b|", "|bias|") && compute(&p);
    *largest = ok ? largest_magnitude(&p.host.c) : 0;
    product_close(&p);
    return ok;
}

static bool check_integers(const operands *host, const stored_types *stored,
                           const arguments *given) {
    const char *a_path = given->operands[0], *b_path = given->operands[1];
    if (stored->a.kind == NPY_BOOLEAN && stored->b.kind == NPY_BOOLEAN)
        return COMPLAIN("%s and %s both hold booleans, whose product in NumPy is logical, not a "
                        "sum: save one of them as numbers",
                        a_path, b_path);
    const bool with_bias = given->bias && stored->bias.kind != NPY_FLOAT;
    const double k = (double)host->a.shape[host->a.rank - 1];
    double largest = k * largest_magnitude(&host->a) * largest_magnitude(&host->b) +
                     (with_bias ? largest_magnitude(&host->bias) : 0);
    if (largest >= exact_integer_limit && !largest_partial_sum(host, with_bias, &largest))
        return false;
    return largest < exact_integer_limit ||
           COMPLAIN("%s and %s hold integers whose sums reach %.3g, and f64 is exact only below "
                    "2^53: save them as floats to accept rounding",
                    a_path, b_path, largest);
}

/* Products with quantised weights are summed in f32. */
static bool suits_quantizing(const stored_types *stored, const arguments *given) {
    if (stored->b.kind != NPY_FLOAT)
        return COMPLAIN("%s holds no floats, so it cannot be quantised", given->operands[1]);
    const bool a_suits = stored->a.kind == NPY_FLOAT && stored->a.bytes < 8;
    if (!a_suits || (given->bias && (stored->bias.kind != NPY_FLOAT || stored->bias.bytes == 8)))
        return COMPLAIN("%s must hold float16 or float32 to go with quantised weights",
                        a_suits ? given->bias_path : given->operands[0]);
    return given->out_type != WEFT_F64 || COMPLAIN("quantised weights give f16 or f32, not f64");
}

static bool multiply_files(product *p, const arguments *given) {
    const char *a_path = given->operands[0], *b_path = given->operands[1];
    operands *host = &p->host;
    stored_types stored = {0};
    if (!load(a_path, given->transpose_a, &host->a, &stored.a) ||
        !load(b_path, given->transpose_b, &host->b, &stored.b) ||
        (given->bias && !load(given->bias_path, false, &host->bias, &stored.bias)) ||
        (given->weights && !suits_quantizing(&stored, given)))
        return false;
    const bool in_8_bits = suits_integer_kernels(host, given);
    if ((!in_8_bits && !widen_integers(host)) ||
        !product_describe(p, in_8_bits ? WEFT_S32 : result_type(&stored, given), a_path, b_path,
                          given->bias_path) ||
        (multiplies_integers(&stored) && !check_integers(host, &stored, given)) || !compute(p))
        return false;

    reason verdict;
    if (given->check && !check_product(p, most_checked_terms, &verdict))
        return COMPLAIN("the check failed, so %s was not written: %s", given->output, verdict.text);
    const bool as_integers = result_is_integer(&stored, given);
    if (!save(given->output, &host->c, as_integers))
        return false;

    FILE *report = is_standard_output(given->output) ? stderr : stdout;
    fprintf(report, "wrote   %s: %s %s\n", given->output, array_shape(&host->c).text,
            as_integers ? "int64" : weft_type_name(host->c.type));
    fprintf(report, "kernel  %.*s\n", product_kernel_length(p), p->explanation);
    if (given->check)
        fprintf(report, "check   %s\n", verdict.text);
    return true;
}

bool run_matmul(const arguments *given) {
    product p;
    const bool ok = product_open(&p, given) && multiply_files(&p, given);
    product_close(&p);
    return ok;
}
