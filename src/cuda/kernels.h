/* The list of kernels, and their bids. */
#ifndef WEFT_CUDA_KERNELS_H
#define WEFT_CUDA_KERNELS_H

#include "cuda/gpu.h"

/* Gives the device its list, and loads the kernels that it can run. */
weft_status list_kernels(weft_device *device);

size_t workspace_bound(const problem *largest);

#endif
