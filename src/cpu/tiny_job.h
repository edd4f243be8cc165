/* How a tiny product is oriented and run. It is inline because the shortcut counts nanoseconds, and
 * shared so that the shortcut and the long way make the same choices. */
#ifndef WEFT_CPU_TINY_JOB_H
#define WEFT_CPU_TINY_JOB_H

#include "core/arithmetic.h"
#include "core/macros.h"
#include "core/problem.h"
#include "cpu/engine.h"

/* A thread that is already spinning is worth its start for this much work: about 2.5 us. */
enum { BRIEF_THREAD_CYCLES = 8000 };
/* Beyond this volume, some 20 us, planning pays. Sides count with the padding that makes a
 * thin product take as long as its memory does. */
enum { LONGEST_SIDE = 1 << 14, LARGEST_VOLUME = 5 << 18, SIDE_PADDING = 8, DEPTH_PADDING = 4 };
/* In FMAs: what adding up a vector costs a sum. In rows: what a transposition costs a product. */
enum { REDUCTION_STEPS = 6, TRANSPOSITION_ROWS = 16 };
/* The right operand is read again for every strip, so with several it should stay near L1. */
enum { FEW_ROWS = 6, RIGHT_SPAN_BYTES = 64 * 1024, STACK_BYTES = 32 * 1024 };
/* From this depth a single row has kernels of its own, and from this width a sweep is the faster.
 */
enum { VECTOR_DEPTH = 16, SWEPT_PANELS = 16 };

/* The product as the kernel sees it: c, or its transpose if that is what has contiguous rows. */
typedef struct tiny {
    int64_t m, n, k;
    weft_gemm_matrix left, right, out;
} tiny;

INLINE weft_gemm_matrix turned(weft_gemm_matrix x) {
    return (weft_gemm_matrix){x.data, x.column_stride, x.row_stride};
}

/* No choice may rest on the stride of an axis of size 1: the shortcut sees the caller's, the long
 * way sees 0, and both must give the same bits. */
INLINE bool rows_are_plain(weft_gemm_matrix x, int64_t columns) {
    return x.column_stride == 1 || columns == 1;
}

INLINE bool columns_are_plain(weft_gemm_matrix x, int64_t rows) {
    return x.row_stride == 1 || rows == 1;
}

/* A lone column counts, as at the bottom of LAPACK's recursions: it would fill one lane a row. */
INLINE bool lies_by_columns(weft_gemm_matrix x, int64_t columns) {
    return columns == 1 ? x.row_stride == 1 : x.column_stride != 1;
}

INLINE tiny orient(const weft_gemm_call *g) {
    if (g->n == 1 ? g->m > 1 && g->c.row_stride == 1 && lies_by_columns(g->a, g->k)
                  : g->c.column_stride != 1 || (g->m == 1 && g->b.column_stride != 1))
        return (tiny){g->n, g->m, g->k, turned(g->b), turned(g->a), turned(g->c)};
    return (tiny){g->m, g->n, g->k, g->a, g->b, g->c};
}

INLINE int64_t left_copy_bytes(const engine *e, const tiny *t) {
    return rows_are_plain(t->left, t->k) ? 0 : t->m * t->k * e->element_size;
}

INLINE int64_t right_copy_stride(const engine *e, const tiny *t) {
    return (t->n * e->element_size + CACHE_LINE - 1) & -(int64_t)CACHE_LINE; /* in bytes */
}

INLINE bool has_short_sides(int64_t m, int64_t n, int64_t k) {
    return (((uint64_t)m - 1) | ((uint64_t)n - 1) | ((uint64_t)k - 1)) < LONGEST_SIDE;
}

INLINE bool has_tiny_sizes(int64_t m, int64_t n, int64_t k, bool reproducible) {
    return has_short_sides(m, n, k) &&
           (m + SIDE_PADDING) * (n + SIDE_PADDING) * (k + DEPTH_PADDING) <= LARGEST_VOLUME &&
           (k <= REPRODUCIBLE_RUN || !reproducible);
}

/* A single row's tiles would wait on their own FMAs. */
INLINE bool is_vector_by_matrix(const tiny *t, bool reproducible) {
    return t->m == 1 && t->n > 1 && t->k >= VECTOR_DEPTH && !reproducible &&
           t->left.column_stride == 1 && t->right.column_stride == 1;
}

/* Where both operands lie along k, dot products spare the right one its transposition and the lanes
 * that it would leave idle, at the price of adding up a vector for each sum. */
INLINE bool is_for_dots(const engine *e, const tiny *t, bool reproducible) {
    if (rows_are_plain(t->right, t->n) || t->right.row_stride != 1 || t->left.column_stride != 1 ||
        t->k < e->geometry.lanes || reproducible)
        return false;
    const int64_t lanes = e->geometry.lanes, whole_vectors = (t->n + lanes - 1) & -lanes;
    return t->m * t->n * (t->k + t->k / 4 + REDUCTION_STEPS * lanes) <
           (t->m + TRANSPOSITION_ROWS) * whole_vectors * t->k;
}

/* A deep product that would leave most lanes idle may repay a transposition into dot products. */
INLINE bool is_deep_and_narrow(const engine *e, const tiny *t) {
    return t->k > REPRODUCIBLE_RUN && t->m > 1 && t->n > 1 && 2 * t->n <= e->geometry.lanes;
}

INLINE bool has_tiny_strides(const engine *e, const tiny *t, bool reproducible) {
    if (!rows_are_plain(t->out, t->n) ||
        !(rows_are_plain(t->left, t->k) || columns_are_plain(t->left, t->m)))
        return false;
    if (is_vector_by_matrix(t, reproducible) || is_for_dots(e, t, reproducible))
        return true;
    if (is_deep_and_narrow(e, t))
        return false;
    const int64_t span = t->m <= FEW_ROWS ? 4 * RIGHT_SPAN_BYTES : RIGHT_SPAN_BYTES;
    if (rows_are_plain(t->right, t->n))
        return abs_i64(t->right.row_stride) * (t->k - 1) * e->element_size <= span &&
               left_copy_bytes(e, t) <= STACK_BYTES;
    return columns_are_plain(t->right, t->k) &&
           left_copy_bytes(e, t) + t->k * right_copy_stride(e, t) <= STACK_BYTES;
}

/* Some cores take twice as long over a long vector, however few of its lanes are in use. The short
 * vectors' masks are slower, which shows in shallow products. */
INLINE const isa_routines *outer_routines(const engine *e, const tiny *t) {
    const int64_t spare_lanes = e->geometry.lanes - 2 * t->n;
    return spare_lanes == 0 || (spare_lanes > 0 && t->k >= VECTOR_DEPTH) ? e->half_routines
                                                                         : e->routines;
}

typedef void routine(const block_product *block);

/* NULL for a sweep, which spares a wide right operand the walk down its columns. */
INLINE routine *routine_for(const engine *e, const tiny *t, bool reproducible) {
    if (is_vector_by_matrix(t, reproducible))
        return t->n < SWEPT_PANELS * e->panel ? e->routines->vector_matrix : NULL;
    if (is_for_dots(e, t, reproducible))
        return e->routines->dot;
    if (t->n > 1 || t->right.row_stride != 1 || t->k < e->geometry.lanes || reproducible)
        return outer_routines(e, t)->outer;
    return t->m > 1 ? e->routines->dot : e->routines->inner;
}

/* All that a part of the product needs. */
typedef struct tiny_job {
    const engine *e;
    const weft_gemm_call *g;
    routine *multiply;
    tiny t;
} tiny_job;

INLINE void describe_block(const tiny_job *job, block_product *block) {
    const tiny *t = &job->t;
    block->m = t->m;
    block->n = t->n;
    block->k = t->k;
    block->a = t->left.data;
    block->b = t->right.data;
    block->c = t->out.data;
    block->a_stride = t->left.row_stride;
    block->b_stride = t->right.row_stride;
    block->c_stride = t->out.row_stride;
    block->b_panel_stride = job->e->panel;
    set_blend(&block->blend, job->g->type, job->g->alpha[0], job->g->beta[0]);
    block->ahead = NULL;
}

INLINE void call_kernel(const tiny_job *job) {
    block_product block;
    describe_block(job, &block);
    job->multiply(&block);
}

/* Apart, so that other products do not pay for their stack frames. */
void transpose_and_call(tiny_job *job);
void call_dots(tiny_job *job);
void sweep_one_row(const tiny_job *job);
void run_on_threads(const tiny_job *job, const cpu_threading *threading);

INLINE void run_job(const tiny_job *job) {
    if (job->multiply && rows_are_plain(job->t.left, job->t.k) &&
        rows_are_plain(job->t.right, job->t.n)) {
        call_kernel(job);
    } else {
        tiny_job copy = *job; /* so that the original can stay in registers */
        if (!job->multiply)
            sweep_one_row(&copy);
        else if (job->multiply == job->e->routines->dot && job->t.n > 1)
            call_dots(&copy);
        else
            transpose_and_call(&copy);
    }
}

/* Below this, no engine has work for two threads. */
INLINE bool is_for_one_thread(const tiny *t) {
    return t->m * t->n * t->k < (int64_t)4 * BRIEF_THREAD_CYCLES;
}

#endif
