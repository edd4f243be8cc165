/* Compiled for each type; the build sets REAL_BITS and ROUTINES_NAME. */
#include "cpu/generic/generic.h"

#include "cpu/vector/routines.h"
