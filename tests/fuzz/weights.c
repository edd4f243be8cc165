/* Packing, the quantiser and the importers refuse their input or keep what it stands for. */
#include "draw_weights.h"
#include "weights/samples.h"

enum { MOST_WEIGHTS = 1 << 20, COLUMNS_CHECKED = 4 };

/* The last matrix of a tensor that is broadcast from the right, as the first of a batch. */
static weft_tensor last_matrix(const weft_tensor *x, int32_t axes) {
    if (!x)
        return (weft_tensor){0};
    weft_tensor matrix = {.type = x->type, .rank = 3};
    int64_t elements = 1;
    for (int32_t i = 0; i < axes && i < x->rank; i++) {
        const int32_t axis = x->rank - 1 - i;
        matrix.shape[2 - i] = x->shape[axis];
        matrix.stride[2 - i] = x->shape[axis] > 1 ? x->stride[axis] : 0;
        elements *= x->shape[axis];
    }
    matrix.data = element_at(x, element_count(x) - elements);
    return matrix;
}

static bool are_same(double x, double y) {
    return x == y || (isnan(x) && isnan(y));
}

static void check_imported(const weft_quantized *q, const weft_tensor *plain, int64_t column,
                           int64_t plain_column) {
    static int32_t groups[MOST_WEIGHTS];
    sample s = {.quantized = *q,
                .codes = last_matrix(q->codes, 2),
                .scales = last_matrix(q->scales, 2),
                .zero_points = last_matrix(q->zero_points, 2),
                .group_index = {.data = q->group_index ? groups : NULL},
                .k = plain->shape[1]};
    if (q->group == 0)
        s.quantized.group = q->encoding == WEFT_ENCODING_MXFP4 ? 32 : s.k;
    const weft_tensor index = last_matrix(q->group_index, 1);
    for (int64_t k = 0; k < s.k; k++) {
        groups[k] = index.data ? (int32_t)value_at(&index, 0, 0, k) : 0;
        REQUIRE(are_same(value_at(plain, 0, k, plain_column), defined_weight(&s, 0, k, column)));
    }
}

/* No encoding errs by more than a quarter of the largest weight, or the least scale. */
static void check_packed(const weft_tensor *given, bool is_quantized, const weft_tensor *plain,
                         int64_t column, int64_t plain_column) {
    const weft_tensor b = last_matrix(given, 2);
    double reach = 0;
    for (int64_t k = 0; k < b.shape[1]; k++)
        reach = fmax(reach, fabs(value_at(&b, 0, k, column)));
    const double allowed = fmax(reach / 4, b.type == WEFT_F16 ? 0x1p-24 : 0x1p-126);
    for (int64_t k = 0; k < b.shape[1]; k++) {
        const double x = value_at(&b, 0, k, column), y = value_at(plain, 0, k, plain_column);
        REQUIRE(is_quantized ? fabs(x - y) <= (x == 0 ? 0 : allowed) : are_same(x, y));
    }
}

static void check_columns(input *in, const weights *w, const weft_tensor *unpacked) {
    const weft_tensor plain = last_matrix(unpacked, 2);
    const bool has_halves = w->options.second_half || w->halves[0].second_half;
    const int64_t n = plain.shape[2], width = has_halves ? n / 2 : n;
    REQUIRE(width > 0);
    for (int64_t i = 0; i < COLUMNS_CHECKED; i++) {
        const int64_t column = i ? (i + draw_size(in) % n) % n : n - 1, half = column / width;
        if (w->values)
            check_packed(half ? w->options.second_half : w->values, w->options.encoding, &plain,
                         column % width, column);
        else
            check_imported(&w->halves[half], &plain, column % width, column);
    }
}

static void unpack(input *in, const weights *w) {
    shape s = {.rank = w->packed.rank};
    memcpy(s.size, w->packed.shape, sizeof s.size);
    const weft_tensor *plain = draw_tensor(in, w->packed.type, s, NUMBERS);
    if (in->all_exist && !check_status("unpack", weft_unpack(&w->packed, plain, &w->options)) &&
        element_count(plain))
        check_columns(in, w, plain);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const weft_type types[] = {WEFT_F32, WEFT_F16, WEFT_BF16, WEFT_F64, WEFT_S8, WEFT_E4M3};
    input in = start_input(data, size, true);
    const weft_type type = DRAW_CHOICE(&in, types);
    const shape batch = draw_batch(&in);
    const int64_t k = draw_size(&in), n = draw_size(&in);
    weights w;
    draw_weights(&in, type, batch, k, n, draw_byte(&in) % 4 == 3, &w);
    if (w.packed.format)
        unpack(&in, &w);
    weft_pack_free(&w.packed);
    return 0;
}
