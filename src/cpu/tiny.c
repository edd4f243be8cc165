#include "cpu/tiny.h"

#include "core/arithmetic.h"
#include "core/settings.h"
#include "core/shortcut.h"
#include "core/view.h"
#include "cpu/parallel.h"

#include <stdatomic.h>

#define INLINE static inline __attribute__((always_inline))

/* A thread that is already spinning is worth its start for this much work: about 2.5 us. */
enum { BRIEF_THREAD_CYCLES = 8000 };
/* Beyond this volume, some 20 us, planning pays. Sides count with the padding that makes a
 * thin product take as long as its memory does. */
enum { LONGEST_SIDE = 1 << 14, LARGEST_VOLUME = 5 << 18, SIDE_PADDING = 8, DEPTH_PADDING = 4 };
/* The right operand is read again for every strip, so it should stay near L1. */
enum { RIGHT_SPAN_BYTES = 64 * 1024, STACK_BYTES = 32 * 1024 };
/* With strides below this, no offset can overflow. */
static const uint64_t STRIDE_LIMIT = (uint64_t)1 << 32;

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

INLINE tiny orient(const weft_gemm_call *g) {
    if (g->n == 1 ? g->m > 1 && g->c.row_stride == 1 && !rows_are_plain(g->a, g->k)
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

/* Deep products with several rows and columns may do better as dot products. */
INLINE bool has_tiny_sizes(int64_t m, int64_t n, int64_t k, bool reproducible) {
    return (((uint64_t)m - 1) | ((uint64_t)n - 1) | ((uint64_t)k - 1)) < LONGEST_SIDE &&
           (m + SIDE_PADDING) * (n + SIDE_PADDING) * (k + DEPTH_PADDING) <= LARGEST_VOLUME &&
           (k <= REPRODUCIBLE_RUN || (!reproducible && (m == 1 || n == 1)));
}

INLINE bool has_tiny_strides(const engine *e, const tiny *t) {
    if (!rows_are_plain(t->out, t->n) ||
        !(rows_are_plain(t->left, t->k) || columns_are_plain(t->left, t->m)))
        return false;
    if (rows_are_plain(t->right, t->n))
        return abs_i64(t->right.row_stride) * (t->k - 1) * e->element_size <= RIGHT_SPAN_BYTES &&
               left_copy_bytes(e, t) <= STACK_BYTES;
    return columns_are_plain(t->right, t->k) &&
           left_copy_bytes(e, t) + t->k * right_copy_stride(e, t) <= STACK_BYTES;
}

typedef void routine(const block_product *block);

INLINE routine *routine_for(const engine *e, const tiny *t, bool reproducible) {
    if (t->n > 1 || t->right.row_stride != 1 || t->k < e->geometry.lanes || reproducible)
        return e->routines->outer;
    return t->m > 1 ? e->routines->dot : e->routines->inner;
}

/* All that a part of the product needs. */
typedef struct tiny_job {
    const engine *e;
    const weft_gemm_call *g;
    routine *multiply;
    tiny t;
} tiny_job;

INLINE void call_kernel(const tiny_job *job) {
    const tiny *t = &job->t;
    block_product block;
    block.m = t->m;
    block.n = t->n;
    block.k = t->k;
    block.a = t->left.data;
    block.b = t->right.data;
    block.c = t->out.data;
    block.a_stride = t->left.row_stride;
    block.b_stride = t->right.row_stride;
    block.c_stride = t->out.row_stride;
    block.b_panel_stride = job->e->panel;
    set_blend(&block.blend, job->g->type, job->g->alpha[0], job->g->beta[0]);
    block.ahead = NULL;
    job->multiply(&block);
}

/* Apart, so that other products do not pay for its stack frame. */
__attribute__((noinline)) static void transpose_and_call(tiny_job *job) {
    _Alignas(CACHE_LINE) char buffer[STACK_BYTES];
    const engine *e = job->e;
    tiny *t = &job->t;
    if (!rows_are_plain(t->left, t->k)) {
        char *copy = buffer + STACK_BYTES - left_copy_bytes(e, t);
        e->routines->transpose(
            &(block_copy){t->m, t->k, copy, t->left.data, t->k, t->left.column_stride});
        t->left = (weft_gemm_matrix){copy, t->k, 1};
    }
    if (!rows_are_plain(t->right, t->n)) {
        const int64_t stride = right_copy_stride(e, t) / e->element_size;
        e->routines->transpose(
            &(block_copy){t->k, t->n, buffer, t->right.data, stride, t->right.column_stride});
        t->right = (weft_gemm_matrix){buffer, stride, 1};
    }
    call_kernel(job);
}

INLINE void run_job(const tiny_job *job) {
    if (rows_are_plain(job->t.left, job->t.k) && rows_are_plain(job->t.right, job->t.n)) {
        call_kernel(job);
    } else {
        tiny_job copy = *job; /* so that the original can stay in registers */
        transpose_and_call(&copy);
    }
}

typedef struct shared_job {
    tiny_job whole;
    int64_t rows, columns; /* of one part; one of them is the whole's */
} shared_job;

static void *element(weft_gemm_matrix x, int64_t row, int64_t column, int64_t size) {
    return (char *)x.data + (row * x.row_stride + column * x.column_stride) * size;
}

static void run_part(void *argument, int64_t part, int32_t seat) {
    (void)seat;
    const shared_job *shared = argument;
    tiny_job job = shared->whole;
    tiny *t = &job.t;
    const int64_t row = shared->rows < t->m ? part * shared->rows : 0;
    const int64_t column = shared->columns < t->n ? part * shared->columns : 0;
    t->m = min_i64(shared->rows, t->m - row);
    t->n = min_i64(shared->columns, t->n - column);
    t->left.data = element(t->left, row, 0, job.e->element_size);
    t->right.data = element(t->right, 0, column, job.e->element_size);
    t->out.data = element(t->out, row, column, job.e->element_size);
    run_job(&job);
}

static int32_t tiny_threads(const engine *e, const cpu_threading *threading, int64_t rows_by_terms,
                            int64_t columns) {
    const int64_t vectors = columns == 1 ? rows_by_terms * 2 / e->geometry.lanes
                                         : rows_by_terms * divide_up(columns, e->geometry.lanes);
    const int64_t worth =
        (int64_t)((double)vectors / e->geometry.fmas_per_cycle) / BRIEF_THREAD_CYCLES;
    return (int32_t)max_i64(min_i64(worth, thread_limit(threading)), 1);
}

/* Threads take rows, unless by taking columns they also share the transposition. */
__attribute__((noinline)) static void run_on_threads(const tiny_job *job,
                                                     const cpu_threading *threading) {
    const tiny *t = &job->t;
    const int32_t threads = tiny_threads(job->e, threading, t->m * t->k, t->n);
    shared_job shared = {*job, t->m, t->n};
    if ((!rows_are_plain(t->right, t->n) || t->m < t->n / 4) && t->n >= threads * job->e->panel)
        shared.columns = round_up(divide_up(t->n, threads), job->e->panel);
    else
        shared.rows = divide_up(t->m, threads);
    run_brief_tasks(threading, divide_up(t->m, shared.rows) * divide_up(t->n, shared.columns),
                    run_part, &shared);
}

/* Below this, no engine has work for two threads. */
INLINE bool is_for_one_thread(const tiny *t) {
    return t->m * t->n * t->k < (int64_t)4 * BRIEF_THREAD_CYCLES;
}

static weft_gemm_call without_data(const problem *p) {
    return (weft_gemm_call){.type = p->accumulator,
                            .m = p->m,
                            .n = p->n,
                            .k = p->k,
                            .a = {NULL, p->a.row_stride, p->a.column_stride},
                            .b = {NULL, p->b.row_stride, p->b.column_stride},
                            .c = {NULL, p->c.row_stride, p->c.column_stride},
                            .alpha = {p->alpha},
                            .beta = {p->beta}};
}

bool is_tiny(const engine *e, const problem *p) {
    const weft_type type = p->accumulator;
    if (!has_tiny_sizes(p->m, p->n, p->k, p->reproducible) || p->step_count || p->b_format ||
        p->triangle || is_scattered(p) || p->a.type != type || p->b.type != type ||
        p->c.type != type)
        return false;
    const weft_gemm_call g = without_data(p);
    const tiny t = orient(&g);
    return has_tiny_strides(e, &t);
}

void multiply_tiny(const engine *e, const problem *p, int64_t batch) {
    weft_gemm_call g = without_data(p);
    g.a.data = matrix_view(&p->a, &p->batch, batch).data;
    g.b.data = matrix_view(&p->b, &p->batch, batch).data;
    g.c.data = matrix_view(&p->c, &p->batch, batch).data;
    const tiny t = orient(&g);
    const tiny_job job = {e, &g, routine_for(e, &t, p->reproducible), t};
    if (p->batch.count > 1 || is_for_one_thread(&t))
        run_job(&job);
    else
        run_on_threads(&job, &p->threading);
}

/* By type. They stay NULL under WEFT_VERBOSE, which only the long way heeds. */
static _Atomic(const engine *) shortcut_engines[WEFT_F64 + 1];
static bool always_reproducible;

void open_shortcut(void) {
    if (environment_settings().verbose)
        return;
    always_reproducible = environment_settings().reproducible;
    shortcut_engines[WEFT_F32] = best_engine(WEFT_F32);
    shortcut_engines[WEFT_F64] = best_engine(WEFT_F64);
}

INLINE bool is_reproducible(const weft_options *options) {
    return always_reproducible || (options && options->reproducible);
}

INLINE uintptr_t end_of(weft_gemm_matrix x, int64_t rows, int64_t columns, int64_t size) {
    return (uintptr_t)x.data +
           (uintptr_t)(((rows - 1) * x.row_stride + (columns - 1) * x.column_stride + 1) * size);
}

/* Blocks of one matrix, as LAPACK has them, are apart if they share no column of it. */
__attribute__((noinline)) static bool is_beside(weft_gemm_matrix x, int64_t rows, int64_t columns,
                                                const tiny *t, int64_t size) {
    const int64_t pitch = t->out.row_stride;
    if (x.row_stride != pitch && x.column_stride == pitch) {
        x = turned(x);
        const int64_t length = rows;
        rows = columns;
        columns = length;
    }
    if (pitch < t->n || (x.row_stride != pitch && rows > 1) || !rows_are_plain(x, columns))
        return false;
    const int64_t distance = (int64_t)((uintptr_t)x.data - (uintptr_t)t->out.data) / size;
    const int64_t column = (distance % pitch + pitch) % pitch;
    return column >= t->n && column + columns <= pitch;
}

INLINE bool is_apart(weft_gemm_matrix x, int64_t rows, int64_t columns, const tiny *t,
                     int64_t size) {
    if ((uintptr_t)x.data >= end_of(t->out, t->m, t->n, size) ||
        end_of(x, rows, columns, size) <= (uintptr_t)t->out.data)
        return true;
    const tiny copy = *t; /* so that the original can stay in registers */
    return is_beside(x, rows, columns, &copy, size);
}

/* Valid at a glance: the operands exist, and the output's rows lie apart from all else. */
INLINE bool is_plainly_valid(const tiny *t, int64_t size) {
    const uintptr_t left = (uintptr_t)t->left.data, right = (uintptr_t)t->right.data;
    const uintptr_t out = (uintptr_t)t->out.data;
    return left && right && out && !((left | right | out) & (uintptr_t)(size - 1)) &&
           (t->out.row_stride >= t->n || t->m == 1) && is_apart(t->left, t->m, t->k, t, size) &&
           is_apart(t->right, t->k, t->n, t, size);
}

INLINE bool try_oriented(const engine *e, const weft_gemm_call *g, const tiny t,
                         const weft_options *options) {
    const int64_t strides = t.left.row_stride | t.left.column_stride | t.right.row_stride |
                            t.right.column_stride | t.out.row_stride | t.out.column_stride;
    if ((uint64_t)strides >= STRIDE_LIMIT || !has_tiny_strides(e, &t) ||
        !is_plainly_valid(&t, e->element_size))
        return false;
    const tiny_job job = {e, g, routine_for(e, &t, is_reproducible(options)), t};
    if (is_for_one_thread(&t)) {
        run_job(&job);
    } else {
        const tiny_job copy = job;
        const cpu_threading threading = options ? threading_of(options) : (cpu_threading){0};
        run_on_threads(&copy, &threading);
    }
    return true;
}

__attribute__((noinline)) static bool try_any_order(const engine *e, const weft_gemm_call *g,
                                                    const weft_options *options) {
    return try_oriented(e, g, orient(g), options);
}

bool cpu_shortcut(const weft_gemm_call *g, const weft_options *options) {
    if ((unsigned)g->type > WEFT_F64 || g->alpha[0] == 0)
        return false;
    const engine *e = atomic_load_explicit(&shortcut_engines[g->type], memory_order_acquire);
    if (!e || !has_tiny_sizes(g->m, g->n, g->k, is_reproducible(options)) ||
        (is_reproducible(options) && !e->routines->fused))
        return false;
    if (g->a.column_stride != 1 || g->b.column_stride != 1 || g->c.column_stride != 1 || g->n == 1)
        return try_any_order(e, g, options);
    /* The same again, where the compiler knows that all three are row-major. */
    return try_oriented(e, g, (tiny){g->m, g->n, g->k, g->a, g->b, g->c}, options);
}
