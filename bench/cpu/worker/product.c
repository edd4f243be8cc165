#include "product.h"

#include "core/half.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

/* On random terms of both signs, any order of summation errs by well under one epsilon of the sum
 * of their magnitudes. The worst-case bound, K epsilons, would let whole terms go missing. */
static const double tolerated_epsilons = 8;

static char complaint[160];

static int64_t random_below(uint64_t *state, int64_t limit) {
    return (int64_t)(next_random(state) >> 33) % limit;
}

static int parts(const product *p) {
    return p->is_complex ? 2 : 1;
}

static double get(const product *p, const void *array, int64_t index) {
    if (has_integers(p))
        return array == p->c                      ? (double)((const int32_t *)array)[index]
               : array == p->a && p->inputs != S8 ? ((const uint8_t *)array)[index]
                                                  : ((const int8_t *)array)[index];
    if (p->inputs && array != p->bias)
        return (p->inputs == F16 ? widen_f16 : widen_bf16)(((const uint16_t *)array)[index]);
    return p->f64 ? ((const double *)array)[index] : ((const float *)array)[index];
}

/* An integer output has no NaN, so a value that no sum comes near stands for it. */
static void set(const product *p, void *array, int64_t index, double value) {
    if (has_integers(p) && array == p->c)
        ((int32_t *)array)[index] = isnan(value) ? INT32_MIN : (int32_t)value;
    else if (p->inputs && array != p->bias)
        ((uint16_t *)array)[index] = (p->inputs == F16 ? narrow_to_f16 : narrow_to_bf16)(value);
    else if (p->f64)
        ((double *)array)[index] = value;
    else
        ((float *)array)[index] = (float)value;
}

static void *allocate(const product *p, int64_t count) {
    const size_t bytes = (size_t)(count * parts(p)) * (p->f64 ? sizeof(double) : sizeof(float));
    const bool huge = p->huge_pages && bytes >= HUGE_PAGE;
    void *array = NULL;
    if (posix_memalign(&array, huge ? HUGE_PAGE : CACHE_LINE, bytes))
        return NULL;
    if (huge)
        madvise(array, bytes, MADV_HUGEPAGE);
    return array;
}

static void fill_uniform(const product *p, void *array, int64_t count, double limit,
                         uint64_t seed) {
    const double scale = limit * 0x1p-63;
    for (int64_t i = 0; i < count * parts(p); i++)
        set(p, array, i, (double)(int64_t)next_random(&seed) * scale);
}

static void fill_bytes(uint8_t *array, int64_t count, int bits, uint64_t seed) {
    for (int64_t i = 0; i < count; i++)
        array[i] = (uint8_t)(next_random(&seed) >> (64 - bits));
}

static int64_t b_index(const product *p, int64_t k, int64_t column) {
    return parts(p) * (p->b_transposed ? column * p->k + k : k * p->n + column);
}

static double a_part(const product *p, int64_t row, int64_t k, int part) {
    return p->routine == SYRK ? get(p, p->b, b_index(p, k, row) + part)
                              : get(p, p->a, parts(p) * (row * p->k + k) + part);
}

/* `part` is 1 for an imaginary part. */
static sample reference(const product *p, int64_t row, int64_t column, int part) {
    if (p->routine == SYRK && row > column) {
        const int64_t lower_row = row;
        row = column;
        column = lower_row;
    }
    long double sum = p->bias_gelu ? get(p, p->bias, column) : 0;
    long double magnitude = fabsl(sum);
    for (int64_t i = 0; i < p->k; i++) {
        for (int of_a = 0; of_a < parts(p); of_a++) {
            const int of_b = of_a ^ part;
            const long double term =
                (long double)a_part(p, row, i, of_a) * get(p, p->b, b_index(p, i, column) + of_b);
            sum += of_a && of_b ? -term : term;
            magnitude += fabsl(term);
        }
    }
    if (p->bias_gelu)
        sum *= erfcl(-sum / sqrtl(2)) / 2;
    /* On syrk's diagonal the terms are squares, and their errors add up like a random walk. */
    const double epsilons =
        tolerated_epsilons + (p->routine == SYRK && row == column ? sqrt((double)p->k) : 0);
    const double epsilon = has_integers(p) ? 0 : p->f64 ? DBL_EPSILON : FLT_EPSILON;
    const double narrowing = p->inputs == F16 ? 0x1p-11 : p->inputs == BF16 ? 0x1p-8 : 0;
    return (sample){(row * p->n + column) * parts(p) + part, (double)sum,
                    epsilons * epsilon * (double)magnitude + narrowing * fabs((double)sum)};
}

/* Edge tiles are where kernels go wrong, so the last row and column get a fixed share. */
static void choose_samples(product *p) {
    uint64_t seed = 4;
    p->samples[0] = reference(p, 0, 0, 0);
    p->samples[1] = reference(p, p->m - 1, p->n - 1, parts(p) - 1);
    for (int i = 2; i < SAMPLE_COUNT; i++) {
        const int64_t row = i % 8 == 0 ? p->m - 1 : random_below(&seed, p->m);
        const int64_t column = i % 8 == 1 ? p->n - 1 : random_below(&seed, p->n);
        p->samples[i] = reference(p, row, column, i / 8 % parts(p));
    }
}

bool product_create(product *p) {
    p->a = allocate(p, p->m * p->k);
    p->b = allocate(p, p->k * p->n);
    p->c = allocate(p, p->m * p->n);
    p->bias = allocate(p, p->n);
    if (!p->a || !p->b || !p->c || !p->bias)
        return false;
    if (has_integers(p)) {
        fill_bytes(p->a, p->m * p->k, p->inputs == U7 ? 7 : 8, 1);
        fill_bytes(p->b, p->k * p->n, 8, 2);
    } else {
        /* Sums get unit variance, as a trained layer's have, so an activation sees usual values. */
        fill_uniform(p, p->a, p->m * p->k, 3 / sqrt((double)p->k), 1);
        fill_uniform(p, p->b, p->k * p->n, 1, 2);
        fill_uniform(p, p->bias, p->n, 1, 3);
    }
    for (int64_t i = 0; i < p->m * p->n * parts(p); i++)
        set(p, p->c, i, NAN);
    choose_samples(p);
    return true;
}

void product_take_decoded_weights(product *p) {
    enum { SHORTEST_RUN = 16 }; /* each has a largest value of 127 steps */
    uint64_t seed = 1;
    for (int64_t i = 0; i < p->m * p->k; i++) {
        const int64_t steps = i % p->k % SHORTEST_RUN ? random_below(&seed, 255) - 127 : 127;
        set(p, p->a, i, (double)steps * 0x1p-12);
    }
    choose_samples(p);
}

int64_t product_copies(const product *p, int64_t bytes) {
    const int64_t copies = (p->rotated_bytes + bytes - 1) / bytes;
    return copies < 1 ? 1 : copies < MOST_COPIES ? copies : MOST_COPIES;
}

void product_free(product *p) {
    free(p->a);
    free(p->b);
    free(p->c);
    free(p->bias);
    p->a = p->b = p->c = p->bias = NULL;
}

void product_spoil(const product *p) {
    for (int i = 0; i < SAMPLE_COUNT; i++)
        set(p, p->c, p->samples[i].index, NAN);
}

const char *product_check_samples(const product *p) {
    for (const sample *s = p->samples; s < p->samples + SAMPLE_COUNT; s++) {
        const double found = get(p, p->c, s->index);
        if (!(fabs(found - s->value) <= s->tolerance)) {
            snprintf(complaint, sizeof complaint, "c[%" PRId64 ", %" PRId64 "] is %.17g, not %.17g",
                     s->index / parts(p) / p->n, s->index / parts(p) % p->n, found, s->value);
            return complaint;
        }
    }
    return NULL;
}

const char *product_check_all_written(const product *p) {
    for (int64_t i = 0; i < p->m * p->n; i++) {
        const bool is_wanted = p->routine != SYRK || i % p->n >= i / p->n;
        const double first = get(p, p->c, i * parts(p));
        if (is_wanted &&
            (has_integers(p) ? first == INT32_MIN
                             : !isfinite(first + get(p, p->c, (i + 1) * parts(p) - 1)))) {
            snprintf(complaint, sizeof complaint,
                     "c[%" PRId64 ", %" PRId64 "] is unwritten or not finite", i / p->n, i % p->n);
            return complaint;
        }
    }
    return NULL;
}
