#include "synthetic.h"

#include "array.h"
#include "message.h"

#include <math.h>

static bool describe_input(weft_tensor *input, const char *name, const arguments *given,
                           int64_t rows, int64_t columns, bool transposed) {
    const int64_t shape[3] = {given->batch, transposed ? columns : rows,
                              transposed ? rows : columns};
    const int32_t rank = given->batch > 1 ? 3 : 2;
    *input = weft_array(NULL, given->type, rank, shape + 3 - rank);
    if (transposed)
        *input = weft_transposed(*input);
    return shape_is_addressable(3, shape) ||
           COMPLAIN("%s would be %s, which no memory holds", name, array_shape(input).text);
}

bool synthetic_open(product *p, const arguments *given) {
    const int64_t m = given->sizes[0], n = given->sizes[1], k = given->sizes[2];
    const weft_type out_type = given->out_type ? given->out_type : given->type;
    if (!product_open(p, given))
        return false;
    if (given->bias)
        p->host.bias = weft_vector(NULL, out_type, n);
    return describe_input(&p->host.a, "A", given, m, k, given->transpose_a) &&
           describe_input(&p->host.b, "B", given, k, n, given->transpose_b) &&
           product_describe(p, out_type, "A", "B", "the bias");
}

/* Random, because zeros draw less power and so run faster than real data would. */
static bool fill_uniform(weft_tensor *array, const char *name, double limit, uint64_t state) {
    if (!array_allocate(array, name))
        return false;
    const int64_t count = array_count(array);
    for (int64_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        array_set(array, i, (double)(int64_t)state * 0x1p-63 * limit);
    }
    return true;
}

bool synthetic_load(product *p, const arguments *given) {
    /* The sums get unit variance, as a trained layer's have, and so fit the narrowest output. */
    const double weight_limit = 3 / sqrt((double)given->sizes[2]);
    return fill_uniform(&p->host.a, "A", 1, 1) && fill_uniform(&p->host.b, "B", weight_limit, 2) &&
           (!given->bias || fill_uniform(&p->host.bias, "the bias", 1, 3)) && product_upload(p) &&
           (!given->packed || product_pack(p));
}
