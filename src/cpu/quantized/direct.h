/* The kernel for few rows of f32 activations: it decodes weights in registers as they stream by. */
#ifndef WEFT_CPU_QUANTIZED_DIRECT_H
#define WEFT_CPU_QUANTIZED_DIRECT_H

#include "cpu/quantized/unpack.h"

enum { DIRECT_STRIP = 16 };

/* Zero points and minima are never taken out of a sum, where they could cancel all of its bits. */
typedef enum decoding {
    /* Four codes lose their zero point at once, and each is converted where it has the weight 2^24,
     * which needs no shift to keep its sign. The scale waits for the group's sum. */
    SCALED_LATER,
    WITH_MINIMUM,
    WITHOUT_MINIMUM
} decoding;

INLINE decoding fastest_decoding(const code_scheme scheme, const int bits) {
    if (scheme == STEPPED_WITH_MINIMUM)
        return WITH_MINIMUM;
    return scheme == ZERO_POINT && bits == 8 ? WITHOUT_MINIMUM : SCALED_LATER; /* 9 bits, signed */
}

typedef struct direct_job {
    code_panels b;
    int64_t first_group, k, end; /* in stored rows; the end is that of a slice */
    int64_t a_stride;
} direct_job;

typedef struct direct_form {
    decoding how;
    code_scheme scheme;
    int bits, rows;
} direct_form;

/* Short tiles have too few sums to hide an FMA's latency, so their terms take turns at several. */
enum { MOST_CHAINS = 2 };
typedef vec direct_sums[MOST_CHAINS][4][TILE_VECTORS];

INLINE int chains_for(const direct_form form) {
    return form.rows * TILE_VECTORS <= (form.how == SCALED_LATER ? 4 : 2) ? MOST_CHAINS : 1;
}

INLINE void add_pair(direct_sums sums, const direct_form form, const code_tile *tile,
                     const factors *f, int64_t row, const row_cursor *a) {
    words quads[TILE_VECTORS][2];
    UNROLL
    for (int j = 0; j < TILE_VECTORS; j++) {
        load_pair(quads[j], form.scheme, form.bits, tile, j, (uint64_t)row, 0);
        UNROLL
        for (int quad = 0; quad < 2; quad++) {
            if (form.how == SCALED_LATER)
                quads[j][quad] = (words)((bytes)quads[j][quad] - (bytes)f[j].zero);
        }
    }
    UNROLL
    for (int k = 0; k < PAIR_ROWS; k++) {
        vec weights[TILE_VECTORS];
        UNROLL
        for (int j = 0; j < TILE_VECTORS; j++) {
            const words quad = quads[j][k / QUAD_ROWS];
            weights[j] = form.how == SCALED_LATER
                             ? to_floats(byte_on_top(quad, k % QUAD_ROWS))
                             : decoded_row(quad, k % QUAD_ROWS, &f[j], form.how == WITH_MINIMUM);
        }
        UNROLL
        for (int i = 0; i < form.rows; i++) {
            vec *chain = sums[k % chains_for(form)][i];
            const vec element = vec_splat(row_at(a, i)[k]);
            UNROLL
            for (int j = 0; j < TILE_VECTORS; j++) {
                chain[j] = vec_accumulate(element, weights[j], chain[j]);
            }
        }
    }
}

/* Adds the rows from `row` to `end`, all of one group, to the totals. */
INLINE void add_group(vec totals[][TILE_VECTORS], const direct_form form, const code_tile *tile,
                      int64_t group, int64_t row, int64_t end, row_cursor *a) {
    factors f[TILE_VECTORS];
    direct_sums sums;
    UNROLL
    for (int j = 0; j < TILE_VECTORS; j++) {
        f[j] = load_factors(form.scheme, form.bits, tile, j, (uint64_t)group);
        if (form.how == SCALED_LATER) {
            f[j].zero |= f[j].zero << 8;
            f[j].zero |= f[j].zero << 16;
        }
        UNROLL
        for (int i = 0; i < form.rows; i++) {
            sums[0][i][j] = sums[1][i][j] = vec_splat(0);
        }
    }
    do {
        prefetch_codes(tile, TILE_VECTORS, form.bits, row, PAIR_ROWS);
        add_pair(sums, form, tile, f, row, a);
        advance_rows(a, form.rows, PAIR_ROWS);
    } while ((row += PAIR_ROWS) < end);
    UNROLL
    for (int i = 0; i < form.rows; i++) {
        UNROLL
        for (int j = 0; j < TILE_VECTORS; j++) {
            const vec sum =
                chains_for(form) > 1 ? vec_add(sums[0][i][j], sums[1][i][j]) : sums[0][i][j];
            totals[i][j] = form.how == SCALED_LATER ? vec_fma(sum, f[j].scale, totals[i][j])
                                                    : vec_add(sum, totals[i][j]);
        }
    }
}

/* Sums one tile into `totals`, which start as zeros. */
typedef void direct_function(const direct_job *job, int64_t column, const float *a,
                             vec totals[restrict][TILE_VECTORS]);

INLINE void direct_tile(const direct_form form, const direct_job *job, int64_t column,
                        const float *a, vec totals[][TILE_VECTORS]) {
    const code_tile tile = tile_at(&job->b, column);
    row_cursor rows = start_rows(a, job->a_stride, form.rows);
    for (int64_t row = job->k, group = job->first_group; row < job->end; group++) {
        const int64_t end = min_i64(job->end, (group + 1) * job->b.q.group);
        add_group(totals, form, &tile, group, row, end, &rows);
        row = end;
    }
}

#define DEFINE_DIRECT(name, ...)                                                                   \
    static void name(const direct_job *job, int64_t column, const float *a,                        \
                     vec totals[restrict][TILE_VECTORS]) {                                         \
        direct_tile((direct_form){__VA_ARGS__}, job, column, a, totals);                           \
    }

#define DEFINE_FORMAT(scheme, bits)                                                                \
    DEFINE_DIRECT(direct_##scheme##_##bits##_1, fastest_decoding(scheme, bits), scheme, bits, 1)   \
    DEFINE_DIRECT(direct_##scheme##_##bits##_2, fastest_decoding(scheme, bits), scheme, bits, 2)   \
    DEFINE_DIRECT(direct_##scheme##_##bits##_4, fastest_decoding(scheme, bits), scheme, bits, 4)
#define FORMAT_ENTRY(scheme, bits)                                                                 \
    [FORMAT_##scheme##_##bits] = {direct_##scheme##_##bits##_1,                                    \
                                  DIRECT_ROWS > 1 ? direct_##scheme##_##bits##_2 : NULL,           \
                                  DIRECT_ROWS > 2 ? direct_##scheme##_##bits##_4 : NULL},
EACH_FORMAT(DEFINE_FORMAT)
/* By half their rows. */
static direct_function *const direct_tiles[FORMATS][3] = {EACH_FORMAT(FORMAT_ENTRY)};

DEFINE_DIRECT(direct_careful_row, WITHOUT_MINIMUM, job->b.q.scheme, job->b.q.bits, 1)

/* Takes the 2^24 out of a row's totals. A total that is not finite may have overflowed only by that
 * factor or for want of its scale, so the row is then summed again from decoded weights. */
__attribute__((noinline)) static void unscale_row(const direct_job *job, int64_t column,
                                                  const float *a, vec totals[][TILE_VECTORS]) {
    words exponent_carries = splat_word(0);
    for (int j = 0; j < TILE_VECTORS; j++) {
        exponent_carries |= ((words)totals[0][j] & 0x7F800000) + 0x00800000;
        totals[0][j] *= vec_splat(0x1p-24F);
    }
    uint32_t any = 0;
    for (int lane = 0; lane < LANES; lane++)
        any |= exponent_carries[lane];
    if (any >> 31) {
        memset(totals, 0, sizeof *totals);
        direct_careful_row(job, column, a, totals);
    }
}

/* Three rows make a tile of four with whatever is staged after them. */
static int direct_tile_rows(int64_t rows_left) {
    return (int)min_i64(rows_left == 3 ? 4 : rows_left, DIRECT_ROWS);
}

static void multiply_direct(const strip_product *product) {
    const input_block *block = product->block;
    direct_job job = {.b = panels_of(block),
                      .k = block->k,
                      .end = block->k + round_up(block->depth, CODE_SLICE),
                      .a_stride = staged_stride(block->depth)};
    const quantization *q = &job.b.q;
    const decoding how = fastest_decoding(q->scheme, q->bits);
    direct_function *const *tiles = direct_tiles[format_index(q)];
    job.first_group = job.k / q->group;
    for (int64_t column = 0; column < block->count; column += TILE_COLUMNS) {
        for (int64_t row = 0; row < product->rows; row += DIRECT_ROWS) {
            const int rows = direct_tile_rows(product->rows - row);
            const float *a = (const float *)product->a + row * job.a_stride;
            vec totals[DIRECT_ROWS][TILE_VECTORS] = {0};
            tiles[rows / 2](&job, column, a, totals);
            for (int64_t i = 0; i < min_i64(rows, product->rows - row); i++) {
                float *sums = (float *)product->sums + (row + i) * product->sums_stride + column;
                if (how == SCALED_LATER)
                    unscale_row(&job, column, a + i * job.a_stride, &totals[i]);
                for (int j = 0; j < TILE_VECTORS; j++, sums += LANES)
                    vec_store(sums,
                              product->adds ? vec_add(vec_load(sums), totals[i][j]) : totals[i][j]);
            }
        }
    }
}

/* A spare fourth row repeats the third, and so raises no exception flag of its own. */
static void stage_direct(const input_block *strip, char *to) {
    stage_floats(strip, to);
    const size_t row_bytes = (size_t)staged_stride(strip->depth) * sizeof(float);
    char *end = to + (size_t)strip->count * row_bytes;
    if (strip->count % DIRECT_ROWS == 3)
        memcpy(end, end - row_bytes, row_bytes);
}

static const char *shape_direct(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    if (p->reproducible)
        return "its order of summation is not the reproducible one";
    const int64_t rows = min_i64(p->m, DIRECT_STRIP), tile_rows = direct_tile_rows(rows);
    shape->strip = round_up(rows, tile_rows);
    shape->block_k = even_block_depth(
        shape->depth, MOST_STAGED_BYTES / (int64_t)sizeof(float) / shape->strip - CODE_SLICE);
    shape->column_step = PADDED_COLUMNS;
    shape->a_bytes = shape->strip * staged_stride(shape->block_k) * (int64_t)sizeof(float);
    shape->term_cycles = (DECODE_CYCLES / (double)tile_rows + FMA_CYCLES) / LANES *
                         (double)shape->strip / (double)rows;
    shape->a_cycles = 1.0 / LANES;
    return NULL;
}

const narrow_kernel KERNEL_SYMBOL(direct) = {KERNEL_IDENTITY(direct), .choose_shape = shape_direct,
                                             .stage_a = stage_direct, .locate_b = locate_codes,
                                             .multiply = multiply_direct};

#endif
