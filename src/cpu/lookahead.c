#include "cpu/lookahead.h"

#include "core/arithmetic.h"
#include "cpu/machine.h"

/* What a tile's burst leaves out, the hardware's prefetchers pick up, having been shown the start
 * of each run. */
enum { RUNS_PER_TILE = 8 };

lookahead plan_lookahead(view v, int64_t rows, int64_t columns, int64_t tiles) {
    const bool by_rows = v.column_stride == 1;
    if ((!by_rows && v.row_stride != 1) || rows <= 0 || columns <= 0)
        return (lookahead){0};
    const int64_t size = type_size(v.type), skew = (int64_t)((uintptr_t)v.data % CACHE_LINE);
    int64_t runs = by_rows ? rows : columns, bytes = (by_rows ? columns : rows) * size;
    int64_t stride = (by_rows ? v.row_stride : v.column_stride) * size;
    if (stride == bytes) { /* one run, however short the rows */
        bytes *= runs;
        runs = 1;
        stride = 0;
    }
    bytes += stride % CACHE_LINE ? CACHE_LINE - size : skew;

    const int64_t group = min_i64(runs, RUNS_PER_TILE);
    const int64_t tiles_per_group = max_i64(tiles / divide_up(runs, group), 1);
    const int64_t lines = min_i64(divide_up(divide_up(bytes, CACHE_LINE), tiles_per_group),
                                  this_machine.prefetch_burst / group);
    return (lookahead){.group = (uintptr_t)v.data - (uintptr_t)(stride % CACHE_LINE ? 0 : skew),
                       .run_bytes = bytes,
                       .stride = stride,
                       .runs_left = runs,
                       .runs_per_tile = group,
                       .bytes_per_tile = lines * CACHE_LINE};
}
