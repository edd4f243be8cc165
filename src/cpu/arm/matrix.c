/* int8 and bf16 by the matrix instructions, SMMLA and BFMMLA. Each multiplies two words of two rows
 * by two words of two columns, into 2 x 2 sums. A tile has up to 12 rows and half a panel, so that
 * four zips of b's lines feed 24 of them. */
#include "cpu/arm/neon.h"
#include "cpu/narrow/lines.h"
#include "cpu/narrow/panels.h"
#include "cpu/narrow/trickle.h"

enum { ROW_PAIRS = 6, COLUMN_PAIRS = 4, TILE_COLUMNS = 2 * COLUMN_PAIRS };
enum { PAIR_BYTES = 2 * CACHE_LINE };

typedef vec square_sums[ROW_PAIRS][COLUMN_PAIRS];

/* In assembly for the reason that words.h gives. */
INLINE vec add_square(const weft_type type, vec rows, vec columns, vec sum) {
    if (type == WEFT_BF16)
        __asm__("bfmmla %0.4s, %1.8h, %2.8h" : "+w"(sum) : "w"(rows), "w"(columns));
    else
        __asm__("smmla %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(rows), "w"(columns));
    return sum;
}

/* The first or the second halves of two vectors. */
INLINE vec zip_halves(vec x, vec y, const int64_t which) {
    return (vec)(which ? vzip2q_f64((float64x2_t)x, (float64x2_t)y)
                       : vzip1q_f64((float64x2_t)x, (float64x2_t)y));
}

/* The lines of lines.h, with those of each two rows interleaved two words at a time. */
static void stage_row_pairs(const input_block *strip, char *to) {
    enum { VECTORS = CACHE_LINE / sizeof(vec) };
    stage_lines(strip, to);
    const int64_t lines = panel_lines(strip->a.type, strip->depth) / CHUNK;
    for (int64_t line = 0; line < lines; line++, to += strip->shape->strip * CACHE_LINE) {
        for (int64_t row = 0; row < strip->count; row += 2) {
            float *pair = (float *)(to + row * CACHE_LINE);
            const float *second = row + 1 < strip->count ? pair + CHUNK : pair;
            vec zipped[2 * VECTORS];
            UNROLL
            for (int64_t i = 0; i < (int64_t)2 * VECTORS; i++) {
                zipped[i] = zip_halves(vec_load(pair + i / 2 * LANES),
                                       vec_load(second + i / 2 * LANES), i % 2);
            }
            memcpy(pair, zipped, sizeof zipped);
        }
    }
}

INLINE void add_step(square_sums sums, const weft_type type, const int pairs, const char *a,
                     const float *b) {
    vec columns[COLUMN_PAIRS];
    UNROLL
    for (int64_t j = 0; j < COLUMN_PAIRS; j++) {
        const vec first = vec_load(b + j / 2 * LANES),
                  second = vec_load(b + PANEL_COLUMNS + j / 2 * LANES);
        columns[j] = j % 2 ? vzip2q_f32(first, second) : vzip1q_f32(first, second);
    }
    UNROLL
    for (int64_t i = 0; i < pairs; i++) {
        const vec rows = vec_load((const float *)(a + i * PAIR_BYTES));
        UNROLL
        for (int j = 0; j < COLUMN_PAIRS; j++) {
            sums[i][j] = add_square(type, rows, columns[j], sums[i][j]);
        }
    }
}

INLINE void store_squares(square_sums sums, const weft_type type, const int pairs,
                          const strip_product *product, float *to) {
    const bool adds = product->adds;
    const int64_t stride = product->sums_stride;
    UNROLL
    for (int row = 0; row < 2 * pairs; row++, to += stride) {
        UNROLL
        for (int64_t j = 0; j < COLUMN_PAIRS; j += 2) {
            vec sum = zip_halves(sums[row / 2][j], sums[row / 2][j + 1], row % 2);
            if (adds && type == WEFT_BF16)
                sum = vec_add(vec_load(to + 2 * j), sum);
            else if (adds)
                sum = (vec)((vec_words)vec_load(to + 2 * j) + (vec_words)sum);
            vec_store(to + 2 * j, sum);
        }
    }
}

INLINE void multiply_pairs(const weft_type type, const int pairs, const strip_product *product) {
    const int64_t lines = panel_lines(type, product->block->depth) / CHUNK;
    const int64_t a_pitch = product->block->shape->strip * CACHE_LINE;
    const int64_t columns = product->block->count;
    const int64_t turns = divide_up(columns, TILE_COLUMNS) * lines;
    trickle ahead[2] = {start_trickle(product->next_b, turns),
                        start_trickle(product->next_a, turns)};
    for (int64_t column = 0; column < columns; column += TILE_COLUMNS) {
        const float *b =
            (const float *)(product->b.data + column / PANEL_COLUMNS * product->b.stride) +
            column % PANEL_COLUMNS;
        square_sums sums;
        UNROLL
        for (int i = 0; i < pairs * COLUMN_PAIRS; i++) {
            sums[i / COLUMN_PAIRS][i % COLUMN_PAIRS] = vec_splat(0);
        }
        for (int64_t line = 0; line < lines; line++) {
            advance_trickle(&ahead[0]);
            advance_trickle(&ahead[1]);
            const char *a = product->a + line * a_pitch, *end = a + PAIR_BYTES;
            do {
                __asm__("" : "+r"(a), "+r"(b)); /* or the loop is unrolled, and grows eightfold */
                add_step(sums, type, pairs, a, b);
                b += (int64_t)2 * PANEL_COLUMNS;
            } while ((a += sizeof(vec)) < end);
        }
        store_squares(sums, type, pairs, product, (float *)product->sums + column);
    }
}

INLINE void multiply_as(const weft_type type, const strip_product *product) {
    if (product->rows <= 2)
        multiply_pairs(type, 1, product);
    else if (product->rows <= 4)
        multiply_pairs(type, 2, product);
    else if (product->rows <= 6)
        multiply_pairs(type, 3, product);
    else if (product->rows <= 8)
        multiply_pairs(type, 4, product);
    else if (product->rows <= 10)
        multiply_pairs(type, 5, product);
    else
        multiply_pairs(type, ROW_PAIRS, product);
}

INLINE double spin_as(const weft_type type, int64_t rounds) {
    volatile float opaque = 0.7853981F; /* busy bits draw the power that real data does */
    const vec rows = vec_splat(opaque), columns = vec_splat(opaque * 1e-3F);
    vec sums[SPIN_CHAINS];
    UNROLL
    for (int i = 0; i < SPIN_CHAINS; i++) {
        sums[i] = vec_splat(opaque);
    }
    for (int64_t round = 0; round < rounds; round++) {
        UNROLL
        for (int i = 0; i < SPIN_CHAINS; i++) {
            sums[i] = add_square(type, rows, columns, sums[i]);
        }
    }
    UNROLL
    for (int i = 0; i < SPIN_CHAINS; i++) {
        opaque = sums[i][0];
    }
    return 2.0 * (double)(terms_in_word(type) * 2 * LANES * SPIN_CHAINS * rounds);
}

static const char *shape_as(weft_type type, const problem *p, narrow_shape *shape) {
    const char *refusal = dense_type_refusal(p, type, type == WEFT_BF16);
    if (refusal)
        return refusal;
    const int64_t pairs = divide_up(p->m, 2);
    shape->strip = 2 * min_i64(pairs, ROW_PAIRS);
    shape->column_step = PANEL_COLUMNS;
    shape->block_k = slab_depth(type, shape->depth);
    fit_lines(p, type, type_size(type), shape);
    fit_panels(p, shape);
    /* A zip takes as long as a product, and two of either issue in a cycle. */
    shape->term_cycles = 0.5 * (double)(pairs + divide_up(pairs, ROW_PAIRS)) /
                         (double)(p->m * 4 * terms_in_word(type));
    return NULL;
}

static const char *shape_int8(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    shape->a_bias = p->a.type == WEFT_U8 ? -128 : 0;
    return shape_as(WEFT_S8, p, shape);
}
static void multiply_int8(const strip_product *product) {
    multiply_as(WEFT_S8, product);
}
static double spin_int8(int64_t rounds) {
    return spin_as(WEFT_S8, rounds);
}
const narrow_kernel neon_i8mm_int8 = {.name = "neon_i8mm_int8",
                                      .isa = "neon_i8mm",
                                      .choose_shape = shape_int8,
                                      .stage_a = stage_row_pairs,
                                      .locate_b = locate_panels,
                                      .stage_b = stage_panels,
                                      .multiply = multiply_int8,
                                      .spin = spin_int8,
                                      .spin_type = WEFT_S8};

static const char *shape_bf16(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    return p->reproducible ? "its products do not sum in the reproducible order"
                           : shape_as(WEFT_BF16, p, shape);
}
static void multiply_bf16(const strip_product *product) {
    multiply_as(WEFT_BF16, product);
}
static double spin_bf16(int64_t rounds) {
    return spin_as(WEFT_BF16, rounds);
}
const narrow_kernel neon_bf16_matrix = {.name = "neon_bf16_matrix",
                                        .isa = "neon_bf16",
                                        .choose_shape = shape_bf16,
                                        .stage_a = stage_row_pairs,
                                        .locate_b = locate_panels,
                                        .stage_b = stage_panels,
                                        .multiply = multiply_bf16,
                                        .spin = spin_bf16,
                                        .spin_type = WEFT_BF16};
