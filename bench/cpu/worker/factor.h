/* LAPACK's LU and QR in f64. Netlib's are blocked over whatever BLAS the process has, so with weft
 * preloaded they alternate between its gemm and another library's trsm or trmm. */
#ifndef WEFT_BENCH_FACTOR_H
#define WEFT_BENCH_FACTOR_H

#include "library.h"

bool prepare_factorisation(const product *p, char note[NOTE_CAPACITY]);
/* Copies b to c and factorises it there. */
void factorise(const product *p);
/* What is wrong with a sample of the factors' product, or NULL. */
const char *check_factors(const product *p);

#endif
