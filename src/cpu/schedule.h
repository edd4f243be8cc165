/* How the CPU driver goes through one problem.
 *
 * The driver sees sums[m][n] = left[m][k] @ right[k][n]. That is c = a @ b or, when swapped, its
 * transpose. A block of the right operand stays in L2, or L3 if that is fast, while strips of the
 * left one stream past it, so the larger operand of a skinny product belongs on the left, where it
 * is read once and in place. Threads take whole blocks of sums, or pieces of them, and never wait.
 *
 * Everything that orders a sum (method, swapped, run, block_k, piece_k) is chosen before the thread
 * count is looked at. */
#ifndef WEFT_CPU_SCHEDULE_H
#define WEFT_CPU_SCHEDULE_H

#include "core/arithmetic.h"
#include "core/backend.h"
#include "core/view.h"
#include "cpu/engine.h"

/* Fetched any earlier, the next right block would leave L2 again before its turn. */
enum { ROWS_BEFORE_NEXT_BLOCK = 192 };

/* A thread is worth its start for this much work: about 10 us. */
enum { THREAD_CYCLES = 30000 };

/* Rows of a large right operand that are read side by side: as many as prefetchers follow. */
enum { STREAMED_ROWS = 8 };

/* The most memory that the sums of all the pieces of k may take. */
enum { PIECES_BYTES = 1 << 20 };

typedef enum method {
    DIRECT, /* outer products, on the right operand where it lies */
    PACKED, /* outer products, on the right operand in panels */
    DOT,    /* dot products */
    METHODS
} method;

typedef struct schedule {
    const engine *e;
    method method;
    bool swapped;
    bool single_call;             /* tiny.h does each matrix, and only `threads` below counts */
    bool stage_left, stage_right; /* copied into scratch memory before use */
    bool prefetches_left, prefetches_right;
    bool leads_left;       /* the kernel itself fetches its rows, which are short */
    bool sweeps;           /* sweep_block takes each block */
    bool by_panel;         /* the kernel is outer_by_panel */
    bool copies_in_kernel; /* it is outer_copying, which stages the right operand itself */
    bool right_is_far;     /* for that kernel */
    bool is_wide;          /* the right block lies in L3 */
    bool sums_in_output;
    bool kernel_scales; /* the kernel applies alpha and beta */
    int32_t halves;     /* 2 with a gate */
    int32_t threads;

    int64_t m, n; /* of one half */
    int64_t block_m, block_n, block_k;
    int64_t strip;   /* rows of the left operand from staging to epilogue */
    int64_t run;     /* terms that the kernel sums from zero */
    int64_t piece_k; /* terms that one task sums; `pieces` of them are then added in order */
    int64_t pieces;

    /* One seat's scratch memory, and that of the pieces. */
    int64_t right_bytes, left_bytes, sums_bytes, pieces_bytes;
} schedule;

_Static_assert(sizeof(schedule) <= sizeof(((offer *)0)->schedule), "an offer holds a schedule");

/* The packed format that will be read, if any. */
static inline const weft_format *format_read(const problem *p) {
    return p->k ? p->b_format : NULL;
}

/* Types and strides alone, for decisions that must not depend on addresses. */
static inline view geometry_of(const operand *x, bool swapped) {
    return transposed_if(swapped, (view){NULL, x->type, x->row_stride, x->column_stride});
}

static inline const tile_family *tiles_of(const schedule *s) {
    return s->method == DOT ? &s->e->geometry.dot : &s->e->geometry.outer;
}

static inline int64_t column_step(const schedule *s) {
    return (int64_t)tiles_of(s)->unit * tiles_of(s)->width;
}

/* In elements, between rows that are copied. */
static inline int64_t padded_stride(const schedule *s, int64_t length) {
    return padded_row_bytes(length * s->e->element_size) / s->e->element_size;
}

/* A strip takes along a remainder that is shorter than a tile, so that the two can share rows. */
static inline int64_t tallest_strip(const schedule *s) {
    return s->strip + tiles_of(s)->rows[1];
}

/* Narrow sums lie close, so that the epilogue finds a single column contiguous. */
static inline int64_t sums_stride(const schedule *s) {
    return s->block_n < s->e->geometry.lanes ? s->block_n : padded_stride(s, s->block_n);
}

/* Whether a block's sums must be kept whole, or may pass through one strip's worth of memory. */
static inline bool keeps_block_of_sums(const schedule *s, const problem *p) {
    return s->halves > 1 || p->k > s->block_k;
}

/* Whether the right operand passes once, a few rows at a time, however deep the block. */
static inline bool has_shallow_runs(const schedule *s) {
    return s->run <= STREAMED_ROWS;
}

static inline bool is_done_by_kernel(const schedule *s, const problem *p) {
    return s->sums_in_output && p->step_count == 0 && (s->kernel_scales || p->alpha == 1);
}

/* Of one matrix. */
static inline int64_t block_count(const schedule *s) {
    return divide_up(s->m, s->block_m) * divide_up(s->n, s->block_n);
}

/* The pieces' sums, and then a counter for each block. */
static inline int64_t shared_bytes(const schedule *s) {
    return s->pieces > 1
               ? s->pieces_bytes + round_up(block_count(s) * (int64_t)sizeof(int), CACHE_LINE)
               : 0;
}

static inline int64_t seat_bytes(const schedule *s) {
    return s->right_bytes + s->left_bytes + s->sums_bytes;
}

#endif
