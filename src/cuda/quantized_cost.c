/* A product takes as long as its busiest multiprocessor needs to decode and multiply its bricks, or
 * as memory needs to deliver them all. The constants were measured on an H200. */
#include "cuda/quantized_cost.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "cuda/cost.h"
#include "cuda/quantized_launch.h"
#include "cuda/run.h"
#include "cuda/staging.h"

#include <math.h>

enum { LARGEST_CLUSTER = 8, BAND_ROWS = 2048, FULL_ROWS = 128, RESERVED_SHARED_BYTES = 1024 };

/* Cycles for a multiprocessor to decode a brick. */
static const double decoding_cycles[] = {[DECODE_NIBBLES] = 400,
                                         [DECODE_MIXED_NIBBLES] = 450,
                                         [DECODE_E2M1] = 600,
                                         [DECODE_SCALED] = 800,
                                         [DECODE_STEPPED] = 1000};
/* Seconds that nothing overlaps. */
static const double product_latency = 2e-6, cluster_latency = 0.5e-6, reduce_latency = 2e-6;
/* Cycles to begin a tile, and to finish a row of a panel. */
static const double tile_cycles = 600, row_cycles = 16;
/* The share of the nominal bandwidth that a stream of reads gets. */
static const double memory_efficiency = 0.88;
/* An a that is read element by element makes a product take this many times as long. */
static const double element_factor = 4;

static int64_t tile_count(const product *x, const schedule *s) {
    return x->matrices * tiles_down(x, s) * tiles_across(x, s);
}

/* A cluster lies within one of eight groups of multiprocessors, each of which leaves some over. */
static int64_t usable_multiprocessors(const gpu *g, int32_t sharers) {
    return max_i64(g->multiprocessors - (sharers > 2 ? 4 * (sharers - 1) : 0), sharers);
}

static double estimate_seconds(const product *x, const schedule *s) {
    const problem *p = x->problem;
    const gpu *g = x->gpu;
    const tile_kernel *code = x->kernel->code;
    const double flops_per_cycle = (x->math == MATH_F32 ? 256 : 4096) * x->kernel->efficiency;
    const double multiply = 2.0 * code->rows * PANEL_COLUMNS * BRICK_DEPTH / flops_per_cycle;
    const double brick = hypot(multiply, decoding_cycles[decoder_for(x)]);
    const int64_t ways = s->splits * s->sharers, panels = code->columns / PANEL_COLUMNS;
    const double bricks = (double)divide_up(bricks_in_panel(p->b_format), ways);
    const double tile =
        tile_cycles +
        (double)panels * (bricks * brick + (double)min_i64(x->m, code->rows) * row_cycles);
    const int64_t turns = divide_up(tile_count(x, s) * ways, usable_multiprocessors(g, s->sharers));

    const int64_t stored = matrix_count(&p->batch, p->b.batch_stride);
    const double bytes = (p->is_grouped && stored > 1 ? active_groups(p) : (double)stored) *
                         (double)(p->b_format->matrix_elements * type_size(p->b.type));
    const double seconds =
        hypot((double)turns * tile / g->hertz, bytes / (g->bytes_per_second * memory_efficiency));
    const bool by_elements = x->a.is_unfit && x->a.stays && reorder_bytes(x) == 0;
    return product_latency + seconds * (by_elements ? element_factor : 1) +
           (s->sharers > 1 ? cluster_latency : 0) +
           (s->splits > 1
                ? reduce_latency + 2 * (double)partial_bytes(x, s->splits) / g->bytes_per_second
                : 0);
}

/* Small tiles leave room for a second block, so that the next kernel's can fill its ring early. */
static void size_ring(const product *x, schedule *s) {
    const gpu *g = x->gpu;
    const int64_t units = x->matrices * most_tiles_down(x, s) * tiles_across(x, s);
    const bool is_full = x->kernel->code->rows == FULL_ROWS;
    const bool is_persistent = is_full && s->sharers == 1 && units > g->multiprocessors;
    const int32_t residents = is_full ? 1 : 2;
    const int32_t bytes =
        (g->shared_bytes + RESERVED_SHARED_BYTES) / residents - RESERVED_SHARED_BYTES;
    s->blocks = is_persistent ? g->multiprocessors : (int32_t)units * s->sharers;
    s->stages = wgmma_coded_stages(x, bytes, is_persistent);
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
