#include "draw_features.h"

#include "encoding.h"
#include "groups.h"
#include "support/number.h"
#include "weights.h"

static int64_t round_up(int64_t x, int64_t multiple) {
    return (x + multiple - 1) / multiple * multiple;
}

void draw_groups(const generator *g, rng *r, shape_kind kind, trial *t) {
    /* Many groups have many weights, and those take most of a trial's time. */
    const double affordable = 2 + 3e5 * g->scale / (double)(t->k * t->n + 1000);
    const double wanted = kind == MANY ? 300 : kind == BATCHED || kind == FEW_ROWS ? 40 : 8;
    const int64_t count = random_between(r, 1, (int64_t)fmin(affordable, wanted));
    if (kind == MANY || (kind <= BATCHED && one_in(r, 2))) /* M was drawn for one product */
        t->m *= random_between(r, 1, count);
    make_grouped(t, count);

    routing *how = &t->routing;
    how->skewed = !one_in(r, 4);
    how->unruly = one_in(r, 3);
    if (one_in(r, 3))
        how->rows = random_between(r, t->m / 2, t->m + t->m / 2);
    if (one_in(r, 2)) {
        t->sides[A_ROWS].type = WEFT_S32;
        how->a_height = random_between(r, kind != NO_SUMS, t->m + 2);
    }
    if (one_in(r, 2)) {
        t->sides[C_ROWS].type = WEFT_S32;
        how->c_height = one_in(r, 2) ? t->m : random_between(r, t->m - t->m / 4, t->m + 9);
    }
}

static weft_encoding draw_encoding(rng *r, uint32_t encodings) {
    for (;;) { /* The first two have the most forms. */
        const int64_t encoding = random_between(r, 1, one_in(r, 4) ? 2 : LAST_ENCODING);
        if (encodings >> encoding & 1)
            return (weft_encoding)encoding;
    }
}

static void draw_parts(rng *r, encoded_weights *w) {
    static const weft_type scale_types[] = {WEFT_F16, WEFT_F16, WEFT_BF16, WEFT_F32};
    static const int64_t groups[] = {0, 16, 32, 32, 48, 64, 128, 128, 128, 256, 512};
    array *parts = w->halves[0];
    w->group = one_in(r, 6) ? random_between(r, 17, 300) : RANDOM_CHOICE(r, groups);
    parts[SCALES].type = RANDOM_CHOICE(r, scale_types);
    if (!is_checkpoint(w->encoding)) {
        parts[CODES].type = one_in(r, 2) ? WEFT_S8 : WEFT_U8;
        if (one_in(r, 2))
            parts[ZERO_POINTS].type = one_in(r, 4) ? WEFT_S32 : parts[CODES].type;
    }
    if (!w->by_quantizer && one_in(r, 4)) {
        parts[GROUP_INDEX].type = WEFT_S32;
        w->order = one_in(r, 2) ? SHUFFLED : one_in(r, 2) ? UNEVEN : CONSECUTIVE;
    }
    for (int32_t part = SCALES; part < WEIGHT_PARTS; part++) {
        if (one_in(r, 3))
            parts[part].hidden = BATCH_BITS;
        if (part != GROUP_INDEX && !is_checkpoint(w->encoding) && one_in(r, 8))
            parts[part].broadcast = (axis_set)random_bits(r);
    }
}

/* Real files have subnormal f16 scales, and other types hold scales that f16 does not. */
static int32_t draw_exponent(rng *r, const trial *t) {
    const encoded_weights *w = &t->weights;
    const weft_type scale_type = w->halves[0][SCALES].type;
    if (w->by_quantizer || !one_in(r, 5))
        return 0;
    if (t->a.type == WEFT_F16 || scale_type == WEFT_F16 || (!scale_type && !is_mxfp4(w->encoding)))
        return -20 - ilogb(weight_unit(w));
    return one_in(r, 2) ? -40 : 20;
}

void draw_weights(const generator *g, rng *r, trial *t) {
    static const weft_type sources[] = {WEFT_F32, WEFT_F16, WEFT_BF16};
    const weft_encoding encoding = draw_encoding(r, g->encodings);
    encoded_weights *w = &t->weights;
    *w = plain_weights(encoding);
    w->by_quantizer = encoding <= WEFT_ENCODING_MXFP4 && one_in(r, 4);
    if (w->by_quantizer)
        t->b.type = RANDOM_CHOICE(r, sources);
    if (facts_of(encoding).block)
        t->k = round_up(t->k, facts_of(encoding).block);
    else if (!is_mxfp4(encoding))
        draw_parts(r, w);
    if (encoding == WEFT_ENCODING_AWQ || (is_checkpoint(encoding) && !one_in(r, 4)))
        t->n = round_up(t->n, 8);
    if (w->group && t->k > 70 && one_in(r, 2)) /* as in models, which the fastest paths are for */
        t->k = round_up(t->k, w->group);
    w->exponent = draw_exponent(r, t);
}

static void draw_side(rng *r, const array *input, weft_type type, axis_set along_k, array *x) {
    const axis_set patterns[] = {0, 0, BATCH_BITS, (axis_set)random_bits(r), ~0U};
    x->type = type;
    x->hidden = input->hidden;
    x->broadcast = input->broadcast | along_k | RANDOM_CHOICE(r, patterns);
    if (one_in(r, 2))
        hide_leading_broadcasts(x);
}

void draw_scaling(rng *r, trial *t) {
    static const weft_type types[] = {WEFT_S8, WEFT_U8, WEFT_S32};
    if (is_fp8(t->a.type)) {
        draw_side(r, &t->a, WEFT_F32, 0, &t->sides[A_SCALING]);
        draw_side(r, &t->b, WEFT_F32, 0, &t->sides[B_SCALING]);
        return;
    }
    const int64_t which = random_between(r, 1, 3);
    if (which & 1)
        draw_side(r, &t->a, RANDOM_CHOICE(r, types), COLUMN_BIT, &t->sides[A_SCALING]);
    if (which & 2)
        draw_side(r, &t->b, RANDOM_CHOICE(r, types), ROW_BIT, &t->sides[B_SCALING]);
}
