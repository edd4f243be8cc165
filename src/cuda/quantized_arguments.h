/* The arguments and entry points of the kernels for quantised weights. */
#ifndef WEFT_CUDA_QUANTIZED_ARGUMENTS_H
#define WEFT_CUDA_QUANTIZED_ARGUMENTS_H

#include "cuda/arguments.h"
#include "cuda/code_layout.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* Of a panel's sums in shared memory. The padding spreads a warp's four rows over the banks. */
    SUMS_PITCH = PANEL_COLUMNS + 4,
    SHARE_PITCH_BYTES = (2 * PANEL_COLUMNS + 8) * 4, /* and of a pair of rows from another block */
    /* Of the slice that each warp decodes into shared memory for f32, padded likewise. */
    DECODED_SLICE_PITCH = 20,
    DECODED_SLICES_BYTES = BRICK_SEATS / WARP * CODE_SLICE * DECODED_SLICE_PITCH * 4,
    /* Hopper's tiles. A thin one scales sums and not weights. From a full one up, a block has a
     * multiprocessor to itself, and may take several tiles. */
    THIN_ROWS = 16,
    FULL_ROWS = 128,
    TALL_ROWS = 256,
    HALF_SUMS_BYTES = FULL_ROWS * PANEL_COLUMNS / 2 * 4,
    TALL_PART_ROWS = 64, /* whose sums shared memory has room for at once */
};

/* Of the kernels without TMA. Three of the largest would leave no room for a second block. */
#define MMA_CODE_STAGES(a_bytes) ((a_bytes) > 32768 ? 2 : 3)

/* How bricks become weights. Where two can decode a layout, they give the same bits. */
typedef enum decoder_kind {
    DECODE_NIBBLES,       /* 4 bits, in the activations' type, which the scales have too */
    DECODE_MIXED_NIBBLES, /* likewise, with scales of another 16-bit type */
    DECODE_E2M1,
    DECODE_BYTES,     /* 8 bits, through f32 */
    DECODE_SCALED,    /* any width, group and type of scale */
    DECODE_STEPPED_4, /* Q4_K, and so on */
    DECODE_STEPPED_5,
    DECODE_STEPPED_6,
} decoder_kind;

typedef struct coded_weights {
    const char *data;
    int64_t batch_stride[MAX_BATCH_RANK]; /* in bytes */
    int64_t panels, bricks;               /* of a matrix, and of a panel */
    int64_t order_offset; /* in bytes; 0 unless the kernel is to read a through it */
    code_layout layout;
    decoder_kind decoder;
    bool decodes_by_lines; /* they are nibbles in groups of a multiple of 64 */
} coded_weights;

/* Offsets and sizes are in bytes of shared memory. */
typedef struct ring_shape {
    int32_t offset, barriers_offset;
    int32_t stages, stage_bytes;
} ring_shape;

typedef struct hopper_coded_arguments {
    CUtensorMap a_map;
    tile_grid grid;
    int32_t sharers;              /* blocks in a cluster, which share out a split of a tile's K */
    int32_t share, larger_shares; /* bricks for each, and how many of them take one more */
    int32_t tail;       /* bricks that only one warpgroup of each block takes; see add_up_halves */
    int32_t pairs;      /* of rows in a tile */
    divider pairs_each; /* that a block adds up and stores */
    /* These are one ring, whose stage is two lines of K of a and then a brick. Only a tall tile,
     * for which too few of those would fit, has a ring of single lines and another of bricks. */
    ring_shape lines, bricks;
    int32_t line_bytes, box_bytes; /* the room for a line, and what arrives of it */
    int32_t sums_offset, shares_barrier_offset;
    int32_t early_panels; /* see prefetch_bricks; 0 unless each unit is a whole panel */
    bool prefetches_lines;
    bool read_once; /* b, by the whole grid */
    bool is_f16;
    bool stores_plainly; /* the sums go straight to rows of whole, aligned pairs */
    coded_weights b;
    int64_t a_batch_stride[MAX_BATCH_RANK]; /* along the map's third axis */
    epilogue finish;
} hopper_coded_arguments;

typedef struct mma_coded_arguments {
    tile_grid grid;
    direct_input a;
    coded_weights b;
    epilogue finish;
} mma_coded_arguments;

/* Copies a with its columns in the order of b's stored rows. */
typedef struct reorder_arguments {
    tile_grid grid;
    batch_axes batch;
    direct_input from;
    row_routes routes;
    view to;
    coded_weights b;
} reorder_arguments;

extern const tile_kernel mma_tma_quantized_16x128, wgmma_quantized_64x128, wgmma_quantized_128x128,
    wgmma_quantized_256x128;
extern const tile_kernel mma_quantized_16x128, mma_quantized_64x128;
extern const tile_kernel fma_quantized_8x128, fma_quantized_16x128, fma_quantized_64x128;
extern const tile_kernel reorder_columns;

#ifdef __cplusplus
}
#endif

#endif
