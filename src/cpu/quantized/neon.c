/* Compiled for NEON, which takes floats, and for its dot products; the build sets ISA_NAME. */
#include "cpu/quantized/neon.h"

#ifdef __ARM_FEATURE_DOTPROD
#include "cpu/quantized/int8.h"
#else
#include "cpu/quantized/decoded.h"
#include "cpu/quantized/direct.h"
#endif
