/* AMX, for bf16 and int8. Tiles 0 to 3 hold 32 x 32 sums, 4 and 5 hold a, and 6 and 7 hold b. A
 * strip of a stays in L1 while b's panels stream past it from L2. Tiles touch the caller's a only
 * where they are full, so no tail reads beyond a row. */
#include "cpu/x86/amx.h"

#include "core/macros.h"
#include "cpu/narrow/lines.h"
#include "cpu/narrow/panels.h"
#include "cpu/narrow/trickle.h"
#include "cpu/x86/amx_tiles.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TILE_ROWS = 16, TILE_BYTES = TILE_ROWS * CACHE_LINE };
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
        stage_lines(strip, to);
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

/* Sums go on from where the last block left them, so their bits depend on no blocking. */
INLINE void begin_sums(const bool is_tall, bool adds, const char *sums, int64_t stride) {
    if (!adds) {
        TILE_ZERO(0);
        TILE_ZERO(1);
        TILE_ZERO(2);
        TILE_ZERO(3);
        return;
    }
    TILE_LOAD(0, sums, stride);
    TILE_LOAD(1, sums + CACHE_LINE, stride);
    if (is_tall) {
        TILE_LOAD(2, sums + TILE_ROWS * stride, stride);
        TILE_LOAD(3, sums + TILE_ROWS * stride + CACHE_LINE, stride);
    }
}

INLINE void store_sums(const bool is_tall, char *sums, int64_t stride) {
    TILE_STORE(0, sums, stride);
    TILE_STORE(1, sums + CACHE_LINE, stride);
    if (is_tall) {
        TILE_STORE(2, sums + TILE_ROWS * stride, stride);
        TILE_STORE(3, sums + TILE_ROWS * stride + CACHE_LINE, stride);
    }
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

INLINE void multiply_tiles(const weft_type a_type, const bool is_tall,
                           const strip_product *product) {
    const panel_set b = product->b;
    const a_tiles a = find_a(product);
    const int64_t chunks = panel_lines(a_type, product->block->depth) / CHUNK;
    const int64_t stride = product->sums_stride * WORD, steps = divide_up(b.count, 2) * chunks;
    trickle next_a = start_trickle(product->next_a, steps);
    trickle next_b = start_trickle(product->next_b, steps);
    for (int64_t panel = 0; panel < b.count; panel += 2) {
        /* An odd last panel is repeated, into the spare columns of the sums. */
        const char *left = b.data + panel * b.stride;
        const char *right = panel + 1 < b.count ? left + b.stride : left;
        char *sums = (char *)product->sums + panel * CACHE_LINE;
        begin_sums(is_tall, product->adds, sums, stride);
        for (int64_t chunk = 0; chunk < chunks; chunk++) {
            const char *upper = a.first + chunk * a.chunk_pitch;
            TILE_STREAM(6, left + chunk * TILE_BYTES, CACHE_LINE);
            TILE_LOAD(4, upper, a.row_pitch);
            ADD_PRODUCT(a_type, 0, 4, 6);
            TILE_STREAM(7, right + chunk * TILE_BYTES, CACHE_LINE);
            ADD_PRODUCT(a_type, 1, 4, 7);
            advance_trickle(&next_a);
            if (product->b_is_cold)
                prefetch_panels(&b, left, chunk * TILE_BYTES);
            if (is_tall) {
                if (chunk < TILE_ROWS)
                    prefetch_sums(sums, stride, chunk);
                TILE_LOAD(5, upper + TILE_ROWS * a.row_pitch, a.row_pitch);
                ADD_PRODUCT(a_type, 2, 5, 6);
                ADD_PRODUCT(a_type, 3, 5, 7);
            }
            advance_trickle(&next_b);
        }
        store_sums(is_tall, sums, stride);
    }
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
