#include "sums.h"

#include <stdlib.h>

#include "support/number.h"
#include "support/random.h"
#include "weights.h"

enum { PUBLISHED_RUN = 256, FP8_PROMOTION = 128 };

/* ---- The vectors ----------------------------------------------------------------------------- */

static void read_vector(const trial *t, bool by_column, int64_t index, int64_t k, double *vector) {
    const array *x = by_column ? &t->b : &t->a,
                *scaling = &t->sides[by_column ? B_SCALING : A_SCALING];
    const int64_t width = x->size[COLUMN], line = by_column ? index / width * k : index;
    const int64_t column = by_column ? index % width : 0;
    for (int64_t p = 0; p < k; p++)
        vector[p] = x->values[line * width + column + (by_column ? p * width : p)];
    if (!scaling->type || k == 0)
        return;

    int64_t stride[AXES];
    value_strides(scaling, 0, stride);
    const double *first = scaling->values + line_start(x->size, stride, line) +
                          column / (is_fp8(x->type) ? SCALE_BLOCK : 1) * stride[COLUMN];
    for (int64_t p = 0; p < k; p++) {
        const double value = first[p / SCALE_BLOCK * stride[by_column ? ROW : COLUMN]];
        vector[p] = is_fp8(x->type) ? vector[p] * value : vector[p] - value;
    }
}

static vectors find_vectors(const trial *t, bool by_column, int64_t k) {
    const array *x = by_column ? &t->b : &t->a;
    int64_t count = x->size[by_column ? COLUMN : ROW];
    for (int32_t axis = 0; axis < BATCH_AXES; axis++)
        count *= x->size[axis];
    vectors found = {.kind = host_allocate(count, sizeof(int64_t)),
                     .values = host_allocate(count * k, sizeof(double))};
    const int64_t slot_count = 2 * count + 1;
    int64_t *slots = host_allocate(slot_count, sizeof(int64_t)); /* a kind plus one */
    for (int64_t i = 0; i < count; i++) {
        double *vector = found.values + found.kind_count * k;
        read_vector(t, by_column, i, k, vector);
        uint64_t hash = 0;
        for (int64_t p = 0; p < k; p++)
            hash += mix(bits_of(vector[p]), p);
        int64_t slot = (int64_t)(hash % (uint64_t)slot_count);
        while (slots[slot] &&
               memcmp(found.values + (slots[slot] - 1) * k, vector, k * sizeof(double)) != 0)
            slot = (slot + 1) % slot_count;
        if (!slots[slot])
            slots[slot] = ++found.kind_count;
        found.kind[i] = slots[slot] - 1;
    }
    free(slots);
    return found;
}

/* Half a step of 8 bits on the row's scale, which no block's exceeds. The row's largest values are
 * their blocks' largest too, and those and zeros are exact. */
static void allow_quantizing(const double *row, int64_t k, double *slack) {
    double largest = 0;
    for (int64_t p = 0; p < k; p++)
        largest = fmax(largest, fabs(row[p]));
    for (int64_t p = 0; p < k; p++)
        slack[p] = row[p] == 0 || fabs(row[p]) == largest ? 0 : largest / 254 * (1 + 0x1p-14);
}

/* Rounding once to the activations' type, where a matrix unit may flush what is subnormal. */
static void allow_rounding(const double *weights, int64_t count, weft_type type, double *slack) {
    for (int64_t i = 0; i < count; i++) {
        const bool subnormal = type == WEFT_F16 && fabs(weights[i]) < 0x1p-14;
        slack[i] = fabs(weights[i] - (subnormal ? 0 : narrow(type, weights[i])));
    }
}

static void find_slack(sums *s) {
    const trial *t = s->trial;
    s->rows.slack = host_allocate(s->rows.kind_count * s->k, sizeof(double));
    s->columns.slack = host_allocate(s->columns.kind_count * s->k, sizeof(double));
    for (int64_t i = 0; t->precision == WEFT_PRECISION_INT8 && i < s->rows.kind_count; i++)
        allow_quantizing(s->rows.values + i * s->k, s->k, s->rows.slack + i * s->k);
    allow_rounding(s->columns.values, s->columns.kind_count * s->k, t->a.type, s->columns.slack);
}

/* ---- One sum of each family ------------------------------------------------------------------ */

static double sum_in_published_order(weft_type type, const double *x, const double *y, int64_t k) {
    double total = 0;
    for (int64_t start = 0; start < k; start += PUBLISHED_RUN) {
        double run = 0;
        for (int64_t p = start; p < k && p < start + PUBLISHED_RUN; p++)
            run = type == WEFT_F64 ? fma(x[p], y[p], run)
                                   : fmaf((float)x[p], (float)y[p], (float)run);
        total = type == WEFT_F64 ? total + run : (float)total + (float)run;
    }
    return total;
}

/* Carries the rounding error of every product and addition: as good as twice f64's precision. */
static double compensated_sum(const double *x, const double *y, int64_t k) {
    double sum = 0, lost = 0;
    for (int64_t p = 0; p < k; p++) {
        const double product = x[p] * y[p], next = sum + product, added = next - sum;
        lost += fma(x[p], y[p], -product) + (sum - (next - added)) + (product - added);
        sum = next;
    }
    return sum + lost;
}

static estimate sum_of_floats(const sums *s, const double *x, const double *y) {
    const bool real = s->trial->contents == REALS;
    if (real && s->published_order)
        return (estimate){sum_in_published_order(s->rounding.type, x, y, s->k), 0};
    double sum = 0, magnitude = 0;
    for (int64_t p = 0; p < s->k; p++) {
        sum += x[p] * y[p];
        magnitude += fabs(x[p] * y[p]);
    }
    if (real && s->rounding.type == WEFT_F64)
        sum = compensated_sum(x, y, s->k);
    return (estimate){sum, real ? s->relative_error * magnitude : 0};
}

static estimate sum_of_integers(const sums *s, const double *x, const double *y) {
    uint32_t sum = 0;
    for (int64_t p = 0; p < s->k; p++)
        sum += (uint32_t)(int32_t)x[p] * (uint32_t)(int32_t)y[p];
    const double exact = (int32_t)sum;
    return (estimate){s->trial->c.type == WEFT_S32 ? exact : (float)exact, 0};
}

/* Between promotions to f32, a tensor core keeps 14 bits from the top of its largest operand. No
 * term and no sum of neighbours is larger than the span of the running total. */
static estimate sum_of_fp8(const sums *s, const double *x, const double *y) {
    const bool fast = s->trial->precision == WEFT_PRECISION_FAST_FP8;
    const int64_t run = fast ? s->k : FP8_PROMOTION;
    estimate sum = sum_of_floats(s, x, y);
    for (int64_t start = 0; start < s->k && isfinite(sum.value); start += run) {
        double total = 0, low = 0, high = 0;
        int64_t p = start;
        for (; p < s->k && p < start + run; p++) {
            total += x[p] * y[p];
            low = total < low ? total : low;
            high = total > high ? total : high;
        }
        const int64_t truncations = (p - start) + 2 * ((p - start + 31) / 32);
        if (s->trial->contents == REALS || (fast && high - low >= 0x1p13))
            sum.error += (double)truncations * 0x1p-13 * (high - low);
    }
    return sum;
}

/* Kernels may apply scales and zero points to partial sums, so rounding is measured against the
 * reach of those parts and not against the weights, in which they may cancel. */
static estimate sum_of_quantized(const sums *s, int64_t row, int64_t column) {
    const trial *t = s->trial;
    const double *x = s->rows.values + row * s->k, *x_slack = s->rows.slack + row * s->k;
    const double *y = s->columns.values + column * s->k,
                 *y_slack = s->columns.slack + column * s->k;
    double sum = 0, slack = 0, row_total = 0;
    for (int64_t p = 0; p < s->k; p++) {
        sum += x[p] * y[p];
        slack += x_slack[p] * (fabs(y[p]) + y_slack[p]) + fabs(x[p]) * y_slack[p];
        row_total += fabs(x[p]);
    }
    if (t->precision == WEFT_PRECISION_INT8 || row_total >= exact_row_limit(t))
        slack += s->relative_error * row_total * weight_reach(&t->weights);
    return (estimate){sum, isfinite(sum) ? slack : 0};
}

static estimate form_sum(const sums *s, int64_t row, int64_t column) {
    const double *x = s->rows.values + row * s->k, *y = s->columns.values + column * s->k;
    switch (trial_family(s->trial)) {
    case FLOATS:
        return sum_of_floats(s, x, y);
    case FP8:
        return sum_of_fp8(s, x, y);
    case QUANTIZED:
        return sum_of_quantized(s, row, column);
    default:
        return sum_of_integers(s, x, y);
    }
}

/* ---- All of a trial's ------------------------------------------------------------------------ */

static double relative_error_of_sums(const trial *t, const target *device, const rounding *r) {
    const double unit = r->type == WEFT_F64 ? 0x1p-53 : r->unit;
    const bool scaled = t->weights.encoding || t->sides[A_SCALING].type;
    /* Tensor cores truncate, both when they align the terms and when they add them. Arm's bf16
     * instructions round to odd. */
    const double each = !device->is_cpu ? 4 : t->a.type == WEFT_BF16 ? 2 : 1;
    const double roundings = (double)(t->k + (scaled ? 8 : 2)) * each;
    double error = roundings * unit / (1 - roundings * unit);
    if (r->type == WEFT_F32 && t->precision == WEFT_PRECISION_TF32)
        error += 0x1p-10 * ((t->a.type == WEFT_F32) + (t->b.type == WEFT_F32)) + 0x1p-20;
    if (r->type == WEFT_F32 && t->precision == WEFT_PRECISION_SPLIT)
        error += 32 * unit;
    return error;
}

sums sums_create(const trial *t, const target *device) {
    const weft_type type = trial_accumulator(t);
    sums s = {.trial = t,
              .rounding = rounding_of(type),
              .k = t->a.values ? t->k : 0,
              .published_order = t->reproducible && t->a.type == type && t->b.type == type &&
                                 t->precision == WEFT_PRECISION_FULL};
    s.relative_error = relative_error_of_sums(t, device, &s.rounding);
    s.rows = find_vectors(t, false, s.k);
    s.columns = find_vectors(t, true, s.k);
    if (t->weights.encoding)
        find_slack(&s);

    const int64_t pairs = s.rows.kind_count * s.columns.kind_count;
    if (t->variety || pairs < t->c.count * (trial_gate(t) < 0 ? 1 : 2)) {
        s.remembered = host_allocate(pairs, sizeof *s.remembered);
        s.known = host_allocate(pairs, sizeof *s.known);
    }
    return s;
}

estimate sum_at(const sums *s, int64_t row, int64_t column) {
    const int64_t i = s->rows.kind[row], j = s->columns.kind[column];
    const int64_t pair = i * s->columns.kind_count + j;
    if (!s->known)
        return form_sum(s, i, j);
    if (!s->known[pair])
        s->remembered[pair] = form_sum(s, i, j);
    s->known[pair] = true;
    return s->remembered[pair];
}

static void vectors_free(vectors *v) {
    free(v->kind);
    free(v->values);
    free(v->slack);
}

void sums_free(sums *s) {
    vectors_free(&s->rows);
    vectors_free(&s->columns);
    free(s->remembered);
    free(s->known);
}
