/* Prefetching for kernels that have many FMAs to each line of the rows that they stream. Those fill
 * the core's window, which then keeps too few loads in flight. */
#ifndef WEFT_CPU_VECTOR_STREAMS_H
#define WEFT_CPU_VECTOR_STREAMS_H

#include "cpu/machine.h"
#include "cpu/vector/tiles.h"

enum { STREAM_LEAD_BYTES = 768 };

/* On Intel, or with more than one vector to a line, it costs as much as it gains. */
INLINE bool should_fetch_streams(int64_t length) {
    return LANES * sizeof(real) >= CACHE_LINE && this_machine.follows_long_streams &&
           (size_t)length * sizeof(real) > (size_t)STREAM_LEAD_BYTES * 3 / 2;
}

/* For so many lines of each row. In integers, as they may lie past the end. */
INLINE void fetch_streams(const row_cursor *cursor, const int rows, const int lines) {
    UNROLL
    for (int i = 0; i < rows * lines; i++) {
        const uintptr_t next =
            (uintptr_t)row_at(cursor, i / lines) + (size_t)(i % lines) * CACHE_LINE;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        __builtin_prefetch((const void *)(next + STREAM_LEAD_BYTES));
    }
}

#endif
