/* For architectures that have only the portable kernels. */
#include "cpu/isa.h"

const isa vector_isas[] = {{0}};
