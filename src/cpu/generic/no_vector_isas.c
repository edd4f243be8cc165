/* For architectures that have only the portable kernels. */
#include "cpu/isa.h"
#include "cpu/narrow/kernel.h"

const isa vector_isas[] = {{0}};
const narrow_kernel *const vector_narrow_kernels[] = {NULL};
