/* Any BLAS with 32-bit integers: through its CBLAS names, or else its Fortran ones. */
#include "library.h"
#include "routines.h"

#include <stdio.h>

typedef void fortran_gemm(const char *transpose_a, const char *transpose_b, const int *m,
                          const int *n, const int *k, const void *alpha, const void *a,
                          const int *lda, const void *b, const int *ldb, const void *beta, void *c,
                          const int *ldc, size_t transpose_a_length, size_t transpose_b_length);

static void (*cblas_sgemm)(int, int, int, int, int, int, float, const float *, int, const float *,
                           int, float, float *, int);
static void (*cblas_dgemm)(int, int, int, int, int, int, double, const double *, int,
                           const double *, int, double, double *, int);
static fortran_gemm *sgemm, *dgemm;

/* The version strings name the kernels too, which shows up a library that misjudges the CPU. */
static void describe(char version[NOTE_CAPACITY]) {
    const char *(*text)(void);
    const char *(*blis_arch_name)(int);
    int (*blis_arch)(void);
    void (*mkl_version)(char *, int);
    if (library_find("weft_version", &text)) {
        snprintf(version, NOTE_CAPACITY, "weft %s", text());
    } else if (library_find("openblas_get_config", &text)) {
        snprintf(version, NOTE_CAPACITY, "%s", text());
    } else if (library_find("bli_info_get_version_str", &text) &&
               library_find("bli_arch_query_id", &blis_arch) &&
               library_find("bli_arch_string", &blis_arch_name)) {
        snprintf(version, NOTE_CAPACITY, "BLIS %s %s", text(), blis_arch_name(blis_arch()));
    } else if (library_find("MKL_Get_Version_String", &mkl_version)) {
        mkl_version(version, NOTE_CAPACITY - 1);
    }
}

static void open_blas(char version[NOTE_CAPACITY]) {
    if (!library_find("cblas_sgemm", &cblas_sgemm))
        library_require("sgemm_", &sgemm);
    if (!library_find("cblas_dgemm", &cblas_dgemm))
        library_require("dgemm_", &dgemm);
    void (*start_blis)(void);
    if (library_find("bli_init", &start_blis))
        start_blis(); /* or it aborts when asked about BLIS_ARCH_TYPE's kernels */
    describe(version);
}

static bool prepare(product *p, char note[NOTE_CAPACITY]) {
    if (!is_real_gemm(p))
        return prepare_routine(p, note);
    if (p->f64)
        snprintf(note, NOTE_CAPACITY, "%s", cblas_dgemm ? "cblas_dgemm" : "dgemm_");
    else
        snprintf(note, NOTE_CAPACITY, "%s", cblas_sgemm ? "cblas_sgemm" : "sgemm_");
    return true;
}

/* Row-major a @ b is column-major b @ a. */
static void multiply_fortran(const product *p, int64_t times, fortran_gemm *gemm, const void *one,
                             const void *zero) {
    const int m = (int)p->m, n = (int)p->n, k = (int)p->k, ldb = (int)product_b_pitch(p);
    const char *b_form = p->b_transposed ? "T" : "N";
    while (times--)
        gemm(b_form, "N", &n, &m, &k, one, p->b, &ldb, p->a, &k, zero, p->c, &n, 1, 1);
}

static void multiply(const product *p, int64_t times) {
    const int m = (int)p->m, n = (int)p->n, k = (int)p->k, ldb = (int)product_b_pitch(p);
    const int b_form = p->b_transposed ? TRANSPOSE : NO_TRANSPOSE;
    if (!is_real_gemm(p)) {
        call_routine(p, times);
    } else if (p->f64 && cblas_dgemm) {
        while (times--)
            cblas_dgemm(ROW_MAJOR, NO_TRANSPOSE, b_form, m, n, k, 1, p->a, k, p->b, ldb, 0, p->c,
                        n);
    } else if (p->f64) {
        multiply_fortran(p, times, dgemm, &(double){1}, &(double){0});
    } else if (cblas_sgemm) {
        while (times--)
            cblas_sgemm(ROW_MAJOR, NO_TRANSPOSE, b_form, m, n, k, 1, p->a, k, p->b, ldb, 0, p->c,
                        n);
    } else {
        multiply_fortran(p, times, sgemm, &(float){1}, &(float){0});
    }
}

const interface blas_interface = {
    .name = "blas", .open = open_blas, .prepare = prepare, .multiply = multiply};
