#include "routines.h"

#include "factor.h"

#include <stdio.h>

/* Real factors are passed by value, and complex ones by address. */
#define GEMV_WITH(factor)                                                                          \
    void (*)(int, int, int, int, factor, const void *, int, const void *, int, factor, void *, int)
#define SYRK_WITH(factor)                                                                          \
    void (*)(int, int, int, int, int, factor, const void *, int, factor, void *, int)
typedef void complex_gemm(int, int, int, int, int, int, const void *, const void *, int,
                          const void *, int, const void *, void *, int);
typedef float sdot(int, const void *, int, const void *, int);
typedef double ddot(int, const void *, int, const void *, int);
typedef void complex_dot(int, const void *, int, const void *, int, void *);

static void (*function)(void);
static const void *one, *zero;

bool prepare_routine(const product *p, char note[NOTE_CAPACITY]) {
    static const float narrow[] = {1, 0, 0};
    static const double wide[] = {1, 0, 0};
    if (is_factorisation(p))
        return prepare_factorisation(p, note);
    one = p->f64 ? (const void *)wide : narrow;
    zero = p->f64 ? (const void *)(wide + 1) : narrow + 1;
    char name[32];
    snprintf(name, sizeof name, "cblas_%c%s%s", "sdcz"[2 * p->is_complex + p->f64],
             routine_name(p->routine), p -> routine == DOT && p -> is_complex ? "u_sub" : "");
    const bool found = library_find(name, &function);
    snprintf(note, NOTE_CAPACITY, "%s%s", found ? "" : "it has no ", name);
    return found;
}

static void gemm(const product *p) {
    const int m = (int)p->m, n = (int)p->n, k = (int)p->k, ldb = (int)product_b_pitch(p);
    ((complex_gemm *)function)(ROW_MAJOR, NO_TRANSPOSE, p->b_transposed ? TRANSPOSE : NO_TRANSPOSE,
                               m, n, k, one, p->a, k, p->b, ldb, zero, p->c, n);
}

static void gemv(const product *p) {
    const int form = p->b_transposed ? NO_TRANSPOSE : TRANSPOSE;
    const int rows = (int)(p->b_transposed ? p->n : p->k), ldb = (int)product_b_pitch(p);
    if (p->is_complex)
        ((GEMV_WITH(const void *))function)(ROW_MAJOR, form, rows, ldb, one, p->b, ldb, p->a, 1,
                                            zero, p->c, 1);
    else if (p->f64)
        ((GEMV_WITH(double))function)(ROW_MAJOR, form, rows, ldb, 1, p->b, ldb, p->a, 1, 0, p->c,
                                      1);
    else
        ((GEMV_WITH(float))function)(ROW_MAJOR, form, rows, ldb, 1, p->b, ldb, p->a, 1, 0, p->c, 1);
}

static void syrk(const product *p) {
    const int form = p->b_transposed ? NO_TRANSPOSE : TRANSPOSE;
    const int n = (int)p->n, k = (int)p->k, ldb = (int)product_b_pitch(p);
    if (p->is_complex)
        ((SYRK_WITH(const void *))function)(ROW_MAJOR, UPPER, form, n, k, one, p->b, ldb, zero,
                                            p->c, n);
    else if (p->f64)
        ((SYRK_WITH(double))function)(ROW_MAJOR, UPPER, form, n, k, 1, p->b, ldb, 0, p->c, n);
    else
        ((SYRK_WITH(float))function)(ROW_MAJOR, UPPER, form, n, k, 1, p->b, ldb, 0, p->c, n);
}

static void dot(const product *p) {
    if (p->is_complex)
        ((complex_dot *)function)((int)p->k, p->a, 1, p->b, 1, p->c);
    else if (p->f64)
        *(double *)p->c = ((ddot *)function)((int)p->k, p->a, 1, p->b, 1);
    else
        *(float *)p->c = ((sdot *)function)((int)p->k, p->a, 1, p->b, 1);
}

void call_routine(const product *p, int64_t times) {
    static void (*const calls[ROUTINES])(const product *) = {gemm, gemv,      syrk,
                                                             dot,  factorise, factorise};
    while (times--)
        calls[p->routine](p);
}
