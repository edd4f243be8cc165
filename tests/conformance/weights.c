#include "weights.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "encoding.h"
#include "support/number.h"
#include "support/random.h"

encoded_weights plain_weights(weft_encoding encoding) {
    encoded_weights w = {.encoding = encoding};
    array *parts = w.halves[0];
    parts[CODES].type = is_checkpoint(encoding) ? WEFT_S32 : WEFT_U8;
    if (facts_of(encoding).block)
        return w;
    w.group = 32;
    parts[SCALES].type = is_mxfp4(encoding) ? WEFT_U8 : WEFT_F16;
    if (is_checkpoint(encoding))
        parts[ZERO_POINTS].type = WEFT_S32;
    return w;
}

double weight_unit(const encoded_weights *w) {
    return ldexp(1 / facts_of(w->encoding).levels, w->exponent);
}

double weight_reach(const encoded_weights *w) {
    /* A code and a zero point each span twice the levels. The quantiser's input is below 2. */
    return w->by_quantizer ? 8 : 3 * 4 * ldexp(1, w->exponent);
}

double exact_row_limit(const trial *t) {
    const encoded_weights *w = &t->weights;
    const double finest = weight_unit(w) / (is_mxfp4(w->encoding) ? 2 : 1);
    return t->contents == REALS || w->by_quantizer ? 0 : 0x1p24 * finest / weight_reach(w);
}

/* ---- Shapes ---------------------------------------------------------------------------------- */

static int64_t divide_up(int64_t x, int64_t y) {
    return (x + y - 1) / y;
}

static int64_t group_size(const trial *t) {
    if (t->weights.group)
        return t->weights.group;
    return is_mxfp4(t->weights.encoding) ? 32 : t->k + !t->k;
}

static int32_t half_count(const trial *t) {
    return t->packing == PACKED_FROM_HALVES ? 2 : 1;
}

static void lay_out_half(const trial *t, array *parts) {
    const weft_encoding encoding = t->weights.encoding;
    const encoding_facts facts = facts_of(encoding);
    const int64_t n = t->b.size[COLUMN] / half_count(t), groups = divide_up(t->k, group_size(t));
    const int64_t words = is_checkpoint(encoding) ? divide_up(n, 8) : n;
    const int64_t per_code = encoding == WEFT_ENCODING_INT8 ? 1 : is_checkpoint(encoding) ? 8 : 2;
    if (facts.block)
        array_lay_out(&parts[CODES], n, t->k / facts.block * facts.block_bytes, t->batch);
    else if (encoding == WEFT_ENCODING_AWQ)
        array_lay_out(&parts[CODES], t->k, words, t->batch);
    else
        array_lay_out(&parts[CODES], divide_up(t->k, per_code), n, t->batch);
    array_lay_out(&parts[SCALES], groups, n, t->batch);
    array_lay_out(&parts[ZERO_POINTS], groups, words, t->batch);
    array_lay_out(&parts[GROUP_INDEX], 1, t->k, t->batch);
}

void weights_lay_out(trial *t) {
    const bool has_blocks = facts_of(t->weights.encoding).block != 0;
    for (int32_t part = 0; part < WEIGHT_PARTS; part++) {
        array *x = &t->weights.halves[0][part];
        x->hidden |= t->b.hidden | (part == GROUP_INDEX ? ROW_BIT : 0);
        x->broadcast |= t->b.broadcast;
        if (has_blocks) { /* whose bytes are contiguous */
            x->storage.transposed = false;
            x->storage.shuffle = 0;
            x->storage.gap = x->storage.unit_stride = 0;
            x->storage.reversed &= ~COLUMN_BIT;
        }
        t->weights.halves[1][part] = *x;
        t->weights.halves[1][part].storage.transposed ^= x->storage.padding && !has_blocks;
    }
    for (int32_t half = 0; half < half_count(t); half++)
        lay_out_half(t, t->weights.halves[half]);
}

/* ---- Values ---------------------------------------------------------------------------------- */

/* The random bits at one place of a column. Columns of one kind have the same. */
static uint64_t bits_at(const trial *t, uint64_t seed, int64_t column, int64_t place) {
    const uint64_t key = mix(t->seed, column);
    return mix(mix(seed, t->variety ? key % (uint64_t)t->variety : key), place);
}

static double scale_from(const trial *t, uint64_t bits) {
    if (t->contents == ONES)
        return 1;
    const double size =
        t->contents == REALS ? 1 + (double)(bits >> 11) * 0x1p-52 : (double)(1 + (bits >> 11) % 3);
    return bits % 64 < 2 ? 0 : (bits & 1 ? -size : size) * weight_unit(&t->weights);
}

static double e8m0_from(const trial *t, uint64_t bits) {
    return 127 + (t->contents == ONES ? 0 : log2(weight_unit(&t->weights)) + (double)(bits & 1));
}

static double byte_from(const trial *t, weft_type type, uint64_t bits) {
    const uint8_t byte =
        t->contents == ONES ? facts_of(t->weights.encoding).ones : (uint8_t)(bits >> 56);
    return type == WEFT_S8 ? (int8_t)byte : byte;
}

static double gguf_byte(const trial *t, encoding_facts facts, uint64_t seed, int64_t column,
                        int64_t place) {
    const int64_t at = place % facts.block_bytes;
    if (is_mxfp4(t->weights.encoding) && at == 0)
        return e8m0_from(t, bits_at(t, seed, column, place));
    if (is_mxfp4(t->weights.encoding) ||
        (at / 2 != facts.scale_at / 2 && (!facts.minimum_at || at / 2 != facts.minimum_at / 2)))
        return byte_from(t, WEFT_U8, bits_at(t, seed, column, place));
    const double scale = scale_from(t, bits_at(t, seed, column, place - at % 2));
    const double centring = at / 2 == facts.scale_at / 2 ? 1 : 8;
    return encode_float(WEFT_F16, centring * scale) >> 8 * (at % 2) & 0xFF;
}

/* A nibble for each of eight columns. */
static double word_across_columns(const trial *t, uint64_t seed, int64_t first, int64_t place) {
    uint32_t word = 0;
    for (int32_t i = 0; i < 8; i++) {
        const int32_t column = t->weights.encoding == WEFT_ENCODING_AWQ ? i % 4 * 2 + i / 4 : i;
        word |= (uint32_t)(bits_at(t, seed, first + column, place) >> 60) << 4 * i;
    }
    return (int32_t)word;
}

/* Within the range of the codes. */
static double zero_point_from(const trial *t, uint64_t bits) {
    const double levels = facts_of(t->weights.encoding).levels;
    const double zero = t->contents == ONES ? levels : (double)(bits % (uint64_t)(2 * levels));
    return t->weights.halves[0][CODES].type == WEFT_S8 ? zero - levels : zero;
}

/* The element at row i and column j of a part, in a half that begins at column `first`. */
static double part_value(const trial *t, weight_part part, uint64_t seed, int64_t first, int64_t i,
                         int64_t j) {
    const weft_encoding encoding = t->weights.encoding;
    const weft_type type = t->weights.halves[0][part].type;
    const encoding_facts facts = facts_of(encoding);
    if (facts.block_bytes)
        return gguf_byte(t, facts, seed, first + i, j);
    if (part == CODES ? encoding == WEFT_ENCODING_AWQ
                      : part == ZERO_POINTS && is_checkpoint(encoding))
        return word_across_columns(t, seed, first + 8 * j, i);
    const uint64_t bits = bits_at(t, seed, first + j, i);
    if (part == CODES)
        return type == WEFT_S32 ? (int32_t)(bits >> 32) : byte_from(t, type, bits);
    if (part == ZERO_POINTS)
        return zero_point_from(t, bits);
    return is_mxfp4(encoding) ? e8m0_from(t, bits) : scale_from(t, bits);
}

/* Rows draw from the places in the groups: from the first K, or from all if they are to be uneven.
 */
static void fill_group_index(const trial *t, uint64_t seed, double *index) {
    const int64_t group = group_size(t);
    const int64_t count = t->weights.order == UNEVEN ? divide_up(t->k, group) * group : t->k;
    int64_t *places = host_allocate(count, sizeof *places);
    for (int64_t i = 0; i < count; i++)
        places[i] = i / group;
    rng r = {seed};
    for (int64_t i = 0; i < count && i < t->k; i++) {
        const int64_t pick = t->weights.order == CONSECUTIVE ? i : random_between(&r, i, count - 1);
        index[i] = (double)places[pick];
        places[pick] = places[i];
    }
    free(places);
}

static void fill_part(const trial *t, array *x, weight_part part, int64_t first) {
    x->values = host_allocate(x->count, sizeof(double));
    for (int64_t done = 0, matrix = 0; done < x->count; matrix++) {
        const uint64_t seed = mix(mix(~t->seed, part), matrix);
        if (part == GROUP_INDEX) {
            fill_group_index(t, seed, x->values + done);
            done += t->k;
            continue;
        }
        for (int64_t i = 0; i < x->size[ROW]; i++)
            for (int64_t j = 0; j < x->size[COLUMN]; j++)
                x->values[done++] = part_value(t, part, seed, first, i, j);
    }
}

void weights_fill(trial *t) {
    for (int32_t half = 0; half < half_count(t); half++) {
        for (weight_part part = 0; part < WEIGHT_PARTS; part++) {
            array *x = &t->weights.halves[half][part];
            /* What all columns share is the same in both halves, as it is when they come as one. */
            if (x->type)
                fill_part(t, x, part, has_axis(x->broadcast, COLUMN) ? 0 : half * t->n);
        }
    }
}

/* ---- Importing ------------------------------------------------------------------------------- */

static const weft_tensor *load_part(array *x) {
    if (!x->type)
        return NULL;
    if (x->values) {
        array_upload(x, &host);
    } else {
        x->memory = buffer_create(&host, (size_t)x->capacity * element_size(x->type), false);
        x->view.data = x->memory.data;
    }
    return &x->view;
}

weft_status weights_import(const trial *t, const weft_pack_options *options, size_t *bytes,
                           weft_tensor *packed) {
    encoded_weights w = t->weights;
    weft_quantized halves[2] = {0};
    for (int32_t half = 0; half < half_count(t); half++) {
        array *parts = w.halves[half];
        if (!parts[CODES].values && parts[GROUP_INDEX].type) /* it decides the layout */
            fill_part(t, &parts[GROUP_INDEX], GROUP_INDEX, 0);
        halves[half] = (weft_quantized){.size = sizeof *halves,
                                        .encoding = w.encoding,
                                        .k = t->k % 8 || t->seed % 2 ? t->k : 0,
                                        .group = w.group,
                                        .codes = load_part(&parts[CODES]),
                                        .scales = load_part(&parts[SCALES]),
                                        .zero_points = load_part(&parts[ZERO_POINTS]),
                                        .group_index = load_part(&parts[GROUP_INDEX])};
    }
    halves[0].second_half = half_count(t) == 2 ? &halves[1] : NULL;
    const weft_status status =
        bytes ? weft_import_size(halves, options, bytes) : weft_import(halves, options, packed);
    for (int32_t half = 0; half < half_count(t); half++) {
        if (!w.halves[half][CODES].values)
            free(w.halves[half][GROUP_INDEX].values);
        for (int32_t part = 0; part < WEIGHT_PARTS; part++)
            array_unload(&w.halves[half][part]);
    }
    return status;
}

void weights_free(encoded_weights *w) {
    for (int32_t part = 0; part < WEIGHT_PARTS; part++) {
        array_free(&w->halves[0][part]);
        array_free(&w->halves[1][part]);
    }
}

void weights_print(const encoded_weights *w) {
    static const char *const part_names[] = {"codes", "scales", "zero points", "group index"};
    static const char *const order_names[] = {"", ", shuffled", ", of uneven sizes"};
    printf("  %s, groups of %" PRId64 "%s", weft_encoding_name(w->encoding), w->group,
           order_names[w->order]);
    if (w->by_quantizer) {
        printf(", by the quantiser%s\n", w->halves[0][ZERO_POINTS].type ? " with zero points" : "");
        return;
    }
    printf(", weights near 2^%d\n", w->exponent);
    for (int32_t part = 0; part < WEIGHT_PARTS; part++)
        if (w->halves[0][part].type)
            array_print(part_names[part], &w->halves[0][part]);
}
