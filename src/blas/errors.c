#include "errors.h"

#include <ctype.h>
#include <stdio.h>

/* The handlers belong to the program or to the BLAS underneath. Defining any here would take the
 * place of theirs, for all routines. */
#define IF_PRESENT __attribute__((weak, visibility("default")))
IF_PRESENT void xerbla_(const char *name, const int32_t *position, size_t name_length);
IF_PRESENT void xerbla_64_(const char *name, const int64_t *position, size_t name_length);
IF_PRESENT void cblas_xerbla(int32_t position, const char *name, const char *format, ...);
IF_PRESENT void cblas_xerbla_64(int64_t position, const char *name, const char *format, ...);
IF_PRESENT extern int RowMajorStrg;

enum { NAME_CAPACITY = 32, FORTRAN_NAME_LENGTH = 6 };

static void print_error(const char *name, int position) {
    fprintf(stderr, " ** On entry to %s parameter number %2d had an illegal value\n", name,
            position);
}

static void report_to_cblas(const char *routine, int position, bool has_wide_integers) {
    char name[NAME_CAPACITY];
    snprintf(name, sizeof name, "cblas_%s", routine);
    /* While it is set, Netlib's handler takes positions for those of the transposed call. */
    if (&RowMajorStrg)
        RowMajorStrg = 0;
    if (has_wide_integers && cblas_xerbla_64)
        cblas_xerbla_64(position, name, "");
    else if (cblas_xerbla)
        cblas_xerbla(position, name, "");
    else
        print_error(name, position);
}

static void report_to_fortran(const char *routine, int position, bool has_wide_integers) {
    char name[NAME_CAPACITY];
    const size_t length = (size_t)snprintf(name, sizeof name, "%-*s", FORTRAN_NAME_LENGTH, routine);
    for (size_t i = 0; i < length; i++)
        name[i] = (char)toupper(name[i]);
    if (has_wide_integers && xerbla_64_)
        xerbla_64_(name, &(int64_t){position}, length);
    else if (xerbla_)
        xerbla_(name, &(int32_t){position}, length);
    else
        print_error(name, position);
}

void report_bad_argument(const entry_point *entry, int position) {
    if (entry->is_cblas)
        report_to_cblas(entry->name, position + 1, entry->has_wide_integers);
    else
        report_to_fortran(entry->name, position, entry->has_wide_integers);
}
