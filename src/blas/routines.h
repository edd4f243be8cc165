/* Each BLAS routine, once for all types and calling conventions: it checks the arguments as the
 * reference does, and restates them as a weft_gemm_call. Inlined into an entry point, little more
 * than the comparisons and the stores remains. */
#ifndef WEFT_BLAS_ROUTINES_H
#define WEFT_BLAS_ROUTINES_H

#include "errors.h"
#include "submit.h"

#define INLINE static inline __attribute__((always_inline))

/* CBLAS's values. CONJUGATE, without a transposition, is OpenBLAS's extension. */
enum { ROW_MAJOR = 101, COLUMN_MAJOR };
enum { AS_IS = 111, TRANSPOSE, CONJUGATE_TRANSPOSE, CONJUGATE };
enum { UPPER = 121, LOWER };

typedef struct number {
    double re, im;
} number;

typedef struct matrix {
    const void *data;
    int64_t pitch; /* the leading dimension */
    int form;
} matrix;

typedef struct vector {
    const void *data;
    int64_t step;
} vector;

INLINE bool has_complex_type(const entry_point *entry) {
    return entry->type == WEFT_C64 || entry->type == WEFT_C128;
}

INLINE bool is_layout(int layout) {
    return layout == ROW_MAJOR || layout == COLUMN_MAJOR;
}

INLINE bool is_form(int form) {
    return form >= AS_IS && form <= CONJUGATE;
}

INLINE bool transposes(int form) {
    return form == TRANSPOSE || form == CONJUGATE_TRANSPOSE;
}

/* The flag, if the form asks for it. Real calls stay free of flags, which keeps them short. */
INLINE uint32_t conjugation(const entry_point *entry, int form, uint32_t flag) {
    return has_complex_type(entry) && form >= CONJUGATE_TRANSPOSE ? flag : 0;
}

INLINE bool has_contiguous_rows(int layout, matrix x) {
    return (layout == ROW_MAJOR) != transposes(x.form);
}

/* The sizes are those of the matrix as it enters the product. */
INLINE bool pitch_holds(int layout, matrix x, int64_t rows, int64_t columns) {
    return x.pitch >= 1 && x.pitch >= (has_contiguous_rows(layout, x) ? columns : rows);
}

INLINE weft_gemm_matrix strided(int layout, matrix x) {
    return has_contiguous_rows(layout, x) ? (weft_gemm_matrix){(void *)x.data, x.pitch, 1}
                                          : (weft_gemm_matrix){(void *)x.data, 1, x.pitch};
}

/* With a negative step, BLAS is given the address of the last element. */
INLINE weft_gemm_matrix as_column(const entry_point *entry, vector x, int64_t length) {
    char *first = (char *)x.data;
    if (x.step < 0 && length > 0)
        first -= (length - 1) * x.step * (weft_type_bits(entry->type) / 8);
    return (weft_gemm_matrix){first, x.step, 1};
}

INLINE weft_gemm_matrix transposed(weft_gemm_matrix x) {
    return (weft_gemm_matrix){x.data, x.column_stride, x.row_stride};
}

INLINE weft_gemm_call make_call(const entry_point *entry, uint32_t flags, int64_t m, int64_t n,
                                int64_t k, number alpha, weft_gemm_matrix a, weft_gemm_matrix b,
                                number beta, weft_gemm_matrix c) {
    return (weft_gemm_call){.size = sizeof(weft_gemm_call),
                            .type = entry->type,
                            .flags = flags,
                            .m = m,
                            .n = n,
                            .k = k,
                            .a = a,
                            .b = b,
                            .c = c,
                            .alpha = {alpha.re, alpha.im},
                            .beta = {beta.re, beta.im}};
}

/* The reference then does not so much as read c. */
INLINE bool changes_nothing(int64_t k, number alpha, number beta) {
    return (k == 0 || (alpha.re == 0 && alpha.im == 0)) && beta.re == 1 && beta.im == 0;
}

/* Ends the routine unless the argument at this position is valid. */
#define REQUIRE(position, condition)                                                               \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            report_bad_argument(entry, position);                                                  \
            return;                                                                                \
        }                                                                                          \
    } while (0)

/* `rest` is NULL but for the strided batch, which has a stride after each pitch. */
INLINE void gemm(const entry_point *entry, int layout, int64_t m, int64_t n, int64_t k,
                 number alpha, matrix a, matrix b, number beta, matrix c, const batch *rest) {
    REQUIRE(0, is_layout(layout));
    REQUIRE(1, is_form(a.form));
    REQUIRE(2, is_form(b.form));
    REQUIRE(3, m >= 0);
    REQUIRE(4, n >= 0);
    REQUIRE(5, k >= 0);
    REQUIRE(8, pitch_holds(layout, a, m, k));
    REQUIRE(rest ? 11 : 10, pitch_holds(layout, b, k, n));
    REQUIRE(rest ? 15 : 13, pitch_holds(layout, c, m, n));
    REQUIRE(17, !rest || rest->count >= 0);
    if (changes_nothing(k, alpha, beta))
        return;
    const uint32_t flags = conjugation(entry, a.form, WEFT_GEMM_CONJUGATE_A) |
                           conjugation(entry, b.form, WEFT_GEMM_CONJUGATE_B);
    const weft_gemm_call call = make_call(entry, flags, m, n, k, alpha, strided(layout, a),
                                          strided(layout, b), beta, strided(layout, c));
    if (rest)
        submit_batch(&call, *rest);
    else
        submit(&call);
}

/* `rows` and `columns` are those of a as it is stored. */
INLINE void gemv(const entry_point *entry, int layout, int64_t rows, int64_t columns, number alpha,
                 matrix a, vector x, number beta, vector y) {
    const int64_t m = transposes(a.form) ? columns : rows, k = transposes(a.form) ? rows : columns;
    REQUIRE(0, is_layout(layout));
    REQUIRE(1, is_form(a.form));
    REQUIRE(2, rows >= 0);
    REQUIRE(3, columns >= 0);
    REQUIRE(6, pitch_holds(layout, a, m, k));
    REQUIRE(8, x.step != 0);
    REQUIRE(11, y.step != 0);
    /* Unlike gemm, the reference does not scale y when there are no terms. */
    if (m == 0 || k == 0 || changes_nothing(k, alpha, beta))
        return;
    const uint32_t flags = conjugation(entry, a.form, WEFT_GEMM_CONJUGATE_A);
    const weft_gemm_call call = make_call(entry, flags, m, 1, k, alpha, strided(layout, a),
                                          as_column(entry, x, k), beta, as_column(entry, y, m));
    submit(&call);
}

INLINE void syrk(const entry_point *entry, int layout, int triangle, int64_t n, int64_t k,
                 number alpha, matrix a, number beta, matrix c) {
    REQUIRE(0, is_layout(layout));
    REQUIRE(1, triangle == UPPER || triangle == LOWER);
    REQUIRE(2, is_form(a.form) && !conjugation(entry, a.form, WEFT_GEMM_CONJUGATE_A));
    REQUIRE(3, n >= 0);
    REQUIRE(4, k >= 0);
    REQUIRE(7, pitch_holds(layout, a, n, k));
    REQUIRE(10, pitch_holds(layout, c, n, n));
    if (changes_nothing(k, alpha, beta))
        return;
    const uint32_t flags = triangle == UPPER ? WEFT_GEMM_UPPER : WEFT_GEMM_LOWER;
    const weft_gemm_call call = make_call(entry, flags, n, n, k, alpha, strided(layout, a),
                                          transposed(strided(layout, a)), beta, strided(layout, c));
    submit(&call);
}

INLINE void dot(const entry_point *entry, uint32_t flags, int64_t n, vector x, vector y,
                void *result) {
    const int64_t k = n > 0 ? n : 0;
    const weft_gemm_call call =
        make_call(entry, flags, 1, 1, k, (number){1, 0}, transposed(as_column(entry, x, k)),
                  as_column(entry, y, k), (number){0, 0}, (weft_gemm_matrix){result, 1, 1});
    /* NumPy tests its BLAS on two elements as it is imported, which must not pass for a program's
     * use of weft. So short a product needs no options, and reading those is what tells weft run.
     */
    if (k > 2 || weft_gemm(&call, NULL) != WEFT_OK)
        submit(&call);
}

#endif
