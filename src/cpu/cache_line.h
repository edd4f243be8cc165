/* Scratch memory is laid out in cache lines. */
#ifndef WEFT_CPU_CACHE_LINE_H
#define WEFT_CPU_CACHE_LINE_H

#include <stdint.h>

enum { CACHE_LINE = 64 };

/* Takes at most CACHE_LINE - 1 bytes of a caller's workspace. */
static inline char *first_whole_line(void *memory) {
    return (char *)memory + -(uintptr_t)memory % CACHE_LINE;
}

/* The distance between copied rows of so many bytes: an odd number of lines, so that neighbours
 * share no set of a cache. */
static inline int64_t padded_row_bytes(int64_t bytes) {
    return ((bytes + CACHE_LINE - 1) / CACHE_LINE | 1) * CACHE_LINE;
}

#endif
