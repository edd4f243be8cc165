/* Weights for int8 activations, unpacked into L1 a chunk of runs at a time. A kernel first defines
 * what runs.h asks for, and CENTRES_CODES: whether it wants signed codes, less their middle. */
#ifndef WEFT_CPU_QUANTIZED_CHUNKS_H
#define WEFT_CPU_QUANTIZED_CHUNKS_H

#include "cpu/quantized/runs.h"

typedef struct int8_job {
    code_panels b;
    int64_t k, runs, length;
    group_cursor first_group;
} int8_job;

static inline int8_job job_of(const input_block *block) {
    const quantization *q = &block->p->b_format->quantization;
    return (int8_job){panels_of(block), block->k, divide_up(block->depth, run_length(q)),
                      run_length(q), cursor_at(q, block->k)};
}

/* Formats whose groups have a fixed size need no test. */
INLINE bool has_long_runs(const code_scheme scheme, const int8_job *job) {
    return scheme == E2M1 || scheme == STEPPED_WITH_MINIMUM ||
           (scheme != STEPPED && job->length == BAND_ROWS);
}

/* Runs are added to the totals one by one, so those of the first block start as zeros. */
INLINE void begin_totals(const strip_product *product, int64_t column, int64_t rows) {
    for (int64_t row = 0; !product->adds && row < rows; row++)
        memset((float *)product->sums + row * product->sums_stride + column, 0,
               TILE_COLUMNS * sizeof(float));
}

/* Quads 2 * pair and the next, of the run at `row`, as the kernel wants them. */
INLINE void load_run_pair(words quads[2], const code_scheme scheme, const int bits,
                          const code_tile *tile, const int vector, int64_t row, const int pair) {
    load_pair(quads, scheme, bits, tile, vector, (uint64_t)row, pair * PAIR_ROWS);
    if (CENTRES_CODES || (bits == 8 && SIGNED_BYTES)) {
        const bytes middle = (bytes)splat_word(middle_code(scheme, bits) * 0x01010101);
        quads[0] = (words)((bytes)quads[0] - middle);
        quads[1] = (words)((bytes)quads[1] - middle);
    }
}

/* The next chunk's codes, which are prefetched in shares between tiles. */
typedef struct codes_ahead {
    const uint8_t *panel;
    int64_t next, end, share, code_stride;
} codes_ahead;

INLINE void prefetch_share(codes_ahead *ahead) {
    const int64_t end = min_i64(ahead->next + ahead->share, ahead->end);
    int64_t next = ahead->next;
    for (; next < end; next += LINE_BYTES) {
        UNROLL
        for (int panel = 0; panel < TILE_PANELS; panel++) {
            prefetch_at(ahead->panel, next + panel * ahead->code_stride);
        }
    }
    ahead->next = next;
}

typedef struct unpacked_run {
    words quads[BAND_QUADS][TILE_VECTORS];
    run_factors factors[TILE_VECTORS];
} unpacked_run;

typedef struct chunk {
    unpacked_run runs[CHUNK_RUNS];
    int64_t count;
    code_scheme scheme;
    bool is_long;
    codes_ahead ahead;
} chunk;

/* One tile's columns, from their next chunk on. */
typedef struct chunk_source {
    const int8_job *job;
    code_tile tile;
    group_cursor cursor;
    int64_t runs_done, share;
} chunk_source;

/* The kernel calls prefetch_share so many times for each chunk. */
INLINE chunk_source first_chunk(const int8_job *job, int64_t column, int64_t shares) {
    const int64_t chunk_bytes = code_bytes(job->b.q.bits, CHUNK_RUNS * job->length);
    return (chunk_source){job, tile_at(&job->b, column), job->first_group, 0,
                          divide_up(chunk_bytes, shares)};
}

INLINE void unpack_runs(chunk *restrict to, const code_scheme scheme, const int bits,
                        chunk_source *restrict from, int64_t row) {
    const code_tile tile = from->tile;
    group_cursor cursor = from->cursor;
    const int slices = 1 + has_long_runs(scheme, from->job);
    for (unpacked_run *run = to->runs, *end = run + to->count; run < end; run++) {
        UNROLL
        for (int j = 0; j < TILE_VECTORS; j++) {
            run->factors[j] = load_run_factors(scheme, bits, &tile, j, cursor.group);
        }
        for (int slice = 0; slice < slices; slice++, row += CODE_SLICE) {
            UNROLL
            for (int i = 0; i < 2 * TILE_VECTORS; i++) {
                const int pair = i / TILE_VECTORS, j = i % TILE_VECTORS;
                words quads[2];
                load_run_pair(quads, scheme, bits, &tile, j, row, pair);
                run->quads[4 * slice + 2 * pair][j] = quads[0];
                run->quads[4 * slice + 2 * pair + 1][j] = quads[1];
            }
        }
        next_run(&cursor);
    }
    from->cursor = cursor;
}

/* Returns false once there is none. */
static bool unpack_next_chunk(chunk *restrict to, chunk_source *restrict from) {
    const int8_job *job = from->job;
    const int bits = job->b.q.bits;
    const int64_t row = job->k + from->runs_done * job->length, rows = CHUNK_RUNS * job->length;
    if (from->runs_done == job->runs)
        return false;
    to->count = min_i64(CHUNK_RUNS, job->runs - from->runs_done);
    to->scheme = job->b.q.scheme;
    to->is_long = job->length == BAND_ROWS;
    from->runs_done += to->count;
    const int64_t next = from->runs_done < job->runs
                             ? code_bytes(bits, row + rows)
                             : code_bytes(bits, job->k) + TILE_PANELS * job->b.code_stride;
    to->ahead = (codes_ahead){from->tile.codes, next, next + code_bytes(bits, rows), from->share,
                              job->b.code_stride};
    switch (format_index(&job->b.q)) {
#define UNPACK_FORMAT(scheme, bits)                                                                \
    case FORMAT_##scheme##_##bits:                                                                 \
        unpack_runs(to, scheme, bits, from, row);                                                  \
        break;
        EACH_FORMAT(UNPACK_FORMAT)
    }
    return true;
}

#endif
