/* Prefetches memory that a later block will need, a few lines at each tile of the current one, so
 * that waiting for memory overlaps with arithmetic. */
#ifndef WEFT_CPU_LOOKAHEAD_H
#define WEFT_CPU_LOOKAHEAD_H

#include "core/view.h"
#include "cpu/cache_line.h"

enum { NEXT_STRIP, NEXT_BLOCK, LOOKAHEAD_STREAMS };

/* Equal runs of bytes, `stride` apart. They are visited a line of each at a time, in groups: a
 * prefetch that misses the TLB holds up the core, so the misses of a group had better coincide.
 * Addresses are integers, as the last may lie past the operand's end. */
typedef struct lookahead {
    uintptr_t group;
    int64_t done_bytes, run_bytes, stride, runs_left;
    int64_t runs_per_tile, bytes_per_tile;
} lookahead;

/* For a block of a view, over so many tiles. It is empty unless rows or columns are contiguous. */
lookahead plan_lookahead(view v, int64_t rows, int64_t columns, int64_t tiles);

static inline void advance_lookahead(lookahead *ahead) {
    const int64_t runs =
        ahead->runs_left < ahead->runs_per_tile ? ahead->runs_left : ahead->runs_per_tile;
    const int64_t stride = ahead->stride, end = ahead->done_bytes + ahead->bytes_per_tile;
    int64_t done = ahead->done_bytes;
    do {
        uintptr_t line = ahead->group + (uintptr_t)done;
        for (int64_t run = 0; run < runs; run++, line += (uintptr_t)stride)
            __builtin_prefetch((const void *)line, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
        done += CACHE_LINE;
    } while (done < end && done < ahead->run_bytes);
    if (done >= ahead->run_bytes) {
        done = 0;
        ahead->group += (uintptr_t)(runs * stride);
        ahead->runs_left -= runs;
    }
    ahead->done_bytes = done;
}

#endif
