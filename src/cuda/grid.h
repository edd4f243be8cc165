/* How a schedule cuts a product into units of work: tiles, and splits of K. */
#ifndef WEFT_CUDA_GRID_H
#define WEFT_CUDA_GRID_H

#include "cuda/product.h"

enum { MIN_SPLIT_DEPTH = 128 }; /* a shallower split saves less than its reduction costs */

/* The groups that can be expected to have any rows. */
double active_groups(const problem *p);

/* Tiles down and across one matrix; a cluster's two count as one. With groups the number down is
 * known only to the device, so there is a likely one and a bound. */
int64_t most_tiles_down(const product *x, const schedule *s);
int64_t tiles_down(const product *x, const schedule *s);
int64_t tiles_across(const product *x, const schedule *s);

/* Words for weft_explain; none if K is whole. */
void describe_splits(const schedule *s, char text[DESCRIPTION_CAPACITY]);

tile_grid make_grid(const product *x, const schedule *s);

/* Of the rows of partial sums, in elements; and the workspace for those of `splits` splits. */
int64_t partial_pitch(const product *x);
int64_t partial_bytes(const product *x, int64_t splits);

#endif
