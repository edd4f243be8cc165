/* The host's side of the wgmma family: its shared memory and its tensor maps. */
#ifndef WEFT_CUDA_WGMMA_LAUNCH_H
#define WEFT_CUDA_WGMMA_LAUNCH_H

#include "cuda/product.h"

/* Columns of b that a stage holds. */
int32_t wgmma_loaded_columns(const product *x, const schedule *s);

/* The most stages that fit in `bytes` of shared memory. */
int32_t wgmma_stages(const product *x, const schedule *s, int32_t bytes);

/* Encodes the maps for the boxes that `tiles` describes, and sets its strides. */
weft_status map_input(const product *x, const input *in, tma_input *tiles, CUtensorMap *maps);

/* The caller has filled in `grid`, `scales` and `finish`, and staged the inputs. */
weft_status launch_wgmma(const product *x, const schedule *s, wgmma_arguments *arguments);

#endif
