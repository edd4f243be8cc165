#include "sample.h"

#include <complex.h>
#include <inttypes.h>
#include <stdlib.h>

#include "support/harness.h"

static int64_t size_of(weft_type type) {
    return weft_type_bits(type) / 8;
}

static bool is_complex(weft_type type) {
    return type == WEFT_C64 || type == WEFT_C128;
}

static char *address(weft_type type, weft_gemm_matrix x, int64_t row, int64_t column) {
    return (char *)x.data + (row * x.row_stride + column * x.column_stride) * size_of(type);
}

static double complex load(weft_type type, const void *at) {
    return type == WEFT_F32   ? *(const float *)at
           : type == WEFT_F64 ? *(const double *)at
           : type == WEFT_C64 ? *(const float complex *)at
                              : *(const double complex *)at;
}

static void store(weft_type type, void *at, double complex value) {
    if (type == WEFT_F32)
        *(float *)at = (float)creal(value);
    else if (type == WEFT_F64)
        *(double *)at = creal(value);
    else if (type == WEFT_C64)
        *(float complex *)at = (float complex)value;
    else
        *(double complex *)at = value;
}

static bool is_wanted(uint32_t flags, int64_t row, int64_t column) {
    return flags & WEFT_GEMM_UPPER ? column >= row : !(flags & WEFT_GEMM_LOWER) || column <= row;
}

static double complex factor(weft_type type, const double parts[2]) {
    return parts[0] + (is_complex(type) ? parts[1] : 0) * I;
}

/* Never zero, so that a dropped term shows. */
static double random_part(rng *r, bool whole) {
    const double odd = (double)(random_bits(r) >> 61) * 2 - 7;
    return whole ? odd : odd / 11;
}

/* The storage ends with the last element, so that a sanitizer sees any access beyond it. */
static weft_gemm_matrix lay_out(rng *r, weft_type type, int64_t rows, int64_t columns,
                                storage *result) {
    const bool by_rows = one_in(r, 2);
    const int64_t lines = by_rows ? rows : columns, length = by_rows ? columns : rows;
    const int64_t step = one_in(r, 6) ? 2 : 1;
    const int64_t pitch = length * step + (one_in(r, 2) ? random_between(r, 1, 5) : 0);
    const int64_t last_line = lines ? (lines - 1) * pitch : 0;
    const int64_t last_step = length ? (length - 1) * step : 0;
    const bool lines_reversed = one_in(r, 8), steps_reversed = one_in(r, 8);

    /* A complex operand is aligned only like its parts. */
    const int64_t skew = is_complex(type) && one_in(r, 2) ? size_of(type) / 2 : 0;
    result->bytes = (size_t)(skew + (last_line + last_step + 1) * size_of(type));
    result->memory = malloc(result->bytes);
    CHECK(result->memory);
    memset(result->memory, 0xFF, result->bytes);
    char *first = result->memory + skew +
                  (lines_reversed * last_line + steps_reversed * last_step) * size_of(type);
    const int64_t outer = lines_reversed ? -pitch : pitch, inner = steps_reversed ? -step : step;
    return (weft_gemm_matrix){first, by_rows ? outer : inner, by_rows ? inner : outer};
}

static void fill(rng *r, weft_type type, weft_gemm_matrix x, int64_t rows, int64_t columns,
                 uint32_t flags, bool whole) {
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < columns; column++) {
            const double re = random_part(r, whole), im = random_part(r, whole);
            if (is_wanted(flags, row, column))
                store(type, address(type, x, row, column), re + im * I);
        }
    }
}

sample sample_create(rng *r, weft_gemm_call call, bool whole_numbers) {
    sample s = {.call = call};
    weft_gemm_call *g = &s.call;
    g->size = sizeof *g;
    g->a = lay_out(r, g->type, g->m, g->k, &s.a);
    g->b = lay_out(r, g->type, g->k, g->n, &s.b);
    g->c = lay_out(r, g->type, g->m, g->n, &s.c);
    if (factor(g->type, g->alpha) != 0) {
        fill(r, g->type, g->a, g->m, g->k, 0, whole_numbers);
        fill(r, g->type, g->b, g->k, g->n, 0, whole_numbers);
    }
    if (factor(g->type, g->beta) != 0)
        fill(r, g->type, g->c, g->m, g->n, g->flags, whole_numbers);
    s.old_c = malloc(s.c.bytes);
    CHECK(s.old_c);
    memcpy(s.old_c, s.c.memory, s.c.bytes);
    return s;
}

void sample_free(sample *s) {
    free(s->a.memory);
    free(s->b.memory);
    free(s->c.memory);
    free(s->old_c);
}

weft_status sample_run(const sample *s, const weft_options *options) {
    memcpy(s->c.memory, s->old_c, s->c.bytes);
    return weft_gemm(&s->call, options);
}

/* `lines` vectors of k terms each, for the caller to free. */
static double complex *dense_terms(const weft_gemm_call *g, weft_gemm_matrix x, int64_t lines,
                                   uint32_t conjugation) {
    double complex *terms = malloc((size_t)(lines * g->k + 1) * sizeof *terms);
    CHECK(terms);
    for (int64_t line = 0; line < lines; line++) {
        for (int64_t k = 0; k < g->k; k++) {
            const double complex term = load(g->type, address(g->type, x, line, k));
            terms[line * g->k + k] = g->flags & conjugation ? conj(term) : term;
        }
    }
    return terms;
}

static double complex sum_of_products(const double complex *x, const double complex *y, int64_t k) {
    double re = 0, im = 0; /* by parts, as C's own product is slow in its care for infinities */
    for (int64_t i = 0; i < k; i++) {
        re += creal(x[i]) * creal(y[i]) - cimag(x[i]) * cimag(y[i]);
        im += creal(x[i]) * cimag(y[i]) + cimag(x[i]) * creal(y[i]);
    }
    return re + im * I;
}

_Noreturn static void fail_sample(const weft_gemm_call *g, const weft_options *options,
                                  const char *what, int64_t where) {
    FAIL("%s %" PRId64 "x%" PRId64 "x%" PRId64 ", flags %u, strides (%" PRId64 ", %" PRId64
         ") (%" PRId64 ", %" PRId64 ") (%" PRId64 ", %" PRId64
         "), alpha %g%+gi, beta %g%+gi, kernel %s, %d threads: %s %" PRId64,
         weft_type_name(g->type), g->m, g->n, g->k, g->flags, g->a.row_stride, g->a.column_stride,
         g->b.row_stride, g->b.column_stride, g->c.row_stride, g->c.column_stride, g->alpha[0],
         g->alpha[1], g->beta[0], g->beta[1], options->kernel ? options->kernel : "any",
         options->threads, what, where);
}

void sample_check(const sample *s, const weft_options *options) {
    const weft_gemm_call *g = &s->call;
    const weft_gemm_matrix b_transposed = {g->b.data, g->b.column_stride, g->b.row_stride};
    double complex *a = dense_terms(g, g->a, g->m, WEFT_GEMM_CONJUGATE_A);
    double complex *b = dense_terms(g, b_transposed, g->n, WEFT_GEMM_CONJUGATE_B);
    const double complex alpha = factor(g->type, g->alpha), beta = factor(g->type, g->beta);
    char *expected = malloc(s->c.bytes);
    CHECK(expected);
    memcpy(expected, s->old_c, s->c.bytes);
    for (int64_t row = 0; row < g->m; row++) {
        for (int64_t column = 0; column < g->n; column++) {
            if (!is_wanted(g->flags, row, column))
                continue;
            const char *found = address(g->type, g->c, row, column);
            char *old = expected + (found - s->c.memory);
            double complex right = beta == 0 ? 0 : beta * load(g->type, old);
            if (alpha != 0)
                right += alpha * sum_of_products(a + row * g->k, b + column * g->k, g->k);
            if (load(g->type, found) != right)
                fail_sample(g, options, "wrong element", row * g->n + column);
            memcpy(old, found, (size_t)size_of(g->type)); /* zeros may have either sign */
        }
    }
    for (size_t byte = 0; byte < s->c.bytes; byte++)
        if (expected[byte] != s->c.memory[byte])
            fail_sample(g, options, "overwritten byte", (int64_t)byte);
    free(a);
    free(b);
    free(expected);
}
