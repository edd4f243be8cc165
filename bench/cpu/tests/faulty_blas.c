/* A gemm with only the Fortran names, which goes wrong in the way that FAULT names. */
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef void gemm(const char *a_form, const char *b_form, const int *m, const int *n, const int *k,
                  const float *alpha, const float *a, const int *lda, const float *b,
                  const int *ldb, const float *beta, float *c, const int *ldc);
gemm sgemm_;
void dgemm_(void);

static bool has_fault(const char *name) {
    const char *fault = getenv("FAULT");
    return fault && strcmp(fault, name) == 0;
}

void sgemm_(const char *a_form, const char *b_form, const int *m, const int *n, const int *k,
            const float *alpha, const float *a, const int *lda, const float *b, const int *ldb,
            const float *beta, float *c, const int *ldc) {
    static long calls;
    (void)b_form, (void)alpha, (void)beta;
    if (has_fault("crashes"))
        raise(SIGKILL);
    if (calls++ && has_fault("works-once"))
        return;
    const int terms = *k - has_fault("drops-a-term");
    for (int column = 0; column < *n; column++) {
        for (int row = 0; row < *m; row++) {
            float sum = 0;
            for (int i = 0; i < terms; i++)
                sum += a[*a_form == 'T' ? i + row * *lda : row + i * *lda] * b[i + column * *ldb];
            if (row != 5 || column != 7 || !has_fault("skips-an-element"))
                c[row + column * *ldc] = sum;
        }
    }
}

void dgemm_(void) {}
