/* The wgmma tiles for small products, and for those with few rows. */
#include "cuda/kernels/wgmma_kernel.cuh"

WGMMA_KERNEL(wgmma_128x128, 128, 128, 1);
WGMMA_KERNEL(wgmma_128x96, 128, 96, 1);
WGMMA_KERNEL(wgmma_64x128, 64, 128, 1);
WGMMA_KERNEL(wgmma_64x64, 64, 64, 2);
