/* Bad arguments, reported as the reference BLAS does. */
#ifndef WEFT_BLAS_ERRORS_H
#define WEFT_BLAS_ERRORS_H

#include <stdbool.h>
#include <weft/weft.h>

/* The way by which a call came in. */
typedef struct entry_point {
    const char *name; /* "dgemm" */
    weft_type type;
    bool is_cblas, has_wide_integers;
} entry_point;

/* `position` counts from 1 along the Fortran routine's arguments; CBLAS's layout is 0. */
void report_bad_argument(const entry_point *entry, int position) __attribute__((cold));

#endif
