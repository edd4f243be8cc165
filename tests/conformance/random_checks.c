/* The checks that draw their problems at random. */
#include <inttypes.h>
#include <stdlib.h>

#include "checks.h"
#include "groups.h"
#include "reference.h"
#include "support/number.h"

static outcome check_generated(const generator *g, rng *r, shape_kind kind,
                               trial_adjuster *adjust) {
    trial t;
    if (!generate_trial(g, r, kind, adjust, &t))
        return REFUSED;
    trial_fill(&t);
    const outcome result = trial_check(&t, &g->subject);
    trial_free(&t);
    return result;
}

outcome check_random(const generator *g, rng *r, int32_t index) {
    static const shape_kind round[] = {MANY,    TILE_EDGES,   SEVERAL_RUNS, FEW_ROWS,   BATCHED,
                                       TINY,    MEDIUM,       FEW_COLUMNS,  TILE_EDGES, DEEP,
                                       NO_SUMS, BATCHED,      FEW_ROWS,     TILE_EDGES, TINY,
                                       MEDIUM,  SEVERAL_RUNS, TILE_EDGES,   FEW_COLUMNS};
    /* One of these ends each round, since each costs as much as the rest of it. */
    static const shape_kind costly[] = {LARGE, WIDE, TALL, MEDIUM, WIDE, TALL};
    const int32_t place = index % (COUNT_OF(round) + 1), turn = index / (COUNT_OF(round) + 1);
    const shape_kind kind =
        place < COUNT_OF(round) ? round[place] : costly[turn % COUNT_OF(costly)];
    return check_generated(g, r, kind, NULL);
}

/* Shapes where the order of summation has room to vary. */
static shape_kind deep_shape(int32_t index) {
    static const shape_kind kinds[] = {SEVERAL_RUNS, FEW_ROWS, DEEP,   FEW_COLUMNS,
                                       SEVERAL_RUNS, MEDIUM,   BATCHED};
    return kinds[index % COUNT_OF(kinds)];
}

static void make_published(trial *t, rng *r) {
    (void)r;
    t->a.type = t->b.type = t->c.type = trial_accumulator(t);
    t->precision = WEFT_PRECISION_FULL;
    t->reproducible = true;
    t->contents = REALS;
    t->step_count = 0;
    t->packing = t->packing ? PACKED : NOT_PACKED;
}

outcome check_order(const generator *g, rng *r, int32_t index) {
    const input_types usual = g->types[0];
    if (g->feature.family != FLOATS || usual.precision != WEFT_PRECISION_FULL ||
        element_size(usual.a) < sizeof(float))
        return REFUSED;
    return check_generated(g, r, deep_shape(index), make_published);
}

/* `part` holds some rows of `whole`, or all of them. */
static outcome compare_bits(const trial *whole, const trial *part) {
    row_source *sources = find_row_sources(part);
    const int64_t n = part->n, rows = part->c.size[ROW];
    outcome result = PASSED;
    for (int64_t i = 0; i < part->c.count && result == PASSED; i++) {
        const int64_t matrix = i / n / rows, row = i / n % rows + part->first_row;
        const double first = whole->result[(matrix * whole->c.size[ROW] + row) * n + i % n];
        const double second = part->result[i];
        if (bits_of(first) == bits_of(second) || (isnan(first) && isnan(second)) ||
            (sources && sources[row].group == UNREACHED))
            continue;
        result = failure("matrix %" PRId64 ", row %" PRId64 ", column %" PRId64
                         " is %a in the first call and %a in the second",
                         matrix, row, i % n, first, second);
        trial_print(whole);
        trial_print(part);
    }
    free(sources);
    return result;
}

/* Runs a trial and a variation of it that must give the same bits. */
static outcome check_pair(const generator *g, rng *r, shape_kind kind, trial_adjuster *adjust,
                          trial_adjuster *vary) {
    trial first, second;
    if (!generate_trial(g, r, kind, adjust, &first))
        return REFUSED;
    for (int32_t attempts_left = 64;; attempts_left--) {
        if (attempts_left == 0)
            return REFUSED;
        second = first;
        vary(&second, r);
        trial_lay_out(&second);
        if (trial_is_accepted(&second, &g->subject))
            break;
    }
    trial_fill(&first);
    trial_fill(&second);
    outcome result = trial_check(&first, &g->subject);
    if (result == PASSED)
        result = trial_run(&second, &g->subject);
    if (result == PASSED)
        result = compare_bits(&first, &second);
    trial_free(&first);
    trial_free(&second);
    return result;
}

static void make_real(trial *t, rng *r) {
    t->contents = REALS;
    if (!one_in(r, 4) && !is_integer(t->c.type))
        t->c.type = trial_accumulator(t); /* a narrow output would hide most differences */
}

static void make_reproducible(trial *t, rng *r) {
    make_real(t, r);
    t->reproducible = true;
}

static void take_some_rows(trial *t, rng *r) {
    const int64_t choices[] = {1, 1, t->m < 5 ? t->m : 5, random_between(r, 1, t->m), t->m};
    const int64_t rows = RANDOM_CHOICE(r, choices);
    t->first_row = is_grouped(t) ? 0 : random_between(r, 0, t->m - rows);
    t->m = rows;
    draw_storage_and_route(t, r);
}

outcome check_rows(const generator *g, rng *r, int32_t index) {
    return check_pair(g, r, deep_shape(index), make_reproducible, take_some_rows);
}

static void change_circumstances(trial *t, rng *r) {
    draw_addresses(t, r);
    t->threads = t->threads == 1 ? (int32_t)random_between(r, 2, 9) : 1;
    t->route = t->route == ONE_CALL ? (route)random_between(r, ONE_CALL, OTHER_FACTORS) : ONE_CALL;
    t->gives_memory = !t->gives_memory;
}

outcome check_repeat(const generator *g, rng *r, int32_t index) {
    return check_pair(g, r, deep_shape(index), make_real, change_circumstances);
}
