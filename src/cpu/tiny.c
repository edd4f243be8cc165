#include "cpu/tiny.h"

#include "core/view.h"
#include "cpu/parallel.h"
#include "cpu/sweep.h"
#include "cpu/tiny_job.h"

void transpose_and_call(tiny_job *job) {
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

/* That kernel's stride is the one between columns. */
void call_dots(tiny_job *job) {
    job->t.right = turned(job->t.right);
    call_kernel(job);
}

typedef struct shared_job {
    tiny_job whole;
    int64_t rows, columns; /* of one part; one of them is the whole's */
} shared_job;

static void *element(weft_gemm_matrix x, int64_t row, int64_t column, int64_t size) {
    return (char *)x.data + (row * x.row_stride + column * x.column_stride) * size;
}

/* The sums lie on the stack, and then reach the output as a product with one. */
void sweep_one_row(const tiny_job *job) {
    _Alignas(CACHE_LINE) char sums[STACK_BYTES];
    const engine *e = job->e;
    const tiny *t = &job->t;
    const int64_t size = e->element_size, widest = STACK_BYTES / size;
    const scalar one = job->g->type == WEFT_F32 ? (scalar){.f32 = 1} : (scalar){.f64 = 1};
    for (int64_t column = 0; column < t->n; column += widest) {
        block_product part;
        describe_block(job, &part);
        const blend into_output = part.blend;
        part.n = min_i64(widest, t->n - column);
        part.b = element(t->right, 0, column, size);
        part.c = sums;
        set_blend(&part.blend, job->g->type, 1, 0);
        sweep_block(e, &part);
        part.k = 1;
        part.a = &one;
        part.b = sums;
        part.c = element(t->out, 0, column, size);
        part.blend = into_output;
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): every ISA has an outer kernel */
        e->routines->outer(&part);
    }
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

/* Without a division: the chain of those below takes a twentieth of 32 cubed. */
static bool is_plainly_for_one(const tiny_job *job) {
    const isa_geometry *geometry = &job->e->geometry;
    const int64_t most_terms = job->t.m * job->t.k * (job->t.n + geometry->lanes);
    return (double)most_terms <
           2.0 * BRIEF_THREAD_CYCLES * geometry->lanes * geometry->fmas_per_cycle;
}

/* Threads take rows, unless by taking columns they also share the transposition. */
void run_on_threads(const tiny_job *job, const cpu_threading *threading) {
    if (is_plainly_for_one(job)) {
        run_job(job);
        return;
    }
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
    return has_tiny_strides(e, &t, p->reproducible);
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
