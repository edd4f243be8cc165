/* AMX, for bf16 and int8. Tiles 0 to 3 hold 32 x 32 sums, 4 and 5 hold a, and 6 and 7 hold b. A
 * strip of a stays in L1 while b's panels stream past it from L2. Tiles touch the caller's a only
 * where they are full, so no tail reads beyond a row. */
#include "cpu/x86/amx.h"

#include "core/macros.h"
#include "cpu/narrow/lines.h"
#include "cpu/narrow/panels.h"
#include "cpu/narrow/trickle.h"
#include "cpu/x86/amx_tiles.h"
#include "cpu/x86/staging.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TILE_ROWS = 16, TILE_BYTES = TILE_ROWS * CACHE_LINE };
/* Of a row of the sums, for two panels. */
enum { PAIR_BYTES = 2 * CACHE_LINE };
/* A product of two tiles takes 16 cycles at best; waiting for L2 and the epilogue add the rest. */
static const double PRODUCT_CYCLES = 40;
/* Up to so many columns use each tile of a too seldom to repay a copy. */
enum { FEW_COLUMNS = 128 };
/* Tile loads leave the hardware's prefetchers behind, so cold panels are asked for this far ahead.
 */
enum { COLD_DISTANCE = 4 * TILE_BYTES };

/* Linux kills a process that uses tiles without having asked. Permission enlarges every signal
 * frame, so it is sought only once a product could use it; it is refused if some thread's alternate
 * signal stack is too small. A forked child keeps it. */
static bool is_permitted(void) {
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18, GRANTED = 1, REFUSED = 2 };
    static atomic_int answer;
    int known = answer;
    if (!known) {
        const int given =
            syscall(SYS_arch_prctl, (long)REQUEST_PERMISSION, (long)TILE_DATA) ? REFUSED : GRANTED;
        known = atomic_compare_exchange_strong(&answer, &known, given) ? given : known;
    }
    return known == GRANTED;
}

const char *amx_refusal(void) {
    return is_permitted() ? NULL : "the operating system does not permit AMX to this process";
}

static bool may_read_in_place(const problem *p) {
    return p->n <= FEW_COLUMNS && p->a.column_stride == 1 && !is_quantized(p->b_format);
}

/* `block` is of either input. */
static bool reads_in_place(const input_block *block, int64_t rows) {
    return may_read_in_place(block->p) && rows == block->shape->strip &&
           block->depth * type_size(block->a.type) % CACHE_LINE == 0;
}

static void stage_tiles(const input_block *strip, char *to) {
    if (!reads_in_place(strip, strip->count))
        avx512_stage_lines(strip, to);
}

static const char *shape_tiles(const problem *p, weft_type type, narrow_shape *shape) {
    if (amx_refusal())
        return amx_refusal();
    shape->strip = p->m <= TILE_ROWS ? p->m : (int64_t)2 * TILE_ROWS;
    shape->column_step = (int64_t)2 * PANEL_COLUMNS;
    shape->block_k =
        is_quantized(p->b_format) ? SLAB_LINES * terms_in_word(type) : slab_depth(type, p->k);
    fit_lines(p, type, type_size(type), shape);
    if (may_read_in_place(p) && p->k % (CHUNK * terms_in_word(type)) == 0)
        shape->a_cycles = 0;
    shape->term_cycles = PRODUCT_CYCLES * (double)divide_up(p->m, TILE_ROWS) /
                         ((double)p->m * PANEL_COLUMNS * CHUNK * (double)terms_in_word(type));
    return NULL;
}

void amx_enter(const narrow_shape *shape) {
    tile_config config = {.palette = 1};
    for (int tile = 0; tile < 8; tile++) {
        config.rows[tile] = (uint8_t)(tile < 6 ? min_i64(shape->strip, TILE_ROWS) : TILE_ROWS);
        config.row_bytes[tile] = CACHE_LINE;
    }
    TILES_CONFIGURE(config);
}

/* Live tiles would add 8 KiB to every switch of threads, and keep the core from sleeping deeply. */
void amx_leave(void) {
    TILES_RELEASE();
}

#define ADD_PRODUCT(a_type, sums, a, b)                                                            \
    do {                                                                                           \
        if ((a_type) == WEFT_BF16)                                                                 \
            TILE_DOT(bf16ps, sums, a, b);                                                          \
        else if ((a_type) == WEFT_S8)                                                              \
            TILE_DOT(bssd, sums, a, b);                                                            \
        else                                                                                       \
            TILE_DOT(busd, sums, a, b);                                                            \
    } while (0)

#define EXCHANGE_TILE(tile, offset)                                                                \
    do {                                                                                           \
        if (finished)                                                                              \
            TILE_STORE(tile, finished + (offset), stride);                                         \
        if (next && adds)                                                                          \
            TILE_LOAD(tile, next + (offset), stride);                                              \
        else if (next)                                                                             \
            TILE_ZERO(tile);                                                                       \
    } while (0)

/* Stores the `finished` sums and begins the `next`, either of which may be NULL. It goes a tile at
 * a time, in the order of their use, so that products resume while the rest still move. Sums go on
 * from where the last block left them, so their bits depend on no blocking. */
INLINE void exchange_sums(const bool is_tall, char *finished, const char *next, bool adds,
                          int64_t stride) {
    EXCHANGE_TILE(0, 0);
    if (is_tall)
        EXCHANGE_TILE(2, TILE_ROWS * stride);
    EXCHANGE_TILE(1, CACHE_LINE);
    if (is_tall)
        EXCHANGE_TILE(3, TILE_ROWS * stride + CACHE_LINE);
}

/* Addresses are integers, as they may lie past the end. NOLINTBEGIN(performance-no-int-to-ptr) */

/* Two rows of the next tile's sums, into L1. */
INLINE void prefetch_sums(const char *sums, int64_t stride, int64_t pair) {
    const uintptr_t first = (uintptr_t)sums + (uintptr_t)(2 * (CACHE_LINE + pair * stride));
    for (int64_t i = 0; i < 4; i++)
        __builtin_prefetch((const void *)(first + (uintptr_t)(i / 2 * stride + i % 2 * CACHE_LINE)),
                           1);
}

/* Into L2. The stream goes on in the next two panels. */
INLINE void prefetch_panels(const panel_set *b, const char *left, int64_t offset) {
    offset += COLD_DISTANCE;
    const uintptr_t first =
        (uintptr_t)left +
        (uintptr_t)(offset < b->bytes ? offset : offset - b->bytes + 2 * b->stride);
    for (uintptr_t line = first; line < first + TILE_BYTES; line += CACHE_LINE) {
        __builtin_prefetch((const void *)line, 0, 2);
        __builtin_prefetch((const void *)(line + (uintptr_t)b->stride), 0, 2);
    }
}

/* NOLINTEND(performance-no-int-to-ptr) */

typedef struct a_tiles {
    const char *first;
    int64_t row_pitch, chunk_pitch;
} a_tiles;

static a_tiles find_a(const strip_product *product) {
    const input_block *block = product->block;
    if (!reads_in_place(block, product->rows))
        return (a_tiles){product->a, CACHE_LINE, block->shape->strip * CACHE_LINE};
    const view a = view_from(block->a, product->row, block->k);
    return (a_tiles){a.data, a.row_stride * type_size(a.type), CACHE_LINE};
}

/* Where one step of k finds its tiles. */
typedef struct operand_tiles {
    const char *upper, *left, *right;
} operand_tiles;

/* An odd last panel is repeated, into the spare columns of the sums. */
static operand_tiles first_step(const a_tiles *a, const panel_set *b, int64_t panel) {
    const char *left = b->data + panel * b->stride;
    return (operand_tiles){a->first, left, panel + 1 < b->count ? left + b->stride : left};
}

INLINE void load_step(const bool is_tall, operand_tiles from, int64_t row_pitch) {
    TILE_STREAM(6, from.left, CACHE_LINE);
    TILE_LOAD(4, from.upper, row_pitch);
    TILE_STREAM(7, from.right, CACHE_LINE);
    if (is_tall)
        TILE_LOAD(5, from.upper + TILE_ROWS * row_pitch, row_pitch);
}

/* Tiles are not renamed, so each is loaded for the next step as soon as this one is done with it.
 */
INLINE void multiply_step(const weft_type a_type, const bool is_tall, const bool has_next,
                          operand_tiles next, int64_t row_pitch) {
    ADD_PRODUCT(a_type, 0, 4, 6);
    if (is_tall)
        ADD_PRODUCT(a_type, 2, 5, 6);
    if (has_next)
        TILE_STREAM(6, next.left, CACHE_LINE);
    ADD_PRODUCT(a_type, 1, 4, 7);
    if (has_next)
        TILE_LOAD(4, next.upper, row_pitch);
    if (is_tall)
        ADD_PRODUCT(a_type, 3, 5, 7);
    if (has_next)
        TILE_STREAM(7, next.right, CACHE_LINE);
    if (has_next && is_tall)
        TILE_LOAD(5, next.upper + TILE_ROWS * row_pitch, row_pitch);
}

INLINE void multiply_tiles(const weft_type a_type, const bool is_tall,
                           const strip_product *product) {
    const panel_set b = product->b;
    const a_tiles a = find_a(product);
    const int64_t chunks = panel_lines(a_type, product->block->depth) / CHUNK;
    const int64_t stride = product->sums_stride * WORD, steps = divide_up(b.count, 2) * chunks;
    trickle next_a = start_trickle(product->next_a, steps);
    trickle next_b = start_trickle(product->next_b, steps);
    trickle output = start_trickle(output_runs(product), steps);
    char *sums = product->sums;
    operand_tiles at = first_step(&a, &b, 0);
    load_step(is_tall, at, a.row_pitch);
    exchange_sums(is_tall, NULL, sums, product->adds, stride);
    for (int64_t panel = 0;; panel += 2, sums += PAIR_BYTES) {
        for (int64_t chunk = 0;;) {
            advance_trickle(&next_a);
            advance_trickle(&next_b);
            advance_trickle_for(true, &output);
            if (product->b_is_cold)
                prefetch_panels(&b, b.data + panel * b.stride, chunk * TILE_BYTES);
            if (is_tall && chunk < TILE_ROWS)
                prefetch_sums(sums, stride, chunk);
            if (++chunk == chunks)
                break;
            at = (operand_tiles){at.upper + a.chunk_pitch, at.left + TILE_BYTES,
                                 at.right + TILE_BYTES};
            multiply_step(a_type, is_tall, true, at, a.row_pitch);
        }
        if (panel + 2 >= b.count)
            break;
        at = first_step(&a, &b, panel + 2);
        multiply_step(a_type, is_tall, true, at, a.row_pitch);
        exchange_sums(is_tall, sums, sums + PAIR_BYTES, product->adds, stride);
    }
    multiply_step(a_type, is_tall, false, at, a.row_pitch);
    exchange_sums(is_tall, sums, NULL, false, stride);
}

INLINE void multiply_as(const weft_type a_type, const strip_product *product) {
    if (product->rows > TILE_ROWS)
        multiply_tiles(a_type, true, product);
    else
        multiply_tiles(a_type, false, product);
}

INLINE double spin_as(const weft_type type, int64_t rounds) {
    enum { ROUNDS_PER_TURN = 8 }; /* a round of the vector kernels is so much shorter */
    _Alignas(CACHE_LINE) uint16_t values[TILE_BYTES / 2];
    for (uint32_t i = 0; i < TILE_BYTES / 2; i++) /* busy bits draw the power that real data does */
        values[i] = (uint16_t)(0x3C00 ^ (i * 0x9E3779B1U >> 16 & 0x83FF));
    amx_enter(&(narrow_shape){.strip = TILE_ROWS});
    TILE_LOAD(4, values, CACHE_LINE);
    TILE_LOAD(5, values, CACHE_LINE);
    TILE_LOAD(6, values, CACHE_LINE);
    TILE_LOAD(7, values, CACHE_LINE);
    const int64_t turns = divide_up(rounds, ROUNDS_PER_TURN);
    for (int64_t turn = 0; turn < turns; turn++) {
        ADD_PRODUCT(type, 0, 4, 6);
        ADD_PRODUCT(type, 1, 4, 7);
        ADD_PRODUCT(type, 2, 5, 6);
        ADD_PRODUCT(type, 3, 5, 7);
    }
    amx_leave();
    return 2.0 * 4 * TILE_ROWS * PANEL_COLUMNS * CHUNK * (double)(terms_in_word(type) * turns);
}

/* ---- bf16 ---- */

const char *amx_bf16_shape(const problem *p, narrow_shape *shape) {
    return p->a.type == WEFT_BF16 ? shape_tiles(p, WEFT_BF16, shape) : "it needs a to be bf16";
}

static const char *shape_bf16(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    const char *refusal = dense_type_refusal(p, WEFT_BF16, true);
    if (!refusal && !(refusal = shape_tiles(p, WEFT_BF16, shape)))
        fit_panels(p, shape);
    return refusal;
}

void amx_multiply_bf16(const strip_product *product) {
    multiply_as(WEFT_BF16, product);
}

static double spin_bf16(int64_t rounds) {
    return is_permitted() ? spin_as(WEFT_BF16, rounds) : 0;
}

const narrow_kernel amx_bf16 = {.name = "amx_bf16",
                                .isa = "amx",
                                .choose_shape = shape_bf16,
                                .has_own_order = true,
                                .stage_a = stage_tiles,
                                .locate_b = locate_panels,
                                .stage_b = stage_panels,
                                .multiply = amx_multiply_bf16,
                                .enter = amx_enter,
                                .leave = amx_leave,
                                .spin = spin_bf16,
                                .spin_type = WEFT_BF16};

/* ---- int8 ---- */

static const char *shape_int8(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    const char *refusal = dense_type_refusal(p, WEFT_S8, false);
    if (!refusal && !(refusal = shape_tiles(p, WEFT_S8, shape)))
        fit_panels(p, shape);
    return refusal;
}

static void multiply_int8(const strip_product *product) {
    if (product->block->a.type == WEFT_S8)
        multiply_as(WEFT_S8, product);
    else
        multiply_as(WEFT_U8, product);
}

static double spin_int8(int64_t rounds) {
    return is_permitted() ? spin_as(WEFT_S8, rounds) : 0;
}

const narrow_kernel amx_int8 = {.name = "amx_int8",
                                .isa = "amx",
                                .choose_shape = shape_int8,
                                .stage_a = stage_tiles,
                                .locate_b = locate_panels,
                                .stage_b = stage_panels,
                                .multiply = multiply_int8,
                                .enter = amx_enter,
                                .leave = amx_leave,
                                .spin = spin_int8,
                                .spin_type = WEFT_S8};
