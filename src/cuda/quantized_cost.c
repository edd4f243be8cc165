/* A product takes as long as its busiest multiprocessor needs to decode and multiply its bricks, or
 * as memory needs to deliver them all. The constants were estimated on an H200. */
#include "cuda/quantized_cost.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "cuda/cost.h"
#include "cuda/quantized_launch.h"
#include "cuda/run.h"
#include "cuda/staging.h"

#include <math.h>

enum { LARGEST_CLUSTER = 8, BAND_ROWS = 2048, RESERVED_SHARED_BYTES = 1024 };

/* Cycles for a multiprocessor to decode a brick, and those for nibbles in large groups. */
static const double decoding_cycles[] = {
    [DECODE_NIBBLES] = 750, [DECODE_MIXED_NIBBLES] = 900, [DECODE_E2M1] = 950,
    [DECODE_BYTES] = 1100,  [DECODE_SCALED] = 1800,       [DECODE_STEPPED_NIBBLES] = 1300,
    [DECODE_STEPPED] = 1600};
static const double line_decoding_cycles = 420;
/* Seconds that nothing overlaps: of a launch, of each block in a cluster, and of a reduction. */
static const double product_latency = 2e-6, sharer_latency = 0.06e-6, reduce_latency = 2e-6;
/* The most that is lost where rings cannot fill ahead. */
static const double filling_latency = 2e-6;
/* Cycles to begin a tile, and to finish a row of a panel. */
static const double tile_cycles = 600, row_cycles = 24;
/* The share of the nominal bandwidth that a stream of reads gets. */
static const double memory_efficiency = 0.88;
/* An a that is read element by element makes a product take this many times as long. */
static const double element_factor = 4;

/* Small tiles leave room for a second block, so that the next kernel's can fill its ring early. */
static int32_t residents_of(const product *x) {
    return x->kernel->code->rows == FULL_ROWS ? 1 : 2;
}

static int64_t tile_count(const product *x, const schedule *s) {
    return x->matrices * tiles_down(x, s) * tiles_across(x, s);
}

/* The blocks that the busiest multiprocessor gets. A cluster lies within one group of
 * multiprocessors, so large ones leave some idle; and where two blocks fit, they soon pair up. */
static double most_blocks(const product *x, int64_t blocks, int32_t sharers) {
    const double pairing_up = 1.65;
    const int64_t all = x->gpu->multiprocessors;
    if (sharers <= 2 || blocks <= all / 2)
        return (double)divide_up(blocks, all);
    const int64_t residents = residents_of(x);
    if (residents > 1 && blocks <= all)
        return pairing_up;
    const int64_t left_over = (sharers - 1) * (3 + 5 * residents) / 2;
    return (double)(residents * divide_up(blocks, max_i64(residents * all - left_over, sharers)));
}

static double block_cycles(const product *x, int64_t ways) {
    const tile_kernel *code = x->kernel->code;
    const double flops_per_cycle = (x->math == MATH_F32 ? 256 : 4096) * x->kernel->efficiency;
    const double multiply = 2.0 * code->rows * PANEL_COLUMNS * BRICK_DEPTH / flops_per_cycle;
    const double decode =
        decodes_by_lines(x) ? line_decoding_cycles : decoding_cycles[decoder_for(x)];
    const double bricks = (double)divide_up(bricks_in_panel(x->problem->b_format), ways);
    const double finish = (double)min_i64(x->m, code->rows) * row_cycles;
    return tile_cycles +
           (bricks * hypot(multiply, decode) + finish) * code->columns / PANEL_COLUMNS;
}

static double memory_seconds(const product *x) {
    const problem *p = x->problem;
    const int64_t stored = matrix_count(&p->batch, p->b.batch_stride);
    const double bytes = (p->is_grouped && stored > 1 ? active_groups(p) : (double)stored) *
                         (double)(p->b_format->matrix_elements * type_size(p->b.type));
    return bytes / (x->gpu->bytes_per_second * memory_efficiency);
}

static double estimate_seconds(const product *x, const schedule *s) {
    const gpu *g = x->gpu;
    const int64_t ways = s->splits * s->sharers, blocks = tile_count(x, s) * ways;
    const double memory = memory_seconds(x);
    double seconds =
        hypot(most_blocks(x, blocks, s->sharers) * block_cycles(x, ways) / g->hertz, memory);
    if (x->a.is_unfit && x->a.stays && reorder_bytes(x) == 0)
        seconds *= element_factor;
    /* Blocks that find no room beside the previous kernel's start with an empty ring. */
    const double late = residents_of(x) == 1 ? 1 : (double)blocks / g->multiprocessors - 1;
    seconds += fmin(fmax(late, 0), 1) * fmin(memory, filling_latency);
    if (s->splits > 1)
        seconds += reduce_latency + 2 * (double)partial_bytes(x, s->splits) / g->bytes_per_second;
    return seconds + product_latency + (s->sharers - 1) * sharer_latency;
}

static void size_ring(const product *x, schedule *s) {
    const gpu *g = x->gpu;
    const int64_t units = x->matrices * most_tiles_down(x, s) * tiles_across(x, s);
    const int32_t residents = residents_of(x);
    const bool is_persistent = residents == 1 && s->sharers == 1 && units > g->multiprocessors;
    const int32_t bytes =
        (g->shared_bytes + RESERVED_SHARED_BYTES) / residents - RESERVED_SHARED_BYTES;
    s->blocks = is_persistent ? g->multiprocessors : (int32_t)units * s->sharers;
    s->stages = hopper_coded_stages(x, bytes, is_persistent);
}

double choose_quantized_schedule(const product *x, schedule *result) {
    enum { MOST_SPLITS = 64 };
    const problem *p = x->problem;
    const bool is_wgmma = x->kernel->family == FAMILY_WGMMA;
    const int64_t bricks = bricks_in_panel(p->b_format);
    schedule s = {
        .splits = 1, .sharers = 1, .columns = x->kernel->code->columns, .stages = MMA_CODE_STAGES};
    int64_t most_ways = min_i64(p->k / MIN_SPLIT_DEPTH, is_wgmma ? LARGEST_CLUSTER : MOST_SPLITS);
    most_ways = min_i64(most_ways, 8 * (int64_t)x->gpu->multiprocessors / tile_count(x, &s));
    /* The second kernel of a split knows neither groups nor the order of a gated panel. */
    if (p->reproducible || (!is_wgmma && (p->is_grouped || x->gated)))
        most_ways = 1;
    double best = INFINITY;
    for (int32_t ways = 1; ways <= max_i64(most_ways, 1); ways++) {
        s.sharers = is_wgmma ? ways : 1;
        s.k_per_split = divide_up(bricks, ways / s.sharers) * BRICK_DEPTH;
        s.splits = divide_up(x->k, s.k_per_split);
        const double seconds = estimate_seconds(x, &s);
        if (seconds < best && partial_bytes(x, s.splits) <= MAX_PARTIAL_BYTES) {
            best = seconds;
            *result = s;
        }
    }
    result->band_height = (int32_t)min_i64(tiles_down(x, &s), BAND_ROWS / x->kernel->code->rows);
    if (is_wgmma)
        size_ring(x, result);
    return best;
}
