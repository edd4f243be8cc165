/* Sums of bytes, which zero points need of both operands. */
#ifndef WEFT_CPU_NARROW_ROW_SUMS_H
#define WEFT_CPU_NARROW_ROW_SUMS_H

#include "core/view.h"

/* Adds the sum of each row of s8 or u8 to its entry. */
void add_row_sums(uint32_t *sums, view from, int64_t rows, int64_t columns);

#endif
