/* Compiled for each type; the build sets REAL_BITS and ROUTINES_NAME. */
#include "cpu/arm/neon.h"

#include "cpu/arm/by_lane.h"
#include "cpu/vector/routines.h"
