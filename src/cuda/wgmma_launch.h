/* The host's side of the wgmma family: its shared memory and its tensor maps. */
#ifndef WEFT_CUDA_WGMMA_LAUNCH_H
#define WEFT_CUDA_WGMMA_LAUNCH_H

#include "cuda/product.h"

/* Rows of a that a stage holds. With few rows, wgmma reads on into whatever follows them and the
 * sums of that are dropped, which leaves more of the stages to b. */
int32_t wgmma_loaded_rows(const product *x, sharing shared);

/* The most stages that fit in `bytes` of shared memory. */
int32_t wgmma_stages(const product *x, const schedule *s, int32_t bytes);

/* The caller has filled in `grid` and `finish`, and staged the inputs. */
weft_status launch_wgmma(const product *x, const schedule *s, wgmma_arguments *arguments);

#endif
