/* The wgmma tiles for products that fill the device. */
#include "cuda/kernels/wgmma_kernel.cuh"

WGMMA_KERNEL(wgmma_128x256, 128, 256, 1);
WGMMA_KERNEL(wgmma_128x192, 128, 192, 1);
WGMMA_KERNEL(wgmma_128x160, 128, 160, 1);
WGMMA_KERNEL(wgmma_128x128_turns, 128, 128, 1, inputs::wide, teamwork::turns);
WGMMA_KERNEL(wgmma_split, 128, 192, 1, inputs::split_parts);
