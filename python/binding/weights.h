/* Packing, quantising, importing and unpacking weights. */
#ifndef WEFT_BINDING_WEIGHTS_H
#define WEFT_BINDING_WEIGHTS_H

#include "binding.h"

extern PyMethodDef weight_functions[];

#endif
