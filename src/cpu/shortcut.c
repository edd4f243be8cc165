#include "cpu/shortcut.h"

#include "core/gemm_flags.h"
#include "core/settings.h"
#include "core/types.h"
#include "cpu/on_stack.h"
#include "cpu/tiny.h"
#include "cpu/tiny_job.h"

#include <stdatomic.h>

/* With strides below this, no offset can overflow. */
static const uint64_t STRIDE_LIMIT = (uint64_t)1 << 32;

/* By type. They stay NULL under WEFT_VERBOSE, which only the long way heeds. */
static _Atomic(const engine *) shortcut_engines[WEFT_F64 + 1];
static bool always_reproducible; /* to be read only after an engine has been seen */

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

INLINE uintptr_t bytes_of(weft_gemm_matrix x, int64_t rows, int64_t columns, int64_t size) {
    return (uintptr_t)(((rows - 1) * x.row_stride + (columns - 1) * x.column_stride + 1) * size);
}

/* Whether x begins before c by its own length or more, or after c ends. */
INLINE bool lies_clear(uintptr_t x, uintptr_t x_bytes, uintptr_t c, uintptr_t c_bytes) {
    return x - c + x_bytes - 1 >= x_bytes + c_bytes - 1;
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
    if (lies_clear((uintptr_t)x.data, bytes_of(x, rows, columns, size), (uintptr_t)t->out.data,
                   bytes_of(t->out, t->m, t->n, size)))
        return true;
    const tiny copy = *t; /* so that the original can stay in registers */
    return is_beside(x, rows, columns, &copy, size);
}

INLINE bool exist_aligned(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t misalignment) {
    return a && b && c && !((a | b | c) & misalignment);
}

/* Valid at a glance: the operands exist, and the output's rows lie apart from all else. */
INLINE bool is_plainly_valid(const tiny *t, int64_t size) {
    const uintptr_t left = (uintptr_t)t->left.data, right = (uintptr_t)t->right.data;
    const uintptr_t out = (uintptr_t)t->out.data;
    return exist_aligned(left, right, out, (uintptr_t)(size - 1)) &&
           (t->out.row_stride >= t->n || t->m == 1) && is_apart(t->left, t->m, t->k, t, size) &&
           is_apart(t->right, t->k, t->n, t, size);
}

INLINE bool has_modest_strides(const tiny *t) {
    const int64_t strides = t->left.row_stride | t->left.column_stride | t->right.row_stride |
                            t->right.column_stride | t->out.row_stride | t->out.column_stride;
    return (uint64_t)strides < STRIDE_LIMIT;
}

INLINE bool try_oriented(const engine *e, const weft_gemm_call *g, const tiny t,
                         const weft_options *options) {
    if (!has_modest_strides(&t) || !has_tiny_strides(e, &t, is_reproducible(options)) ||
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

/* NULL unless the type and options suit the shortcut. */
INLINE const engine *engine_for(const weft_gemm_call *g, const weft_options *options) {
    if ((unsigned)g->type > WEFT_F64 || g->alpha[0] == 0)
        return NULL;
    const engine *e = atomic_load_explicit(&shortcut_engines[g->type], memory_order_acquire);
    return e && (!is_reproducible(options) || e->routines->fused) ? e : NULL;
}

__attribute__((noinline)) static bool try_any_size(const engine *e, const weft_gemm_call *g,
                                                   const weft_options *options) {
    if (!has_tiny_sizes(g->m, g->n, g->k, is_reproducible(options)))
        return false;
    if (g->a.column_stride != 1 || g->b.column_stride != 1 || g->c.column_stride != 1 || g->n == 1)
        return try_any_order(e, g, options);
    /* The same again, where the compiler knows that all three are row-major. */
    return try_oriented(e, g, (tiny){g->m, g->n, g->k, g->a, g->b, g->c}, options);
}

/* Sides from 2 to 33 and short pitches leave nothing to choose: the outer kernel takes the product
 * as it lies. Choosing would take up to a fifth of such a call. */
enum { MINUTE_SIDES = 32, MINUTE_PITCHES = 256 };
_Static_assert(sizeof(double) * MINUTE_SIDES * MINUTE_PITCHES <= RIGHT_SPAN_BYTES &&
                   MINUTE_SIDES + 1 <= REPRODUCIBLE_RUN,
               "a minute product is tiny");

INLINE bool try_minute(const engine *e, const weft_gemm_call *g, const tiny t) {
    const int64_t size = e->element_size;
    if ((((uint64_t)t.m - 2) | ((uint64_t)t.n - 2) | ((uint64_t)t.k - 2)) >= MINUTE_SIDES ||
        (uint64_t)(t.left.row_stride | t.right.row_stride | t.out.row_stride) >= MINUTE_PITCHES ||
        t.out.row_stride < t.n || !is_for_one_thread(&t))
        return false;
    const tiny_job job = {e, g, outer_routines(e, &t)->outer, t};
    block_product block;
    describe_block(&job, &block);
    const uintptr_t left = (uintptr_t)t.left.data, right = (uintptr_t)t.right.data;
    const uintptr_t out = (uintptr_t)t.out.data, out_bytes = bytes_of(t.out, t.m, t.n, size);
    if (!exist_aligned(left, right, out, (uintptr_t)(size - 1)) ||
        !lies_clear(left, bytes_of(t.left, t.m, t.k, size), out, out_bytes) ||
        !lies_clear(right, bytes_of(t.right, t.k, t.n, size), out, out_bytes))
        return false;
    job.multiply(&block);
    return true;
}

INLINE bool try_minute_in_one_order(const engine *e, const weft_gemm_call *g) {
    if (g->a.column_stride == 1 && g->b.column_stride == 1 && g->c.column_stride == 1)
        return try_minute(e, g, (tiny){g->m, g->n, g->k, g->a, g->b, g->c});
    if (g->a.row_stride == 1 && g->b.row_stride == 1 && g->c.row_stride == 1)
        return try_minute(e, g, (tiny){g->n, g->m, g->k, turned(g->b), turned(g->a), turned(g->c)});
    return false;
}

bool cpu_shortcut(const weft_gemm_call *g, const weft_options *options) {
    const engine *e = engine_for(g, options);
    return e && (try_minute_in_one_order(e, g) || try_any_size(e, g, options));
}

/* As validation leaves it, with no stride along an axis of size 1. */
INLINE void describe_operand(operand *to, weft_gemm_matrix x, weft_type type, int64_t rows,
                             int64_t columns) {
    to->data = x.data;
    to->offset = 0;
    to->type = type;
    to->row_stride = rows > 1 ? x.row_stride : 0;
    to->column_stride = columns > 1 ? x.column_stride : 0;
}

/* Only what try_on_stack reads: clearing the rest would show. */
INLINE void describe_problem(problem *p, const weft_gemm_call *g, weft_type accumulator) {
    p->m = g->m;
    p->n = g->n;
    p->k = g->k;
    p->batch.rank = 0;
    describe_operand(&p->a, g->a, g->type, g->m, g->k);
    describe_operand(&p->b, g->b, g->type, g->k, g->n);
    describe_operand(&p->c, g->c, g->type, g->m, g->n);
    p->accumulator = accumulator;
    p->alpha = is_complex(g->type) ? 1 : g->alpha[0];
    p->beta = is_complex(g->type) ? 0 : g->beta[0];
    p->reproducible = false;
    read_own_properties(g, p);
}

bool cpu_complex_or_triangle_shortcut(const weft_gemm_call *g, const weft_options *options) {
    const weft_type type = is_complex(g->type) ? part_type(g->type) : g->type;
    if ((unsigned)type > WEFT_F64 || !has_valid_flags(g) || g->alpha[0] == 0 ||
        !has_short_sides(g->m, g->n, g->k))
        return false;
    const engine *e = atomic_load_explicit(&shortcut_engines[type], memory_order_acquire);
    const tiny t = orient(g);
    if (!e || is_reproducible(options) || !has_modest_strides(&t) || !rows_are_plain(t.out, t.n) ||
        !is_plainly_valid(&t, type_size(g->type)))
        return false;
    problem p;
    describe_problem(&p, g, type);
    return try_on_stack(e, &p);
}

/* One call of a kernel, but for the addresses. */
typedef struct kernel_call {
    routine *multiply;
    tile_function *tiles; /* NULL, or what the routine comes to: it needs no copy of the block */
    int64_t count;
    block_product block;
    uintptr_t a_bytes, b_bytes, c_bytes, misalignment;
} kernel_call;

_Static_assert(sizeof(kernel_call) <= sizeof(prepared_shortcut), "a plan holds a kernel's call");

bool prepare_cpu_shortcut(const weft_gemm_call *g, const weft_options *options,
                          prepared_shortcut *prepared) {
    const engine *e = engine_for(g, options);
    if (!e || !has_tiny_sizes(g->m, g->n, g->k, is_reproducible(options)) ||
        g->a.column_stride != 1 || g->b.column_stride != 1 || g->c.column_stride != 1 || g->n == 1)
        return false;
    const tiny t = {g->m, g->n, g->k, g->a, g->b, g->c};
    const tiny_job job = {e, g, routine_for(e, &t, is_reproducible(options)), t};
    if (!has_modest_strides(&t) || !has_tiny_strides(e, &t, is_reproducible(options)) ||
        !job.multiply || !is_for_one_thread(&t))
        return false;
    const int64_t size = e->element_size;
    kernel_call *call = (kernel_call *)prepared;
    *call = (kernel_call){.multiply = job.multiply,
                          .a_bytes = bytes_of(t.left, t.m, t.k, size),
                          .b_bytes = bytes_of(t.right, t.k, t.n, size),
                          .c_bytes = bytes_of(t.out, t.m, t.n, size),
                          .misalignment = (uintptr_t)size - 1};
    describe_block(&job, &call->block);
    const isa_routines *routines = outer_routines(e, &t);
    if (job.multiply == routines->outer && routines->outer_in_one_call)
        call->tiles = routines->outer_in_one_call(&call->block, &call->count);
    return true;
}

bool run_prepared_shortcut(const prepared_shortcut *prepared, void *a, void *b, void *c) {
    const kernel_call *call = (const kernel_call *)prepared;
    if (!exist_aligned((uintptr_t)a, (uintptr_t)b, (uintptr_t)c, call->misalignment) ||
        !lies_clear((uintptr_t)a, call->a_bytes, (uintptr_t)c, call->c_bytes) ||
        !lies_clear((uintptr_t)b, call->b_bytes, (uintptr_t)c, call->c_bytes))
        return false;
    if (call->tiles) {
        call->tiles(&call->block, a, b, c, call->count);
        return true;
    }
    block_product block = call->block;
    block.a = a;
    block.b = b;
    block.c = c;
    call->multiply(&block);
    return true;
}
