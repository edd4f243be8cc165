/* CBLAS beyond real gemm: complex types, gemv, syrk and dot; and LAPACK's LU and QR. */
#ifndef WEFT_BENCH_ROUTINES_H
#define WEFT_BENCH_ROUTINES_H

#include "library.h"

enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111, TRANSPOSE = 112, UPPER = 121 };

/* As an interface's `prepare` and `multiply`. */
bool prepare_routine(const product *p, char note[NOTE_CAPACITY]);
void call_routine(const product *p, int64_t times);

#endif
