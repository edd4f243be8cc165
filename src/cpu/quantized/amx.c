/* Quantised weights on AMX: decoded to bf16 for bf16 activations, or as integers for int8 ones. */
#include "cpu/quantized/x86.h"

/* Deeper chunks crowd the pipeline's buffers out of L1. */
enum { INT8_ROWS = 16, CHUNK_RUNS = 4, PADS_TILES = true, CENTRES_CODES = true };

#include "cpu/narrow/lines.h"
#include "cpu/narrow/panels.h"
#include "cpu/quantized/chunks.h"
#include "cpu/quantized/decode.h"
#include "cpu/x86/amx.h"
#include "cpu/x86/amx_tiles.h"

/* ---- bf16 ------------------------------------------------------------------------------------ */

/* Each line interleaves two rows. */
INLINE void write_bf16(const void *target, int vector, int64_t row, const vec weights[PAIR_ROWS]) {
    const panel_set *panels = target;
    const words lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const raw interleaved = (raw)(lanes | (lanes + LANES) << 16);
    raw *lines = (raw *)(panels->data + vector * panels->stride) + row / 2;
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
    for (int64_t column = 0; column < block->count; column += TILE_COLUMNS) {
        char *first = to + column / PANEL_COLUMNS * size;
        decode_tile(block, &b, column, write_bf16, &(panel_set){.data = first, .stride = size});
        for (int panel = 0; panel < TILE_PANELS; panel++)
            memset(first + panel * size + decoded, 0, (size_t)(size - decoded));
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
typedef ints tile_sums[INT8_ROWS];

typedef struct step {
    const int8_run *a;
    const unpacked_run *b;
    int vector; /* of b's */
    tile_sums *whole;
    float *totals;
} step;

/* Tiles 0 and 1 hold sums, 4 and 5 hold a, and 6 and 7 hold b. They are not renamed, so consecutive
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
        TILE_LOAD(a_tile, (next).a + (run)*INT8_ROWS, sizeof(int8_run));                           \
        TILE_LOAD(b_tile, &(next).b[run].quads[0][(next).vector], sizeof *(next).b->quads);        \
        TILE_DOT(bssd, sums_tile, a_tile, b_tile);                                                 \
    } while (0)

INLINE void add_run(vec totals[INT8_ROWS], const code_scheme scheme, const step now, int64_t run) {
    const run_factors f = now.b[run].factors[now.vector];
    UNROLL
    for (int i = 0; i < INT8_ROWS; i++) {
        totals[i] = run_total(totals[i], scheme, now.whole[run][i], f,
                              factors_of(&now.a[run * INT8_ROWS + i]));
    }
}

/* A run is stored once the next has been started, so the last of `now` is still in tile 1. */
INLINE void advance_as(const code_scheme scheme, const step now, const step next, int64_t stride,
                       codes_ahead *shared_ahead) {
    codes_ahead ahead = *shared_ahead;
    vec totals[INT8_ROWS];
    float *row = now.totals;
    UNROLL
    for (int i = 0; i < INT8_ROWS; i++, row = stepped(row, stride)) {
        totals[i] = vec_load(row);
    }
    tile_sums *pending = &now.whole[CHUNK_RUNS - 1];
    for (int64_t run = 0; run < CHUNK_RUNS; run += 2) {
        FORM_RUN(next, run, 0, 4, 6);
        TILE_STORE(1, pending, LINE_BYTES);
        prefetch_share(&ahead);
        add_run(totals, scheme, now, run);
        FORM_RUN(next, run + 1, 1, 5, 7);
        TILE_STORE(0, &next.whole[run], LINE_BYTES);
        prefetch_share(&ahead);
        add_run(totals, scheme, now, run + 1);
        pending = &next.whole[run + 1];
    }
    row = now.totals;
    OPAQUE(row);
    UNROLL
    for (int i = 0; i < INT8_ROWS; i++, row = stepped(row, stride)) {
        vec_store(row, totals[i]);
    }
    shared_ahead->next = ahead.next;
}

static void advance(const step *now, const step *next, int64_t stride, chunk *b) {
    if (b->scheme == STEPPED_WITH_MINIMUM)
        advance_as(STEPPED_WITH_MINIMUM, *now, *next, stride, &b->ahead);
    else if (b->scheme == ZERO_POINT)
        advance_as(ZERO_POINT, *now, *next, stride, &b->ahead);
    else
        advance_as(CENTRED, *now, *next, stride, &b->ahead);
}

typedef struct pipeline {
    tile_sums whole[2][CHUNK_RUNS];
    step now; /* its a is NULL at first */
    int64_t stride;
} pipeline;

/* Starts on a step, and finishes the one before. The first has zeros before it, for nobody. */
INLINE void push(pipeline *work, step next, chunk *b) {
    next.whole = work->whole[work->now.whole == work->whole[0]];
    if (work->now.a) {
        advance(&work->now, &next, work->stride, b);
    } else {
        float unwanted[LANES] = {0};
        memset(work->whole[1], 0, sizeof *work->whole);
        advance(&(step){next.a, next.b, next.vector, work->whole[1], unwanted}, &next, 0, b);
    }
    work->now = next;
}

static void multiply_int8(const strip_product *product) {
    const int8_job job = job_of(product->block);
    const int64_t rows = round_up(product->rows, INT8_ROWS);
    chunk chunks[2], *b = &chunks[0], *last = NULL;
    pipeline work;
    work.now = (step){0};
    work.stride = product->sums_stride;
    configure_tiles(job.length);
    for (int64_t column = 0; column < product->block->count; column += TILE_COLUMNS) {
        const int8_run *a = (const int8_run *)product->a;
        chunk_source source =
            first_chunk(&job, column, rows / INT8_ROWS * TILE_VECTORS * CHUNK_RUNS);
        begin_totals(product, column, rows);
        for (; unpack_next_chunk(b, &source); last = b, b = &chunks[b == chunks]) {
            if (b->count < CHUNK_RUNS)
                memset(b->runs + b->count, 0, (size_t)(CHUNK_RUNS - b->count) * sizeof *b->runs);
            for (int64_t row = 0; row < rows; row += INT8_ROWS, a += INT8_ROWS * CHUNK_RUNS) {
                float *totals = (float *)product->sums + row * work.stride + column;
                for (int j = 0; j < TILE_VECTORS; j++)
                    push(&work, (step){a, b->runs, j, NULL, totals + j * LANES}, b);
            }
        }
    }
    if (last && work.now.a) /* forms the last step's sums again, to finish it */
        push(&work, work.now, last);
}

static const char *shape_int8(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    static const double RUN_CYCLES = 72; /* for 16 x 16 sums; VNNI is faster below 12 rows */
    const char *refusal = shape_for_runs(p, shape);
    const double terms = (double)(PANEL_COLUMNS * run_length(&p->b_format->quantization));
    shape->term_cycles = RUN_CYCLES * (double)divide_up(p->m, INT8_ROWS) / ((double)p->m * terms);
    return refusal ? refusal : amx_refusal();
}

const narrow_kernel KERNEL_SYMBOL(int8) = {KERNEL_IDENTITY(int8),     .choose_shape = shape_int8,
                                           .stage_a = stage_runs,     .locate_b = locate_codes,
                                           .multiply = multiply_int8, .leave = amx_leave};
