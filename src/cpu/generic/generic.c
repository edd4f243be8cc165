/* Compiled for each type; the build sets REAL_BITS and ROUTINES_NAME. */
#ifdef __riscv
#include "cpu/riscv/scalar.h"
#else
#include "cpu/generic/generic.h"
#endif

#define IS_PORTABLE
#include "cpu/vector/routines.h"
