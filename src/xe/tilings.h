/* The one list of kernels. Each is a tiling of dpas.cl, portable.cl or general.cl in kernels/. */
#ifndef WEFT_XE_TILINGS_H
#define WEFT_XE_TILINGS_H

#include "xe/program.h"

typedef struct tiling {
    bool uses_dpas;
    int32_t rows, columns; /* of a work-group */
    int32_t unit_rows;     /* of a sub-group with DPAS, otherwise of a work-item */
    double efficiency;     /* the share of a core's peak that it is expected to reach */
    int32_t resident;      /* work-groups that fit on a core */
    bool is_general;       /* it takes what needs_general_kernel names, and nothing else */
} tiling;

extern const kernel xe_kernels[];
extern const int32_t xe_kernel_count;

int64_t group_size(const tiling *tile);
/* In a grouped product, as many as any sizes of the groups can need. */
int64_t row_tiles(const tiling *tile, const problem *p);
/* The groups of a grouped product share one grid of tiles. */
int64_t separate_products(const problem *p);
/* Why the hardware cannot run the tiling with sums of this type, or NULL. */
const char *obstacle_to(const tiling *tile, const hardware *chip, weft_type accumulator);

/* Only DPAS programs depend on a's type and b's order. */
program tiling_program(const tiling *tile, const hardware *chip, weft_type accumulator,
                       weft_type a_type, bool b_transposed);

#endif
