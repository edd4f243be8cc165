#include "cpu/share.h"

#include "core/arithmetic.h"
#include "cpu/cost.h"
#include "cpu/cycles.h"
#include "cpu/parallel.h"

/* Cores differ in speed and start at different times, so some wait for part of the last task. */
static const double LAST_TASK_WAIT = 0.5;
/* Wide blocks lose more by being cut than the cost model sees. */
static const double LAST_WIDE_TASK_WAIT = 0.2;
enum { MOST_ROUNDS = 8 };

/* A host that packs weights and lends its pool is running a model: its threads are awake, and the
 * other layers have pushed these weights out of L2. Then each core adds its own bandwidth, and
 * costs little to start. Bids do not know of this, so it changes no bit. */
static const double LAYER_THREAD_FACTOR = 10;

static bool is_layer_of_model(const problem *p) {
    return p->b_format && p->threading.parallel_for;
}

int32_t threads_for(const problem *p, double cycles) {
    const int32_t limit = thread_limit(&p->threading);
    const double worthwhile =
        cycles / THREAD_CYCLES * (is_layer_of_model(p) ? LAYER_THREAD_FACTOR : 1);
    return worthwhile < 2 ? 1 : worthwhile < limit ? (int32_t)worthwhile : limit;
}

typedef struct cut {
    int64_t rows, columns;
    double cycles;
} cut;

static int64_t task_count(const schedule *s, const problem *p, int64_t rows, int64_t columns) {
    return p->batch.count * s->pieces * divide_up(s->m, rows) * divide_up(s->n, columns);
}

static cut rate(const schedule *s, const problem *p, int64_t rows, int64_t columns) {
    const double fetch = is_layer_of_model(p) ? eviction_cycles(p, s->swapped ? rows : columns) : 0;
    const double task = (block_cycles(s, p, rows, columns) + fetch) * s->halves / (double)s->pieces;
    const double rounds = (double)divide_up(task_count(s, p, rows, columns), s->threads);
    /* A matrix-vector product loses more by a finer cut: shorter streams, or more staging. */
    const bool prefers_whole =
        has_shallow_runs(s) ? p->k > s->run : s->method == DOT && s->stage_right;
    const double wait = prefers_whole ? 0 : s->is_wide ? LAST_WIDE_TASK_WAIT : LAST_TASK_WAIT;
    return (cut){rows, columns, (rounds + wait) * (task + TASK_CYCLES)};
}

/* The fastest way to cut each matrix into this many blocks, or `best` if that is faster. */
static cut best_cut(const schedule *s, const problem *p, int64_t blocks, cut best) {
    /* Rows that lie side by side in the output are cut between cache lines. */
    const bool adjacent = geometry_of(&p->c, s->swapped).row_stride == 1;
    const int64_t row_step = adjacent ? CACHE_LINE / s->e->element_size : 2;
    const int64_t most_across = min_i64(blocks, divide_up(s->n, column_step(s)));
    for (int64_t across = divide_up(s->n, s->block_n); across <= most_across; across++) {
        if (blocks % across && across < most_across)
            continue;
        const int64_t rows = round_up(divide_up(s->m, blocks / across), row_step);
        const int64_t columns = round_up(divide_up(s->n, across), column_step(s));
        const cut tried = rate(s, p, min_i64(rows, s->block_m), min_i64(columns, s->block_n));
        best = tried.cycles < best.cycles ? tried : best;
    }
    return best;
}

void share_among_threads(schedule *s, const problem *p) {
    const int64_t copies = p->batch.count * s->pieces;
    const int64_t fewest = divide_up(task_count(s, p, s->block_m, s->block_n), s->threads);
    cut best = rate(s, p, s->block_m, s->block_n);
    /* A triangle's blocks differ in work, and even out only if each thread has several. */
    const int64_t first = p->triangle ? max_i64(fewest, 2) : fewest;
    if (first > fewest)
        best.cycles *= 2;
    for (int64_t rounds = first; rounds <= MOST_ROUNDS; rounds += rounds == first ? 1 : rounds)
        best = best_cut(s, p, rounds * s->threads / copies, best);
    s->block_m = best.rows;
    s->block_n = best.columns;
    s->threads = (int32_t)min_i64(s->threads, task_count(s, p, best.rows, best.columns));
}
