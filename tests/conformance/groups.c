#include "groups.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/random.h"

void make_grouped(trial *t, int64_t count) {
    t->batch[GROUP_AXIS] = count;
    t->b.hidden = BATCH_BITS & ~GROUP_BIT;
    t->sides[GROUP_SIZES].type = WEFT_S32;
    t->routing = (routing){.rows = t->m, .indices = t->m, .a_height = t->m, .c_height = t->m};
}

static void fill_sizes(const routing *how, rng *r, array *sizes) {
    int64_t rows_left = how->rows, shares_left = 0;
    for (int64_t g = 0; g < sizes->count; g++) {
        const int64_t skewed = one_in(r, 3) ? 0 : random_between(r, 1, one_in(r, 4) ? 64 : 4);
        const int64_t share = how->skewed ? skewed : 1;
        sizes->values[g] = (double)share;
        shares_left += share;
    }
    for (int64_t g = 0; g < sizes->count; g++) {
        const int64_t share = (int64_t)sizes->values[g];
        int64_t size = shares_left ? rows_left * share / shares_left : 0;
        rows_left -= size;
        shares_left -= share;
        if (how->unruly && size == 0 && one_in(r, 2))
            size = one_in(r, 2) ? -random_between(r, 1, 9) : INT32_MIN;
        else if (how->unruly && 2 * g >= sizes->count && one_in(r, sizes->count))
            size = INT32_MAX; /* a running total overflows */
        sizes->values[g] = (double)size;
    }
}

static void fill_indices(const routing *how, rng *r, array *rows, int64_t height, bool distinct) {
    /* A trial with fewer rows gets the first of the same indices. */
    const int64_t choices =
        height + (distinct && how->indices > height ? how->indices - height : 0);
    int64_t *unused = host_allocate(choices, sizeof *unused);
    for (int64_t i = 0; i < choices; i++)
        unused[i] = i;
    for (int64_t i = 0; i < rows->count; i++) {
        const int64_t wild[] = {-1, -1, height, INT32_MAX, INT32_MIN};
        const int64_t pick = random_between(r, distinct ? i : 0, choices ? choices - 1 : 0);
        rows->values[i] =
            (double)(how->unruly && one_in(r, 8) ? RANDOM_CHOICE(r, wild) : unused[pick]);
        if (distinct)
            unused[pick] = unused[i];
    }
    free(unused);
}

void groups_fill(trial *t) {
    const routing *how = &t->routing;
    for (side which = GROUP_SIZES; which <= C_ROWS; which++) {
        array *x = &t->sides[which];
        rng r = {mix(t->seed, 32 + which)};
        if (!x->type)
            continue;
        x->values = host_allocate(x->count, sizeof(double));
        if (which == GROUP_SIZES)
            fill_sizes(how, &r, x);
        else
            fill_indices(how, &r, x, which == A_ROWS ? how->a_height : how->c_height,
                         which == C_ROWS);
    }
}

static int64_t index_at(const array *rows, int64_t i) {
    return rows->type ? (int64_t)rows->values[i] : i;
}

row_source *find_row_sources(const trial *t) {
    if (!is_grouped(t))
        return NULL;
    const array *sizes = &t->sides[GROUP_SIZES];
    row_source *sources = host_allocate(t->c.size[ROW], sizeof *sources);
    for (int64_t i = 0; i < t->c.size[ROW]; i++)
        sources[i].group = UNREACHED;
    for (int64_t group = 0, i = 0; group < sizes->count; group++) {
        for (int64_t left = (int64_t)sizes->values[group]; left > 0 && i < t->m; left--, i++) {
            const int64_t from = index_at(&t->sides[A_ROWS], i),
                          to = index_at(&t->sides[C_ROWS], i);
            if (from >= 0 && from < t->a.size[ROW] && to >= 0 && to < t->c.size[ROW])
                sources[to] = (row_source){group, from};
        }
    }
    return sources;
}

void groups_print(const trial *t) {
    enum { MOST_SHOWN = 24 };
    static const char *const names[] = {"group sizes", "a_rows", "c_rows"};
    for (side which = GROUP_SIZES; which <= C_ROWS; which++) {
        const array *x = &t->sides[which];
        if (!x->values)
            continue;
        printf("  %s:", names[which - GROUP_SIZES]);
        for (int64_t i = 0; i < x->count && i < MOST_SHOWN; i++)
            printf(" %.0f", x->values[i]);
        printf("%s\n", x->count > MOST_SHOWN ? " ..." : "");
    }
}
