/* A problem as one kernel sees it, and the schedule by which that kernel would run it. */
#ifndef WEFT_CUDA_PRODUCT_H
#define WEFT_CUDA_PRODUCT_H

#include "cuda/gpu.h"

typedef enum family { FAMILY_WGMMA, FAMILY_WMMA, FAMILY_DMMA, FAMILY_FMA } family;

/* How a problem's types and options let its inputs be multiplied; each kernel serves a set. */
typedef enum arithmetic {
    MATH_F16 = 1,
    MATH_BF16 = 2,
    MATH_TF32 = 4,
    MATH_SPLIT = 8,
    MATH_F32 = 16,
    MATH_F64 = 32,
} arithmetic;

typedef struct kernel_traits {
    family family;
    unsigned serves; /* a set of `arithmetic` */
    const tile_kernel *code;
    double efficiency; /* the measured share of its unit's peak, when nothing else limits it */
} kernel_traits;

typedef struct input {
    view view; /* `rows` by K; `data` is set only for a run */
    int64_t rows;
    bool packed;
    bool may_transpose; /* the kernel takes it with its rows adjacent, and not only K */
    bool needs_copy;    /* whatever its address */
    bool transposed;    /* how the kernel gets it */
} input;

typedef struct product {
    const problem *problem;
    const gpu *gpu;
    const kernel_traits *kernel;
    arithmetic math;
    weft_type element; /* what the kernel loads */
    bool swapped;      /* it computes the transpose, b^T a^T */
    bool gated;
    int64_t m, n, k;
    input a, b;
} product;

typedef struct schedule {
    int64_t splits, k_per_split;
    int32_t band_height; /* in tiles, or in double tiles if a cluster shares an input */
    int32_t columns;     /* of a tile; wgmma may use fewer than it has, to spread b more evenly */
                         /* The rest is wgmma's. */
    sharing shared;
    int32_t stages;
    int32_t blocks;
} schedule;

/* The set of ways in which tensor cores or CUDA cores may multiply the problem's inputs. */
unsigned permitted_arithmetic(const problem *p);
weft_type element_of(arithmetic math);

/* Looks at no address. The kernel must serve one of the permitted ways. */
void describe_product(const problem *p, const kernel_traits *traits, product *result);

/* An operand with the product's orientation and its address. */
view output_view(const product *x, const operand *tensor);
/* Sets the addresses of a and b. */
void bind_inputs(product *x);

batch_axes make_batch_axes(const batch_shape *batch);

/* Tiles down and across one matrix; a cluster's two count as one. */
int64_t tiles_down(const product *x, const schedule *s);
int64_t tiles_across(const product *x, const schedule *s);

#endif
