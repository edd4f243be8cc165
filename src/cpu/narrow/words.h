/* The register tile of every dense kernel that multiplies a broadcast word of a by a vector of
 * words of b: a's lines (lines.h) by b's panels (panels.h). A word is four bytes. An ISA includes
 * its f32 vocabulary, whose `vec` also carries integers, and defines the functions declared here.
 */
#ifndef WEFT_CPU_NARROW_WORDS_H
#define WEFT_CPU_NARROW_WORDS_H

#include "cpu/machine.h"
#include "cpu/narrow/lines.h"
#include "cpu/narrow/panels.h"
#include "cpu/narrow/trickle.h"
#include "cpu/vector/real.h"

/* The first three take each line of b in two parts, against a widened a. */
typedef enum word_kind {
    WIDENED_F16,
    WIDENED_BF16,
    WIDENED_BYTES,
    BF16_DOT,
    BYTE_DOT,
    SMALL_BYTES /* a byte dot product that is exact only for an a of seven bits */
} word_kind;

/* The words of a row that one load brings: 1, or a vector's if products can pick a lane. */
#ifndef WORDS_PER_LOAD
#define WORDS_PER_LOAD 1
#endif

/* In place of a lane: each lane of the terms meets its own of the weights. */
enum { EVERY_LANE = -1 };

/* Two of each word's four bytes, as s16: the even ones for part 0, and the odd ones for part 1. */
INLINE vec byte_part(vec words, int64_t part);
INLINE vec load_terms(const char *words);
INLINE vec add_products(word_kind kind, vec terms, int lane, vec weights, vec sum);
INLINE int tile_rows(word_kind kind);
/* In vectors. Each is a multiple of those of the taller tiles. */
INLINE int tile_width(int rows);

enum { LINE_VECTORS = PANEL_COLUMNS / LANES, MOST_WORD_ROWS = 6, MOST_WORD_VECTORS = 8 };

/* Lines of a between two turns of prefetching: some hundreds of cycles. */
enum { LINES_PER_TURN = 4 };
/* The hardware's prefetchers keep up with this many streams from memory. Fewer are also asked for
 * in advance, by so many bytes. */
enum { AMPLE_STREAMS = 4, STREAM_DISTANCE = 2048 };

typedef struct word_tile {
    word_kind kind;
    int rows, width; /* in vectors, of whole panels */
} word_tile;

typedef vec word_sums[MOST_WORD_ROWS][MOST_WORD_VECTORS];

INLINE int64_t part_count(const word_kind kind) {
    return kind <= WIDENED_BYTES ? 2 : 1;
}
INLINE bool has_integer_sums(const word_kind kind) {
    return kind == WIDENED_BYTES || kind >= BYTE_DOT;
}

INLINE vec load_weights(const word_kind kind, const char *line, const int64_t vector,
                        const int64_t part) {
    if (kind == WIDENED_F16)
        return vec_widen_f16((const uint16_t *)line + part * PANEL_COLUMNS + vector * LANES);
    if (part) /* loading again is cheaper than a register */
        OPAQUE(line);
    const vec words = vec_load((const float *)line + vector * LANES);
    if (kind == WIDENED_BF16)
        return part ? vec_high_bf16(words) : vec_low_bf16(words);
    return kind == WIDENED_BYTES ? byte_part(words, part) : words;
}

/* `a` is the first row's word for the first part of the first line. */
INLINE void multiply_lines(word_sums sums, const word_tile tile, const int lines, const char *a,
                           const char *const *panels, int64_t offset) {
    const int parts = (int)part_count(tile.kind);
    UNROLL
    for (int step = 0; step < lines * parts; step++) {
        const int line = step / parts, part = step % parts;
        const int word = tile.kind == WIDENED_BYTES ? part * CHUNK / 2 + line : step;
        vec weights[MOST_WORD_VECTORS];
        UNROLL
        for (int j = 0; j < tile.width; j++) {
            const char *from = panels[j / LINE_VECTORS] + offset + (int64_t)line * CACHE_LINE;
            weights[j] = load_weights(tile.kind, from, j % LINE_VECTORS, part);
        }
        UNROLL
        for (int64_t i = 0; i < tile.rows; i++) {
            const int lane = word % WORDS_PER_LOAD;
            const vec terms = load_terms(a + i * CACHE_LINE + (int64_t)(word - lane) * WORD);
            UNROLL
            for (int j = 0; j < tile.width; j++) {
                sums[i][j] = add_products(tile.kind, terms, lane, weights[j], sums[i][j]);
            }
        }
    }
}

/* Each block is summed from zero, as the reproducible order has it. */
INLINE void store_sums(word_sums sums, const word_tile tile, const strip_product *product,
                       float *to, int64_t spread, const bool adds) {
    const int64_t stride = product->sums_stride;
    UNROLL
    for (int i = 0; i < tile.rows; i++, to += stride) {
        UNROLL
        for (int64_t j = 0; j < tile.width; j++) {
            float *at = to + j / LINE_VECTORS * spread * PANEL_COLUMNS + j % LINE_VECTORS * LANES;
            vec sum = sums[i][j];
            if (adds && has_integer_sums(tile.kind))
                sum = (vec)((vec_words)vec_load(at) + (vec_words)sum);
            else if (adds)
                sum = vec_add(vec_load(at), sum);
            vec_store(at, sum);
        }
    }
}

INLINE void prefetch_streams(const word_tile tile, const char *const *panels, int64_t offset,
                             const int64_t lines) {
    UNROLL
    for (int64_t i = 0; i < lines * tile.width / LINE_VECTORS; i++) {
        /* In integers, as it may lie past the end. */
        const uintptr_t line = (uintptr_t)panels[i / lines] +
                               (uintptr_t)(offset + STREAM_DISTANCE + i % lines * CACHE_LINE);
        __builtin_prefetch((const void *)line, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
    }
}

/* A tile's panels lie `spread` apart. Beyond the last it repeats that one, into the spare columns
 * of the sums. */
INLINE void multiply_tile(const word_tile tile, const strip_product *product, int64_t first_panel,
                          int64_t spread, int64_t a_lines, trickle ahead[2]) {
    const int64_t b_lines = CHUNK / part_count(tile.kind);
    const int64_t a_pitch = product->block->shape->strip * CACHE_LINE;
    const int64_t words_per_line = tile.kind == WIDENED_BYTES ? 1 : part_count(tile.kind);
    const int at_once =
        WORDS_PER_LOAD > 1 ? WORDS_PER_LOAD / (int)words_per_line : 2 / (int)part_count(tile.kind);
    float *to = (float *)product->sums + first_panel * PANEL_COLUMNS;
    const char *panels[MOST_WORD_VECTORS];
    word_sums sums;
    UNROLL
    for (int j = 0; j < tile.width; j++) {
        panels[j] = product->b.data +
                    min_i64(first_panel + j * spread, product->b.count - 1) * product->b.stride;
        UNROLL
        for (int i = 0; i < tile.rows; i++) {
            sums[i][j] = vec_splat(0);
            if (j % LINE_VECTORS == 0)
                __builtin_prefetch(to + i * product->sums_stride + j * spread * LANES, 1);
        }
    }
    const char *a = product->a;
    for (int64_t offset = 0; a_lines > 0;
         a_lines--, a += a_pitch - b_lines * words_per_line * WORD) {
        if (a_lines % LINES_PER_TURN == 1) {
            advance_trickle(&ahead[0]);
            advance_trickle(&ahead[1]);
        }
        const int64_t end = offset + b_lines * CACHE_LINE;
        if (tile.width < AMPLE_STREAMS * LINE_VECTORS && product->b_is_cold)
            prefetch_streams(tile, panels, offset, b_lines);
        do {
            __asm__("" : "+r"(offset), "+r"(a)); /* or the loop is unrolled, and grows eightfold */
            multiply_lines(sums, tile, at_once, a, panels, offset);
            a += at_once * words_per_line * WORD;
        } while ((offset += at_once * CACHE_LINE) < end);
    }
    if (product->adds)
        store_sums(sums, tile, product, to, spread, true);
    else
        store_sums(sums, tile, product, to, spread, false);
}

INLINE void multiply_strip(const word_tile tile, const strip_product *product) {
    const int64_t terms = (has_integer_sums(tile.kind) ? 4 : 2) * CHUNK / part_count(tile.kind);
    const int64_t a_lines = divide_up(product->block->depth, terms);
    const int64_t panels = tile.width / LINE_VECTORS, tiles = divide_up(product->b.count, panels);
    const int64_t turns = tiles * divide_up(a_lines, LINES_PER_TURN);
    trickle ahead[2] = {start_trickle(product->next_b, turns),
                        start_trickle(product->next_a, turns)};
    /* With its panels spread, each of a tile's streams runs on into the next tile's. */
    const bool spreads = this_machine.follows_long_streams;
    for (int64_t i = 0; i < tiles; i++)
        multiply_tile(tile, product, spreads ? i : i * panels, spreads ? tiles : 1, a_lines, ahead);
}

INLINE void multiply_if_tall(const word_kind kind, const int rows, const strip_product *product) {
    if (rows <= tile_rows(kind) && product->rows == rows)
        multiply_strip((word_tile){kind, rows, tile_width(rows)}, product);
}

/* Not a loop: compilers would unroll the tile's loops before knowing their lengths. */
INLINE void multiply_words(const word_kind kind, const strip_product *product) {
    multiply_if_tall(kind, 1, product);
    multiply_if_tall(kind, 2, product);
    multiply_if_tall(kind, 3, product);
    multiply_if_tall(kind, 4, product);
    multiply_if_tall(kind, 5, product);
    multiply_if_tall(kind, MOST_WORD_ROWS, product);
}

INLINE double spin_words(const word_kind kind, int64_t rounds) {
    enum { CHAINS = SPIN_CHAINS };
    volatile float opaque = 0.7853981F; /* busy bits draw the power that real data does */
    vec terms = vec_splat(opaque), sums[CHAINS];
    const vec weights = vec_splat(opaque * 1e-3F);
    UNROLL
    for (int i = 0; i < CHAINS; i++) {
        sums[i] = vec_splat(opaque);
    }
    for (int64_t round = 0; round < rounds; round++) {
        UNROLL
        for (int i = 0; i < CHAINS; i++) {
            sums[i] = add_products(kind, terms, 0, weights, sums[i]);
        }
    }
    UNROLL
    for (int i = 0; i < CHAINS; i++) {
        float lanes[LANES];
        vec_store(lanes, sums[i]);
        opaque = lanes[0];
    }
    const int64_t terms_in_lane = (has_integer_sums(kind) ? 4 : 2) / part_count(kind);
    return 2.0 * (double)(terms_in_lane * LANES * CHAINS * rounds);
}

/* `product_cycles` are those of one add_products, and `load_cycles` what load_weights adds. */
static inline const char *shape_words(word_kind kind, const problem *p, narrow_shape *shape,
                                      double product_cycles, double load_cycles) {
    const weft_type type = has_integer_sums(kind) ? WEFT_S8
                           : kind == WIDENED_F16  ? WEFT_F16
                                                  : WEFT_BF16;
    const char *refusal = dense_type_refusal(p, type, kind == BF16_DOT);
    if (refusal)
        return refusal;
    if (kind == BF16_DOT && p->reproducible)
        return "its products do not sum in the reproducible order";
    const int64_t terms_in_lane = terms_in_word(type) / part_count(kind);
    shape->strip = min_i64(p->m, tile_rows(kind));
    const int last_rows = (int)((p->m - 1) % tile_rows(kind) + 1);
    shape->column_step = (int64_t)tile_width(last_rows) * LANES;
    shape->block_k =
        p->reproducible && type != WEFT_S8 ? REPRODUCIBLE_RUN : slab_depth(type, shape->depth);
    fit_lines(p, type, WORD / terms_in_lane, shape);
    fit_panels(p, shape);
    const double rows = (double)p->m / (double)divide_up(p->m, tile_rows(kind));
    shape->term_cycles = (product_cycles + load_cycles / rows) / (double)(LANES * terms_in_lane);
    return NULL;
}

#endif
