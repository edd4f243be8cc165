/* How the narrow loop nest deals out one problem: blocks, threads and scratch memory. None of it
 * changes a bit of the result. */
#ifndef WEFT_CPU_NARROW_BLOCKING_H
#define WEFT_CPU_NARROW_BLOCKING_H

#include "core/arithmetic.h"
#include "cpu/narrow/kernel.h"

/* Where staged strips of a wait for the next block of columns. */
typedef enum a_keeping {
    RESTAGED,     /* nowhere: each is staged just before its turn */
    KEPT_BY_SEAT, /* all of a small a, by every thread for itself */
    SHARED        /* a band of rows at a time, which all threads stage before they multiply it */
} a_keeping;

typedef struct blocking {
    const narrow_kernel *kernel;
    const engine *e;
    narrow_shape shape;
    a_keeping keeping;
    int32_t threads;
    bool b_is_far; /* beyond the threads' L2s */
    int64_t band, block_m, block_n;
    /* Scratch memory: the band's, and then each seat's four parts. */
    int64_t shared_bytes, a_bytes, b_bytes, sums_bytes, terms_bytes;
} blocking;

_Static_assert(sizeof(blocking) <= sizeof(((offer *)0)->schedule), "an offer holds a blocking");

/* For one thread. Returns why the kernel cannot run the problem, or NULL. */
const char *make_blocking(const narrow_kernel *bidder, const problem *p, offer *result);
/* Adds threads and scratch memory to the offer that has won. */
void settle_blocking(const problem *p, offer *chosen);
/* Goes over to one thread, whose scratch memory fits the reserve. */
void shrink_blocking(blocking *s);
size_t narrow_scratch_bound(const problem *largest);

static inline int32_t half_count(const problem *p) {
    return p->gate == NO_GATE ? 1 : 2;
}

static inline int64_t k_blocks(const blocking *s) {
    return s->shape.depth ? divide_up(s->shape.depth, s->shape.block_k) : 1;
}

/* Whether a block's sums must be kept whole, or may pass through one strip's worth of memory. */
static inline bool keeps_sums(const blocking *s, const problem *p) {
    return half_count(p) > 1 || k_blocks(s) > 1;
}

/* In elements: an odd number of cache lines, so that the rows of a tile share no set. */
static inline int64_t sums_pitch(const blocking *s) {
    return s->block_n | CACHE_LINE / (int64_t)sizeof(float);
}

static inline int64_t seat_size(const blocking *s) {
    return s->a_bytes + s->b_bytes + s->sums_bytes + s->terms_bytes;
}

#endif
