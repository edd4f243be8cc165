/* The wgmma tiles for int8 and fp8. */
#include "cuda/kernels/wgmma_kernel.cuh"

WGMMA_KERNEL(wgmma_8bit_128x128_turns, 128, 128, 1, inputs::bytes, teamwork::turns);
WGMMA_KERNEL(wgmma_8bit_128x128, 128, 128, 1, inputs::bytes);
WGMMA_KERNEL(wgmma_8bit_64x128, 64, 128, 1, inputs::bytes);
WGMMA_KERNEL(wgmma_8bit_64x64, 64, 64, 2, inputs::bytes);
