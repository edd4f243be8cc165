/* All that the host's C code and the kernels share: each kernel's arguments and entry point. */
#ifndef WEFT_CUDA_ARGUMENTS_H
#define WEFT_CUDA_ARGUMENTS_H

#include "core/problem.h"

#include <cuda.h>
#include <weft/layout.h>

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
    bool paired; /* each even column and the next form one aligned vector of floats */
} view;

/* A unit of work is one tile of one split of K of one matrix. Tiles are numbered band by band, and
 * down the columns of a band, so that those in flight together share their inputs in L2. */
typedef struct tile_grid {
    int64_t units; /* with groups, at least as many as any sizes make */
    divider tiles, splits;
    divider band_tiles, band_height, last_band_height;
    int64_t last_band, tile_columns;
    int64_t m, k, k_per_split;
    const int32_t *group_sizes; /* NULL unless the rows are in groups, for which K is not split */
    int32_t groups;
} tile_grid;

/* Where the rows of a grouped product are in a and in c. Either list may be NULL. */
typedef struct row_routes {
    const int32_t *a_rows, *c_rows;
    int64_t a_height, c_height;
} row_routes;

/* Of packed 8-bit weights, for mma.sync: see weft_reordered_column. */
enum { INTERLEAVE = 32 };

/* The row of packed weights that holds a column of b. If `reordered_by` is not zero, that many
 * columns, which are all or a gate's half, are reordered and padded at a time. */
WEFT_LAYOUT_FUNCTION int64_t packed_row(int64_t column, int64_t reordered_by) {
    const int64_t padding = weft_reordered_width(reordered_by, INTERLEAVE) - reordered_by;
    return reordered_by
               ? weft_reordered_column(column + (column < reordered_by ? 0 : padding), INTERLEAVE)
               : column;
}

/* An input of a kernel that addresses global memory itself. */
typedef struct direct_input {
    view view;
    int64_t rows;
    bool gathered;        /* through the routes' a_rows */
    bool transposed;      /* M or N is contiguous, not K */
    bool by_elements;     /* it has no aligned vectors, and there was no room to copy it */
    bool dense;           /* no gaps lie between a matrix's lines */
    int64_t reordered_by; /* see packed_row */
} direct_input;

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

/* What every product needs comes first: a short kernel notices each line of arguments it reads. */
typedef struct epilogue {
    int64_t m, n;         /* of the output */
    int64_t split_stride; /* when c holds partial sums: from those of one split to the next */
    scalar alpha;
    bool gated;
    bool routed;       /* either list of rows is set */
    bool integer_sums; /* they arrive as the bits of an s32 */
    bool has_zero_points;
    int32_t step_count;
    batch_axes batch;
    view c;
    chain_step steps[WEFT_MAX_OPS + 1]; /* beta is a step too */
    row_routes routes;
    view zero_terms[2]; /* of a's rows and of b's; see zero_job */
} epilogue;

/* ---- Products -------------------------------------------------------------------------------- */

/* One f32 for each SCALE_BLOCK of K, in each row of a and in each SCALE_BLOCK rows of b.
 * plain_int8 finds its zero points here. */
typedef struct block_scales {
    bool present;
    view a, b;
} block_scales;

typedef struct product_arguments {
    tile_grid grid;
    direct_input a, b;
    epilogue finish;
    block_scales scales;
} product_arguments;

/* Which input tile the two blocks of a cluster fetch half each and multicast. */
typedef enum sharing { SHARE_NONE, SHARE_A, SHARE_B } sharing;

typedef enum wgmma_input {
    INPUT_F16,
    INPUT_BF16,
    INPUT_TF32,
    INPUT_S8_S8,
    INPUT_S8_U8,
    INPUT_U8_S8,
    INPUT_E4M3_E4M3,
    INPUT_E4M3_E5M2,
    INPUT_E5M2_E4M3,
    INPUT_E5M2_E5M2,
} wgmma_input;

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

/* The leading steps whose tensors are vectors, which are fetched before the main loop: scales for
 * the rows and for the columns, in either order and only with 8-bit inputs, and then a bias. */
typedef struct early_steps {
    int32_t count;
    int32_t row_scales, column_scales, bias; /* the step's index, or NO_STEP */
} early_steps;

enum { NO_STEP = -1 };

typedef struct wgmma_arguments {
    CUtensorMap maps[2][2]; /* for each input: whole boxes, and the one at the edge */
    CUtensorMap c_map;
    tile_grid grid;
    tma_input inputs[2];                    /* a, then b */
    int64_t c_batch_stride[MAX_BATCH_RANK]; /* along c_map's third axis, as splits are */
    wgmma_input input;
    int32_t depth_log2; /* of the elements of K in one line */
    sharing shared;
    int32_t stages;
    int32_t columns; /* of a tile, which may be fewer than it has room for */
    bool has_chain;  /* there is more to do with the sums than store them */
    early_steps early;
    bool stores_by_tma;
    bool promotes; /* sums of fp8 move to f32 after each line of K */
    epilogue finish;
    block_scales scales;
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

enum { ZERO_WARPS = 8 };

/* The sum of (a - y)(b - z) is that of a b, less y sum(b) + z sum(a - y). So each row of a gets the
 * terms (y, sum(a - y)), each of b gets (sum(b), z), and the epilogue subtracts their dot product.
 */
typedef struct zero_job {
    direct_input input;
    view zero_points; /* of no type if there are none */
    batch_axes batch; /* of size 1 where neither the input nor its zero points vary */
    char *terms;
    int64_t lines; /* of all matrices */
    divider rows;
    bool needs_sums;
} zero_job;

typedef struct zero_arguments {
    zero_job jobs[2];
    row_routes routes;
    int64_t k;
} zero_arguments;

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
    bool by_vectors;   /* no conversion or transposition: pieces are vectors and not tiles */
    bool reorders;     /* its rows, which are b's columns, by INTERLEAVE */
    row_routes routes; /* a_rows gathers the rows */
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
extern const tile_kernel wgmma_8bit_128x128_turns, wgmma_8bit_128x128, wgmma_8bit_64x128,
    wgmma_8bit_64x64;
extern const tile_kernel wmma_f16, wmma_bf16, wmma_tf32, wmma_f64, dmma_128x128, dmma_64x128,
    dmma_32x128;
extern const tile_kernel mma_thin_8x16, mma_thin_64x128, mma_int8, mma_fp8, plain_int8;
extern const tile_kernel fma_f32_128x128, fma_f32_32x128, fma_f32_4x32, fma_f64_32x128;
extern const entry_point reduce_f32, reduce_f64, copy_f32, copy_f64, sum_zero_terms, read_probe;
extern const peak_probe wgmma_peak, dmma_peak, wmma_peak, wmma_f64_peak, fma_f32_peak;

#ifdef __cplusplus
}
#endif

#endif
