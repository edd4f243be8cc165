/* AMX, for bf16 and int8. Tiles 0 to 3 hold 32 x 32 sums, 4 and 5 hold a, and 6 and 7 hold b. A
 * strip of a stays in L1 while b's panels stream past it from L2. Tiles only ever touch staged or
 * packed memory, so no tail reads beyond a row. */
#include "cpu/x86/amx.h"

#include "cpu/narrow/lines.h"
#include "cpu/narrow/panels.h"
#include "cpu/narrow/trickle.h"
#include "cpu/x86/amx_tiles.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#define INLINE static inline __attribute__((always_inline))

enum { TILE_ROWS = 16, TILE_BYTES = TILE_ROWS * CACHE_LINE };
/* A product of two tiles takes 16 cycles, and waiting for L2 adds half as much again. */
static const double PRODUCT_CYCLES = 24;

/* Linux kills a process that uses tiles without having asked. Leave enlarges every signal frame,
 * so it is sought only once a product could use it; it is refused if some thread's alternate
 * signal stack is too small. A forked child keeps it. */
static bool is_permitted(void) {
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18, GRANTED = 1, REFUSED = 2 };
    static atomic_int answer;
    int known = answer;
    if (!known) {
        const int given =
            syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) ? REFUSED : GRANTED;
        known = atomic_compare_exchange_strong(&answer, &known, given) ? given : known;
    }
    return known == GRANTED;
}

const char *amx_refusal(void) {
    return is_permitted() ? NULL : "the operating system does not permit AMX to this process";
}

static const char *shape_tiles(const problem *p, weft_type type, narrow_shape *shape) {
    if (amx_refusal())
        return amx_refusal();
    shape->strip = p->m <= TILE_ROWS ? p->m : (int64_t)2 * TILE_ROWS;
    shape->column_step = (int64_t)2 * PANEL_COLUMNS;
    shape->block_k = slab_depth(type);
    fit_lines(p, type, type_size(type), shape);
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
    TILE_STREAM(0, sums, stride);
    TILE_STREAM(1, sums + CACHE_LINE, stride);
    if (is_tall) {
        TILE_STREAM(2, sums + TILE_ROWS * stride, stride);
        TILE_STREAM(3, sums + TILE_ROWS * stride + CACHE_LINE, stride);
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

INLINE void multiply_tiles(const weft_type a_type, const bool is_tall,
                           const strip_product *product) {
    const panel_set b = product->b;
    const int64_t chunks = panel_lines(a_type, product->block->depth) / CHUNK;
    const int64_t a_pitch = product->block->shape->strip * CACHE_LINE;
    const int64_t stride = product->sums_stride * WORD, steps = divide_up(b.count, 2) * chunks;
    trickle next_a = start_trickle(product->next_a, steps);
    trickle next_b = start_trickle(product->next_b, steps);
    for (int64_t panel = 0; panel < b.count; panel += 2) {
        /* An odd last panel is repeated, into the spare columns of the sums. */
        const char *left = b.data + panel * b.stride, *a = product->a;
        const char *right = panel + 1 < b.count ? left + b.stride : left;
        char *sums = (char *)product->sums + panel * CACHE_LINE;
        begin_sums(is_tall, product->adds, sums, stride);
        for (int64_t chunk = 0; chunk < chunks; chunk++, a += a_pitch) {
            TILE_STREAM(6, left + chunk * TILE_BYTES, CACHE_LINE);
            TILE_LOAD(4, a, CACHE_LINE);
            ADD_PRODUCT(a_type, 0, 4, 6);
            TILE_STREAM(7, right + chunk * TILE_BYTES, CACHE_LINE);
            ADD_PRODUCT(a_type, 1, 4, 7);
            advance_trickle(&next_a);
            if (is_tall) {
                TILE_LOAD(5, a + TILE_BYTES, CACHE_LINE);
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
                                .stage_a = stage_lines,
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
                                .stage_a = stage_lines,
                                .locate_b = locate_panels,
                                .stage_b = stage_panels,
                                .multiply = multiply_int8,
                                .enter = amx_enter,
                                .leave = amx_leave,
                                .spin = spin_int8,
                                .spin_type = WEFT_S8};
