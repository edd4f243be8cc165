/* The Fortran and CBLAS signatures, compiled for each type and each width of integer. Fortran's
 * hidden string lengths come last and are not needed, so C callers may leave them out. */
#include "names.h"

INLINE number number_at(const real *parts) {
    return (number){parts[0], IS_COMPLEX ? parts[1] : 0};
}

/* CBLAS passes real numbers by value and complex ones by address. */
#if IS_COMPLEX
typedef const real *cblas_number;
#define NUMBER(argument) number_at(argument)
#else
typedef real cblas_number;
#define NUMBER(argument) ((number){argument, 0})
#endif

INLINE bool is_letter(const char *given, char capital) {
    return (*given & ~('a' - 'A')) == capital;
}

INLINE int form_named(const char *letter) {
    return is_letter(letter, 'N')   ? AS_IS
           : is_letter(letter, 'T') ? TRANSPOSE
           : is_letter(letter, 'C') ? CONJUGATE_TRANSPOSE
           : is_letter(letter, 'R') ? CONJUGATE
                                    : 0;
}

static void fortran_gemm(const char *a_form, const char *b_form, const integer *m, const integer *n,
                         const integer *k, const real *alpha, const real *a, const integer *lda,
                         const real *b, const integer *ldb, const real *beta, real *c,
                         const integer *ldc) {
    static const entry_point entry = ENTRY_POINT(gemm, false);
    gemm(&entry, COLUMN_MAJOR, *m, *n, *k, number_at(alpha), (matrix){a, *lda, form_named(a_form)},
         (matrix){b, *ldb, form_named(b_form)}, number_at(beta), (matrix){c, *ldc, AS_IS}, NULL);
}
EXPORT_FORTRAN(gemm);

static void cblas_gemm(int layout, int a_form, int b_form, integer m, integer n, integer k,
                       cblas_number alpha, const real *a, integer lda, const real *b, integer ldb,
                       cblas_number beta, real *c, integer ldc) {
    static const entry_point entry = ENTRY_POINT(gemm, true);
    gemm(&entry, layout, m, n, k, NUMBER(alpha), (matrix){a, lda, a_form}, (matrix){b, ldb, b_form},
         NUMBER(beta), (matrix){c, ldc, AS_IS}, NULL);
}
EXPORT_CBLAS(gemm);

static void fortran_gemm_batch_strided(const char *a_form, const char *b_form, const integer *m,
                                       const integer *n, const integer *k, const real *alpha,
                                       const real *a, const integer *lda, const integer *a_stride,
                                       const real *b, const integer *ldb, const integer *b_stride,
                                       const real *beta, real *c, const integer *ldc,
                                       const integer *c_stride, const integer *count) {
    static const entry_point entry = ENTRY_POINT(gemm_batch_strided, false);
    gemm(&entry, COLUMN_MAJOR, *m, *n, *k, number_at(alpha), (matrix){a, *lda, form_named(a_form)},
         (matrix){b, *ldb, form_named(b_form)}, number_at(beta), (matrix){c, *ldc, AS_IS},
         &(batch){*count, *a_stride, *b_stride, *c_stride});
}
EXPORT_FORTRAN(gemm_batch_strided);

static void cblas_gemm_batch_strided(int layout, int a_form, int b_form, integer m, integer n,
                                     integer k, cblas_number alpha, const real *a, integer lda,
                                     integer a_stride, const real *b, integer ldb, integer b_stride,
                                     cblas_number beta, real *c, integer ldc, integer c_stride,
                                     integer count) {
    static const entry_point entry = ENTRY_POINT(gemm_batch_strided, true);
    gemm(&entry, layout, m, n, k, NUMBER(alpha), (matrix){a, lda, a_form}, (matrix){b, ldb, b_form},
         NUMBER(beta), (matrix){c, ldc, AS_IS}, &(batch){count, a_stride, b_stride, c_stride});
}
EXPORT_CBLAS(gemm_batch_strided);

static void fortran_gemv(const char *form, const integer *m, const integer *n, const real *alpha,
                         const real *a, const integer *lda, const real *x, const integer *x_step,
                         const real *beta, real *y, const integer *y_step) {
    static const entry_point entry = ENTRY_POINT(gemv, false);
    gemv(&entry, COLUMN_MAJOR, *m, *n, number_at(alpha), (matrix){a, *lda, form_named(form)},
         (vector){x, *x_step}, number_at(beta), (vector){y, *y_step});
}
EXPORT_FORTRAN(gemv);

static void cblas_gemv(int layout, int form, integer m, integer n, cblas_number alpha,
                       const real *a, integer lda, const real *x, integer x_step, cblas_number beta,
                       real *y, integer y_step) {
    static const entry_point entry = ENTRY_POINT(gemv, true);
    gemv(&entry, layout, m, n, NUMBER(alpha), (matrix){a, lda, form}, (vector){x, x_step},
         NUMBER(beta), (vector){y, y_step});
}
EXPORT_CBLAS(gemv);

static void fortran_syrk(const char *part, const char *form, const integer *n, const integer *k,
                         const real *alpha, const real *a, const integer *lda, const real *beta,
                         real *c, const integer *ldc) {
    static const entry_point entry = ENTRY_POINT(syrk, false);
    const int triangle = is_letter(part, 'U') ? UPPER : is_letter(part, 'L') ? LOWER : 0;
    syrk(&entry, COLUMN_MAJOR, triangle, *n, *k, number_at(alpha),
         (matrix){a, *lda, form_named(form)}, number_at(beta), (matrix){c, *ldc, AS_IS});
}
EXPORT_FORTRAN(syrk);

static void cblas_syrk(int layout, int triangle, int form, integer n, integer k, cblas_number alpha,
                       const real *a, integer lda, cblas_number beta, real *c, integer ldc) {
    static const entry_point entry = ENTRY_POINT(syrk, true);
    syrk(&entry, layout, triangle, n, k, NUMBER(alpha), (matrix){a, lda, form}, NUMBER(beta),
         (matrix){c, ldc, AS_IS});
}
EXPORT_CBLAS(syrk);

/* No argument of a dot product can be invalid. */
static const entry_point dot_entry = ENTRY_POINT(dot, false);

#if IS_COMPLEX

/* Returned by value, as gfortran and flang do. */
typedef BY_LETTER(, , float, double) _Complex complex_value;

static void cblas_dotu_sub(integer n, const real *x, integer x_step, const real *y, integer y_step,
                           void *sum) {
    dot(&dot_entry, 0, n, (vector){x, x_step}, (vector){y, y_step}, sum);
}
EXPORT_CBLAS(dotu_sub);

static void cblas_dotc_sub(integer n, const real *x, integer x_step, const real *y, integer y_step,
                           void *sum) {
    dot(&dot_entry, WEFT_GEMM_CONJUGATE_A, n, (vector){x, x_step}, (vector){y, y_step}, sum);
}
EXPORT_CBLAS(dotc_sub);

static complex_value fortran_dotu(const integer *n, const real *x, const integer *x_step,
                                  const real *y, const integer *y_step) {
    complex_value sum = 0;
    cblas_dotu_sub(*n, x, *x_step, y, *y_step, &sum);
    return sum;
}
EXPORT_FORTRAN(dotu);

static complex_value fortran_dotc(const integer *n, const real *x, const integer *x_step,
                                  const real *y, const integer *y_step) {
    complex_value sum = 0;
    cblas_dotc_sub(*n, x, *x_step, y, *y_step, &sum);
    return sum;
}
EXPORT_FORTRAN(dotc);

#else

static real cblas_dot(integer n, const real *x, integer x_step, const real *y, integer y_step) {
    real sum = 0;
    dot(&dot_entry, 0, n, (vector){x, x_step}, (vector){y, y_step}, &sum);
    return sum;
}
EXPORT_CBLAS(dot);

static real fortran_dot(const integer *n, const real *x, const integer *x_step, const real *y,
                        const integer *y_step) {
    return cblas_dot(*n, x, *x_step, y, *y_step);
}
EXPORT_FORTRAN(dot);

#endif
