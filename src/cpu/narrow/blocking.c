#include "cpu/narrow/blocking.h"

#include "cpu/cycles.h"
#include "cpu/machine.h"
#include "cpu/narrow/zero_points.h"
#include "cpu/parallel.h"
#include "cpu/share.h"

/* The part of the wait for memory that arithmetic cannot hide. */
static const double UNHIDDEN = 0.25;
static const double CALL_CYCLES = 400, STRIP_CYCLES = 100, OUTPUT_CYCLES = 0.3;
/* Cores differ in speed and start at different times, so some wait for part of the last task. */
static const double LAST_TASK_WAIT = 0.25;

/* Staging a is worth a pass of its own if it would take this share of each task. With threads, it
 * must also repay their meeting, and the lines that then move between cores. */
static const double COSTLY_STAGING = 0.01, SHARING_CYCLES = 60000;

enum { MOST_SHARED_BYTES = 16 << 20, WIDEST_BLOCK = 2048 };

/* The shares of L2. That of b holds one block; the next is arriving beside it, and the strips of a
 * pass through. */
static int64_t b_budget(void) {
    return max_i64(this_machine.l2 / 8, (int64_t)128 * 1024);
}
static int64_t a_budget(void) {
    return max_i64(this_machine.l2 / 4, MOST_STAGED_BYTES);
}
/* Sums are touched once a block of k. Where L2 is small, so is the rate that the next cache must
 * bear. */
static int64_t sums_budget(void) {
    return max_i64(this_machine.l2 * 3 / 8, (int64_t)768 * 1024);
}

static double weight_bytes(const problem *p) {
    return is_quantized(p->b_format) ? p->b_format->quantization.bits / 8.0
                                     : (double)type_size(p->b.type);
}

static double far_cycles(double bytes, double whole_bytes) {
    return whole_bytes > (double)this_machine.l2 ? bytes / FAR_BYTES_PER_CYCLE : 0;
}

/* One task. `stagings` is how often it stages its rows of a, on average. */
static double task_cycles(const blocking *s, const problem *p, int64_t block_m, int64_t block_n,
                          double stagings) {
    const narrow_shape *shape = &s->shape;
    const double rows = (double)min_i64(block_m, p->m), depth = (double)shape->depth;
    const double columns = (double)block_n * half_count(p);
    const double strips = (double)(divide_up(block_m, shape->strip) * k_blocks(s));
    const double work = depth * (rows * columns * shape->term_cycles + columns * shape->b_cycles +
                                 rows * shape->a_cycles * stagings) +
                        strips * STRIP_CYCLES + rows * columns * OUTPUT_CYCLES;
    const double a_row = depth * (double)type_size(p->a.type), b_column = depth * weight_bytes(p);
    const double wait = far_cycles(rows * a_row, (double)p->m * a_row) +
                        far_cycles(columns * b_column, (double)p->n * b_column);
    return (wait > work ? wait + UNHIDDEN * work : work + UNHIDDEN * wait) + TASK_CYCLES;
}

static void choose_blocks(blocking *s, const problem *p) {
    const narrow_shape *shape = &s->shape;
    const int64_t in_place =
        (int64_t)(weight_bytes(p) * (double)shape->block_k) * shape->column_step;
    const int64_t step_bytes = max_i64(shape->b_bytes ? shape->b_bytes : in_place, 1);
    const bool is_streamed = !shape->b_bytes && p->m <= shape->strip;
    int64_t widest = is_streamed ? WIDEST_BLOCK : b_budget() / step_bytes * shape->column_step;
    /* Sums that one block of k completes need never leave L1. */
    if (!is_streamed && !keeps_sums(s, p) && !is_quantized(p->b_format))
        widest = min_i64(widest, this_machine.l1 / 2 / (shape->strip * 4));
    s->block_n = even_steps(output_columns(p), min_i64(widest, WIDEST_BLOCK), shape->column_step);
    const int64_t row_bytes = half_count(p) * (s->block_n + CACHE_LINE / 4) * 4;
    s->block_m =
        even_steps(p->m, keeps_sums(s, p) ? sums_budget() / row_bytes : p->m, shape->strip);
    s->band = p->m;
}

const char *make_blocking(const narrow_kernel *bidder, const problem *p, offer *result) {
    const bool quantized = is_quantized(p->b_format);
    if (p->accumulator == WEFT_F64 || is_complex(p->c.type) || p->triangle)
        return "it takes no f64, complex numbers or triangles";
    if (quantized != bidder->takes_quantized)
        return quantized ? "it takes no quantised weights" : "it needs quantised weights";

    blocking *s = (blocking *)&result->schedule;
    s->kernel = bidder;
    s->e = p->reproducible ? best_fused_engine(WEFT_F32) : best_engine(WEFT_F32);
    s->shape = (narrow_shape){.depth = quantized && p->k ? p->b_format->quantization.depth : p->k};
    const char *refusal = bidder->choose_shape(p, s->e, &s->shape);
    if (refusal)
        return refusal;
    choose_blocks(s, p);
    const double across = (double)divide_up(output_columns(p), s->block_n);
    const double down = (double)p->m / (double)min_i64(s->block_m, p->m);
    const double task = task_cycles(s, p, s->block_m, s->block_n, 1 / across);
    result->seconds =
        (CALL_CYCLES + task * across * down * (double)p->batch.count) / CYCLES_PER_SECOND;
    return NULL;
}

static int64_t task_count(const blocking *s, const problem *p, int64_t rows, int64_t columns) {
    return p->batch.count * divide_up(s->band, rows) * divide_up(output_columns(p), columns);
}

/* Tries a few ways to cut the rows, each with the cuts of the columns that fill whole rounds. */
static void share_out(blocking *s, const problem *p) {
    const narrow_shape *shape = &s->shape;
    const int64_t n = output_columns(p), fewest_across = divide_up(n, s->block_n);
    const int64_t fewest_down = divide_up(s->band, s->block_m);
    const int64_t most_down =
        min_i64(divide_up(s->band, shape->strip), 4 * max_i64(fewest_down, s->threads));
    /* A thread keeps a single strip from task to task, so finer tasks cost no more staging. */
    const bool is_one_strip = p->m <= shape->strip && p->batch.count == 1;
    double best = 0;
    for (int64_t down = fewest_down; down <= most_down;
         down = down < most_down
                    ? min_i64(round_up(down + 1, down > s->threads ? s->threads : 2), most_down)
                    : down + 1) {
        const int64_t rows = round_up(divide_up(s->band, down), shape->strip);
        const int64_t copies = p->batch.count * divide_up(s->band, rows);
        const int64_t fewest_rounds = divide_up(copies * fewest_across, s->threads);
        for (int64_t rounds = fewest_rounds; rounds <= 4 * fewest_rounds; rounds *= 2) {
            const int64_t across = max_i64(rounds * s->threads / copies, fewest_across);
            const int64_t columns = round_up(divide_up(n, across), shape->column_step);
            const double taken = (double)divide_up(task_count(s, p, rows, columns), s->threads);
            const double stagings = is_one_strip ? 1 / taken : 1;
            const double cycles =
                (taken + LAST_TASK_WAIT) * task_cycles(s, p, rows, columns, stagings);
            if (best == 0 || cycles < best)
                best = cycles, s->block_m = rows, s->block_n = columns;
        }
        if (fewest_rounds > 16) /* already fine enough */
            break;
    }
    s->threads = (int32_t)min_i64(s->threads, task_count(s, p, s->block_m, s->block_n));
}

/* This grows with the problem, so that a plan's bound need not know how kernels stage a. */
static int64_t shared_budget(const problem *p) {
    const int64_t depth = is_quantized(p->b_format) ? p->b_format->quantization.depth : p->k;
    const double rows = (double)p->m * (double)p->batch.count + MOST_STRIP_ROWS;
    const double bytes = rows * ((double)depth + 1024) * sizeof(float);
    return bytes < MOST_SHARED_BYTES ? (int64_t)bytes : MOST_SHARED_BYTES;
}

static void choose_keeping(blocking *s, const problem *p) {
    const narrow_shape *shape = &s->shape;
    const int64_t strips = divide_up(p->m, shape->strip);
    const int64_t strip_bytes = max_i64(k_blocks(s) * shape->a_bytes, 1);
    const int64_t band = shared_budget(p) / strip_bytes * shape->strip;
    const double restaging = shape->a_cycles * (double)p->m * (double)shape->depth *
                             (double)divide_up(p->n, s->block_n) / s->threads;
    const bool is_costly =
        shape->a_cycles > COSTLY_STAGING * shape->term_cycles * (double)s->block_n &&
        (s->threads == 1 || restaging > SHARING_CYCLES);
    const bool is_reused = output_columns(p) > s->block_n || half_count(p) > 1;
    const bool can_share = is_reused && is_costly && p->batch.count == 1 && band >= s->block_m;
    /* Threads that each keep a must each stage all of it. */
    const double repeated =
        shape->a_cycles * (double)p->m * (double)shape->depth * (1 - 1.0 / s->threads);
    if (is_reused && strips <= a_budget() / strip_bytes &&
        !(can_share && repeated > SHARING_CYCLES)) {
        s->keeping = KEPT_BY_SEAT;
        s->a_bytes = strips * strip_bytes;
    } else if (can_share) {
        s->keeping = SHARED;
        s->band = even_steps(p->m, band, s->block_m);
        s->shared_bytes = divide_up(min_i64(s->band, p->m), shape->strip) * strip_bytes;
        s->a_bytes = 0;
    }
}

void settle_blocking(const problem *p, offer *chosen) {
    blocking *s = (blocking *)&chosen->schedule;
    narrow_shape *shape = &s->shape;
    shape->a_bytes = round_up(shape->a_bytes, CACHE_LINE);
    shape->b_bytes = round_up(shape->b_bytes, CACHE_LINE);
    s->threads = threads_for(p, chosen->seconds * CYCLES_PER_SECOND);
    if (s->threads > 1)
        share_out(s, p);
    s->b_is_far = (double)p->n * (double)shape->depth * weight_bytes(p) * (double)p->batch.count >
                  (double)(s->threads * this_machine.l2);
    s->keeping = RESTAGED;
    s->shared_bytes = 0;
    s->a_bytes = shape->a_bytes;
    choose_keeping(s, p);
    s->b_bytes = s->block_n / shape->column_step * shape->b_bytes;
    s->sums_bytes =
        half_count(p) * (keeps_sums(s, p) ? s->block_m : shape->strip) * sums_pitch(s) * 4;
    s->terms_bytes = needs_correction(p, shape) ? 2 * s->block_n * 4 : 0;
    chosen->workspace = (size_t)(s->shared_bytes + s->threads * seat_size(s) + CACHE_LINE);
}

void shrink_blocking(blocking *s) {
    s->threads = 1;
    s->keeping = RESTAGED;
    s->shared_bytes = 0;
    s->a_bytes = s->shape.a_bytes;
}

size_t narrow_scratch_bound(const problem *largest) {
    if (largest->accumulator == WEFT_F64 ||
        (type_size(largest->b.type) >= 4 && !is_quantized(largest->b_format)))
        return 0;
    /* Two halves, of sums for a strip at least, and of the terms of zero points. */
    const int64_t row_bytes = (int64_t)2 * (WIDEST_BLOCK * 4 + CACHE_LINE);
    const int64_t seat = a_budget() + max_i64(b_budget(), MOST_STAGED_BYTES) +
                         max_i64(sums_budget(), MOST_STRIP_ROWS * row_bytes) + row_bytes;
    return (size_t)(shared_budget(largest) + thread_limit(&largest->threading) * seat + CACHE_LINE);
}
