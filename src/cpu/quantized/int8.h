/* The kernel for int8 activations, on integer dot products. One row takes the codes as they stream
 * by. For more, a chunk of them is first unpacked into L1. Both add each run to the same f32 total
 * by the same operations, so a row's bits never depend on the other rows. */
#ifndef WEFT_CPU_QUANTIZED_INT8_H
#define WEFT_CPU_QUANTIZED_INT8_H

enum { INT8_ROWS = 4, CHUNK_RUNS = 8, PADS_TILES = false, CENTRES_CODES = false };

#include "cpu/quantized/chunks.h"

/* ---- One row --------------------------------------------------------------------------------- */

/* Memory delivers two panels side by side faster than one, so one row takes both on x86, whose
 * tiles of two vectors leave the registers for it. */
enum { STREAM_VECTORS = TILE_VECTORS == 2 ? PADDED_COLUMNS / LANES : TILE_VECTORS };

INLINE void stream_slice(dots partial[STREAM_VECTORS], const code_scheme scheme, const int bits,
                         const code_tile *tile, int64_t row, const int slice, const int8_run *a) {
    prefetch_codes(tile, STREAM_VECTORS, bits, row + slice * CODE_SLICE, CODE_SLICE);
    UNROLL
    for (int pair = 2 * slice; pair < 2 * slice + 2; pair++) {
        UNROLL
        for (int j = 0; j < STREAM_VECTORS; j++) {
            words quads[2];
            load_run_pair(quads, scheme, bits, tile, j, row, pair);
            partial[j] = add_dots(partial[j], quads[0], a->values, 2 * pair, bits == 8);
            partial[j] = add_dots(partial[j], quads[1], a->values, 2 * pair + 1, bits == 8);
        }
    }
}

INLINE void stream_tile(const code_scheme scheme, const int bits, const int8_job *job,
                        int64_t column, const int8_run *a, float *sums) {
    const code_tile tile = tile_at(&job->b, column);
    group_cursor cursor = job->first_group;
    vec totals[STREAM_VECTORS];
    UNROLL
    for (int j = 0; j < STREAM_VECTORS; j++) {
        totals[j] = vec_load(sums + j * LANES);
    }
    int64_t row = job->k;
    for (const int8_run *end = a + job->runs; a < end; a++, row += job->length, next_run(&cursor)) {
        dots partial[STREAM_VECTORS];
        UNROLL
        for (int j = 0; j < STREAM_VECTORS; j++) {
            partial[j] = first_dots(a->start);
        }
        stream_slice(partial, scheme, bits, &tile, row, 0, a);
        if (has_long_runs(scheme, job))
            stream_slice(partial, scheme, bits, &tile, row, 1, a);
        UNROLL
        for (int j = 0; j < STREAM_VECTORS; j++) {
            totals[j] =
                run_total(totals[j], scheme, whole_sums(partial[j], bits == 8),
                          load_run_factors(scheme, bits, &tile, j, cursor.group), factors_of(a));
        }
    }
    UNROLL
    for (int j = 0; j < STREAM_VECTORS; j++) {
        vec_store(sums + j * LANES, totals[j]);
    }
}

typedef void stream_function(const int8_job *job, int64_t column, const int8_run *a, float *sums);

#define DEFINE_STREAM(scheme, bits)                                                                \
    static void stream_##scheme##_##bits(const int8_job *job, int64_t column, const int8_run *a,   \
                                         float *sums) {                                            \
        stream_tile(scheme, bits, job, column, a, sums);                                           \
    }
#define STREAM_ENTRY(scheme, bits) [FORMAT_##scheme##_##bits] = stream_##scheme##_##bits,
EACH_FORMAT(DEFINE_STREAM)
static stream_function *const streams[FORMATS] = {EACH_FORMAT(STREAM_ENTRY)};

/* ---- More rows ------------------------------------------------------------------------------- */

typedef dots tile_dots[INT8_ROWS][TILE_VECTORS];

INLINE void add_slice(tile_dots partial, const int rows, const bool is_wide, const unpacked_run *b,
                      const int slice, const int8_run *a) {
    UNROLL
    for (int quad = 4 * slice; quad < 4 * slice + 4; quad++) {
        UNROLL
        for (int i = 0; i < rows; i++) {
            UNROLL
            for (int j = 0; j < TILE_VECTORS; j++) {
                partial[i][j] =
                    add_dots(partial[i][j], b->quads[quad][j], a[i].values, quad, is_wide);
            }
        }
    }
}

/* The totals stay in memory: the integer sums and their operands fill 16 registers. */
INLINE void add_totals(float *restrict sums, int64_t stride, const code_scheme scheme,
                       tile_dots partial, const int rows, const bool is_wide, const unpacked_run *b,
                       const int8_run *a) {
    /* Or what the three schemes have in common is done first, into registers that are lacking. */
    OPAQUE(sums);
    OPAQUE(a);
    OPAQUE(b);
    run_factors f[TILE_VECTORS]; /* copies, which no store of a total can be feared to change */
    UNROLL
    for (int j = 0; j < TILE_VECTORS; j++) {
        f[j] = (run_factors){b->factors[j].scale, b->factors[j].offset};
    }
    UNROLL
    for (int i = 0; i < rows; i++, sums += stride) {
        const run_factors own = factors_of(&a[i]);
        UNROLL
        for (int j = 0; j < TILE_VECTORS; j++) {
            const ints whole = whole_sums(partial[i][j], is_wide);
            vec_store(sums + j * LANES,
                      run_total(vec_load(sums + j * LANES), scheme, whole, f[j], own));
        }
    }
}

INLINE void int8_tile(const int rows, const bool is_wide, const chunk *b, const int8_run *a,
                      float *sums, int64_t stride) {
    for (const unpacked_run *run = b->runs, *end = run + b->count; run < end; run++, a += rows) {
        tile_dots partial;
        UNROLL
        for (int i = 0; i < rows * TILE_VECTORS; i++) {
            partial[i / TILE_VECTORS][i % TILE_VECTORS] = first_dots(a[i / TILE_VECTORS].start);
        }
        add_slice(partial, rows, is_wide, run, 0, a);
        if (__builtin_expect(b->is_long, true))
            add_slice(partial, rows, is_wide, run, 1, a);
        if (b->scheme == STEPPED_WITH_MINIMUM && !is_wide)
            add_totals(sums, stride, STEPPED_WITH_MINIMUM, partial, rows, is_wide, run, a);
        else if (b->scheme == ZERO_POINT)
            add_totals(sums, stride, ZERO_POINT, partial, rows, is_wide, run, a);
        else
            add_totals(sums, stride, CENTRED, partial, rows, is_wide, run, a);
    }
}

typedef void int8_function(const chunk *b, const int8_run *a, float *restrict sums, int64_t stride);

#define DEFINE_INT8_TILE(name, rows, is_wide)                                                      \
    static void name(const chunk *b, const int8_run *a, float *restrict sums, int64_t stride) {    \
        int8_tile(rows, is_wide, b, a, sums, stride);                                              \
    }
/* Only sums in halves need other tiles for 8-bit codes. */
#define DEFINE_INT8_TILES(rows)                                                                    \
    DEFINE_INT8_TILE(int8_narrow_##rows, rows, false)                                              \
    DEFINE_INT8_TILE(int8_wide_##rows, rows, true)
#define INT8_ENTRY(rows)                                                                           \
    [rows] = {int8_narrow_##rows, PAIR_SUMS ? int8_wide_##rows : int8_narrow_##rows}
DEFINE_INT8_TILES(1)
DEFINE_INT8_TILES(2)
DEFINE_INT8_TILES(3)
DEFINE_INT8_TILES(4)
static int8_function *const int8_tiles[INT8_ROWS + 1][2] = {INT8_ENTRY(1), INT8_ENTRY(2),
                                                            INT8_ENTRY(3), INT8_ENTRY(4)};

static void multiply_chunks(const int8_job *job, int64_t column, const strip_product *product) {
    const int8_run *a = (const int8_run *)product->a;
    chunk_source source = first_chunk(job, column, divide_up(product->rows, INT8_ROWS));
    for (chunk b; unpack_next_chunk(&b, &source);) {
        for (int64_t row = 0; row < product->rows; row += INT8_ROWS) {
            const int64_t rows = min_i64(INT8_ROWS, product->rows - row);
            float *sums = (float *)product->sums + row * product->sums_stride + column;
            prefetch_share(&b.ahead);
            int8_tiles[rows][job->b.q.bits == 8](&b, a, sums, product->sums_stride);
            a += rows * CHUNK_RUNS;
        }
    }
}

static void multiply_int8(const strip_product *product) {
    const int8_job job = job_of(product->block);
    stream_function *const stream = streams[format_index(&job.b.q)];
    const int64_t step = product->rows > 1 ? TILE_COLUMNS : STREAM_VECTORS * LANES;
    for (int64_t column = 0; column < product->block->count; column += step) {
        for (int64_t own = column; own < column + step; own += TILE_COLUMNS)
            begin_totals(product, own, product->rows);
        if (product->rows > 1)
            multiply_chunks(&job, column, product);
        else
            stream(&job, column, (const int8_run *)product->a, (float *)product->sums + column);
    }
}

static const char *shape_int8(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    const double cycles[2] = {DOT_CYCLES, WIDE_DOT_CYCLES};
    shape->term_cycles = cycles[p->b_format->quantization.bits == 8] / (QUAD_ROWS * LANES);
    return shape_for_runs(p, shape);
}

const narrow_kernel KERNEL_SYMBOL(int8) = {KERNEL_IDENTITY(int8),    .choose_shape = shape_int8,
                                           .has_own_order = true,    .stage_a = stage_runs,
                                           .locate_b = locate_codes, .multiply = multiply_int8};

#endif
