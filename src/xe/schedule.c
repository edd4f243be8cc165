#include "xe/schedule.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "xe/chain.h"
#include "xe/general.h"
#include "xe/tilings.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

_Static_assert(sizeof(schedule) <= sizeof((offer *)0)->schedule, "a schedule fits in an offer");
_Static_assert((int)PUBLISHED_RUN == REPRODUCIBLE_RUN, "the kernels keep the published order");

enum { MOST_SPLITS = 32, WARP_ROWS = 4 /* of work-items, 8 to a row */ };

/* Partial sums and the copies' padding each get under half of the 64 MB that the contract allows
 * beyond the operands' size. */
static const int64_t SPARE_BYTES = 31 << 20;

schedule schedule_of(const offer *chosen) {
    schedule plan;
    memcpy(&plan, chosen->schedule.bytes, sizeof plan);
    return plan;
}

/* ---- Workspace ------------------------------------------------------------------------------- */

int64_t chain_bytes(const problem *p) {
    const int64_t whole = round_up(CHAIN_PAGES * sizeof(instruction_page), LINE_BYTES);
    return p->step_count || p->beta != 0 ? whole : 0;
}

/* As wide as b can become: as 8-bit weights, with a gate. */
int64_t partial_pitch(const problem *p) {
    const int64_t half = padded_columns(WEFT_S8, output_columns(p));
    return p->gate == NO_GATE ? padded_columns(WEFT_F32, p->n) : 2 * half;
}

static double bytes_of_one_split(const problem *p) {
    return (double)(p->batch.count * p->m) * (double)partial_pitch(p) *
           (double)type_size(p->accumulator);
}

int64_t partial_bytes(const problem *p, const schedule *plan) {
    return plan->splits == 1 ? 0
                             : (int64_t)bytes_of_one_split(p) * (plan->atomic ? 1 : plan->splits);
}

static matrices b_as_read(const problem *p, bool b_transposed) {
    return b_transposed ? transposed(weights_of(p)) : weights_of(p);
}

/* An operand that suits block messages may yet start at an address that does not. */
static int64_t most_copied_bytes(const problem *p, bool b_transposed) {
    return copy_bytes(matrices_of(&p->a, p->m, p->k), &p->batch) +
           (p->b_format ? 0 : copy_bytes(b_as_read(p, b_transposed), &p->batch));
}

/* The most that the copies may take. */
static int64_t copy_allowance(const problem *p) {
    const view a = view_of(&p->a), b = view_of(&p->b);
    const int64_t elements = distinct_matrices(&a, &p->batch) * p->m * p->k +
                             distinct_matrices(&b, &p->batch) * p->k * p->n;
    return elements * type_size(p->a.type) + SPARE_BYTES;
}

static bool copies_fit(const problem *p, bool b_transposed) {
    return most_copied_bytes(p, b_transposed) <= copy_allowance(p);
}

static bool has_dpas_types(const problem *p) {
    return p->accumulator == WEFT_S32 ||
           (p->accumulator == WEFT_F32 && p->a.type == p->b.type && type_size(p->a.type) == 2);
}

/* Whether rows of this length would be mostly padding. */
static bool is_narrow(const problem *p, int64_t elements) {
    return elements * type_size(p->b.type) < LINE_BYTES;
}

/* Each term only grows with the sizes, and none depends on how a batch folds into M. */
size_t workspace_bound(const problem *largest) {
    problem with_beta = *largest;
    with_beta.beta = 1;
    int64_t bytes = chain_bytes(&with_beta);
    if (needs_general_kernel(largest))
        return (size_t)bytes;
    if (xe_of(largest->device)->chip.dpas && has_dpas_types(largest) &&
        (largest->kernel_is_named || !is_narrow(largest, largest->k)))
        bytes += min_i64(max_i64(most_copied_bytes(largest, true),
                                 most_copied_bytes(largest, is_narrow(largest, largest->n))),
                         copy_allowance(largest));
    const int64_t splits = min_i64(divide_up(largest->k, PUBLISHED_RUN), MOST_SPLITS);
    if (splits > 1 && !largest->reproducible)
        bytes += (int64_t)fmin(bytes_of_one_split(largest) * (double)splits, (double)SPARE_BYTES);
    return (size_t)bytes;
}

/* ---- Who may bid ----------------------------------------------------------------------------- */

static bool prefers_b_transposed(const problem *p) {
    return !p->b_format &&
           (is_narrow(p, p->n) || abs_i64(p->b.row_stride) < abs_i64(p->b.column_stride) ||
            !copies_fit(p, false));
}

/* The limits that no copy can cure. They are tried for both orders of b, because under
 * `reproducible` the choice of kernel must not depend on storage. */
static weft_xe_limit incurable_limit(const problem *p) {
    const int32_t size = (int32_t)type_size(p->b.type);
    const int64_t depth = padded_columns(p->b.type, p->k) * size;
    const int64_t width = (padded_columns(p->b.type, p->n) + LINE_BYTES) * size;
    const weft_xe_limit along_k =
        weft_xe_check_surface(weft_xe_make_surface(0, depth, p->n, depth), size);
    return along_k ? along_k
                   : weft_xe_check_surface(weft_xe_make_surface(0, width, p->k, width), size);
}

static const char *dpas_refusal(const problem *p) {
    if (!has_dpas_types(p))
        return "DPAS takes f16 by f16 and bf16 by bf16 with f32 sums, and 8-bit integers";
    if (p->k == 0)
        return "there is nothing to multiply";
    const weft_xe_limit limit = incurable_limit(p);
    if (limit)
        return weft_xe_limit_text(limit);
    if (!copies_fit(p, prefers_b_transposed(p)))
        return "padding the operands' rows would take too much memory";
    if (p->kernel_is_named)
        return NULL;
    if (is_narrow(p, p->k))
        return "K is less than one step, so the operands would be mostly padding";
    /* Only then do the copies fit whatever M is, on which the choice must not depend. */
    if (p->reproducible && padded_columns(p->a.type, p->k) != p->k)
        return "reproducible products take it only if K is a multiple of 64 bytes";
    return NULL;
}

static const char *refusal_by(const tiling *tile, const problem *p) {
    const hardware *chip = &xe_of(p->device)->chip;
    if (tile->is_general != needs_general_kernel(p))
        return tile->is_general
                   ? "the other kernels take all that the call has"
                   : "it takes no fp8, quantised weights, groups, zero points or 8-bit output";
    const char *obstacle = obstacle_to(tile, chip, p->accumulator);
    if (obstacle || tile->is_general)
        return obstacle;
    if (tile->uses_dpas)
        return dpas_refusal(p);
    /* DPAS rounds in its own way, so it must not lose some of the calls that have to agree. */
    if (p->reproducible && !p->kernel_is_named && chip->dpas && !dpas_refusal(p))
        return "reproducible products of these types and sizes all go to DPAS";
    return NULL;
}

/* ---- The cost model -------------------------------------------------------------------------- */

/* Round figures for today's GPUs. They only have to rank tilings and splits. */
static const double LAUNCH_SECONDS = 4e-6;
static const double MEMORY_BYTES_PER_CYCLE = 10, CACHE_BYTES_PER_CYCLE = 32; /* for each core */
static const double DPAS_BYTES_PER_CYCLE = 2048, GPU_LANES = 128, CPU_LANES = 16;
/* What a step along K waits for memory. DPAS kernels prefetch three steps. */
static const double PORTABLE_STEP_CYCLES = 700, DPAS_STEP_CYCLES = 250;

static int64_t tile_count(const tiling *tile, const problem *p) {
    return separate_products(p) * row_tiles(tile, p) * divide_up(p->n, tile->columns);
}

static double multiplying_cycles(const tiling *tile, const problem *p, const schedule *plan) {
    const hardware *chip = &xe_of(p->device)->chip;
    const double size = (double)type_size(p->a.type),
                 depth = (double)min_i64(plan->split_depth, p->k);
    /* Sub-groups and warps that are outside the output do no arithmetic. */
    const int64_t rows_together = tile->unit_rows * (tile->uses_dpas ? 1 : WARP_ROWS);
    const double rows = (double)min_i64(tile->rows, round_up(p->m, rows_together));
    const double columns = (double)min_i64(
        tile->columns, round_up(p->n, tile->uses_dpas ? DPAS_COLUMNS : tile->columns));
    const double peak = tile->uses_dpas ? DPAS_BYTES_PER_CYCLE / size
                        : chip->is_cpu  ? CPU_LANES
                                        : GPU_LANES;
    const double busy = fmax(rows * columns / (peak * tile->efficiency),
                             (rows + columns) * size / CACHE_BYTES_PER_CYCLE);
    const double waiting = tile->uses_dpas ? DPAS_STEP_CYCLES * size / LINE_BYTES
                           : chip->is_cpu  ? 0
                                           : PORTABLE_STEP_CYCLES / PORTABLE_DEPTH;

    /* The work-groups that share a core wait together. */
    const int64_t turns = divide_up(tile_count(tile, p) * plan->splits, chip->cores);
    return depth * ((double)turns * busy + (double)divide_up(turns, tile->resident) * waiting);
}

static double estimate_seconds(const tiling *tile, const problem *p, const schedule *plan) {
    const hardware *chip = &xe_of(p->device)->chip;
    double moved = 0, launches = 1;
    if (plan->splits > 1) {
        moved += 2 * bytes_of_one_split(p) * (double)plan->splits;
        launches++;
    }
    const matrices inputs[] = {matrices_of(&p->a, p->m, p->k), b_as_read(p, plan->b_transposed)};
    for (int32_t i = 0; tile->uses_dpas && i < COUNT_OF(inputs); i++) {
        if (!has_block_layout(inputs[i])) {
            moved += 2 * (double)copy_bytes(inputs[i], &p->batch);
            launches++;
        }
    }
    const double cycles =
        multiplying_cycles(tile, p, plan) + moved / MEMORY_BYTES_PER_CYCLE / (double)chip->cores;
    return launches * LAUNCH_SECONDS + cycles / chip->hertz;
}

static schedule with_splits(schedule plan, const tiling *tile, const problem *p, int64_t splits) {
    plan.split_depth = round_up(max_i64(divide_up(p->k, splits), 1), PUBLISHED_RUN);
    plan.splits = max_i64(divide_up(p->k, plan.split_depth), 1);
    plan.atomic = plan.splits > 1 && tile->uses_dpas && p->allow_atomics;
    return plan;
}

const char *bid(const kernel *self, const problem *p, offer *result) {
    const tiling *tile = self->traits;
    if (max_i64(tile_count(tile, p), p->batch.count) >
        UINT32_MAX / (tile->uses_dpas ? group_size(tile) / WEFT_XE_LANES : 1))
        return "there are too many tiles to count in 32 bits";
    const char *refusal = refusal_by(tile, p);
    if (refusal)
        return refusal;

    schedule best = {.b_transposed = tile->uses_dpas && prefers_b_transposed(p)};
    result->fallback = tile->uses_dpas ? NULL : "the kernel is portable OpenCL";
    best = with_splits(best, tile, p, 1);
    result->seconds = estimate_seconds(tile, p, &best);
    const int64_t most_splits = p->reproducible || tile->is_general ? 1 : MOST_SPLITS;
    for (int64_t splits = 2; splits <= most_splits; splits *= 2) {
        const schedule plan = with_splits(best, tile, p, splits);
        const double seconds = estimate_seconds(tile, p, &plan);
        const double partials = bytes_of_one_split(p) * (double)(plan.atomic ? 1 : plan.splits);
        if (seconds < result->seconds && partials <= (double)SPARE_BYTES) {
            best = plan;
            result->seconds = seconds;
        }
    }
    result->workspace = (size_t)(chain_bytes(p) + partial_bytes(p, &best) +
                                 (tile->uses_dpas ? most_copied_bytes(p, best.b_transposed) : 0));
    memcpy(result->schedule.bytes, &best, sizeof best);
    return NULL;
}

void describe_schedule(const problem *p, const offer *chosen, char *text, size_t capacity) {
    const tiling *tile = chosen->kernel->traits;
    const schedule plan = schedule_of(chosen);
    char split[48] = "", loads[64] = "";
    if (plan.splits > 1)
        snprintf(split, sizeof split, ", K in %" PRId64 " %s splits", plan.splits,
                 plan.atomic ? "atomic" : "ordered");
    if (tile->uses_dpas)
        snprintf(loads, sizeof loads, ", %s loads of b%s%s",
                 plan.b_transposed ? "transposed" : "VNNI",
                 has_block_layout(matrices_of(&p->a, p->m, p->k)) ? "" : ", a re-pitched",
                 has_block_layout(b_as_read(p, plan.b_transposed)) ? "" : ", b re-pitched");
    snprintf(text, capacity, "%" PRId64 " work-groups of %dx%d%s%s",
             tile_count(tile, p) * plan.splits, tile->rows, tile->columns, split, loads);
}
