#include "cpu/tiny.h"

#include "core/arithmetic.h"
#include "core/settings.h"
#include "core/shortcut.h"
#include "cpu/view.h"

#include <stdatomic.h>

#define INLINE static inline __attribute__((always_inline))

/* Beyond this volume, some 20 us, a second thread pays. K stays within one reproducible run. */
enum { LONGEST_SIDE = REPRODUCIBLE_RUN, LARGEST_VOLUME = 1 << 20 };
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

INLINE bool rows_are_plain(weft_gemm_matrix x, int64_t columns) {
    return x.column_stride == 1 || columns == 1;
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

INLINE bool has_tiny_sizes(int64_t m, int64_t n, int64_t k) {
    return (((uint64_t)m - 1) | ((uint64_t)n - 1) | ((uint64_t)k - 1)) < LONGEST_SIDE &&
           m * n * k <= LARGEST_VOLUME;
}

INLINE bool has_tiny_strides(const engine *e, const tiny *t) {
    if (!rows_are_plain(t->out, t->n) ||
        !(rows_are_plain(t->left, t->k) || t->left.row_stride == 1))
        return false;
    if (rows_are_plain(t->right, t->n))
        return abs_i64(t->right.row_stride) * (t->k - 1) * e->element_size <= RIGHT_SPAN_BYTES &&
               left_copy_bytes(e, t) <= STACK_BYTES;
    return t->right.row_stride == 1 &&
           left_copy_bytes(e, t) + t->k * right_copy_stride(e, t) <= STACK_BYTES;
}

INLINE void call_kernel(const engine *e, const weft_gemm_call *g, const tiny *t,
                        bool reproducible) {
    const bool dot =
        t->n == 1 && t->right.row_stride == 1 && t->k >= e->geometry.lanes && !reproducible;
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
    block.b_panel_stride = e->panel;
    set_blend(&block.blend, g->type, g->alpha[0], g->beta[0]);
    block.ahead = NULL;
    (!dot ? e->routines->outer : t->m > 1 ? e->routines->dot : e->routines->inner)(&block);
}

/* Apart, so that other products do not pay for its stack frame. */
__attribute__((noinline)) static void transpose_and_call(const engine *e, const weft_gemm_call *g,
                                                         bool reproducible) {
    _Alignas(CACHE_LINE) char buffer[STACK_BYTES];
    tiny t = orient(g);
    if (!rows_are_plain(t.left, t.k)) {
        char *copy = buffer + STACK_BYTES - left_copy_bytes(e, &t);
        e->routines->transpose(
            &(block_copy){t.m, t.k, copy, t.left.data, t.k, t.left.column_stride});
        t.left = (weft_gemm_matrix){copy, t.k, 1};
    }
    if (!rows_are_plain(t.right, t.n)) {
        const int64_t stride = right_copy_stride(e, &t) / e->element_size;
        e->routines->transpose(
            &(block_copy){t.k, t.n, buffer, t.right.data, stride, t.right.column_stride});
        t.right = (weft_gemm_matrix){buffer, stride, 1};
    }
    call_kernel(e, g, &t, reproducible);
}

INLINE void multiply(const engine *e, const weft_gemm_call *g, const tiny *t, bool reproducible) {
    if (rows_are_plain(t->left, t->k) && rows_are_plain(t->right, t->n))
        call_kernel(e, g, t, reproducible);
    else
        transpose_and_call(e, g, reproducible);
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
    if (!has_tiny_sizes(p->m, p->n, p->k) || p->step_count || p->b_format || p->triangle ||
        p->a.type != type || p->b.type != type || p->c.type != type)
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
    multiply(e, &g, &t, p->reproducible);
}

/* By type. They stay NULL if the environment asks for what only the long way does. */
static _Atomic(const engine *) shortcut_engines[WEFT_F64 + 1];

void open_shortcut(void) {
    if (environment_settings().verbose || environment_settings().reproducible)
        return;
    shortcut_engines[WEFT_F32] = best_engine(WEFT_F32);
    shortcut_engines[WEFT_F64] = best_engine(WEFT_F64);
}

INLINE uintptr_t end_of(weft_gemm_matrix x, int64_t rows, int64_t columns, int64_t size) {
    return (uintptr_t)x.data +
           (uintptr_t)(((rows - 1) * x.row_stride + (columns - 1) * x.column_stride + 1) * size);
}

/* Valid at a glance: the operands exist, and the output's rows lie apart from all else. */
INLINE bool is_plainly_valid(const tiny *t, int64_t size) {
    const uintptr_t left = (uintptr_t)t->left.data, right = (uintptr_t)t->right.data;
    const uintptr_t out = (uintptr_t)t->out.data, out_end = end_of(t->out, t->m, t->n, size);
    return left && right && out && !((left | right | out) & (uintptr_t)(size - 1)) &&
           (t->out.row_stride >= t->n || t->m == 1) &&
           (left >= out_end || end_of(t->left, t->m, t->k, size) <= out) &&
           (right >= out_end || end_of(t->right, t->k, t->n, size) <= out);
}

INLINE bool try_oriented(const engine *e, const weft_gemm_call *g, const tiny t) {
    const int64_t strides = t.left.row_stride | t.left.column_stride | t.right.row_stride |
                            t.right.column_stride | t.out.row_stride | t.out.column_stride;
    if ((uint64_t)strides >= STRIDE_LIMIT || !has_tiny_strides(e, &t) ||
        !is_plainly_valid(&t, e->element_size))
        return false;
    multiply(e, g, &t, false);
    return true;
}

__attribute__((noinline)) static bool try_any_order(const engine *e, const weft_gemm_call *g) {
    return try_oriented(e, g, orient(g));
}

bool cpu_shortcut(const weft_gemm_call *g) {
    if ((unsigned)g->type > WEFT_F64 || !has_tiny_sizes(g->m, g->n, g->k) || g->alpha[0] == 0)
        return false;
    const engine *e = atomic_load_explicit(&shortcut_engines[g->type], memory_order_acquire);
    if (!e)
        return false;
    if (g->a.column_stride != 1 || g->b.column_stride != 1 || g->c.column_stride != 1 || g->n == 1)
        return try_any_order(e, g);
    /* The same again, where the compiler knows that all three are row-major. */
    return try_oriented(e, g, (tiny){g->m, g->n, g->k, g->a, g->b, g->c});
}
