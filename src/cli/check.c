#include "check.h"

#include "array.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

enum { FEWEST_SAMPLES = 16 };

/* No activation is steeper than this (GELU reaches 1.13), and each is computed to a few epsilons.
 */
static const long double steepest_slope = 1.2L, activation_epsilons = 8;
/* TF32 keeps 11 bits of each factor; splitting loses the lowest bits of each product. */
static const long double tf32_term_error = 0x1p-9L, split_term_error = 0x1p-20L;
/* A tensor core cuts fp8 terms and sums to so much of the largest, for a block of K or for all. */
static const long double fp8_truncation = 0x1p-13L;

typedef struct number_format {
    long double epsilon, smallest_normal, largest;
} number_format;

static const number_format formats[] = {[WEFT_F32] = {FLT_EPSILON, FLT_MIN, FLT_MAX},
                                        [WEFT_F64] = {DBL_EPSILON, DBL_MIN, DBL_MAX},
                                        [WEFT_F16] = {0x1p-10L, 0x1p-14L, 65504},
                                        [WEFT_BF16] = {0x1p-7L, FLT_MIN, 0x1.FEp127L},
                                        [WEFT_S8] = {0, 0, INT8_MAX},
                                        [WEFT_U8] = {0, 0, UINT8_MAX},
                                        [WEFT_S32] = {0, 0, INT32_MAX}};

/* A true value, and how far from it a correct computation may end up. */
typedef struct estimate {
    long double value, error;
    bool undefined; /* it went through a form like infinity times zero, so anything is right */
} estimate;

static const number_format *sum_format(const operands *host) {
    const bool wide = host->a.type == WEFT_F64 || host->b.type == WEFT_F64 ||
                      host->bias.type == WEFT_F64 || host->c.type == WEFT_F64;
    return &formats[wide ? WEFT_F64 : WEFT_F32];
}

/* One row of a against one column of b. */
typedef struct terms {
    long double sum, magnitude;
    long double a_total, a_largest, b_total, b_largest; /* of magnitudes */
    long double spans; /* of the running total, each times the truncations that it lasted for */
} terms;

static long double error_of_weights(const product *p, const terms *t, long double additions) {
    const number_format *narrow = &formats[p->host.a.type];
    /* Scales and zero points may be applied to partial sums, which those parts then dominate. */
    long double error = 4 * additions * FLT_EPSILON * t->a_total * t->b_largest;
    if (p->host.a.type != WEFT_F32)
        error += narrow->epsilon / 2 * t->magnitude + narrow->smallest_normal * t->a_total;
    if (p->options.precision == WEFT_PRECISION_INT8)
        error += t->a_largest / 250 * t->b_total; /* half of one of 127 steps, and a margin */
    return error;
}

static long double error_of_sum(const product *p, const terms *t, int64_t k) {
    if (is_integer(p->host.a.type))
        return 0;
    /* A whole epsilon for each addition, not half, since matrix units may round toward zero. */
    const number_format *format = sum_format(&p->host);
    const long double additions = (long double)k + 1;
    const long double error =
        additions * (format->epsilon * t->magnitude + format->smallest_normal);
    if (p->quantized_bytes)
        return error + error_of_weights(p, t, additions);
    if (is_fp8(p->host.a.type))
        return error + fp8_truncation * t->spans;
    if (format == &formats[WEFT_F32] && p->options.precision == WEFT_PRECISION_TF32)
        return error + tf32_term_error * t->magnitude;
    if (format == &formats[WEFT_F32] && p->options.precision == WEFT_PRECISION_SPLIT)
        return error + split_term_error * t->magnitude;
    return error;
}

/* Broadcasts the array's first `axes` axes against the indices that come just before `end`. */
static int64_t broadcast_offset(const weft_tensor *array, int32_t axes, const int64_t *end) {
    int64_t offset = 0;
    for (int32_t axis = 0; axis < axes; axis++)
        if (array->shape[axis] != 1)
            offset += end[axis - axes] * array->stride[axis];
    return offset;
}

/* Values along K. */
typedef struct line {
    const weft_tensor *array;
    int64_t start, step;
} line;

static double value_at(line x, int64_t i) {
    return array_get(x.array, x.start + i * x.step);
}

static line row_of(const weft_tensor *a, const int64_t *batch_end) {
    const int64_t row = a->rank > 1 ? batch_end[0] * a->stride[a->rank - 2] : 0;
    return (line){a, broadcast_offset(a, a->rank - 2, batch_end) + row, a->stride[a->rank - 1]};
}

static line column_of(const weft_tensor *b, const int64_t *batch_end, int64_t column) {
    if (b->rank == 1)
        return (line){b, 0, b->stride[0]};
    return (line){b, broadcast_offset(b, b->rank - 2, batch_end) + column * b->stride[b->rank - 1],
                  b->stride[b->rank - 2]};
}

static terms add_terms(const product *p, const int64_t *a_batch_end, const int64_t *b_batch_end,
                       int64_t column) {
    const operands *host = &p->host;
    const line a = row_of(&host->a, a_batch_end), b = column_of(&host->b, b_batch_end, column);
    const int64_t k = host->a.shape[host->a.rank - 1];
    const int64_t run = p->options.precision == WEFT_PRECISION_FAST_FP8 ? k : SCALE_BLOCK;
    terms t = {0};
    long double scale = 1, low = 0, high = 0;
    for (int64_t i = 0; i < k; i++) {
        if (host->a_scales.type && i % SCALE_BLOCK == 0)
            scale = value_at(row_of(&host->a_scales, a_batch_end), i / SCALE_BLOCK) *
                    value_at(column_of(&host->b_scales, b_batch_end, column / SCALE_BLOCK),
                             i / SCALE_BLOCK);
        const long double x = value_at(a, i), y = value_at(b, i);
        t.sum += scale * x * y;
        t.magnitude += fabsl(scale * x * y);
        if (p->quantized_bytes) {
            t.a_total += fabsl(x);
            t.b_total += fabsl(y);
            t.a_largest = fmaxl(t.a_largest, fabsl(x));
            t.b_largest = fmaxl(t.b_largest, fabsl(y));
        } else if (is_fp8(host->a.type)) {
            low = fminl(low, t.sum);
            high = fmaxl(high, t.sum);
            if ((i + 1) % run == 0 || i + 1 == k) {
                const int64_t truncations = i % run + 1 + 2 * (i % run / 32 + 1);
                t.spans += (high - low) * (long double)truncations;
                low = high = t.sum;
            }
        }
    }
    return t;
}

static int64_t group_of(const weft_tensor *sizes, int64_t row) {
    int64_t group = 0;
    while ((row -= (int64_t)array_get(sizes, group)) >= 0)
        group++;
    return group;
}

/* An element of alpha * a @ b + bias. `index` has an entry for each of c's axes. */
static estimate biased_sum(const product *p, const int64_t *index) {
    const weft_tensor *a = &p->host.a, *b = &p->host.b, *bias = &p->host.bias;
    const int64_t *end = index + p->host.c.rank;
    const int64_t *batch_end = end - (a->rank > 1) - (b->rank > 1);
    const bool grouped = p->host.group_sizes.type != 0;
    const int64_t group = grouped ? group_of(&p->host.group_sizes, index[0]) : 0;
    const terms t =
        add_terms(p, batch_end, grouped ? &group + 1 : batch_end, b->rank > 1 ? end[-1] : 0);

    const long double alpha = p->alpha != 0 ? p->alpha : 1;
    const long double added =
        bias->type ? array_get(bias, broadcast_offset(bias, bias->rank, end)) : 0;
    const long double sum = alpha * t.sum + added;
    long double error = alpha * error_of_sum(p, &t, a->shape[a->rank - 1]) +
                        sum_format(&p->host)->epsilon * fabsl(added);
    if (p->alpha != 0) /* it, the sum and their product are each rounded */
        error += 2 * FLT_EPSILON * fabsl(alpha * t.sum);
    return (estimate){sum, isfinite(sum) ? error : 0, false};
}

static long double activation_value(weft_op_kind kind, long double x) {
    switch (kind) {
    case WEFT_OP_GELU:
        return x * erfcl(-x / sqrtl(2)) / 2;
    case WEFT_OP_GELU_TANH:
        return x * (1 + tanhl(sqrtl(2 / acosl(-1)) * (x + 0.044715L * x * x * x))) / 2;
    case WEFT_OP_SILU:
        return x / (1 + expl(-x));
    case WEFT_OP_SIGMOID:
        return 1 / (1 + expl(-x));
    case WEFT_OP_TANH:
        return tanhl(x);
    default:
        return x < 0 ? 0 : x;
    }
}

static estimate activate(const product *p, weft_op_kind kind, estimate x) {
    const long double value = activation_value(kind, x.value);
    const long double scale = 1 + (isfinite(value) ? fabsl(value) : 0);
    const long double own_error =
        kind == WEFT_OP_RELU ? 0 : activation_epsilons * sum_format(&p->host)->epsilon * scale;
    return (estimate){value, steepest_slope * x.error + own_error, isnan(value) && !isnan(x.value)};
}

static estimate multiply(estimate x, estimate y) {
    const long double value = x.value * y.value;
    const long double error = fabsl(x.value) * y.error + (fabsl(y.value) + y.error) * x.error;
    const bool may_be_infinity_times_zero = (isinf(x.value) && fabsl(y.value) <= y.error) ||
                                            (isinf(y.value) && fabsl(x.value) <= x.error);
    return (estimate){value, isfinite(value) ? error : 0,
                      x.undefined || may_be_infinity_times_zero};
}

static estimate reference(const product *p, int64_t position) {
    const weft_tensor *c = &p->host.c;
    int64_t index[WEFT_MAX_RANK] = {0};
    for (int32_t axis = 0; axis < c->rank; axis++)
        index[axis] = position / c->stride[axis] % c->shape[axis];

    estimate result = biased_sum(p, index);
    if (p->activation.kind == WEFT_OP_GATE) {
        index[c->rank - 1] += c->shape[c->rank - 1];
        result = multiply(activate(p, p->activation.activation, result), biased_sum(p, index));
    } else if (p->activation.kind) {
        result = activate(p, p->activation.kind, result);
    }
    const number_format *out = &formats[c->type];
    if (weft_type_bits(c->type) == 8) {
        result.value = fmaxl(fminl(result.value, out->largest), out->largest - UINT8_MAX);
        result.error += 0.5L;
    } else if (isfinite(result.value)) {
        result.error += out->epsilon * fmaxl(fabsl(result.value), out->smallest_normal);
    }
    return result;
}

/* The error as a share of what is allowed: over 1, or NaN, if the value is wrong. */
static long double share_of_bound(double found, estimate right, const number_format *out) {
    if (right.undefined || found == right.value || (isnan(found) && isnan(right.value)))
        return 0;
    if (isinf(found)) {
        /* Right only if the true value is about as large, not if terms overflowed on the way. */
        const long double toward = found > 0 ? right.value : -right.value;
        return toward + fminl(right.error, toward) > out->largest ? 0 : INFINITY;
    }
    return fabsl(found - right.value) / right.error;
}

/* One element of each of `samples` equal stretches, at a scattered place so that no column is
 * favoured. The first and the last element are among them. */
static int64_t sample_position(int64_t sample, int64_t samples, int64_t count) {
    if (sample == samples - 1)
        return count - 1;
    const int64_t length = count / samples, longer = count % samples;
    const uint64_t scattered = ((uint64_t)sample * 0x9E3779B97F4A7C15U) >> 16;
    return sample * length + (sample < longer ? sample : longer) +
           (int64_t)(scattered % (uint64_t)(length + (sample < longer)));
}

static bool refuse_element(const weft_tensor *c, int64_t position, estimate right,
                           reason *verdict) {
    char index[WEFT_MAX_RANK * 22] = "";
    for (int32_t axis = 0; axis < c->rank; axis++)
        snprintf(index + strlen(index), sizeof index - strlen(index), "%s%" PRId64,
                 axis ? ", " : "", position / c->stride[axis] % c->shape[axis]);
    return REFUSE(verdict, "element [%s] is %.17g, but should be within %.2Lg of %.17Lg", index,
                  array_get(c, position), right.error, right.value);
}

bool check_product(const product *p, int64_t most_terms, reason *verdict) {
    const weft_tensor *a = &p->host.a, *c = &p->host.c;
    const int64_t count = array_count(c), k = a->shape[a->rank - 1];
    int64_t samples = most_terms / (k ? k : 1);
    samples = samples < FEWEST_SAMPLES ? FEWEST_SAMPLES : samples;
    samples = samples < count ? samples : count;

    long double worst_share = 0, worst_error = 0;
    for (int64_t sample = 0; sample < samples; sample++) {
        const int64_t position = sample_position(sample, samples, count);
        const estimate right = reference(p, position);
        const double found = array_get(c, position);
        const long double share = share_of_bound(found, right, &formats[c->type]);
        if (!(share <= 1))
            return refuse_element(c, position, right, verdict);
        worst_share = fmaxl(worst_share, share);
        worst_error = fmaxl(worst_error, share * right.error);
    }
    set_reason(verdict,
               "passed on %" PRId64 " of %" PRId64
               " elements; errors up to %.2Lg, and %.2Lf%% of the rounding bound",
               samples, count, worst_error, 100 * worst_share);
    return true;
}
