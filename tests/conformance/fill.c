/* A trial's values. Each is a pure function of the seed and its place, so that trials which differ
 * in storage or in their range of rows hold the same numbers. */
#include "support/number.h"
#include "support/random.h"
#include "trial.h"

typedef enum role { LEFT, RIGHT, OTHER } role;

/* Reals have magnitudes from 2^(exponent - 3) to 2^(exponent + 1): f16 holds them as normals. */
static double value_from(uint64_t bits, contents kind, weft_type type, int exponent) {
    static const double integers[8] = {-3, -2, -1, -1, 1, 1, 2, 3};
    if (kind == ONES)
        return 1;
    if (is_8_bit(type))
        return (double)(bits >> 56) - (type == WEFT_S8 ? 128 : 0);
    if (kind != REALS)
        return integers[bits >> 61];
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

static uint64_t limit_variety(const trial *t, uint64_t key) {
    return t->variety ? key % (uint64_t)t->variety : key;
}

static void fill_matrix(const trial *t, const array *x, role which, uint64_t seed, uint64_t matrix,
                        double *values) {
    const int exponent = which == LEFT ? exponent_for_depth(t->k) : 0;
    const int64_t first_row = which == RIGHT ? 0 : t->first_row;
    const bool rows_vary = !has_axis(x->repeated | x->broadcast | x->hidden, ROW);
    const uint64_t matrix_key = mix(seed, matrix);

    for (int64_t i = 0; i < x->size[ROW]; i++) {
        const uint64_t row = rows_vary ? (uint64_t)(first_row + i) : 0;
        const uint64_t row_key = which == RIGHT  ? mix(seed, row)
                                 : which == LEFT ? mix(seed, limit_variety(t, mix(matrix_key, row)))
                                                 : mix(matrix_key, row);
        for (int64_t j = 0; j < x->size[COLUMN]; j++) {
            uint64_t column = has_axis(x->repeated, COLUMN) ? 0 : (uint64_t)j;
            if (which == RIGHT)
                column = limit_variety(t, mix(matrix_key, column));
            *values++ = value_from(mix(row_key, column), t->contents, x->type, exponent);
        }
    }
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
        x->values[place] = t->contents == WITH_NAN ? NAN : RANDOM_CHOICE(&r, specials);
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
    if ((t->contents == WITH_NAN || t->contents == WITH_NAN_INF) && x->count && !x->repeated)
        plant_specials(t, x, seed);
}

void trial_fill(trial *t) {
    const weft_op *first = &t->steps[0].op;
    bool reads_output = false;
    for (int32_t i = 0; i < t->step_count; i++) {
        step *s = &t->steps[i];
        reads_output |= s->is_output || (s->op.kind == WEFT_OP_ADD_OUTPUT && s->op.value[0] != 0);
        if (has_own_operand(s))
            fill_array(t, &s->operand, OTHER, mix(t->seed, 3 + i));
    }
    /* What must not be read stays NaN. */
    if (reads_output)
        fill_array(t, &t->c, OTHER, mix(t->seed, 2));
    if (t->step_count && first->kind == WEFT_OP_SCALE && first->value[0] == 0)
        return;
    fill_array(t, &t->a, LEFT, mix(t->seed, 0));
    fill_array(t, &t->b, RIGHT, mix(t->seed, 1));
}
