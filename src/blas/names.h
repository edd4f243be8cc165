/* The types and the exported names for one LETTER (s, d, c or z) and one width of integer. */
#ifndef WEFT_BLAS_NAMES_H
#define WEFT_BLAS_NAMES_H

#include "routines.h"

#define TEXT(...) TEXT_AS_IS(__VA_ARGS__)
#define TEXT_AS_IS(word) #word
#define JOIN(x, y) JOIN_AS_IS(x, y)
#define JOIN_AS_IS(x, y) x##y

#define PICK_s(s, d, c, z) s
#define PICK_d(s, d, c, z) d
#define PICK_c(s, d, c, z) c
#define PICK_z(s, d, c, z) z
#define BY_LETTER JOIN(PICK_, LETTER)

#define IS_COMPLEX BY_LETTER(0, 0, 1, 1)
#define TYPE BY_LETTER(WEFT_F32, WEFT_F64, WEFT_C64, WEFT_C128)
typedef BY_LETTER(float, double, float, double) real;
typedef JOIN(JOIN(int, INTEGER_BITS), _t) integer;

#define ENTRY_POINT(routine, is_cblas)                                                             \
    { TEXT(LETTER) #routine, TYPE, is_cblas, INTEGER_BITS == 64 }

#define EXPORT(function, prefix, routine, suffix)                                                  \
    extern __typeof__(function) JOIN(JOIN(prefix, LETTER), routine##suffix)                        \
        __attribute__((alias(#function), visibility("default")))

/* The wheels of SciPy and NumPy put `scipy_` before every name. For 64-bit integers, OpenBLAS
 * appends `64_` to the whole name, Netlib's CBLAS `_64`, and MKL has both. */
#if INTEGER_BITS == 32
#define EXPORT_FORTRAN(routine)                                                                    \
    EXPORT(fortran_##routine, , routine, _);                                                       \
    EXPORT(fortran_##routine, scipy_, routine, _)
#define EXPORT_CBLAS(routine)                                                                      \
    EXPORT(cblas_##routine, cblas_, routine, );                                                    \
    EXPORT(cblas_##routine, scipy_cblas_, routine, )
#else
#define EXPORT_FORTRAN(routine)                                                                    \
    EXPORT(fortran_##routine, , routine, _64_);                                                    \
    EXPORT(fortran_##routine, , routine, _64);                                                     \
    EXPORT(fortran_##routine, scipy_, routine, _64_)
#define EXPORT_CBLAS(routine)                                                                      \
    EXPORT(cblas_##routine, cblas_, routine, 64_);                                                 \
    EXPORT(cblas_##routine, cblas_, routine, _64);                                                 \
    EXPORT(cblas_##routine, scipy_cblas_, routine, 64_)
#endif

#endif
