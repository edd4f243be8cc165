/* matmul, explain and plans, in matmul.c, and the 2-D entry, in gemm.c. */
#ifndef WEFT_BINDING_PRODUCTS_H
#define WEFT_BINDING_PRODUCTS_H

#include "binding.h"

extern PyMethodDef matmul_functions[], gemm_functions[];

#endif
