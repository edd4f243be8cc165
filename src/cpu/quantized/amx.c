/* Quantised weights on AMX: decoded to bf16 for bf16 activations, or as integers for int8 ones. */
#define TILE_VECTORS 1 /* a panel is a tile's width */
#include "cpu/quantized/x86.h"

enum { INT8_ROWS = 16, PADS_TILES = true, CENTRES_CODES = true };

#include "cpu/narrow/lines.h"
#include "cpu/narrow/panels.h"
#include "cpu/quantized/chunks.h"
#include "cpu/quantized/decode.h"
#include "cpu/x86/amx.h"
#include "cpu/x86/amx_tiles.h"

/* ---- bf16 ------------------------------------------------------------------------------------ */

/* Each line interleaves two rows. */
INLINE void write_bf16(const void *panel, int vector, int64_t row, const vec weights[PAIR_ROWS]) {
    (void)vector;
    const words lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const raw interleaved = (raw)(lanes | (lanes + LANES) << 16);
    raw *lines = (raw *)panel + row / 2;
    UNROLL
    for (int k = 0; k < PAIR_ROWS; k += 2) {
        raw both;
        __asm__("vcvtne2ps2bf16 %2, %1, %0" : "=v"(both) : "v"(weights[k + 1]), "v"(weights[k]));
        lines[k / 2] = _mm512_permutexvar_epi16(interleaved, both);
    }
}

static panel_set decode_to_bf16(const input_block *block, char *to) {
    const code_panels b = panels_of(block);
    const int64_t size = panel_lines(WEFT_BF16, block->depth) * LINE_BYTES;
    const int64_t decoded = round_up(block->depth, CODE_SLICE) / 2 * LINE_BYTES;
    char *panel = to;
    for (int64_t column = 0; column < block->count; column += PANEL_COLUMNS, panel += size) {
        decode_tile(block, &b, column, write_bf16, panel);
        memset(panel + decoded, 0, (size_t)(size - decoded));
    }
    return (panel_set){to, divide_up(block->count, PANEL_COLUMNS), size, size};
}

/* stage_lines, through the weights' row order if they have one. */
static void stage_bf16(const input_block *strip, char *to) {
    enum { LINE_TERMS = CACHE_LINE / sizeof(uint16_t) };
    const weft_format *format = strip->p->b_format;
    if (!format->quantization.reordered) {
        stage_lines(strip, to);
        return;
    }
    const int32_t *order = row_order(format, strip->b.data) + strip->k;
    uint16_t(*lines)[LINE_TERMS] = (void *)to;
    for (int64_t row = 0; row < strip->count; row++) {
        const uint16_t *from = (const uint16_t *)view_from(strip->a, strip->first + row, 0).data;
        for (int64_t k = 0; k < round_up(strip->depth, LINE_TERMS); k++)
            lines[k / LINE_TERMS * strip->shape->strip + row][k % LINE_TERMS] =
                k < strip->depth && order[k] >= 0 ? from[order[k] * strip->a.column_stride] : 0;
    }
}

static const char *shape_bf16(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    if (p->reproducible)
        return "its order of summation is not the reproducible one";
    const char *refusal = amx_bf16_shape(p, shape);
    shape->b_bytes = shape->column_step * shape->block_k * (int64_t)sizeof(uint16_t);
    shape->b_cycles = (DECODE_CYCLES + 4 * FMA_CYCLES) / LANES;
    return refusal;
}

const narrow_kernel KERNEL_SYMBOL(bf16) = {KERNEL_IDENTITY(bf16),     .choose_shape = shape_bf16,
                                           .stage_a = stage_bf16,     .locate_b = locate_codes,
                                           .stage_b = decode_to_bf16, .multiply = amx_multiply_bf16,
                                           .enter = amx_enter,        .leave = amx_leave};

/* ---- int8 ------------------------------------------------------------------------------------ */

/* Every run's sums must leave the tiles to be scaled, which takes longer than forming them, and
 * vector loads have to wait long for a tile's store. So the work is a pipeline of steps, each one
 * chunk of 16 x 16 sums: the tiles form the next step's while the vectors add up this one's. */
typedef struct step {
    ints whole[CHUNK_RUNS][INT8_ROWS];
    chunk *b;
    const int8_run *a;
    float *sums;
} step;

/* Tiles 0 to 3 hold sums, 4 and 5 hold a, and 6 and 7 hold b. They are not renamed, so consecutive
 * runs take different ones. */
static void configure_tiles(int64_t length) {
    tile_config config = {.palette = 1};
    for (int tile = 0; tile < 8; tile++) {
        config.rows[tile] = (uint8_t)(tile < 6 ? INT8_ROWS : length / QUAD_ROWS);
        config.row_bytes[tile] = (uint16_t)(tile == 4 || tile == 5 ? length : LINE_BYTES);
    }
    TILES_CONFIGURE(config);
}

#define FORM_RUN(next, run, sums_tile, a_tile, b_tile)                                             \
    do {                                                                                           \
        TILE_ZERO(sums_tile);                                                                      \
        TILE_LOAD(a_tile, (next)->a + (run)*INT8_ROWS, sizeof(int8_run));                          \
        TILE_LOAD(b_tile, (next)->b->runs[run].quads, LINE_BYTES);                                 \
        TILE_DOT(bssd, sums_tile, a_tile, b_tile);                                                 \
    } while (0)

/* Starts on one run, and stores the one before it, whose sums are ready by now. */
INLINE void form_run(step *next, int64_t run) {
    if (run < next->b->count) {
        prefetch_share(&next->b->ahead);
        if (run % 2)
            FORM_RUN(next, run, 1, 5, 7);
        else
            FORM_RUN(next, run, 0, 4, 6);
    }
    if (run > 0 && run <= next->b->count) {
        if (run % 2)
            TILE_STORE(0, next->whole[run - 1], LINE_BYTES);
        else
            TILE_STORE(1, next->whole[run - 1], LINE_BYTES);
    }
}

/* `next` may be NULL. */
INLINE void advance_as(const code_scheme scheme, const step *now, step *next, int64_t stride) {
    vec totals[INT8_ROWS];
    UNROLL
    for (int i = 0; i < INT8_ROWS; i++) {
        totals[i] = vec_load(now->sums + i * stride);
    }
    for (int64_t run = 0; run <= CHUNK_RUNS; run++) {
        if (next)
            form_run(next, run);
        if (run >= now->b->count)
            continue;
        const run_factors f = now->b->runs[run].factors[0];
        const int8_run *a = now->a + run * INT8_ROWS;
        UNROLL
        for (int i = 0; i < INT8_ROWS; i++) {
            totals[i] = run_total(totals[i], scheme, now->whole[run][i], f, &a[i]);
        }
    }
    UNROLL
    for (int i = 0; i < INT8_ROWS; i++) {
        vec_store(now->sums + i * stride, totals[i]);
    }
}

/* Either step may be NULL. */
static void advance(const step *now, step *next, int64_t stride) {
    if (!now)
        for (int64_t run = 0; next && run <= CHUNK_RUNS; run++)
            form_run(next, run);
    else if (now->b->scheme == STEPPED_WITH_MINIMUM)
        advance_as(STEPPED_WITH_MINIMUM, now, next, stride);
    else if (now->b->scheme == ZERO_POINT)
        advance_as(ZERO_POINT, now, next, stride);
    else
        advance_as(CENTRED, now, next, stride);
}

static void multiply_int8(const strip_product *product) {
    const int8_job job = job_of(product->block);
    const int64_t rows = round_up(product->rows, INT8_ROWS), stride = product->sums_stride;
    chunk chunks[2];
    step steps[2], *now = NULL;
    int turn = 0;
    configure_tiles(job.length);
    for (int64_t column = 0; column < product->block->count; column += TILE_COLUMNS) {
        const int8_run *a = (const int8_run *)product->a;
        chunk_source source = first_chunk(&job, column, rows);
        begin_totals(product, column, rows);
        for (; unpack_next_chunk(&chunks[turn], &source); turn ^= 1) {
            for (int64_t row = 0; row < rows; row += INT8_ROWS, a += INT8_ROWS * CHUNK_RUNS) {
                step *next = &steps[now == &steps[0]];
                next->b = &chunks[turn];
                next->a = a;
                next->sums = (float *)product->sums + row * stride + column;
                advance(now, next, stride);
                now = next;
            }
        }
    }
    advance(now, NULL, stride);
}

static const char *shape_int8(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    static const double RUN_CYCLES = 40; /* for 16 x 16 sums */
    const char *refusal = shape_for_runs(p, shape);
    const double terms = (double)(PANEL_COLUMNS * run_length(&p->b_format->quantization));
    shape->term_cycles = RUN_CYCLES * (double)divide_up(p->m, INT8_ROWS) / ((double)p->m * terms);
    return refusal ? refusal : amx_refusal();
}

const narrow_kernel KERNEL_SYMBOL(int8) = {KERNEL_IDENTITY(int8),     .choose_shape = shape_int8,
                                           .stage_a = stage_runs,     .locate_b = locate_codes,
                                           .multiply = multiply_int8, .leave = amx_leave};
