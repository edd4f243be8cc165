#include "cpu/scheduler.h"

#include "core/arithmetic.h"
#include "cpu/complex.h"
#include "cpu/cost.h"
#include "cpu/cycles.h"
#include "cpu/parallel.h"
#include "cpu/share.h"
#include "cpu/tiny.h"
#include "cpu/weights.h"

/* Deep enough that loading and storing a tile is lost beside its FMAs, and a multiple of the
 * reproducible run. Narrow blocks go deeper, up to a few pages of each row. */
enum { USUAL_DEPTH = REPRODUCIBLE_RUN, GREATEST_DEPTH = 16384 };
/* Transposing copies want whole cache lines both ways; this is a multiple of every tile's height.
 */
enum { TRANSPOSED_STRIP = 48 };
/* A strip's rows times the bytes of the right block that it meets: some 10,000 cycles of work. */
enum { STRIP_BYTES = 768 * 1024, TALLEST_STRIP = 8 * TRANSPOSED_STRIP };
/* Each block of k visits a page of the left operand and one of the sums for every row. */
enum { ROWS_IN_TLB = 1056 };
/* Fewer rows do not repay the longer copy into a wide right block. */
enum { WIDE_ROWS = 448 };
/* A strip of this size stays in L2 while packed panels pass it one by one. */
enum { BY_PANEL_STRIP = 96, BY_PANEL_DEPTH = 2 * USUAL_DEPTH };
/* With more rows, deep blocks save more than a separate copy costs. On AMD that takes more still,
 * if the copy would come from beyond L2. */
enum { MOST_COPYING_ROWS = 128, MOST_COPYING_ROWS_ON_AMD = 320 };
enum { ALTERNATING_ROWS = 3, ALTERNATING_PANELS = 4, ALTERNATING_RUN = 16 };
/* K is cut into pieces if there are too few rows to share out. */
enum { SPLIT_BELOW_ROWS = 128, LEAST_PIECE = 512, MOST_PIECES = 32 };
/* A few rows by a few panels of packed weights are cut finer, so that threads get even shares. That
 * costs a lone thread up to 4%, and saves 16 of them a fifth. */
enum { FINE_ROWS = 32, FINE_PIECE = 128, FINE_TASKS = 48 };

/* The shares of L2. The rest of it holds what streams through, and what the core's other thread and
 * the next block want. A block may take more where a miss of L2 costs little. */
static int64_t right_budget(void) {
    enum { LARGEST = 704 * 1024 };
    return min_i64(this_machine.l2 * (this_machine.l3_keeps_pace ? 11 : 8) / 16, LARGEST);
}
static int64_t left_budget(void) {
    return this_machine.l2 / 4;
}
/* Sums are touched once a block of k, which the next cache can bear. */
static int64_t sums_budget(void) {
    return 2 * this_machine.l2;
}

/* A wide right block lies in L3, and so do its sums. */
static int64_t wide_budget(void) {
    return 4 * this_machine.l2;
}
static int64_t sums_budget_of(const schedule *s) {
    return s->is_wide ? 2 * wide_budget() : sums_budget();
}

/* What fits whole is not rounded up. */
static int64_t even_part(int64_t total, int64_t limit, int64_t step) {
    return total <= limit ? total : even_steps(total, limit, step);
}

static int64_t tile_rows(const schedule *s) {
    const tile_family *tiles = tiles_of(s);
    return tiles->rows[s->n >= column_step(s) ? tiles->width : divide_up(s->n, tiles->unit)];
}

/* Whether an op may read the old output. Addresses would tell, but must not steer a schedule. */
static bool steps_may_read_output(const problem *p) {
    for (int32_t i = 0; i < p->step_count; i++) {
        const operand *x = &p->steps[i].tensor;
        if (step_has_tensor(p->steps[i].kind) && x->type == p->c.type &&
            x->row_stride == p->c.row_stride && x->column_stride == p->c.column_stride)
            return true;
    }
    return false;
}

static bool is_beyond_l2(const schedule *s, const problem *p, int64_t length) {
    return (double)length * (double)p->k * (double)(s->e->element_size * p->batch.count) >
           (double)right_budget();
}

static bool reads_weights_in_place(const schedule *s, const problem *p) {
    return format_read(p) && !s->stage_right;
}

/* The fewest rows read each packed panel once, and a lone stream draws a quarter less from memory
 * than several. So a few panels take turns, in short runs. */
static bool alternates_panels(const schedule *s, const problem *p) {
    return reads_weights_in_place(s, p) && this_machine.follows_long_streams && !p->reproducible &&
           s->m <= ALTERNATING_ROWS && p->k >= USUAL_DEPTH && is_beyond_l2(s, p, s->n);
}

/* A shallow product waits for its output instead. With many rows this gains where L2 is large;
 * and on AMD, if there are enough panels to repay the wait for each strip at the first. */
static bool goes_by_panel(const schedule *s, const problem *p) {
    if (!reads_weights_in_place(s, p) || !s->e->routines->outer_by_panel || p->reproducible ||
        p->k < USUAL_DEPTH / 2 || alternates_panels(s, p))
        return false;
    return s->m <= ROWS_BEFORE_NEXT_BLOCK || this_machine.l2 >= 2 << 20 ||
           (this_machine.is_amd && s->n >= 16 * s->e->panel);
}

/* A shallow product waits for its output instead. */
static bool should_copy_in_kernel(const schedule *s, const problem *p, view right) {
    const int64_t most_rows = this_machine.is_amd && is_beyond_l2(s, p, s->n)
                                  ? MOST_COPYING_ROWS_ON_AMD
                                  : MOST_COPYING_ROWS;
    return s->method == PACKED && s->e->routines->outer_copying && !p->b_format && !p->triangle &&
           !p->reproducible && s->m >= COPYING_ROWS && s->m <= min_i64(most_rows, 2 * p->k) &&
           s->n >= 2 * s->e->panel && has_plain_rows(right, p->accumulator, s->n);
}

static const char *place_operands(schedule *s, const problem *p) {
    const weft_type type = p->accumulator;
    const weft_format *format = format_read(p);
    const view left = geometry_of(s->swapped ? &p->b : &p->a, s->swapped);
    const view right = geometry_of(s->swapped ? &p->a : &p->b, s->swapped);
    if (format && (s->method != PACKED || s->swapped))
        return "packed weights lie in the panels of the packed method";
    if (has_complex_operand(p) && (s->swapped || column_step(s) % 2))
        return "its tiles would part a complex number";
    if (s->method == DOT && s->n > s->m && !has_complex_operand(p))
        return "the longer side streams from the left";
    if (s->method == DIRECT && !has_plain_rows(right, type, s->n))
        return "it needs b's rows or a's columns contiguous, and of its own type";

    s->stage_left = !has_plain_rows(left, type, p->k);
    if (format)
        s->stage_right = format->type != type || weight_panel(format) != s->e->panel;
    else if (s->method == DOT)
        s->stage_right = !has_plain_rows(transposed_if(true, right), type, p->k);
    else
        s->stage_right = s->method == PACKED;
    s->by_panel = goes_by_panel(s, p);
    s->copies_in_kernel = should_copy_in_kernel(s, p, right);
    s->right_is_far = is_beyond_l2(s, p, s->n / 4);
    return NULL;
}

static bool is_worth_cutting(const schedule *s, const problem *p, int64_t pieces) {
    const double cycles = (double)p->k * (double)max_i64(s->m, 8) * (double)max_i64(s->n, 8) /
                          (s->e->geometry.fmas_per_cycle * s->e->geometry.lanes * (double)pieces);
    if (p->k / pieces >= LEAST_PIECE && cycles >= THREAD_CYCLES)
        return true;
    /* Only what has been cut once is cut finer, so scratch_bound need know of LEAST_PIECE alone. */
    return pieces > 2 && format_read(p) && s->m <= FINE_ROWS && p->k / pieces >= FINE_PIECE &&
           pieces * s->n <= FINE_TASKS * s->e->panel && 4 * cycles >= THREAD_CYCLES;
}

static void split_k(schedule *s, const problem *p) {
    s->pieces = 1;
    s->piece_k = p->k;
    if (p->reproducible || p->batch.count > 1 || s->m > SPLIT_BELOW_ROWS || s->n > PIECES_BYTES)
        return;
    const int64_t bytes = s->halves * s->m * s->n * s->e->element_size;
    int64_t pieces = 1;
    while (2 * pieces <= min_i64(MOST_PIECES, PIECES_BYTES / bytes) &&
           is_worth_cutting(s, p, 2 * pieces))
        pieces *= 2;
    if (pieces == 1)
        return;
    s->piece_k = round_up(divide_up(p->k, pieces), CACHE_LINE);
    s->pieces = divide_up(p->k, s->piece_k);
    s->pieces_bytes = round_up(s->pieces * bytes, CACHE_LINE);
}

/* With few rows a block is soon done, and the next one is arriving in L2 all the while. */
static int64_t block_budget(const schedule *s) {
    if (s->is_wide)
        return wide_budget();
    return s->m <= ROWS_BEFORE_NEXT_BLOCK ? right_budget() * 3 / 4 : right_budget();
}

/* Whether the prefetchers follow so narrow an operand with no help, however deep its blocks. */
static bool is_one_stream(const schedule *s, view v) {
    return v.column_stride == 1 && abs_i64(v.row_stride) * s->e->element_size <= CACHE_LINE * 4;
}

static bool follows_right_stream(const schedule *s, const problem *p) {
    return s->n <= s->e->panel && !p->b_format &&
           is_one_stream(s, geometry_of(s->swapped ? &p->a : &p->b, s->swapped));
}

static bool is_wide_and_direct(const schedule *s) {
    return s->method == DIRECT && s->n > 2 * s->e->panel;
}

/* Whether time goes into reading the right operand, and that can be done row by row. */
static bool streams_right_rows(const schedule *s, const problem *p) {
    const view right = geometry_of(s->swapped ? &p->a : &p->b, s->swapped);
    return !p->reproducible && s->method != DOT && right.column_stride == 1 &&
           s->m <= ROWS_BEFORE_NEXT_BLOCK / 2 && !follows_right_stream(s, p);
}

/* Tiles one cache line wide wait on their own FMAs with one or two rows, wherever the operand lies.
 * With more they prefetch often enough to outrun a sweep. */
static bool should_sweep(const schedule *s, const problem *p) {
    if (!streams_right_rows(s, p) || !is_wide_and_direct(s) || p->triangle || p->k <= SWEEP_DEPTH)
        return false;
    if (s->e->panel * s->e->element_size <= CACHE_LINE)
        return s->m <= 2;
    return s->m <= SWEEP_ROWS && is_beyond_l2(s, p, s->n);
}

/* Shallow and wide blocks read a large right operand in long runs from few pages. Returns 0 for
 * other problems. */
static int64_t streaming_depth(const schedule *s, const problem *p) {
    if (!s->copies_in_kernel && !(streams_right_rows(s, p) && is_beyond_l2(s, p, s->n)))
        return 0;
    if (is_wide_and_direct(s) && s->m <= tile_rows(s))
        return 2 * STREAMED_ROWS;
    return s->m <= 16 && s->n > 2 * s->e->panel ? 4 * STREAMED_ROWS : 8 * STREAMED_ROWS;
}

static int64_t cached_depth(const schedule *s, const problem *p) {
    const int64_t size = s->e->element_size;
    /* A strip that meets many panels should stay near L1; a large L2 keeps blocks wide even so. */
    int64_t depth = this_machine.l2 >= 1 << 20 || s->is_wide ? 2 * USUAL_DEPTH : USUAL_DEPTH;
    if (s->method == DOT)
        depth = right_budget() / (min_i64(s->n, 4 * column_step(s)) * size);
    else if (s->by_panel)
        depth = BY_PANEL_DEPTH;
    else if (s->m <= tile_rows(s) && reads_weights_in_place(s, p))
        depth = GREATEST_DEPTH; /* each panel is one stream, read once */
    else if (s->n <= 2 * s->e->panel)
        depth = block_budget(s) / (round_up(s->n, column_step(s)) * size);
    if (s->stage_left)
        depth = min_i64(depth, left_budget() / (TRANSPOSED_STRIP * size));
    return min_i64(max_i64(round_down(depth, USUAL_DEPTH), USUAL_DEPTH), GREATEST_DEPTH);
}

static void choose_depth(schedule *s, const problem *p) {
    const int64_t k = max_i64(s->piece_k, 1), streamed = streaming_depth(s, p);
    s->sweeps = should_sweep(s, p);
    if (s->sweeps) { /* each of its streams is a share of the block */
        s->run = SWEEP_DEPTH;
        s->block_k = min_i64((int64_t)SWEEP_DEPTH * USUAL_DEPTH, k);
        return;
    }
    const int64_t depth = streamed ? streamed : cached_depth(s, p);
    if (p->reproducible)
        s->block_k = min_i64(depth, k);
    else if (k <= depth + min_i64(depth, USUAL_DEPTH) / 2) /* rather than a shallow second block */
        s->block_k = k;
    else
        s->block_k = streamed ? depth : even_part(k, depth, CACHE_LINE / s->e->element_size);
    s->run = p->reproducible           ? REPRODUCIBLE_RUN
             : alternates_panels(s, p) ? min_i64(ALTERNATING_RUN, s->block_k)
                                       : s->block_k;
}

static void place_sums(schedule *s, const problem *p) {
    const bool one_run = p->k <= s->run && s->pieces == 1;
    s->sums_in_output = has_plain_rows(geometry_of(&p->c, s->swapped), p->accumulator, s->n) &&
                        s->halves == 1 && s->pieces == 1 && (one_run || p->beta == 0) &&
                        !p->triangle && !is_scattered(p) && !steps_may_read_output(p);
    s->kernel_scales = one_run && (s->sums_in_output || p->beta == 0);
}

/* A strip's rows are read one run at a time. Against a few columns that takes less time than memory
 * needs to start on a row, unless the rows are few enough for the prefetchers to keep following. */
static bool streams_left_rows(const schedule *s, const problem *p) {
    return s->run < s->block_k && !s->stage_left && s->n <= tiles_of(s)->unit &&
           is_beyond_l2(s, p, s->m);
}

static int64_t strip_rows(const schedule *s, const problem *p) {
    if (s->sweeps || s->copies_in_kernel)
        return s->m;
    if (s->by_panel)
        return even_part(s->m, s->stage_left ? TRANSPOSED_STRIP : BY_PANEL_STRIP, tile_rows(s));
    if (streams_left_rows(s, p))
        return STREAMED_ROWS;
    const view left = geometry_of(s->swapped ? &p->b : &p->a, s->swapped);
    const view output = geometry_of(&p->c, s->swapped);
    const bool transposes =
        (s->stage_left && left.column_stride != 1) || (s->n > 1 && output.column_stride != 1);
    /* Strips are as short as a tile, unless that is too little work to carry their overhead. */
    const int64_t row_work =
        round_up(min_i64(s->n, STRIP_BYTES), tiles_of(s)->unit) * s->block_k * s->e->element_size;
    const int64_t wanted =
        min_i64(STRIP_BYTES / row_work, s->stage_left ? TRANSPOSED_STRIP : TALLEST_STRIP);
    return wanted >= TRANSPOSED_STRIP   ? round_down(wanted, TRANSPOSED_STRIP)
           : transposes                 ? TRANSPOSED_STRIP
           : wanted >= 2 * tile_rows(s) ? round_down(wanted, 2 * tile_rows(s))
                                        : tile_rows(s);
}

static int64_t widest_block(const schedule *s, const problem *p) {
    const int64_t size = s->e->element_size;
    if (alternates_panels(s, p))
        return ALTERNATING_PANELS * s->e->panel;
    if (s->copies_in_kernel) /* the sums take the right block's place in L2 */
        return right_budget() / (s->halves * s->m * size);
    const int64_t depth = has_shallow_runs(s) ? s->run : max_i64(s->block_k, USUAL_DEPTH / 8);
    return min_i64(block_budget(s) / (depth * size),
                   sums_budget_of(s) / (s->halves * tallest_strip(s) * size));
}

/* Where a vector is a whole line, a tile begins on each of these rows at once and is soon done,
 * which prefetchers follow badly. */
static bool has_many_short_rows(const schedule *s, const problem *p, view left) {
    const int64_t size = s->e->element_size;
    return !s->stage_left && is_one_stream(s, left) && p->k <= CACHE_LINE / size * 2 &&
           s->e->geometry.lanes * size >= CACHE_LINE && s->n <= 2 * s->e->panel &&
           is_beyond_l2(s, p, s->m / 4 / p->batch.count);
}

static void choose_blocks(schedule *s, const problem *p) {
    const int64_t size = s->e->element_size;
    const view left = geometry_of(s->swapped ? &p->b : &p->a, s->swapped);
    s->strip = strip_rows(s, p);
    s->block_n = even_part(s->n, widest_block(s, p), column_step(s));
    s->block_m = s->m;
    if (p->k > s->block_k && s->n > 2 * s->e->panel && !p->triangle && !s->is_wide)
        s->block_m = even_part(s->m, ROWS_IN_TLB, s->strip);
    if (!s->sums_in_output && s->pieces == 1 && keeps_block_of_sums(s, p))
        s->block_m = even_part(s->block_m, sums_budget_of(s) / (s->halves * sums_stride(s) * size),
                               s->strip);

    const bool has_time = s->method != DOT && !has_shallow_runs(s) && !streams_left_rows(s, p) &&
                          !alternates_panels(s, p) && !s->by_panel && !s->copies_in_kernel;
    s->prefetches_left = has_time && !is_one_stream(s, left) && is_beyond_l2(s, p, 2 * s->m);
    s->prefetches_right =
        has_time && !s->is_wide && !follows_right_stream(s, p) && is_beyond_l2(s, p, s->n);
    s->leads_left = has_time && has_many_short_rows(s, p, left);
}

static void size_scratch(schedule *s, const problem *p) {
    const int64_t size = s->e->element_size, strip = min_i64(tallest_strip(s), s->block_m);
    const int64_t sum_rows = keeps_block_of_sums(s, p) ? s->block_m : strip;
    if (s->stage_right)
        s->right_bytes = round_up(s->copies_in_kernel ? 1 : s->block_n, column_step(s)) *
                         padded_stride(s, s->block_k) * size;
    if (s->stage_left)
        s->left_bytes = strip * padded_stride(s, s->block_k) * size;
    if (!s->sums_in_output && s->pieces == 1)
        s->sums_bytes = round_up(s->halves * sum_rows * sums_stride(s) * size, CACHE_LINE);
}

bool shrink_schedule(schedule *s, const problem *p, int64_t bytes) {
    s->threads = 1;
    while (shared_bytes(s) + seat_bytes(s) > bytes) {
        if (s->block_n > column_step(s))
            s->block_n = round_up(s->block_n / 2, column_step(s));
        else if (s->block_m > tile_rows(s))
            s->block_m = round_up(s->block_m / 2, tile_rows(s));
        else
            return false;
        size_scratch(s, p);
    }
    return true;
}

static const char *schedule_one_thread(schedule *s, const problem *p, double *cycles) {
    const char *refusal = place_operands(s, p);
    if (refusal)
        return refusal;
    split_k(s, p);
    choose_depth(s, p);
    place_sums(s, p);
    choose_blocks(s, p);
    *cycles = block_cycles(s, p, s->block_m, s->block_n) * s->halves * (double)p->batch.count *
              ((double)s->m / (double)s->block_m) * ((double)s->n / (double)s->block_n);
    return NULL;
}

static schedule oriented(const engine *e, method how, const problem *p, bool swapped) {
    return (schedule){.e = e,
                      .method = how,
                      .swapped = swapped,
                      .halves = p->gate == NO_GATE ? 1 : 2,
                      .threads = 1,
                      .m = swapped ? output_columns(p) : p->m,
                      .n = swapped ? p->m : output_columns(p)};
}

static void schedule_tiny(const engine *e, const problem *p, offer *result) {
    schedule *s = (schedule *)&result->schedule;
    *s = oriented(e, DIRECT, p, false);
    s->single_call = result->unbeatable = true;
    result->seconds = 0;
    if (p->batch.count > 1) {
        const int64_t fmas = s->m * divide_up(s->n, e->geometry.lanes) * p->k;
        s->threads = threads_for(p, (double)p->batch.count * (double)(fmas + 100) / 2);
    }
}

const char *make_schedule(const engine *e, method how, const problem *p, offer *result) {
    if (how == DIRECT && is_tiny(e, p)) {
        schedule_tiny(e, p, result);
        return NULL;
    }
    if (how == DOT && p->reproducible)
        return "dot products do not sum in the reproducible order";

    schedule *s = (schedule *)&result->schedule, other = oriented(e, how, p, true);
    *s = oriented(e, how, p, false);
    double cycles = 0, other_cycles = 0;
    const char *refusal = schedule_one_thread(s, p, &cycles);
    if (!schedule_one_thread(&other, p, &other_cycles) && (refusal || other_cycles < cycles)) {
        *s = other;
        cycles = other_cycles;
    } else if (refusal) {
        return refusal;
    }

    result->seconds = cycles / CYCLES_PER_SECOND;
    return NULL;
}

/* AMD's L3 runs at the cores' own clock and delivers up to 32 bytes a cycle, where the hungriest
 * tile reads 21. Others' are far slower. With so little to spare, it must save many passes. */
static bool should_stream_from_l3(const schedule *s) {
    return this_machine.is_amd && this_machine.l3 >= 4 * wide_budget() &&
           (this_machine.l3_keeps_pace || s->n > 6 * s->block_n);
}

/* Where L3 can feed the kernel, a large product takes right blocks many times the size of L2. The
 * left operand and the sums then pass less often and in longer runs, and each strip of the left one
 * meets enough panels to repay a copy into lines that share no set of L1. */
static void widen_blocks(schedule *s, const problem *p) {
    if (s->method != PACKED || s->by_panel || p->triangle || s->m < WIDE_ROWS ||
        p->k < (int64_t)2 * USUAL_DEPTH || s->block_n == s->n ||
        !is_beyond_l2(s, p, s->n / 4 / p->batch.count) || !should_stream_from_l3(s))
        return;
    s->is_wide = true;
    choose_depth(s, p);
    s->stage_left = true;
    place_sums(s, p);
    choose_blocks(s, p);
}

void settle_schedule(const problem *p, offer *chosen) {
    schedule *s = (schedule *)&chosen->schedule;
    if (s->single_call)
        return;
    widen_blocks(s, p);
    s->threads = threads_for(p, chosen->seconds * CYCLES_PER_SECOND);
    if (s->threads > 1) {
        share_among_threads(s, p);
        /* Each thread's share may fit its L2, where a repeated call finds it. */
        s->prefetches_right &= is_beyond_l2(s, p, s->n / s->threads);
        s->prefetches_left &= is_beyond_l2(s, p, 2 * s->m / s->threads);
        s->leads_left &= is_beyond_l2(s, p, s->m / 4 / s->threads);
    }
    size_scratch(s, p);
    const int64_t bytes = s->threads * seat_bytes(s) + shared_bytes(s);
    chosen->workspace = bytes ? (size_t)(bytes + CACHE_LINE) : 0;
}

/* Each buffer is bounded by its share of L2, with room for rounding, and by the operands' sizes. */
size_t scratch_bound(const problem *largest) {
    enum { ROUNDING = 256 };
    const double side = (double)max_i64(largest->m * largest->batch.count, largest->n) + ROUNDING;
    const double depth = (double)largest->k + ROUNDING;
    const double by_size = 2 * side * (depth + side) * (double)type_size(largest->accumulator);
    const int64_t by_cache = 2 * (right_budget() + left_budget() + sums_budget()) +
                             (this_machine.is_amd ? 3 * wide_budget() : 0);
    const int64_t seat = by_size < (double)by_cache ? (int64_t)by_size : by_cache;
    /* Their counters take no more than one of two pieces. */
    const int64_t pieces = largest->k >= (int64_t)2 * LEAST_PIECE ? PIECES_BYTES * 3 / 2 : 0;
    return (size_t)(thread_limit(&largest->threading) * seat + pieces + CACHE_LINE);
}
