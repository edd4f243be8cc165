#include "factor.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORK_PER_COLUMN = 256 }; /* more than any block size */

static void (*dgetrf)(const int *m, const int *n, double *a, const int *lda, int *pivots,
                      int *info);
static void (*dgeqrf)(const int *m, const int *n, double *a, const int *lda, double *tau,
                      double *work, const int *work_length, int *info);
static int *pivots;
static double *work;

bool prepare_factorisation(const product *p, char note[NOTE_CAPACITY]) {
    const bool found = p->f64 && !p->is_complex && library_find("dgetrf_", &dgetrf) &&
                       library_find("dgeqrf_", &dgeqrf);
    snprintf(note, NOTE_CAPACITY, "%s",
             !found             ? "LU and QR need f64 and a LAPACK"
             : p->routine == LU ? "dgetrf_"
                                : "dgeqrf_");
    free(pivots);
    free(work);
    pivots = calloc((size_t)p->n, sizeof *pivots);
    work = calloc((size_t)p->n * (WORK_PER_COLUMN + 1), sizeof *work);
    if (!pivots || !work)
        fail("the workspace does not fit in memory");
    return found;
}

void factorise(const product *p) {
    const int n = (int)p->n, work_length = n * WORK_PER_COLUMN;
    int info;
    memcpy(p->c, p->b, (size_t)(p->n * p->n) * sizeof(double));
    if (p->routine == LU)
        dgetrf(&n, &n, p->c, &n, pivots, &info);
    else
        dgeqrf(&n, &n, p->c, &n, work + work_length, work, &work_length, &info);
}

/* The row of b that the exchanges have brought here. */
static int64_t row_before_pivoting(int64_t row, int64_t n) {
    for (int64_t step = n - 1; step >= 0; step--) {
        const int64_t other = pivots[step] - 1;
        row = row == step ? other : row == other ? step : row;
    }
    return row;
}

/* Element (i, j) of L U - P b, or of R^T R - b^T b, in column-major order. */
static double residual(const product *p, int64_t i, int64_t j) {
    const double *b = p->b, *c = p->c;
    const int64_t n = p->n;
    double sum = p->routine == LU ? -b[row_before_pivoting(i, n) + j * n] : 0;
    for (int64_t k = 0; p->routine == QR && k < n; k++)
        sum -= b[k + i * n] * b[k + j * n];
    for (int64_t k = 0; k <= i && k <= j; k++)
        sum += (p->routine == QR ? c[k + i * n] : k == i ? 1 : c[i + k * n]) * c[k + j * n];
    return sum;
}

/* b's elements are at most 1, and rounding errors grow like the number of terms. */
const char *check_factors(const product *p) {
    const double tolerance = 32 * (double)p->n * DBL_EPSILON;
    for (const sample *s = p->samples; s < p->samples + SAMPLE_COUNT; s++)
        if (!(fabs(residual(p, s->index % p->n, s->index / p->n)) <= tolerance))
            return "the factors do not multiply to the matrix";
    return NULL;
}
