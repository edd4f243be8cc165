/* All that the host's C code and the kernels share: each kernel's arguments and entry point. */
#ifndef WEFT_CUDA_ARGUMENTS_H
#define WEFT_CUDA_ARGUMENTS_H

#include "core/problem.h"

#include <cuda.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    WARP = 32,
    VECTOR_BYTES = 16, /* the widest access, and the alignment that TMA and cp.async need */
    LINE_BYTES = 128,  /* a cache line, and a row of TMA's widest swizzle */
};

/* ---- Indexing -------------------------------------------------------------------------------- */

/* GPUs divide in software, so the host hands them reciprocals. */
typedef struct divider {
    uint64_t value, reciprocal;
} divider;

static inline divider make_divider(int64_t value) {
    const divider result = {(uint64_t)value, UINT64_MAX / (uint64_t)value};
    return result;
}

typedef struct batch_axes {
    int32_t rank;
    divider size[MAX_BATCH_RANK];
} batch_axes;

/* A batch of matrices. Both inputs are seen with K along their columns, so b's rows are N. */
typedef struct view {
    char *data;
    int64_t row_stride, column_stride;
    int64_t batch_stride[MAX_BATCH_RANK];
    weft_type type;
    bool paired; /* each even column and the next form one aligned vector */
} view;

/* A unit of work is one tile of one split of K of one matrix. Tiles are numbered band by band, and
 * down the columns of a band, so that those in flight together share their inputs in L2. */
typedef struct tile_grid {
    int64_t units;
    divider tiles, splits;
    divider band_tiles, band_height, last_band_height;
    int64_t last_band, tile_columns;
    int64_t k, k_per_split;
} tile_grid;

/* ---- The epilogue ---------------------------------------------------------------------------- */

/* The member that matches the accumulator is set. */
typedef union scalar {
    float f32;
    double f64;
} scalar;

typedef struct chain_step {
    weft_op_kind kind; /* for a gate, its activation */
    bool closes_gate;
    scalar value[2];
    view tensor;
} chain_step;

typedef struct epilogue {
    int64_t m, n; /* of the output */
    batch_axes batch;
    view c;
    int64_t split_stride; /* when c holds partial sums: from those of one split to the next */
    scalar alpha;
    bool gated;
    int32_t step_count;
    chain_step steps[WEFT_MAX_OPS + 1]; /* beta is a step too */
} epilogue;

/* ---- Products -------------------------------------------------------------------------------- */

/* For the families that address global memory themselves. */
typedef struct product_arguments {
    tile_grid grid;
    view a, b;
    epilogue finish;
} product_arguments;

/* Which input tile the two blocks of a cluster fetch half each and multicast. */
typedef enum sharing { SHARE_NONE, SHARE_A, SHARE_B } sharing;

typedef enum wgmma_input { INPUT_F16, INPUT_BF16, INPUT_TF32 } wgmma_input;

enum {
    SPLIT_PLANES = 3,   /* bf16 parts of an f32 */
    SPLIT_PRODUCTS = 6, /* products of parts that reach f32's last bit */
    STORE_ROWS = 16,    /* of the output, in one warp's accumulators */
    STORE_BUFFER_BYTES = 2 * STORE_ROWS * LINE_BYTES,
    MAX_STAGES = 32,
    SWIZZLE_BYTES = 8 * LINE_BYTES, /* the swizzle's period, to which tiles are aligned */
};

/* How a tile of an input arrives: as boxes of `box_rows` by one line of K, one after another. */
typedef struct tma_input {
    int64_t batch_stride[MAX_BATCH_RANK]; /* along the map's third axis */
    int32_t plane_stride;
    int32_t rows, tile_rows, box_rows;
    int32_t edge_rows; /* of the last box; 0 if it has no map of its own */
    int32_t prefetch_steps;
    bool transposed; /* M or N is contiguous, not K */
    bool shared;
    bool read_once; /* by the whole grid */
} tma_input;

typedef struct wgmma_arguments {
    CUtensorMap maps[2][2]; /* for each input: whole boxes, and the one at the edge */
    CUtensorMap c_map;
    tile_grid grid;
    tma_input inputs[2];                    /* a, then b */
    int64_t c_batch_stride[MAX_BATCH_RANK]; /* along c_map's third axis, as splits are */
    wgmma_input input;
    sharing shared;
    int32_t stages;
    int32_t columns;       /* of a tile, which may be fewer than it has room for */
    bool has_chain;        /* alpha or any step */
    bool begins_with_bias; /* the first step adds a tensor that is the same for all rows */
    bool stores_by_tma;
    epilogue finish;
} wgmma_arguments;

/* ---- Helpers --------------------------------------------------------------------------------- */

enum { REDUCE_WARPS = 8, REDUCE_COLUMNS = 128 };

/* Adds the partial sums of a split K in order, and runs the epilogue. */
typedef struct reduce_arguments {
    const char *partials; /* [matrix][split][row][pitch] */
    int64_t pitch, splits;
    int64_t pieces; /* of one row by REDUCE_COLUMNS sums */
    divider pieces_per_row, rows;
    int32_t warps_per_piece; /* a power of two */
    epilogue finish;
} reduce_arguments;

enum { COPY_THREADS = 256, COPY_VECTORS = 3, COPY_TILE = 64 };

/* Copies a batch of matrices to one whose rows are contiguous and aligned to VECTOR_BYTES. */
typedef struct copy_job {
    view from;
    batch_axes batch;
    char *to;
    int64_t rows, columns;
    int64_t pitch, matrix_stride;
    int64_t plane_stride; /* non-zero to split each value into SPLIT_PLANES parts */
    weft_type type;
    bool by_vectors; /* no conversion or transposition: pieces are vectors and not tiles */
    int64_t pieces, blocks;
    divider across, down; /* a matrix, in pieces */
} copy_job;

typedef struct copy_arguments {
    copy_job jobs[2];
} copy_arguments;

typedef struct probe_arguments {
    void *memory;
    int64_t count; /* of rounds, or of vectors to read */
} probe_arguments;

/* ---- Entry points ---------------------------------------------------------------------------- */

typedef struct entry_point {
    const void *function;
    int32_t threads;
    int32_t shared_bytes; /* dynamic; wgmma's depend on its schedule */
} entry_point;

typedef struct tile_kernel {
    entry_point entry;
    int32_t rows, columns;
    int32_t depth_bytes;  /* of K in one stage */
    int32_t gate_columns; /* in which the halves of a gate lie side by side */
    int32_t consumers;    /* wgmma's multiplying warpgroups */
    bool alternates;      /* they take turns with a tile each, and so hide each other's epilogue */
    bool any_alignment;   /* of its inputs */
} tile_kernel;

/* A loop of one instruction on registers or shared memory. */
typedef struct peak_probe {
    entry_point entry;
    double flops_per_round; /* of one block */
} peak_probe;

extern const tile_kernel wgmma_128x256, wgmma_128x192, wgmma_128x160, wgmma_128x128, wgmma_128x96;
extern const tile_kernel wgmma_128x128_turns, wgmma_64x128, wgmma_64x64, wgmma_split;
extern const tile_kernel wmma_f16, wmma_bf16, wmma_tf32, wmma_f64, dmma_128x128, dmma_64x128,
    dmma_32x128;
extern const tile_kernel wmma_thin_f16, wmma_thin_bf16;
extern const tile_kernel fma_f32_128x128, fma_f32_32x128, fma_f64_32x128;
extern const entry_point reduce_f32, reduce_f64, copy_f32, copy_f64, read_probe;
extern const peak_probe wgmma_peak, dmma_peak, wmma_peak, wmma_f64_peak, fma_f32_peak;

#ifdef __cplusplus
}
#endif

#endif
