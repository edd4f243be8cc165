/* Copies a block between any two views, converting its type on the way. Integers convert only to
 * and from f32, and s32 and fp8 only to it. */
#ifndef WEFT_CPU_COPY_H
#define WEFT_CPU_COPY_H

#include "core/view.h"
#include "cpu/engine.h"

void copy_block(const engine *e, view to, view from, int64_t rows, int64_t columns);

/* Into panels of `to.row_stride` columns each, `panel_stride` elements apart. */
void copy_block_to_panels(const engine *e, view to, int64_t panel_stride, view from, int64_t rows,
                          int64_t columns);

#endif
