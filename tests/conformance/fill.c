/* A trial's values. Each is a pure function of the seed and its place, so that trials which differ
 * in storage or in their range of rows hold the same numbers. */
#include <stdlib.h>

#include "groups.h"
#include "support/number.h"
#include "support/random.h"
#include "weights.h"

typedef enum role { LEFT, RIGHT, OTHER } role;

/* Reals have magnitudes from 2^(exponent - 3) to 2^(exponent + 1): f16 holds them as normals. */
static double value_from(uint64_t bits, contents kind, weft_type type, int exponent) {
    static const double integers[8] = {-3, -2, -1, -1, 1, 1, 2, 3};
    if (kind == ONES)
        return 1;
    if (is_int8(type))
        return (double)(bits >> 56) - (type == WEFT_S8 ? 128 : 0);
    if (type == WEFT_S32) /* a zero point, now and then so large that sums wrap */
        return bits % 8 ? (double)(bits >> 55) - 256 : (double)(bits >> 43) - 0x1p20;
    if (kind != REALS)
        return integers[bits >> 61];
    if (is_fp8(type) && exponent < -3) /* e4m3's normal numbers end there */
        exponent = -3;
    const uint64_t biased_exponent = 1023 + exponent - (int)(bits >> 52 & 3);
    return narrow(type, double_from_bits((bits & 0x800FFFFFFFFFFFFFU) | biased_exponent << 52));
}

/* Keeps sums near 1 at any depth, where activations bend. */
static int exponent_for_depth(int64_t k) {
    int exponent = 0;
    for (; k >= 4 && exponent > -8; k /= 4)
        exponent--;
    return exponent;
}

/* What a row of activations for quantised weights is multiplied by at one place. */
static double activation_factor(const trial *t, uint64_t row_key, int64_t place, double value) {
    static const double factors[8] = {0, 1, 1, 1, 2, 2, 4, 4};
    /* Zeros thin a deep row out until its sums are exact. Its mean magnitude is 1.75. */
    const double density = exact_row_limit(t) / (2.2 * (double)t->k);
    if (density > 0 && (double)(mix(~row_key, place) >> 11) * 0x1p-53 > density)
        return 0;
    if (t->precision != WEFT_PRECISION_INT8)
        return 1;
    /* Rows of one magnitude lose nothing in 8 bits, so that every term counts. In the others it
     * changes by stretches, so that a block with another's scale shows. */
    const int64_t stretch = place >> (4 + (row_key >> 8) % 5);
    return row_key & 1 ? 1 / fabs(value) : factors[mix(row_key + 1, stretch) >> 61];
}

static uint64_t limit_variety(const trial *t, const array *x, uint64_t key) {
    const bool scales = x == &t->sides[A_SCALING] || x == &t->sides[B_SCALING];
    return t->variety ? key % (uint64_t)(scales ? SCALING_VARIETY : t->variety) : key;
}

static void fill_matrix(const trial *t, const array *x, role which, uint64_t seed, uint64_t matrix,
                        double *values) {
    const contents kind = x == &t->b && t->weights.encoding ? REALS : t->contents;
    const bool activations = x == &t->a && t->weights.encoding && kind != ONES;
    const int exponent = x == &t->a ? exponent_for_depth(t->k) : 0;
    const int64_t first_row = which == RIGHT ? 0 : t->first_row;
    const bool rows_vary = !has_axis(x->repeated | x->broadcast | x->hidden, ROW);
    const uint64_t matrix_key = mix(seed, matrix);
    uint64_t *columns = host_allocate(x->size[COLUMN], sizeof *columns);
    for (int64_t j = 0; j < x->size[COLUMN]; j++) {
        columns[j] = has_axis(x->repeated, COLUMN) ? 0 : (uint64_t)j;
        if (which == RIGHT)
            columns[j] = limit_variety(t, x, mix(matrix_key, columns[j]));
    }

    for (int64_t i = 0; i < x->size[ROW]; i++) {
        const uint64_t row = rows_vary ? (uint64_t)(first_row + i) : 0;
        const uint64_t row_key = which == RIGHT ? mix(seed, row)
                                 : which == LEFT
                                     ? mix(seed, limit_variety(t, x, mix(matrix_key, row)))
                                     : mix(matrix_key, row);
        for (int64_t j = 0; j < x->size[COLUMN]; j++) {
            double value = value_from(mix(row_key, columns[j]), kind, x->type, exponent);
            if (activations)
                value = narrow(x->type,
                               value * activation_factor(t, row_key, (int64_t)columns[j], value));
            *values++ = value;
        }
    }
    free(columns);
}

/* The ends are favoured, because that is where tails and padding meet the data. */
static void plant_specials(const trial *t, array *x, uint64_t seed) {
    const double specials[] = {NAN, INFINITY, -INFINITY};
    rng r = {seed};
    for (int64_t left = random_between(&r, 0, 2); left > 0; left--) {
        const int64_t anywhere = random_between(&r, 0, x->count - 1);
        const int64_t places[] = {0, x->count - 1, anywhere, anywhere,
                                  anywhere - anywhere % x->size[COLUMN]};
        const int64_t place = RANDOM_CHOICE(&r, places);
        x->values[place] =
            t->contents == WITH_NAN ? NAN : narrow(x->type, RANDOM_CHOICE(&r, specials));
    }
}

static void fill_array(const trial *t, array *x, role which, uint64_t seed) {
    int64_t stride[AXES];
    value_strides(x, x->repeated, stride);
    x->values = host_allocate(x->count, sizeof(double));
    const int64_t area = x->size[ROW] * x->size[COLUMN];
    for (int64_t matrix = 0; matrix * area < x->count; matrix++) {
        const int64_t original = line_start(x->size, stride, matrix * x->size[ROW]) / area;
        fill_matrix(t, x, which, seed, (uint64_t)original, x->values + matrix * area);
    }
}

static void fill_with_specials(const trial *t, array *x, role which, uint64_t seed) {
    fill_array(t, x, which, seed);
    if ((t->contents == WITH_NAN || t->contents == WITH_NAN_INF) && x->count && !x->repeated &&
        !is_integer(x->type))
        plant_specials(t, x, seed);
}

void trial_fill(trial *t) {
    const weft_op *first = &t->steps[0].op;
    bool reads_output = false;
    for (int32_t i = 0; i < t->step_count; i++) {
        step *s = &t->steps[i];
        reads_output |= s->is_output || (s->op.kind == WEFT_OP_ADD_OUTPUT && s->op.value[0] != 0);
        if (has_own_operand(s))
            fill_with_specials(t, &s->operand, OTHER, mix(t->seed, 3 + i));
    }
    groups_fill(t);
    if (is_imported(t))
        weights_fill(t);
    else if (t->weights.encoding)
        fill_array(t, &t->b, RIGHT, mix(t->seed, 1));

    /* What must not be read stays NaN. */
    if (reads_output)
        fill_with_specials(t, &t->c, OTHER, mix(t->seed, 2));
    if (t->step_count && first->kind == WEFT_OP_SCALE && first->value[0] == 0)
        return;
    fill_with_specials(t, &t->a, LEFT, mix(t->seed, 0));
    if (!t->weights.encoding)
        fill_with_specials(t, &t->b, RIGHT, mix(t->seed, 1));
    for (side which = A_SCALING; which <= B_SCALING; which++)
        if (t->sides[which].type)
            fill_array(t, &t->sides[which], which == A_SCALING ? LEFT : RIGHT,
                       mix(t->seed, 32 + which));
}
