/* A product takes as long as the tightest of four limits: the multiplying units, the rate at which
 * one multiprocessor takes in data, L2, and main memory. The constants are a least-squares fit to
 * the times of some thousands of schedules on random shapes, on an H200. */
#include "cuda/cost.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "cuda/grid.h"
#include "cuda/staging.h"
#include "cuda/wgmma_launch.h"

#include <math.h>

/* Seconds: each launch's start and end, which nothing overlaps. */
static const double product_latency = 2e-6, cluster_latency = 0.55e-6;
static const double reduce_latency = 1.7e-6, copy_latency = 1.8e-6;
/* A shorter product never wins back what starting a cluster costs. */
static const double shortest_for_clusters = 9e-6;
/* One wave of the CUDA cores' blocks, launched behind a reduction, pairs up and takes this many. */
static const double crowded_waves = 1.6;
/* How often a byte of partial sums, and of a copied input, crosses the memory bus in effect. */
static const double reduce_passes = 2.2, copy_passes = 2.6;

/* Effective bytes a cycle for one multiprocessor: in, its share of L2 when all are reading, and
 * out. */
static const double intake_rate = 120, l2_rate = 49, store_rate = 30;
/* The clock falls by this much when the power limit holds a full device back. */
static const double throttling = 0.44;
/* Lines that straddle cache lines cost this much more, by their alignment: 16, 32 and 64 bytes. */
static const double straddling[] = {1.9, 1.4, 1.1};
/* Two blocks that share a wait for each other's b, which comes from further away. */
static const double coupling = 0.011;

/* Cycles to finish a tile, and more for a line that TMA cannot store. */
static const double finish_cycles = 150, ragged_line_cycles = 900, unaligned_store_factor = 1.3;

/* The share of the nominal bandwidth that a stream of reads gets. */
static const double memory_efficiency = 0.88;
/* An input that several blocks read travels to both halves of L2. */
static const double rereading = 0.2;
/* Multiprocessors share a port in pairs, so with some pairs full and others not, the full lag. */
static const double imbalance = 0.21;

/* A kernel with a short ring of cp.async stages waits this many cycles a step for main memory. */
static const double step_latency = 450;
/* A thin kernel's cycles to begin and end a unit, more for each of its columns, and the bytes a
 * cycle that it takes in at best. */
static const double thin_start = 2900, thin_column = 16, thin_rate = 14.5;
/* Inputs that are read element by element take this many times as long. */
static const double element_factor = 20;

static double eighth_power(double x) {
    const double fourth = x * x * x * x;
    return fourth * fourth;
}

/* The maximum, rounded off: two limits that are close hinder each other. */
static double blend(double x, double y, double z) {
    return sqrt(sqrt(sqrt(eighth_power(x) + eighth_power(y) + eighth_power(z))));
}

static double flops_per_cycle(const product *x) {
    if (x->math == MATH_F64)
        return !x->gpu->has_fast_f64 ? 4 : x->kernel->family == FAMILY_DMMA ? 256 : 128;
    if (x->math == MATH_F32)
        return 256;
    return 8192 / (double)type_size(x->element);
}

static double straddling_of(const product *x, const input *in) {
    const int64_t pitch = in->transposed ? in->view.column_stride : in->view.row_stride;
    const int64_t bytes = pitch * type_size(x->element);
    if (x->kernel->code->any_alignment || in->is_unfit || bytes % LINE_BYTES == 0)
        return 1;
    return straddling[bytes % 32 ? 0 : bytes % 64 ? 1 : 2];
}

static double bytes_of(const product *x, const input *in) {
    const problem *p = x->problem;
    const int64_t stored = matrix_count(&p->batch, in->view.batch_stride);
    const double matrices = p->is_grouped && stored > 1 ? active_groups(p) : (double)stored;
    return matrices * (double)type_size(in->view.type) * (double)in->rows * (double)x->k;
}

/* How the units of a schedule fall on the device. */
typedef struct occupancy {
    int64_t down, across, units, waves;
    double busy; /* the mean share of multiprocessors with work */
} occupancy;

static occupancy occupancy_of(const product *x, const schedule *s) {
    occupancy o = {.down = tiles_down(x, s), .across = tiles_across(x, s)};
    o.units = x->matrices * s->splits * o.down * o.across * (s->shared ? 2 : 1);
    o.waves = divide_up(o.units, x->gpu->multiprocessors);
    o.busy = (double)o.units / (double)(o.waves * x->gpu->multiprocessors);
    return o;
}

static double main_loop_cycles(const product *x, const schedule *s, const occupancy *o) {
    const tile_kernel *code = x->kernel->code;
    const double k = (double)s->k_per_split * (x->math == MATH_SPLIT ? SPLIT_PRODUCTS : 1);
    const double line = k * (double)type_size(x->element);
    const double a = line * (double)min_i64(x->m, code->rows) * straddling_of(x, &x->a);
    const double b =
        line * (double)min_i64(x->n, wgmma_loaded_columns(x, s)) * straddling_of(x, &x->b);
    const double multiply = 2.0 * code->rows * code->columns * k / flops_per_cycle(x) /
                            x->kernel->efficiency * (1 + throttling * o->busy);
    const double from_l2 = (s->shared == SHARE_A ? a / 2 : a) + (s->shared == SHARE_B ? b / 2 : b);
    const double cycles = blend(multiply, (a + b) / intake_rate, o->busy * from_l2 / l2_rate);
    if (x->kernel->family == FAMILY_WGMMA)
        return cycles * (s->shared == SHARE_A ? 1 + coupling : 1);
    const double steps = line / code->depth_bytes;
    if (x->kernel->family == FAMILY_THIN)
        return thin_start + thin_column * code->columns +
               (a + line * code->columns) / (thin_rate * x->kernel->efficiency);
    if ((x->a.is_unfit && x->a.stays) || (x->b.is_unfit && x->b.stays))
        return cycles * element_factor;
    return fmax(cycles, steps * step_latency / (double)min_i64(o->waves, 4));
}

static double epilogue_cycles(const product *x, const schedule *s) {
    const problem *p = x->problem;
    const int64_t rows = min_i64(x->m, x->kernel->code->rows), columns = min_i64(x->n, s->columns);
    const int64_t size = type_size(s->splits > 1 ? p->accumulator : p->c.type);
    double cycles = (double)(rows * columns * size) / store_rate;
    if (s->splits > 1)
        return finish_cycles + cycles;
    /* A step costs about as much as storing does. */
    const int64_t pitch = x->swapped ? p->c.column_stride : p->c.row_stride;
    cycles *=
        (pitch * size % VECTOR_BYTES ? unaligned_store_factor : 1) + p->step_count + (p->beta != 0);
    if (s->columns * size % LINE_BYTES)
        cycles += ragged_line_cycles * (double)min_i64(rows, STORE_ROWS) / STORE_ROWS;
    return finish_cycles + cycles;
}

static double memory_seconds(const product *x, const occupancy *o) {
    const problem *p = x->problem;
    const double matrices = p->is_grouped ? active_groups(p) : 1;
    const double reread_share = fmin(fmax((double)o->down / matrices - 1, 0), 1);
    const double bytes = bytes_of(x, &x->a) * (o->across > 1 ? 1 + rereading : 1) +
                         bytes_of(x, &x->b) * (1 + rereading * reread_share) +
                         (double)(x->matrices * p->m * output_columns(p) * type_size(p->c.type));
    /* Behind a kernel that fills the device, even half a wave of blocks ends up in full pairs. That
     * is worth a split of K only to a long stream. */
    const bool shares_ports = o->busy > 0.5 || bytes > (double)x->gpu->l2_bytes;
    const double lag = (shares_ports ? 1 : 0.5) / fmax(o->busy, 0.25) - 1;
    return bytes / (x->gpu->bytes_per_second * memory_efficiency) * (1 + imbalance * lag);
}

static bool is_tiled_fma(const product *x) {
    const tile_kernel *code = x->kernel->code;
    return code == &fma_f32_128x128 || code == &fma_f32_32x128 || code == &fma_f64_32x128;
}

/* Larger clusters crowd onto fewer multiprocessors, and lose more than a second kernel costs. */
static bool splits_in_clusters(const product *x, const schedule *s) {
    return x->gpu->architecture >= HOPPER && is_tiled_fma(x) && s->splits == 2;
}

static double estimate_seconds(const product *x, const schedule *s) {
    const gpu *g = x->gpu;
    const occupancy o = occupancy_of(x, s);
    const bool is_crowded = is_tiled_fma(x) && o.waves == 1 && s->splits > 2;
    const double waves = is_crowded ? crowded_waves : (double)o.waves;
    const double loop = main_loop_cycles(x, s, &o), finish = epilogue_cycles(x, s);
    const double cycles = x->kernel->code->alternates ? waves * fmax(loop, finish / 2) + finish
                                                      : waves * (loop + finish);
    double seconds = product_latency + (s->shared ? cluster_latency : 0) +
                     blend(cycles / g->hertz, memory_seconds(x, &o), 0);
    if (splits_in_clusters(x, s))
        seconds += cluster_latency;
    else if (s->splits > 1)
        seconds += reduce_latency +
                   reduce_passes * (double)partial_bytes(x, s->splits) / g->bytes_per_second;
    if (needs_copy(&x->a) || needs_copy(&x->b)) {
        const double bytes =
            bytes_of(x, &x->a) * needs_copy(&x->a) + bytes_of(x, &x->b) * needs_copy(&x->b);
        seconds += copy_latency + copy_passes * bytes / g->bytes_per_second;
    }
    return seconds;
}

static void settle_splits(const product *x, schedule *s) {
    const int64_t depth = x->kernel->code->depth_bytes / type_size(x->element);
    s->k_per_split = round_up(divide_up(x->k, s->splits), depth);
    s->splits = x->k ? divide_up(x->k, s->k_per_split) : 1;
}

static void complete_schedule(const product *x, schedule *s) {
    /* A wave of tiles is then about square, which asks the least of L2. */
    enum { BAND_ROWS = 2048 };
    enum { SHORT_K = 1024, L1_STEP_BYTES = 32 << 10 };
    settle_splits(x, s);
    const occupancy o = occupancy_of(x, s);
    s->band_height =
        (int32_t)min_i64(o.down, BAND_ROWS / (x->kernel->code->rows << (s->shared == SHARE_B)));
    if (x->kernel->family != FAMILY_WGMMA)
        return;
    /* A short K gains nothing from the last stages, and ran 2% faster with their room left to L1.
     */
    const bool is_short = x->kernel->code->consumers == 1 && s->k_per_split <= SHORT_K;
    s->stages = wgmma_stages(x, s, x->gpu->shared_bytes - (is_short ? L1_STEP_BYTES : 0));
    const int64_t cluster = s->shared ? 2 : 1;
    const int64_t units = o.units / o.down * most_tiles_down(x, s);
    s->blocks = (int32_t)min_i64(units, round_down(x->gpu->multiprocessors, cluster));
}

typedef struct search {
    const product *product;
    schedule best;
    double seconds;
} search;

static void consider(search *so_far, const schedule *s) {
    const double seconds = estimate_seconds(so_far->product, s);
    if (seconds < so_far->seconds) {
        so_far->best = *s;
        so_far->seconds = seconds;
    }
}

/* Tries full tiles, and narrower ones that leave no multiprocessor idle in as many waves. */
static void consider_widths(search *so_far, schedule s) {
    enum { GRAIN = 16, NARROWEST = 32 };
    const product *x = so_far->product;
    const tile_kernel *code = x->kernel->code;
    settle_splits(x, &s);
    consider(so_far, &s);
    /* wgmma reads on past a narrowed tile, which the small ones have the room for. */
    if (x->kernel->family != FAMILY_WGMMA || code->consumers > 1 || x->b.transposed ||
        x->problem->scaling.kind == BLOCK_SCALES)
        return;
    const occupancy o = occupancy_of(x, &s);
    const int64_t across = o.waves * x->gpu->multiprocessors / (o.units / o.across)
                           << (s.shared == SHARE_A);
    s.columns = (int32_t)max_i64(round_up(divide_up(x->n, across), GRAIN), NARROWEST);
    if (s.columns < code->columns && s.columns >= code->columns / 2)
        consider(so_far, &s);
}

/* Tries the splits that fill half a wave, one, and two; or for small blocks, twice as many. */
static void consider_splits(search *so_far, sharing shared) {
    const product *x = so_far->product;
    schedule s = {.splits = 1, .sharers = 1, .columns = x->kernel->code->columns, .shared = shared};
    consider_widths(so_far, s);
    if (x->problem->reproducible || x->problem->is_grouped || x->kernel->code->alternates)
        return;
    const int64_t tiles = occupancy_of(x, &s).units;
    const int64_t least = x->gpu->multiprocessors / (x->kernel->family == FAMILY_WGMMA ? 2 : 1);
    for (int64_t units = least; units <= 4 * least; units *= 2) {
        const int64_t splits = min_i64(units / tiles, x->k / MIN_SPLIT_DEPTH);
        if (splits <= s.splits || partial_bytes(x, splits) > MAX_PARTIAL_BYTES)
            continue;
        s.splits = splits;
        consider_widths(so_far, s);
    }
}

double choose_schedule(const product *x, schedule *result) {
    search so_far = {.product = x, .seconds = INFINITY};
    const tile_kernel *code = x->kernel->code;
    consider_splits(&so_far, SHARE_NONE);
    const bool tries_clusters =
        x->kernel->family == FAMILY_WGMMA && so_far.seconds > shortest_for_clusters;
    if (tries_clusters && x->m > code->rows)
        consider_splits(&so_far, SHARE_B);
    /* Sharing a pays only where it saves an odd row of tiles, such as any group may end with, from
     * being paired with an empty one.
     */
    if (tries_clusters && x->m > 64 && x->n > code->columns &&
        (divide_up(x->m, code->rows) % 2 || x->problem->is_grouped))
        consider_splits(&so_far, SHARE_A);
    *result = so_far.best;
    complete_schedule(x, result);
    if (splits_in_clusters(x, result)) {
        result->sharers = (int32_t)result->splits;
        result->splits = 1;
    }
    return so_far.seconds;
}
