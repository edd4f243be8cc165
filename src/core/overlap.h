/* Whether strided views share memory. The question is NP-hard in general, so the search is bounded:
 * `true` is certain, while `false` may mean undecided. Views cut from one array are decided. */
#ifndef WEFT_CORE_OVERLAP_H
#define WEFT_CORE_OVERLAP_H

#include "core/tensor.h"

/* Both take plain, checked, non-empty tensors. `distance` is y's data minus x's, in bytes. */
bool tensors_overlap(const weft_tensor *x, byte_range x_range, const weft_tensor *y,
                     byte_range y_range, int64_t distance);
bool overlaps_itself(const weft_tensor *x);

#endif
