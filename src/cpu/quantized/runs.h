/* Activations in int8. Each run of 32 in a row has its own scale, or each run of 16 where the
 * weights' groups do not hold whole ones of 32.
 *
 * A strip is staged in the order of its use: by chunks of CHUNK_RUNS, within those by tiles of
 * INT8_ROWS, and within those run by run. With PADS_TILES, zeros make the last tile and the last
 * chunk whole. A kernel first defines these three. */
#ifndef WEFT_CPU_QUANTIZED_RUNS_H
#define WEFT_CPU_QUANTIZED_RUNS_H

#include "cpu/quantized/unpack.h"

#include <math.h>

typedef struct int8_run {
    _Alignas(16) int8_t values[BAND_ROWS];
    uint32_t start; /* of add_dots, so that its sums are those of codes less their middle */
    float scale, sum;
} int8_run;

INLINE int64_t run_length(const quantization *q) {
    return q->group % BAND_ROWS == 0 || (q->group >= q->depth && q->bits != 6) ? BAND_ROWS
                                                                               : CODE_SLICE;
}

INLINE uint32_t start_for(const quantization *q, int32_t first_pairs, int32_t second_pairs) {
    const uint32_t factor = q->bits == 8 && SIGNED_BYTES ? 0 : -middle_code(q->scheme, q->bits);
    const uint32_t first = factor * (uint32_t)first_pairs, second = factor * (uint32_t)second_pairs;
    return PAIR_SUMS ? (first & 0xFFFF) | second << 16 : first + second;
}

/* The scale is a 127th of the largest magnitude. For a run with NaN or Inf it is NaN, which reaches
 * all of the row's sums whatever the values. */
INLINE void quantize_run(int8_run *run, const float *values, const int length,
                         const quantization *q) {
    ints magnitudes = (ints){0}; /* as integers, NaN is above Inf */
    UNROLL
    for (int i = 0; i < length; i += LANES) {
        const ints own = (ints)(load_words(values + i) & 0x7FFFFFFF), is_larger = own > magnitudes;
        magnitudes = (own & is_larger) | (magnitudes & ~is_larger);
    }
    const uint32_t largest = (uint32_t)largest_lane(magnitudes);
    const float limit = largest < 0x7F800000 ? float_from_bits(largest) : NAN;
    const float boost = largest < 0x04000000 ? 0x1p64F : 1; /* or the reciprocal could overflow */
    const vec reciprocal = vec_splat(127 / (largest ? limit * boost : 1));

    words pair_weights, sums = splat_word(0);
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        pair_weights[lane] = lane % QUAD_ROWS < 2 ? 0 : 16;
    }
    UNROLL
    for (int i = 0; i < length; i += LANES) {
        const words codes = (words)rounded(vec_load(values + i) * vec_splat(boost) * reciprocal);
        store_low_bytes(run->values + i, codes);
        sums += codes;
    }
    const uint32_t both = lane_sum(sums << pair_weights);
    const int32_t first_pairs = (int16_t)both, second_pairs = (int16_t)((both + 0x8000) >> 16);
    run->start = start_for(q, first_pairs, second_pairs);
    run->scale = limit / 127;
    run->sum = (float)(first_pairs + second_pairs);
}

static void stage_runs(const input_block *strip, char *to) {
    enum { ROWS_READ = 4 };
    const quantization q = strip->p->b_format->quantization;
    const int64_t length = run_length(&q), chunk = CHUNK_RUNS * length;
    const int64_t staged_rows = PADS_TILES ? round_up(strip->count, INT8_ROWS) : strip->count;
    if (PADS_TILES && (staged_rows > strip->count || strip->depth % chunk))
        memset(to, 0,
               (size_t)(divide_up(strip->depth, chunk) * staged_rows) *
                   sizeof(int8_run[CHUNK_RUNS]));
    _Alignas(CACHE_LINE) float values[ROWS_READ][CHUNK_RUNS * BAND_ROWS];
    for (int64_t row = 0; row < strip->count; row += ROWS_READ) {
        const int64_t rows = min_i64(ROWS_READ, strip->count - row);
        const int64_t top = round_down(row, INT8_ROWS),
                      height = min_i64(INT8_ROWS, staged_rows - top);
        int8_run *runs = (int8_run *)to + top * CHUNK_RUNS + (row - top);
        for (int64_t k = 0; k < strip->depth; k += chunk, runs += staged_rows * CHUNK_RUNS) {
            const int64_t count = min_i64(CHUNK_RUNS, divide_up(strip->depth - k, length));
            read_activations(strip, row, rows, k, count * length, values[0], COUNT_OF(values[0]));
            for (int64_t i = 0; i < rows; i++) {
                for (int64_t index = 0; index < count; index++) {
                    int8_run *run = &runs[index * height + i];
                    if (length == BAND_ROWS)
                        quantize_run(run, &values[i][index * BAND_ROWS], BAND_ROWS, &q);
                    else
                        quantize_run(run, &values[i][index * CODE_SLICE], CODE_SLICE, &q);
                }
            }
        }
    }
}

/* What turns a run's integer sum into its share of the product: see run_total. */
typedef struct run_factors {
    vec scale, offset;
} run_factors;

INLINE run_factors load_run_factors(const code_scheme scheme, const int bits, const code_tile *tile,
                                    const int vector, int64_t group) {
    const factors f = load_factors(scheme, bits, tile, vector, (uint64_t)group);
    const uint32_t middle = middle_code(scheme, bits);
    return (run_factors){f.scale, scheme == STEPPED_WITH_MINIMUM
                                      ? vec_fma(vec_splat((float)middle), f.scale, -f.minimum)
                                      : to_floats(middle - f.zero)};
}

/* The activations' offset is their sum. */
INLINE run_factors factors_of(const int8_run *a) {
    return (run_factors){vec_splat(a->scale), vec_splat(a->sum)};
}

/* Adds a run to the total. Zero points leave its sum exactly, as it is an integer below 2^24. */
INLINE vec run_total(vec total, const code_scheme scheme, ints whole, run_factors b,
                     run_factors a) {
    vec sum = to_floats((words)whole);
    if (scheme == STEPPED_WITH_MINIMUM)
        return vec_fma(vec_fma(sum, b.scale, b.offset * a.offset), a.scale, total);
    if (scheme == ZERO_POINT)
        sum = vec_fma(b.offset, a.offset, sum);
    return vec_fma(sum, b.scale * a.scale, total);
}

/* Counts runs through the groups of the weights. */
typedef struct group_cursor {
    int64_t group, runs_left, group_runs;
} group_cursor;

INLINE group_cursor cursor_at(const quantization *q, int64_t k) {
    const int64_t length = run_length(q), group_runs = divide_up(q->group, length);
    return (group_cursor){k / q->group, group_runs - k % q->group / length, group_runs};
}

INLINE void next_run(group_cursor *cursor) {
    if (--cursor->runs_left == 0) {
        cursor->group++;
        cursor->runs_left = cursor->group_runs;
    }
}

/* All but the cost of multiplying. */
static inline const char *shape_for_runs(const problem *p, narrow_shape *shape) {
    if (p->precision != WEFT_PRECISION_INT8)
        return "it needs WEFT_PRECISION_INT8";
    const int64_t length = run_length(&p->b_format->quantization);
    const int64_t run_bytes = sizeof(int8_run);
    shape->strip = min_i64(PADS_TILES ? round_up(p->m, INT8_ROWS) : p->m, MOST_STRIP_ROWS);
    /* Half of the most, which leaves room in L2 for the weights. */
    shape->block_k =
        even_block_depth(shape->depth, MOST_STAGED_BYTES / 2 / run_bytes / shape->strip * length);
    shape->column_step = PADDED_COLUMNS;
    shape->a_bytes = shape->strip * shape->block_k / length * run_bytes;
    shape->a_cycles = 0.5 + 8.0 / LANES;
    return NULL;
}

#endif
