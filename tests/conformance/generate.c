#include "generate.h"

#include "draw_features.h"
#include "support/number.h"

enum {
    ATTEMPTS = 64,              /* for one kind of shape, before others are tried */
    REFERENCE_BUDGET = 1 << 18, /* multiplications for one trial */
    MARGIN = 64                 /* elements; it keeps any alignment up to 128 bytes */
};

static const weft_type f32_family[] = {WEFT_F32, WEFT_F32, WEFT_F16, WEFT_BF16};

/* ---- Shapes ---------------------------------------------------------------------------------- */

/* Two times in three, on or next to a multiple of a likely tile size. */
static int64_t draw_size(rng *r, int64_t low, int64_t high) {
    static const int64_t tiles[] = {4, 6, 8, 8, 12, 14, 16, 16, 24, 32, 48, 64, 64, 128, 256};
    const int64_t size = random_between(r, low, high), tile = RANDOM_CHOICE(r, tiles);
    const int64_t near_edge = size / tile * tile + random_between(r, -1, 1);
    return near_edge < low || one_in(r, 3) ? size : near_edge;
}

static int64_t draw_scaled(rng *r, double scale, int64_t low, int64_t high) {
    return draw_size(r, (int64_t)ceil(scale * (double)low), (int64_t)ceil(scale * (double)high));
}

static void draw_sizes(const generator *g, rng *r, shape_kind kind, trial *t) {
    /* The ranges of M, N and K. Those that end beyond 200 shrink and grow with the scale. */
    static const int64_t ranges[SHAPE_KINDS + 1][3][2] = {
        [TINY] = {{1, 9}, {1, 9}, {1, 9}},
        [TILE_EDGES] = {{1, 70}, {1, 140}, {1, 70}},
        [SEVERAL_RUNS] = {{1, 40}, {1, 80}, {0, 0}},
        [DEEP] = {{1, 20}, {1, 36}, {2000, 12000}},
        [FEW_ROWS] = {{1, 18}, {20, 900}, {8, 900}},
        [FEW_COLUMNS] = {{20, 900}, {1, 18}, {8, 900}},
        [BATCHED] = {{1, 20}, {1, 36}, {1, 40}},
        [MANY] = {{1, 8}, {1, 12}, {1, 12}},
        [MEDIUM] = {{100, 400}, {100, 400}, {60, 600}},
        [TALL] = {{1500, 6000}, {1, 70}, {16, 300}},
        [WIDE] = {{1, 70}, {2000, 10000}, {16, 300}},
        [LARGE] = {{500, 900}, {500, 1100}, {520, 1100}},
        [NO_SUMS] = {{1, 40}, {1, 70}, {1, 40}},
        [SHAPE_KINDS] = {{2100, 2500}, {2100, 2500}, {130, 600}}, /* LARGE, for a GPU */
    };
    const bool for_gpu = kind == LARGE && !g->subject.device->is_cpu;
    int64_t *const sizes[] = {&t->m, &t->n, &t->k};
    for (int32_t i = 0; i < 3; i++) {
        const int64_t *range = ranges[for_gpu ? SHAPE_KINDS : kind][i];
        *sizes[i] = draw_scaled(r, range[1] > 200 ? g->scale : 1, range[0], range[1]);
    }
    if (kind == SEVERAL_RUNS) {
        t->k = 256 * random_between(r, 1, 4);
        t->k += one_in(r, 2) ? random_between(r, -1, 1) : random_between(r, 2, 255);
    }
    if ((kind == FEW_ROWS || kind == WIDE) && one_in(r, 2))
        t->m = one_in(r, 2) ? 1 : random_between(r, 2, 4);
    if ((kind == FEW_COLUMNS || kind == TALL) && one_in(r, 2))
        t->n = one_in(r, 2) ? 1 : random_between(r, 2, 4);
    if (one_in(r, 4)) { /* so that contiguous arrays have aligned rows too */
        t->n = t->n > 18 ? (t->n + 7) / 8 * 8 : t->n;
        t->k = (t->k + 7) / 8 * 8;
    }
}

static axis_set leading_axes(int64_t count) {
    return (1U << count) - 1;
}

/* One input shows every batch axis; the other may have fewer. Either may be broadcast over any. */
static void draw_batch(rng *r, int64_t rank, int64_t most_matrices, trial *t) {
    array *full = one_in(r, 3) ? &t->b : &t->a, *other = full == &t->a ? &t->b : &t->a;
    t->c.hidden = full->hidden = leading_axes(BATCH_AXES - rank);
    other->hidden = leading_axes(BATCH_AXES - (one_in(r, 2) ? rank : random_between(r, 0, rank)));
    for (int64_t axis = BATCH_AXES - rank; axis < BATCH_AXES; axis++) {
        const int64_t most = rank == 1 || most_matrices < 3 ? most_matrices : 3;
        t->batch[axis] = random_between(r, rank == 1 ? 2 : 1, most);
        most_matrices /= t->batch[axis];
        if (!has_axis(other->hidden, (int32_t)axis) && one_in(r, 2))
            (one_in(r, 2) ? full : other)->broadcast |= 1U << axis;
    }
}

/* A matrix with one row or column and no batch axes may be passed as a vector. */
static void draw_vectors(rng *r, trial *t) {
    if (t->m == 1 && t->a.hidden == BATCH_BITS && one_in(r, 2)) {
        t->a.hidden |= ROW_BIT;
        t->c.hidden |= ROW_BIT;
    }
    if (t->n == 1 && t->b.hidden == BATCH_BITS && !t->weights.encoding && one_in(r, 2)) {
        t->b.hidden |= COLUMN_BIT;
        t->c.hidden |= COLUMN_BIT;
    }
}

static void draw_shape(const generator *g, rng *r, shape_kind kind, trial *t) {
    const bool quantized = g->feature.family == QUANTIZED; /* each matrix is then a large block */
    draw_sizes(g, r, kind, t);
    if (g->feature.grouped)
        draw_groups(g, r, quantized && kind == MANY ? BATCHED : kind, t);
    else if (kind == BATCHED || (kind == TINY && one_in(r, 3)))
        draw_batch(r, one_in(r, 2) ? random_between(r, 1, 2) : random_between(r, 3, BATCH_AXES),
                   (int64_t)ceil(fmin(g->scale, 1) * 36) + 4, t);
    else if (kind == MANY)
        draw_batch(r, 1, 2 + (int64_t)((quantized ? 60 : 3000) * g->scale), t);
    else if (kind != LARGE && kind != TALL && kind != WIDE && one_in(r, 5))
        draw_batch(r, random_between(r, 1, 2), 3, t);
    if (kind == TINY && one_in(r, 4))
        t->m = t->n = 1;
    if (kind == NO_SUMS) {
        int64_t *const sizes[] = {&t->k, &t->k, &t->k, &t->m, &t->n, &t->batch[BATCH_AXES - 1]};
        const int64_t choice = random_between(r, 0, COUNT_OF(sizes) + 2);
        if (choice >= COUNT_OF(sizes))
            trial_add_step(t, weft_scale(0));
        else
            *sizes[choice] = 0;
    }
    if (quantized)
        draw_weights(g, r, t);
    if (!g->feature.grouped)
        draw_vectors(r, t);
}

/* ---- Types and the epilogue ------------------------------------------------------------------ */

static void draw_types(const generator *g, rng *r, trial *t) {
    /* Half of the draws go to the first few, which are the usual ones. */
    const int32_t choices = g->type_count > 4 && one_in(r, 2) ? 4 : g->type_count;
    const input_types types = g->types[one_in(r, 4) ? 0 : random_between(r, 0, choices - 1)];
    t->a.type = types.a;
    t->b.type = types.b;
    t->precision = types.precision;
    t->c.type = one_in(r, 2) && element_size(types.a) > 1 ? types.a : RANDOM_CHOICE(r, f32_family);
    if (g->feature.family == FLOATS && one_in(r, 24))
        t->c.type = WEFT_F64;
    if (g->feature.family == REQUANTIZED && !one_in(r, 3))
        t->c.type = one_in(r, 2) ? WEFT_S8 : WEFT_U8;
}

static double draw_factor(rng *r, const trial *t) {
    static const double exact[] = {1, 1, -1, 2, 0.5, -3};
    if (t->contents == REALS && one_in(r, 2))
        return (double)random_between(r, 1, 20) / 7 - 1.5;
    return RANDOM_CHOICE(r, exact);
}

static void draw_operand(rng *r, trial *t, weft_op_kind kind, bool before_gate) {
    /* A bias, a residual, a value for each row, a scalar. */
    static const axis_set patterns[] = {BATCH_BITS | ROW_BIT,
                                        BATCH_BITS | ROW_BIT,
                                        0,
                                        0,
                                        COLUMN_BIT,
                                        BATCH_BITS | ROW_BIT | COLUMN_BIT};
    /* Each group's bias and its scale, and what the groups share. */
    static const axis_set by_group[] = {ROW_BIT,
                                        ROW_BIT,
                                        ROW_BIT | COLUMN_BIT,
                                        GROUP_BIT | ROW_BIT,
                                        GROUP_BIT,
                                        GROUP_BIT | COLUMN_BIT};
    step *s = trial_add_step(t, weft_make_op(kind, NULL, 0, 0));
    array *x = &s->operand;
    s->is_output = !before_gate && !is_integer(t->c.type) && one_in(r, 6);
    if (one_in(r, 2))
        x->type =
            trial_family(t) == FLOATS && one_in(r, 24) ? WEFT_F64 : RANDOM_CHOICE(r, f32_family);
    x->broadcast = one_in(r, 4) ? (axis_set)random_bits(r) : RANDOM_CHOICE(r, patterns);
    if (is_grouped(t)) {
        x->hidden = t->b.hidden;
        if (t->batch[GROUP_AXIS] > 4 || !one_in(r, 4))
            x->broadcast = RANDOM_CHOICE(r, by_group);
    }
    if (!one_in(r, 3))
        hide_leading_broadcasts(x);
}

/* What 8-bit inputs usually get: a factor that brings their sums into range, and scales for each
 * row and each column. */
static void draw_input_scales(rng *r, trial *t) {
    const int usual_sum = 12 + ilogb((double)t->k + 1) / 2, wanted = is_int8(t->c.type) ? 4 : 0;
    if (is_int8(t->a.type) && !one_in(r, 8))
        trial_add_step(t, weft_scale(ldexp(draw_factor(r, t), wanted - usual_sum)));
    for (int32_t i = 0; i < 2; i++) {
        if (one_in(r, 2))
            continue;
        array *x = &trial_add_step(t, weft_mul(NULL))->operand;
        x->type = WEFT_F32;
        x->hidden = is_grouped(t) ? t->b.hidden : x->hidden;
        x->broadcast = i ? ROW_BIT : COLUMN_BIT | BATCH_BITS;
    }
}

static void draw_step(rng *r, trial *t, bool before_gate) {
    weft_op_kind kind =
        one_in(r, 4) ? WEFT_OP_ADD : (weft_op_kind)random_between(r, WEFT_OP_SCALE, WEFT_OP_TANH);
    if (kind == WEFT_OP_ADD_OUTPUT && before_gate)
        kind = WEFT_OP_ADD;
    const double factor = draw_factor(r, t);
    if (takes_tensor(kind))
        draw_operand(r, t, kind, before_gate);
    else if (kind == WEFT_OP_CLAMP)
        trial_add_step(t, weft_clamp(factor - 4, one_in(r, 4) ? INFINITY : factor + 5));
    else if (kind == WEFT_OP_SCALE || kind == WEFT_OP_ADD_OUTPUT || kind == WEFT_OP_LEAKY_RELU)
        trial_add_step(t, weft_make_op(kind, NULL, factor, 0));
    else
        trial_add_step(t, weft_make_op(kind, NULL, 0, 0));
}

static void draw_epilogue(rng *r, shape_kind kind, trial *t) {
    static const weft_op_kind gate_activations[] = {
        WEFT_OP_RELU, WEFT_OP_GELU, WEFT_OP_GELU_TANH, WEFT_OP_SIGMOID, WEFT_OP_SILU, WEFT_OP_TANH};
    const bool gated = !has_axis(t->b.hidden, COLUMN) && one_in(r, 4);
    if (element_size(t->a.type) == 1)
        draw_input_scales(r, t);
    else if (one_in(r, 3))
        trial_add_step(t, weft_scale(draw_factor(r, t)));
    if (!gated && one_in(r, 3))
        trial_add_step(t, weft_add_output(one_in(r, 5) ? 0 : draw_factor(r, t)));
    if (gated) {
        for (int64_t left = random_between(r, 0, 2); left > 0; left--)
            draw_step(r, t, true);
        trial_add_step(t, weft_gate(RANDOM_CHOICE(r, gate_activations)));
    }
    const bool longest = kind <= TILE_EDGES && one_in(r, 20);
    const int64_t most = gated || kind == LARGE ? 1 : 3;
    for (int64_t left = longest ? WEFT_MAX_OPS - t->step_count : random_between(r, 0, most);
         left > 0; left--)
        draw_step(r, t, false);
}

/* ---- Storage --------------------------------------------------------------------------------- */

typedef enum style { CONTIGUOUS, ALIGNED_PITCH, ODD_PITCH, SCATTERED } style;

static void draw_margins(rng *r, storage *s, bool aligned) {
    const int64_t place = random_between(r, 0, 2); /* at the start, at the end, or inside */
    s->lead = place == 0 ? 0 : MARGIN + (aligned ? 0 : random_between(r, 0, 7));
    s->tail = place == 1 ? 0 : MARGIN;
}

static void draw_storage(rng *r, array *x, style how, int64_t transposed_one_in) {
    static const int64_t junk[] = {0, 0, 0, -1, 7, INT64_MAX, INT64_MIN};
    storage *s = &x->storage;
    *s = (storage){.transposed = one_in(r, transposed_one_in)};
    s->unit_stride = RANDOM_CHOICE(r, junk);
    s->shares_repeats = !one_in(r, 4);
    if (how == ALIGNED_PITCH)
        s->pitch_multiple = 8;
    if (how != CONTIGUOUS)
        s->padding = random_between(r, how == ODD_PITCH, 9);
    if (how == SCATTERED) {
        s->shuffle = one_in(r, 2) ? random_bits(r) : 0;
        s->gap = one_in(r, 2) ? random_between(r, 1, 2) : 0;
        s->reversed = (axis_set)random_bits(r);
    }
    draw_margins(r, s, how <= ALIGNED_PITCH && !one_in(r, 12));
}

/* Mostly one style for all, since a fast path needs every operand to suit it. */
static style draw_style(rng *r, style usual) {
    return one_in(r, 8) ? (style)random_between(r, CONTIGUOUS, SCATTERED) : usual;
}

void draw_storage_and_route(trial *t, rng *r) {
    static const style styles[] = {CONTIGUOUS,    CONTIGUOUS, ALIGNED_PITCH,
                                   ALIGNED_PITCH, ODD_PITCH,  SCATTERED};
    static const int32_t threads[] = {0, 0, 1, 1, 2, 3, 7};
    const style usual = RANDOM_CHOICE(r, styles);
    draw_storage(r, &t->a, draw_style(r, usual), 3);
    draw_storage(r, &t->b, draw_style(r, usual), 2);
    draw_storage(r, &t->c, draw_style(r, usual), 5);
    for (int32_t i = 0; i < t->step_count; i++)
        draw_storage(r, &t->steps[i].operand, draw_style(r, usual), 5);
    for (side which = A_SCALING; which <= B_SCALING; which++)
        draw_storage(r, &t->sides[which], draw_style(r, usual), 3);
    for (side which = GROUP_SIZES; which <= C_ROWS; which++)
        draw_margins(r, &t->sides[which].storage, usual <= ALIGNED_PITCH);
    for (int32_t part = 0; part < WEIGHT_PARTS; part++)
        draw_storage(r, &t->weights.halves[0][part], draw_style(r, usual), 2);

    t->packing = NOT_PACKED;
    if (t->weights.encoding || (!has_axis(t->b.hidden, COLUMN) && one_in(r, 4)))
        t->packing = trial_gate(t) >= 0 && one_in(r, 2) ? PACKED_FROM_HALVES : PACKED;
    t->route = one_in(r, 2) ? (route)random_between(r, EXACT_PLAN, OTHER_FACTORS) : ONE_CALL;
    t->gives_memory = (t->packing || t->route != ONE_CALL) && one_in(r, 2);
    t->threads = RANDOM_CHOICE(r, threads);
}

void draw_addresses(trial *t, rng *r) {
    array *inputs[MOST_INPUTS];
    for (int32_t i = list_inputs(t, inputs); i > 0; i--)
        draw_margins(r, &inputs[i - 1]->storage, one_in(r, 2));
    draw_margins(r, &t->b.storage, one_in(r, 2));
    draw_margins(r, &t->c.storage, one_in(r, 2));
}

/* ---- Whole trials ---------------------------------------------------------------------------- */

static void draw_repeats(rng *r, array *x) {
    if (one_in(r, 12))
        x->repeated = 1U << random_between(r, BATCH_AXES - 1, COLUMN);
}

/* What BLAS offers: one type, alpha and beta, or bare integer sums. It has the most special paths,
 * and chance alone would seldom meet all their conditions. */
static void make_ordinary(const generator *g, rng *r, trial *t) {
    if (is_int8(t->a.type) && t->step_count == 0) {
        t->c.type = WEFT_S32;
        return;
    }
    if (g->feature.family == FLOATS && t->a.type != t->b.type)
        t->a.type = t->b.type = g->types[0].a;
    if (element_size(t->a.type) > 1)
        t->c.type = t->a.type;
    if (one_in(r, 2)) {
        trial_add_step(t, weft_scale(draw_factor(r, t)));
        trial_add_step(t, weft_add_output(draw_factor(r, t)));
    }
}

static void draw_trial(const generator *g, rng *r, shape_kind kind, trial *t) {
    static const contents kinds[] = {INTEGERS, INTEGERS, INTEGERS, REALS, REALS, WITH_NAN_INF};
    *t = plain_trial(WEFT_F32, 0, 0, 0);
    t->seed = random_bits(r);
    t->reproducible = one_in(r, 5);
    draw_types(g, r, t);
    t->contents = RANDOM_CHOICE(r, kinds);
    if (t->contents == WITH_NAN_INF && t->precision == WEFT_PRECISION_SPLIT)
        t->contents = WITH_NAN; /* an infinity has no parts */
    draw_shape(g, r, kind, t);
    if (one_in(r, kind == MANY || kind == TINY ? 2 : 4))
        make_ordinary(g, r, t);
    else
        draw_epilogue(r, kind, t);
    if (g->feature.family == REQUANTIZED ? !is_int8(t->c.type) || one_in(r, 2)
                                         : g->feature.family == FP8 && one_in(r, 2))
        draw_scaling(r, t);
    draw_repeats(r, &t->a);
    if (!is_imported(t))
        draw_repeats(r, &t->b);
    for (int32_t i = 0; i < t->step_count; i++)
        draw_repeats(r, &t->steps[i].operand);
    draw_storage_and_route(t, r);
}

bool generate_trial(const generator *g, rng *r, shape_kind kind, trial_adjuster *adjust, trial *t) {
    for (int32_t attempt = 0; g->type_count && attempt < 8 * ATTEMPTS; attempt++) {
        draw_trial(g, r, attempt < ATTEMPTS ? kind : (shape_kind)random_between(r, TINY, MEDIUM),
                   t);
        if (adjust)
            adjust(t, r);
        trial_lay_out(t);
        const bool is_scaled = t->sides[A_SCALING].type || t->sides[B_SCALING].type;
        const double budget = REFERENCE_BUDGET * g->scale;
        if ((double)(t->c.count * t->k) > budget)
            t->variety =
                4 + (int64_t)sqrt(budget / (double)t->k) / (is_scaled ? SCALING_VARIETY : 1);
        if (trial_is_accepted(t, &g->subject))
            return true;
    }
    return false;
}
