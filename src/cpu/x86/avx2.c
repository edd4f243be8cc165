/* Compiled for each type; the build sets REAL_BITS and ROUTINES_NAME. */
#include "cpu/x86/avx2.h"

#include "cpu/vector/routines.h"
