#include "cuda/cost.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "cuda/run.h"
#include "cuda/staging.h"
#include "cuda/wgmma_launch.h"

#include <math.h>

static double flops_per_cycle(const product *x) {
    const gpu *g = x->gpu;
    if (x->math == MATH_F64)
        return !g->has_fast_f64 ? 4 : x->kernel->family == FAMILY_DMMA ? 256 : 128;
    if (x->math == MATH_F32)
        return 256;
    return x->math == MATH_SPLIT ? 4096.0 / SPLIT_PRODUCTS : x->math == MATH_TF32 ? 2048 : 4096;
}

double estimate_schedule(const product *x, int64_t splits, sharing shared, schedule *result) {
    const gpu *g = x->gpu;
    const tile_kernel *code = x->kernel->code;
    const int64_t size = type_size(x->element), depth = code->depth_bytes / size;
    schedule *s = result;
    *s = (schedule){.shared = shared,
                    .columns = code->columns,
                    .k_per_split = round_up(divide_up(x->k, splits), depth)};
    s->splits = x->k ? divide_up(x->k, s->k_per_split) : 1;
    const int32_t cluster = shared == SHARE_NONE ? 1 : 2;
    const int64_t units =
        x->problem->batch.count * s->splits * tiles_down(x, s) * tiles_across(x, s);
    const int64_t slots = g->multiprocessors / cluster, waves = divide_up(units, slots);
    s->band_height = (int32_t)min_i64(tiles_down(x, s), 2048 / (code->rows << (shared == SHARE_B)));
    double rows = code->rows;
    if (x->kernel->family == FAMILY_WGMMA) {

        s->stages = wgmma_stages(x, s, g->shared_bytes);
        s->blocks = (int32_t)min_i64(units, slots) * cluster;
        rows = wgmma_loaded_rows(x, shared);
    }
    const double k = (double)s->k_per_split;
    const double multiply =
        2.0 * code->rows * code->columns * k / flops_per_cycle(x) / x->kernel->efficiency;
    const double load = (rows + code->columns) * k * (double)size / (cluster == 2 ? 56 : 48);
    const double finish = 300 + (code->alternates ? 0 : code->rows * code->columns / 24.0);
    const double a =
        (double)(matrix_count(&x->problem->batch, x->a.view.batch_stride) * x->m * x->k * size);
    const double b =
        (double)(matrix_count(&x->problem->batch, x->b.view.batch_stride) * x->n * x->k * size);
    double seconds = 2e-6 + 0.3e-6 * cluster +
                     fmax((double)waves * (fmax(multiply, load) + finish) / g->hertz,
                          (a + b) / g->bytes_per_second);
    if (s->splits > 1)
        seconds += 2.5e-6 + 2 * (double)partial_bytes(x, s->splits) / g->bytes_per_second;
    if (x->a.needs_copy || x->b.needs_copy)
        seconds += 2e-6 + 2.5 * (a * x->a.needs_copy + b * x->b.needs_copy) / g->bytes_per_second;
    return seconds;
}

double choose_schedule(const product *x, schedule *result) {
    double best = INFINITY;
    const int32_t sharings = x->kernel->family == FAMILY_WGMMA ? 3 : 1;
    for (int32_t shared = 0; shared < sharings; shared++) {
        const schedule probe = {.shared = (sharing)shared, .columns = x->kernel->code->columns};
        const int64_t tiles = x->problem->batch.count * tiles_down(x, &probe) *
                              tiles_across(x, &probe) * (shared ? 2 : 1);
        const int64_t fill = x->gpu->multiprocessors / tiles;
        const int64_t candidates[] = {1, fill, fill / 2, 2 * x->gpu->multiprocessors / tiles};
        for (int32_t i = 0; i < COUNT_OF(candidates); i++) {
            const int64_t splits = i ? min_i64(candidates[i], x->k / MIN_SPLIT_DEPTH) : 1;
            if (i && (splits < 2 || x->problem->reproducible ||
                      partial_bytes(x, splits) > MAX_PARTIAL_BYTES))
                continue;
            schedule s;
            const double seconds = estimate_schedule(x, splits, (sharing)shared, &s);
            if (seconds < best) {
                best = seconds;
                *result = s;
            }
        }
    }
    return best;
}
