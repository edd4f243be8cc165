#include "cpu/narrow/nest.h"

#include "cpu/epilogue.h"
#include "cpu/narrow/blocking.h"
#include "cpu/narrow/trickle.h"
#include "cpu/narrow/zero_points.h"
#include "cpu/parallel.h"
#include "cpu/reserve.h"
#include "cpu/scratch.h"

/* The matrix of which a seat has kept rows, plus one, and which of its rows. */
typedef struct kept_rows {
    int64_t batch, row;
} kept_rows;

typedef struct job {
    const problem *p;
    const blocking *s;
    char *shared, *seats;    /* scratch memory */
    int64_t first_row, rows; /* of the band */
    kept_rows kept[MAX_THREADS];
} job;

/* One block of the output, and the memory of the thread that computes it. */
typedef struct task {
    const job *work;
    region where;
    input_block b;
    char *staged_a, *staged_b;
    bool must_stage_a;
    view sums[2];
    bool sums_are_a_strip; /* every strip reuses the same rows */
    bool sums_are_output;
    column_terms terms;
} task;

static input_block inputs_of(const job *work, int64_t batch) {
    const problem *p = work->p;
    return (input_block){.p = p,
                         .shape = &work->s->shape,
                         .e = work->s->e,
                         .a = matrix_view(&p->a, &p->batch, batch),
                         .b = matrix_view(&p->b, &p->batch, batch),
                         .batch = batch};
}

static input_block at_depth(input_block block, int64_t k) {
    block.k = k;
    block.depth = min_i64(block.shape->block_k, block.shape->depth - k);
    return block;
}

static input_block strip_at(input_block block, int64_t row, int64_t end) {
    block.first = row;
    block.count = min_i64(block.shape->strip, end - row);
    return block;
}

/* Strips lie in the order of their use: down the band, and then along k. */
static char *staged_strip(const job *work, char *memory, const input_block *strip) {
    const narrow_shape *shape = strip->shape;
    if (work->s->keeping == RESTAGED)
        return memory;
    return memory +
           shape->a_bytes * (strip->k / shape->block_k * divide_up(work->rows, shape->strip) +
                             (strip->first - work->first_row) / shape->strip);
}

/* One of `parts` nearly equal shares: some of the runs, or else a piece of each. */
static panel_set share_of(panel_set runs, int64_t part, int64_t parts) {
    if (runs.count >= 4 * parts) {
        const int64_t first = runs.count * part / parts;
        runs.data += first * runs.stride;
        runs.count = runs.count * (part + 1) / parts - first;
    } else if (runs.count) {
        const int64_t piece = round_up(divide_up(runs.bytes, parts), CACHE_LINE);
        if (part * piece >= runs.bytes)
            return (panel_set){0};
        runs.data += part * piece;
        runs.bytes = min_i64(piece, runs.bytes - part * piece);
    }
    return runs;
}

/* The block of b that this thread needs next. Another task's is left alone if there are threads,
 * as it may go to another core. */
static panel_set next_block(const task *t) {
    const problem *p = t->b.p;
    const blocking *s = t->work->s;
    input_block next = t->b;
    const int64_t k = next.k + next.depth;
    if (k == s->shape.depth && next.half + 1 < half_count(p)) {
        next.half++;
    } else if (k == s->shape.depth) {
        next.half = 0;
        next.first += next.count;
        next.count = min_i64(s->block_n, output_columns(p) - next.first);
        if (next.count == 0 || s->threads > 1)
            return (panel_set){0};
    }
    next = at_depth(next, k % s->shape.depth);
    return joined(p->b_format ? s->kernel->locate_b(&next)
                              : runs_of(unpacked_block(&next), next.depth, next.count));
}

/* `staged` is where this one lies. */
static panel_set next_strip(const task *t, const input_block *strip, const char *staged) {
    const narrow_shape *shape = strip->shape;
    const int64_t end = t->where.row + t->where.rows, row = strip->first + strip->count;
    const int64_t k = row < end ? strip->k : strip->k + strip->depth;
    if (k == shape->depth || (!t->must_stage_a && t->work->s->keeping != SHARED))
        return (panel_set){0};
    if (!t->must_stage_a && row < end)
        return (panel_set){staged + shape->a_bytes, 1, shape->a_bytes, 0};
    const input_block next = strip_at(at_depth(*strip, k), row < end ? row : t->where.row, end);
    if (!t->must_stage_a)
        return (panel_set){staged_strip(t->work, t->staged_a, &next), 1, shape->a_bytes, 0};
    if (next.p->b_format && next.p->b_format->quantization.reordered)
        return (panel_set){0};
    return joined(runs_of(view_from(next.a, next.first, next.k), next.count, next.depth));
}

static view strip_sums(const task *t, int32_t half, int64_t row) {
    return view_from(t->sums[half], t->sums_are_a_strip ? 0 : row - t->where.row, 0);
}

static void finish_strip(const task *t, int64_t row, int64_t rows) {
    const problem *p = t->b.p;
    const finished_sums sums = {
        .halves = {strip_sums(t, 0, row), strip_sums(t, half_count(p) - 1, row)}};
    const region where = {t->where.batch, row, t->where.column, rows, t->where.columns};
    finish_region(t->b.e, p, where, &sums);
}

static void multiply_block(const task *t) {
    const input_block *b = &t->b;
    const blocking *s = t->work->s;
    const narrow_kernel *own = s->kernel;
    const bool corrects = needs_correction(b->p, b->shape);
    const bool is_last = b->k + b->depth == b->shape->depth;
    const int64_t end = t->where.row + t->where.rows;
    const int64_t strips = divide_up(t->where.rows, b->shape->strip);
    /* One strip alone streams the weights, and a whole block ahead would be too far. */
    const panel_set ahead = strips > 1 || s->b_bytes ? next_block(t) : (panel_set){0};
    const bool is_cold =
        s->b_is_far && !s->b_bytes && (strips == 1 || (s->threads > 1 && b->k == 0));

    strip_product product = {.block = b, .sums_stride = t->sums[0].row_stride, .adds = b->k > 0};
    product.finishes = !t->sums_are_output && is_last && b->half == half_count(b->p) - 1;
    product.b = s->b_bytes ? own->stage_b(b, t->staged_b) : own->locate_b(b);
    if (corrects)
        gather_column_terms(b, t->where.batch, t->terms);
    input_block strip = strip_at(*b, t->where.row, end);
    char *staged = staged_strip(t->work, t->staged_a, &strip);
    const int64_t staged_step = s->keeping == RESTAGED ? 0 : b->shape->a_bytes;
    for (int64_t i = 0; i < strips; i++, strip.first += strip.count, staged += staged_step) {
        strip.count = min_i64(b->shape->strip, end - strip.first);
        if (t->must_stage_a)
            own->stage_a(&strip, staged);
        const view sums = strip_sums(t, b->half, strip.first);
        product.b_is_cold = is_cold && i == 0;
        product.row = strip.first;
        product.rows = strip.count;
        product.a = staged;
        product.sums = sums.data;
        product.next_a = next_strip(t, &strip, staged);
        product.next_b = share_of(ahead, i, strips);
        own->multiply(&product);
        if (is_last && corrects)
            correct_sums(b, t->where.batch, t->terms, strip.first, strip.count, sums);
        if (product.finishes)
            finish_strip(t, strip.first, strip.count);
    }
}

/* With no terms, the inputs may not even exist. */
static void sum_nothing(task *t) {
    const blocking *s = t->work->s;
    const int64_t end = t->where.row + t->where.rows;
    t->b = (input_block){.p = t->work->p, .e = s->e};
    for (int64_t row = t->where.row; row < end; row += s->shape.strip) {
        const int64_t rows = min_i64(s->shape.strip, end - row);
        for (int32_t half = 0; half < half_count(t->b.p); half++)
            memset(strip_sums(t, half, row).data, 0,
                   (size_t)(rows * sums_pitch(s)) * sizeof(float));
        finish_strip(t, row, rows);
    }
}

/* Saves a copy where the epilogue has nothing to do. */
static bool can_sum_in_output(const blocking *s, const problem *p, int64_t columns) {
    return s->kernel->stores_anywhere && s->shape.depth && columns % s->shape.column_step == 0 &&
           p->c.type == p->accumulator && p->c.column_stride == 1 && p->step_count == 0 &&
           p->alpha == 1 && p->beta == 0 && !is_scattered(p);
}

static task locate_task(const job *work, int64_t index, int32_t seat) {
    const problem *p = work->p;
    const blocking *s = work->s;
    const int64_t across = divide_up(output_columns(p), s->block_n);
    const int64_t down = divide_up(work->rows, s->block_m);
    const int64_t row = index / across % down * s->block_m, column = index % across * s->block_n;
    task t = {.work = work,
              .where = {index / across / down, work->first_row + row, column,
                        min_i64(s->block_m, work->rows - row),
                        min_i64(s->block_n, output_columns(p) - column)}};

    char *memory = work->seats + seat * seat_size(s);
    t.staged_a = s->keeping == SHARED ? work->shared : memory;
    t.staged_b = memory + s->a_bytes;
    char *sums = t.staged_b + s->b_bytes;
    for (int32_t half = 0; half < half_count(p); half++)
        t.sums[half] = (view){sums + half * s->sums_bytes / 2, p->accumulator, sums_pitch(s), 1};
    t.sums_are_output = can_sum_in_output(s, p, t.where.columns);
    t.sums_are_a_strip = !t.sums_are_output && !keeps_sums(s, p);
    if (t.sums_are_output)
        t.sums[0] = view_from(matrix_view(&p->c, &p->batch, t.where.batch), t.where.row, column);
    t.terms.sums = (uint32_t *)(sums + s->sums_bytes);
    t.terms.zero_points = t.terms.sums + s->terms_bytes / 2 / (int64_t)sizeof(uint32_t);
    return t;
}

static void sum_block(void *argument, int64_t index, int32_t seat) {
    job *work = argument;
    const blocking *s = work->s;
    task t = locate_task(work, index, seat);
    if (s->shape.depth == 0) {
        sum_nothing(&t);
        return;
    }
    t.b = inputs_of(work, t.where.batch);
    t.b.first = t.where.column;
    t.b.count = t.where.columns;
    const kept_rows before = work->kept[seat], wanted = {t.where.batch + 1, t.where.row};
    const bool is_kept = before.batch == wanted.batch && before.row == wanted.row;
    if (s->keeping == KEPT_BY_SEAT && !is_kept)
        work->kept[seat] = wanted;

    if (s->kernel->enter)
        s->kernel->enter(&s->shape);
    for (; t.b.half < half_count(work->p); t.b.half++) {
        t.must_stage_a =
            s->keeping == RESTAGED || (s->keeping == KEPT_BY_SEAT && !is_kept && t.b.half == 0);
        for (int64_t k = 0; k < s->shape.depth; k += s->shape.block_k) {
            t.b = at_depth(t.b, k);
            multiply_block(&t);
        }
    }
    if (s->kernel->leave)
        s->kernel->leave();
}

static void stage_shared_strip(void *argument, int64_t index, int32_t seat) {
    (void)seat;
    const job *work = argument;
    const blocking *s = work->s;
    const int64_t row = work->first_row + index / k_blocks(s) * s->shape.strip;
    const input_block strip =
        strip_at(at_depth(inputs_of(work, 0), index % k_blocks(s) * s->shape.block_k), row,
                 work->first_row + work->rows);
    s->kernel->stage_a(&strip, staged_strip(work, work->shared, &strip));
}

static void run_bands(const problem *p, const blocking *s, char *scratch) {
    job work;
    work.p = p;
    work.s = s;
    work.shared = scratch;
    work.seats = scratch + s->shared_bytes;
    memset(work.kept, 0, (size_t)s->threads * sizeof *work.kept);
    for (work.first_row = 0; work.first_row < p->m; work.first_row += s->band) {
        work.rows = min_i64(s->band, p->m - work.first_row);
        if (s->keeping == SHARED && s->shape.depth)
            run_tasks(&p->threading, s->threads, divide_up(work.rows, s->shape.strip) * k_blocks(s),
                      stage_shared_strip, &work);
        const int64_t blocks =
            divide_up(work.rows, s->block_m) * divide_up(output_columns(p), s->block_n);
        run_tasks(&p->threading, s->threads, p->batch.count * blocks, sum_block, &work);
    }
}

weft_status run_blocking(const problem *p, const offer *chosen) {
    const blocking *s = (const blocking *)&chosen->schedule;
    if (p->workspace) {
        run_bands(p, s, first_whole_line(p->workspace));
        return WEFT_OK;
    }
    char *scratch = take_scratch(chosen->workspace);
    if (scratch) {
        run_bands(p, s, scratch);
        return_scratch(scratch);
    } else {
        blocking modest = *s;
        shrink_blocking(&modest);
        run_bands(p, &modest, take_reserve());
        return_reserve();
    }
    return WEFT_OK;
}
