/* Prefetches memory that a later block will need, a few lines at each tile of the current one, so
 * that waiting for memory overlaps with arithmetic. */
#ifndef WEFT_CPU_LOOKAHEAD_H
#define WEFT_CPU_LOOKAHEAD_H

#include <stdint.h>

enum { CACHE_LINE = 64 };
enum { NEXT_STRIP, NEXT_BLOCK, LOOKAHEAD_STREAMS };

/* Equal runs of bytes, `stride` apart. Addresses are integers, as the last may lie past the end. */
typedef struct lookahead {
    uintptr_t run, next;
    int64_t run_bytes, stride, runs_left;
    int64_t lines_per_tile;
} lookahead;

static inline void advance_lookahead(lookahead *ahead) {
    uintptr_t run = ahead->run, next = ahead->next;
    int64_t runs_left = ahead->runs_left;
    for (int64_t line = 0; line < ahead->lines_per_tile && runs_left > 0; line++) {
        __builtin_prefetch((const void *)next, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
        next = (next | (CACHE_LINE - 1)) + 1;
        if (next >= run + (uintptr_t)ahead->run_bytes) {
            next = run += (uintptr_t)ahead->stride;
            runs_left--;
        }
    }
    ahead->run = run;
    ahead->next = next;
    ahead->runs_left = runs_left;
}

#endif
