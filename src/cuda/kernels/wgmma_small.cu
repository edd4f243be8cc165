/* The wgmma tiles for small products, and for those with few rows. */
#include "cuda/kernels/wgmma_kernel.cuh"

WGMMA_KERNEL(wgmma_128x128, 128, 128, 1);
WGMMA_KERNEL(wgmma_128x64, 128, 64, 2);
WGMMA_KERNEL(wgmma_64x128, 64, 128, 1);
WGMMA_KERNEL(wgmma_64x64, 64, 64, 2);
WGMMA_KERNEL(wgmma_64x32, 64, 32, 4);
