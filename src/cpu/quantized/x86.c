/* Compiled for each of x86's ISAs; the build sets ISA_NAME and HAS_VNNI. VNNI adds nothing for
 * floats. */
#include "cpu/quantized/x86.h"

#ifndef HAS_VNNI
#include "cpu/quantized/decoded.h"
#include "cpu/quantized/direct.h"
#endif
#ifdef HAS_INT8
#include "cpu/quantized/int8.h"
#endif
