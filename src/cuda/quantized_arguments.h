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
    MMA_CODE_STAGES = 3,
    /* Of Hopper's smallest tile, which scales sums and not weights, and of its largest. */
    THIN_ROWS = 16,
    FULL_ROWS = 128,
};

/* How bricks become weights. Where two can decode a layout, they give the same bits. */
typedef enum decoder_kind {
    DECODE_NIBBLES,       /* 4 bits, in the activations' type, which the scales have too */
    DECODE_MIXED_NIBBLES, /* likewise, with scales of the other 16-bit type */
    DECODE_E2M1,
    DECODE_BYTES,  /* 8 bits, through f32 */
    DECODE_SCALED, /* any width, group and type of scale */
    DECODE_STEPPED_NIBBLES,
    DECODE_STEPPED,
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

typedef struct hopper_coded_arguments {
    CUtensorMap a_map;
    tile_grid grid;
    int32_t sharers;               /* blocks in a cluster, which share out a tile's K */
    int32_t share, larger_shares;  /* bricks for each, and how many of them take one more */
    int32_t stages, stage_bytes;   /* a stage is two lines of K of a, and then the bricks */
    int32_t line_bytes, box_bytes; /* the room for one of those lines, and what arrives of it */
    int32_t sums_offset, barriers_offset; /* in shared memory */
    bool read_once;                       /* b, by the whole grid */
    bool is_f16;
    bool stores_plainly; /* the sums go straight to 16-bit rows of whole, aligned vectors */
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
    wgmma_quantized_128x256;
extern const tile_kernel mma_quantized_16x128, mma_quantized_64x128, fma_quantized_16x128;
extern const tile_kernel reorder_columns;

#ifdef __cplusplus
}
#endif

#endif
