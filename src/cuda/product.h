/* A problem as one kernel sees it, and the schedule by which that kernel would run it. */
#ifndef WEFT_CUDA_PRODUCT_H
#define WEFT_CUDA_PRODUCT_H

#include "cuda/gpu.h"

typedef enum family {
    FAMILY_WGMMA,
    FAMILY_WMMA,
    FAMILY_DMMA,
    FAMILY_MMA,
    FAMILY_THIN,
    FAMILY_FMA
} family;

/* How a problem's types and options let its inputs be multiplied; each kernel serves a set. */
typedef enum arithmetic {
    MATH_F16 = 1,
    MATH_BF16 = 2,
    MATH_TF32 = 4,
    MATH_SPLIT = 8,
    MATH_F32 = 16,
    MATH_F64 = 32,
    MATH_INT8 = 64,
    MATH_FP8 = 128,
    MATH_BYTES = MATH_INT8 | MATH_FP8,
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
    int64_t stored_rows;  /* which differ if it is gathered */
    int64_t reordered_by; /* see direct_input */
    bool gathered;
    bool may_transpose; /* the kernel takes it with its rows adjacent, and not only K */
    bool is_unfit;      /* for the kernel's vector loads, whatever its address */
    bool stays;         /* it is never copied: if need be, the kernel reads it element by element */
    bool transposed;    /* how the kernel gets it */
} input;

typedef struct product {
    const problem *problem;
    const gpu *gpu;
    const kernel_traits *kernel;
    arithmetic math;
    weft_type element; /* what the kernel loads; u8 stands for every kind of byte */
    bool swapped;      /* it computes the transpose, b^T a^T */
    bool gated;
    int64_t m, n, k;
    int64_t matrices; /* of the output; groups share one */
    input a, b;
} product;

typedef struct schedule {
    int64_t splits, k_per_split;
    int32_t sharers;     /* blocks in a cluster, which share out K with no second kernel */
    int32_t band_height; /* in tiles, or in double tiles if a cluster shares an input */
    int32_t columns;     /* of a tile; wgmma may use fewer than it has, to spread b more evenly */
                         /* The rest is wgmma's. */
    sharing shared;
    int32_t stages;
    int32_t blocks;
} schedule;

_Static_assert(sizeof(schedule) <= sizeof((offer *)0)->schedule, "a schedule must fit an offer");

static inline schedule schedule_of(const offer *chosen) {
    schedule s;
    memcpy(&s, chosen->schedule.bytes, sizeof s);
    return s;
}

/* Without K they are not read, and the product is like any other. */
static inline bool decodes_weights(const problem *p) {
    return is_quantized(p->b_format) && p->k > 0;
}

/* The set of ways in which tensor cores or CUDA cores may multiply the problem's inputs. */
unsigned permitted_arithmetic(const problem *p);
weft_type element_of(arithmetic math);
/* Whether sums of fp8 must move to f32 after each SCALE_BLOCK of K. */
bool promotes_fp8(const problem *p);

/* Without its address. */
view strides_of(const operand *x, bool transposed);
/* An operand with the product's orientation and its address. */
view output_view(const product *x, const operand *tensor);
/* The zero points or block scales of the product's a or b, oriented like it. */
view scaling_view(const product *x, bool is_b);
row_routes routes_of(const problem *p);
/* Sets the addresses of a and b. */
void bind_inputs(product *x);

batch_axes make_batch_axes(const batch_shape *batch);

#endif
