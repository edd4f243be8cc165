#include "cuda/grid.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "cuda/staging.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* As if each row chose its group at random. */
double active_groups(const problem *p) {
    const double groups = (double)p->batch.count;
    return fmax(1, groups * -expm1(-(double)p->m / groups));
}

static int64_t rows_of_unit(const product *x, const schedule *s) {
    return x->kernel->code->rows << (s->shared == SHARE_B);
}

int64_t most_tiles_down(const product *x, const schedule *s) {
    const int64_t rows = rows_of_unit(x, s);
    const int64_t groups = x->problem->is_grouped ? min_i64(x->problem->batch.count, x->m) : 1;
    return (x->m + groups * (rows - 1)) / rows;
}

/* A group's last tile is half full on average. */
int64_t tiles_down(const product *x, const schedule *s) {
    if (!x->problem->is_grouped)
        return most_tiles_down(x, s);
    const double groups = active_groups(x->problem);
    return llround(fmax(groups, (double)x->m / (double)rows_of_unit(x, s) + groups / 2));
}

/* A gate halves the output and each tile's share of it alike. */
int64_t tiles_across(const product *x, const schedule *s) {
    return divide_up(x->n, s->columns << (s->shared == SHARE_A));
}

void describe_splits(const schedule *s, char text[DESCRIPTION_CAPACITY]) {
    const int64_t ways = s->splits * s->sharers;
    text[0] = '\0';
    if (s->sharers > 1)
        snprintf(text, DESCRIPTION_CAPACITY, ", K split %" PRId64 " ways in clusters of %d", ways,
                 s->sharers);
    else if (ways > 1)
        snprintf(text, DESCRIPTION_CAPACITY, ", K split %" PRId64 " ways", ways);
}

tile_grid make_grid(const product *x, const schedule *s) {
    const problem *p = x->problem;
    const int64_t down = most_tiles_down(x, s), across = tiles_across(x, s);
    const int64_t last_band = (down - 1) / s->band_height;
    return (tile_grid){.units = x->matrices * s->splits * down * across,
                       .tiles = make_divider(down * across),
                       .splits = make_divider(s->splits),
                       .band_tiles = make_divider(s->band_height * across),
                       .band_height = make_divider(s->band_height),
                       .last_band_height = make_divider(down - last_band * s->band_height),
                       .last_band = last_band,
                       .tile_columns = across,
                       .m = x->m,
                       .k = x->k,
                       .k_per_split = s->k_per_split,
                       .group_sizes = p->is_grouped ? p->groups.sizes : NULL,
                       .groups = p->is_grouped ? (int32_t)p->batch.count : 0};
}

int64_t partial_pitch(const product *x) {
    return round_up(x->n, VECTOR_BYTES / type_size(x->problem->accumulator));
}

int64_t partial_bytes(const product *x, int64_t splits) {
    const problem *p = x->problem;
    const int64_t sums = splits * p->batch.count * x->m * partial_pitch(x);
    return splits > 1 ? round_up(sums * type_size(p->accumulator), WORKSPACE_ALIGNMENT) : 0;
}
