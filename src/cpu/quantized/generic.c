#include "cpu/generic/generic.h"

#include "cpu/quantized/portable.h"

#define ISA_NAME generic
#define FMA_CYCLES 1.0
#define DECODE_CYCLES 1.5
enum { TILE_VECTORS = 2, DIRECT_ROWS = 1 }; /* taller tiles would not repay their size */

#include "cpu/quantized/decoded.h"
#include "cpu/quantized/direct.h"
