/* A product takes as long as its busiest multiprocessor needs to decode and multiply its bricks, or
 * as memory needs to deliver them all. The constants were estimated on an H200. */
#include "cuda/quantized_cost.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "cuda/grid.h"
#include "cuda/quantized_launch.h"
#include "cuda/staging.h"

#include <math.h>

enum { LARGEST_CLUSTER = 8, BAND_ROWS = 2048 };

/* Cycles for a multiprocessor to decode a brick, and those for nibbles in large groups. */
static const double decoding_cycles[] = {
    [DECODE_NIBBLES] = 750,    [DECODE_MIXED_NIBBLES] = 900, [DECODE_E2M1] = 950,
    [DECODE_BYTES] = 1100,     [DECODE_SCALED] = 2200,       [DECODE_STEPPED_4] = 1300,
    [DECODE_STEPPED_5] = 1450, [DECODE_STEPPED_6] = 1300};
static const double line_decoding_cycles = 500;
/* wgmma and decoding contend for the registers, so these shares of their times add up. */
static const double wgmma_share = 0.7, decoding_share = 0.87;
/* Seconds that nothing overlaps: of a launch, of each block in a cluster, and of a reduction. */
static const double product_latency = 2e-6, sharer_latency = 0.06e-6, reduce_latency = 2e-6;
/* The most that is lost where rings cannot fill ahead. */
static const double filling_latency = 2e-6;
/* Cycles to begin a tile, to finish a row of it, and to send that row to another block. */
static const double tile_cycles = 600, row_cycles = 12, sending_cycles = 56;
/* The share of the nominal bandwidth that a stream of reads gets. */
static const double memory_efficiency = 0.88;
/* An a that is read element by element makes a product take this many times as long. */
static const double element_factor = 4;

static int64_t tile_count(const product *x, const schedule *s) {
    return x->matrices * tiles_down(x, s) * tiles_across(x, s);
}

/* The blocks that the busiest multiprocessor gets. A cluster lies within one group of
 * multiprocessors, so large ones leave some idle; and where two blocks fit, they soon pair up. */
static double most_blocks(const product *x, int64_t blocks, int32_t sharers) {
    enum { GROUP_SIZE = 16, STRAYS = 12 }; /* groups differ in size, from card to card too */
    const double pairing_up = 1.65;
    const double alone_without_tma = 1.6; /* no other block hides its barriers and copies */
    const int64_t all = x->gpu->multiprocessors;
    if (x->kernel->family != FAMILY_WGMMA && blocks <= all)
        return alone_without_tma;
    if (sharers <= 2 || blocks <= all / 2)
        return (double)divide_up(blocks, all);
    const int64_t residents = residents_of(x);
    if (residents > 1 && blocks <= all)
        return pairing_up;
    const int64_t groups_share = round_down(residents * GROUP_SIZE, sharers);
    const int64_t room = max_i64((all - STRAYS) * groups_share / GROUP_SIZE, sharers);
    return (double)(residents * divide_up(blocks, room));
}

static double brick_cycles(const product *x) {
    const double flops_per_cycle = (x->math == MATH_F32 ? 256 : 4096) * x->kernel->efficiency;
    const tile_kernel *code = x->kernel->code;
    const int64_t rows = code == &fma_quantized_8x128 ? min_i64(x->m, code->rows) : code->rows;
    const double multiply = 2.0 * (double)rows * PANEL_COLUMNS * BRICK_DEPTH / flops_per_cycle;
    const double decode =
        decodes_by_lines(x) ? line_decoding_cycles : decoding_cycles[decoder_for(x)];
    if (x->kernel->family != FAMILY_WGMMA || scales_sums(x))
        return hypot(multiply, decode);
    return fmax(multiply, wgmma_share * multiply + decoding_share * decode);
}

static double block_cycles(const product *x, const schedule *s) {
    const int64_t bricks = divide_up(bricks_in_panel(x->problem->b_format), s->splits * s->sharers);
    const double rows = (double)min_i64(x->m, x->kernel->code->rows);
    return tile_cycles + (double)bricks * brick_cycles(x) +
           rows * (row_cycles + (s->sharers - 1) * sending_cycles) / s->sharers;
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
        hypot(most_blocks(x, blocks, s->sharers) * block_cycles(x, s) / g->hertz, memory);
    if (x->a.is_unfit && x->a.stays && reorder_bytes(x) == 0)
        seconds *= element_factor;
    /* Blocks that find no room beside the previous kernel's start with an empty ring. */
    const double late = residents_of(x) == 1 ? 1 : (double)blocks / g->multiprocessors - 1;
    if (x->kernel->family == FAMILY_WGMMA)
        seconds += fmin(fmax(late, 0), 1) * fmin(memory, filling_latency);
    if (s->splits > 1)
        seconds += reduce_latency + 2 * (double)partial_bytes(x, s->splits) / g->bytes_per_second;
    return seconds + product_latency + (s->sharers - 1) * sharer_latency;
}

/* Blocks that have a multiprocessor to themselves go on to further tiles. */
static int32_t hopper_blocks(const product *x, const schedule *s) {
    const int64_t units = x->matrices * s->splits * most_tiles_down(x, s) * tiles_across(x, s);
    const bool is_persistent = residents_of(x) == 1 && s->sharers == 1;
    return (int32_t)(is_persistent ? min_i64(units, x->gpu->multiprocessors) : units * s->sharers);
}

/* The second kernel of a split knows neither groups nor the order of a gated panel. */
static int64_t most_splits(const product *x) {
    if (x->problem->is_grouped || x->gated)
        return 1;
    /* Hopper's clusters do the most of it. */
    return x->kernel->family != FAMILY_WGMMA ? 64 : residents_of(x) == 1 ? 4 : 1;
}

double choose_quantized_schedule(const product *x, schedule *result) {
    const problem *p = x->problem;
    const bool is_wgmma = x->kernel->family == FAMILY_WGMMA;
    const int64_t bricks = bricks_in_panel(p->b_format);
    schedule s = {.splits = 1, .sharers = 1, .columns = x->kernel->code->columns};
    const int64_t useful_ways =
        min_i64(p->k / MIN_SPLIT_DEPTH, 8 * (int64_t)x->gpu->multiprocessors / tile_count(x, &s));
    const int64_t most_ways = p->reproducible ? 1 : max_i64(useful_ways, 1);
    double best = INFINITY;
    for (int64_t splits = 1; splits <= min_i64(most_ways, most_splits(x)); splits++) {
        s.k_per_split = divide_up(bricks, splits) * BRICK_DEPTH;
        s.splits = divide_up(x->k, s.k_per_split);
        const int64_t most_sharers = is_wgmma ? min_i64(most_ways / splits, LARGEST_CLUSTER) : 1;
        for (s.sharers = 1; s.sharers <= most_sharers; s.sharers++) {
            const double seconds = estimate_seconds(x, &s);
            if (seconds < best && partial_bytes(x, s.splits) <= MAX_PARTIAL_BYTES) {
                best = seconds;
                *result = s;
            }
        }
    }
    result->band_height = (int32_t)min_i64(tiles_down(x, &s), BAND_ROWS / x->kernel->code->rows);
    if (is_wgmma)
        result->blocks = hopper_blocks(x, result);
    return best;
}
