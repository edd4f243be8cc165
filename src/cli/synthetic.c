#include "synthetic.h"

#include "array.h"
#include "message.h"
#include "random_blocks.h"

#include <math.h>

/* What 8-bit inputs reach, and what sums are scaled to for an 8-bit output. */
enum { INT8_LIMIT = 128, FP8_LIMIT = 256, INT8_DEVIATION = 32 };

/* `count` is of matrices; with 0 there is no axis for them. */
static weft_tensor stack_of(weft_type type, int64_t count, int64_t rows, int64_t columns) {
    const int64_t shape[3] = {count, rows, columns};
    return count ? weft_array(NULL, type, 3, shape) : weft_array(NULL, type, 2, shape + 1);
}

static bool describe_input(weft_tensor *input, const char *name, weft_tensor plain,
                           bool transposed) {
    const weft_tensor stored = transposed ? weft_transposed(plain) : plain;
    *input = weft_array(NULL, stored.type, stored.rank, stored.shape);
    if (transposed)
        *input = weft_transposed(*input);
    return shape_is_addressable(input->rank, input->shape) ||
           COMPLAIN("%s would be %s, which no memory holds", name, array_shape(input).text);
}

static double input_limit(weft_type type) {
    return is_fp8(type)       ? FP8_LIMIT
           : type == WEFT_U8  ? 2 * INT8_LIMIT
           : is_integer(type) ? INT8_LIMIT
                              : 1;
}

/* It gives the sums unit variance, as a trained layer's have, so that they fit any output. */
static double weight_limit(const arguments *given) {
    return 3 / sqrt(fmax((double)given->sizes[2], 1));
}

static weft_type usual_output(const arguments *given) {
    if (is_integer(given->type))
        return given->bias || given->activation.kind ? WEFT_F32 : WEFT_S32;
    return is_fp8(given->type) ? WEFT_BF16 : given->type;
}

static int64_t count_blocks(int64_t size) {
    return size / SCALE_BLOCK + (size % SCALE_BLOCK != 0);
}

bool synthetic_open(product *p, const arguments *given) {
    const int64_t m = given->sizes[0], n = given->sizes[1], k = given->sizes[2];
    const int64_t of_a = given->batch > 1 ? given->batch : 0;
    const int64_t of_b = given->groups ? given->groups : of_a;
    const weft_type a_type = given->type, b_type = a_type == WEFT_U8 ? WEFT_S8 : a_type;
    const weft_type out_type = given->out_type ? given->out_type : usual_output(given);
    if (!product_open(p, given))
        return false;
    operands *host = &p->host;
    if (given->bias)
        host->bias = weft_vector(NULL, is_integer(out_type) ? WEFT_F32 : out_type, n);
    if (given->groups)
        host->group_sizes = weft_vector(NULL, WEFT_S32, given->groups);
    if (given->block_scales) {
        host->a_scales = stack_of(WEFT_F32, of_a, m, count_blocks(k));
        host->b_scales = stack_of(WEFT_F32, of_b, count_blocks(k), count_blocks(n));
    } else if (weft_type_bits(a_type) == 8 && out_type != WEFT_S32) {
        p->alpha = weight_limit(given) / input_limit(a_type) / input_limit(b_type) *
                   (is_integer(out_type) ? INT8_DEVIATION : 1);
    }
    return describe_input(&host->a, "A", stack_of(a_type, of_a, m, k), given->transpose_a) &&
           describe_input(&host->b, "B", stack_of(b_type, of_b, k, n), given->transpose_b) &&
           product_describe(p, out_type, "A", "B", "the bias");
}

/* Random, because zeros draw less power and so run faster than real data would. */
static bool fill(weft_tensor *array, const char *name, double limit, uint64_t seed) {
    return !array->type || array_allocate_random(array, name, limit, seed);
}

static bool share_rows(weft_tensor *sizes, int64_t rows) {
    if (!array_allocate(sizes, "the groups' sizes"))
        return false;
    for (int64_t i = 0, count = sizes->shape[0]; i < count; i++)
        ((int32_t *)sizes->data)[i] = (int32_t)(rows / count + (i < rows % count));
    return true;
}

static bool import_blocks(product *p, const arguments *given) {
    weft_tensor codes = {0};
    const weft_quantized blocks = {
        .size = sizeof blocks, .encoding = given->weights, .codes = &codes};
    const bool ok = make_random_blocks(given->weights, &p->host.b, weight_limit(given), &codes) &&
                    product_upload(p) && product_pack(p, &blocks);
    array_free(&codes);
    return ok;
}

bool synthetic_load(product *p, const arguments *given) {
    operands *host = &p->host;
    if (!fill(&host->a, "A", input_limit(host->a.type), 1) ||
        !fill(&host->bias, "the bias", 1, 3) ||
        !fill(&host->a_scales, "A's scales", 2.0 / FP8_LIMIT, 4) ||
        !fill(&host->b_scales, "B's scales", 1.5 * weight_limit(given) / FP8_LIMIT, 5) ||
        (given->groups && !share_rows(&host->group_sizes, given->sizes[0])))
        return false;
    if (is_gguf(given->weights))
        return import_blocks(p, given);

    const bool is_8_bit = weft_type_bits(host->b.type) == 8;
    return fill(&host->b, "B", is_8_bit ? input_limit(host->b.type) : weight_limit(given), 2) &&
           product_upload(p) && (!given->packed || product_pack(p, NULL));
}
