/* What an instruction set gives the CPU driver: one set of routines for each accumulator type.
 * Routines keep no state, allocate nothing and touch only the elements that they are given. Strides
 * are in elements of the routines' own type. */
#ifndef WEFT_CPU_ISA_H
#define WEFT_CPU_ISA_H

#include "cpu/lookahead.h"

#include <stdbool.h>
#include <weft/weft.h>

typedef union scalar {
    float f32;
    double f64;
} scalar;

/* How a sum x reaches c: as fma(beta, c, alpha * x), where c is read only if the mode has the bit
 * ADDED. Without the bit SCALED, alpha is 1 and beta is 0 or 1, so a kernel may skip them. */
typedef enum blend_mode { STORED, ADDED, SCALED, SCALED_AND_ADDED } blend_mode;

typedef struct blend {
    blend_mode mode;
    scalar alpha, beta;
} blend;

/* In place, since a wide copy of narrow fields just written would wait for them to retire. */
static inline void set_blend(blend *how, weft_type type, double alpha, double beta) {
    how->mode = alpha != 1  ? (beta != 0 ? SCALED_AND_ADDED : SCALED)
                : beta == 0 ? STORED
                : beta == 1 ? ADDED
                            : SCALED_AND_ADDED;
    if (type == WEFT_F32) {
        how->alpha.f32 = (float)alpha;
        how->beta.f32 = (float)beta;
    } else {
        how->alpha.f64 = alpha;
        how->beta.f64 = beta;
    }
}

/* Blends a @ b into c, for any m, n >= 1 and k >= 0. The rows of a and of c are contiguous. An
 * element's bits do not depend on m, n or its position. */
typedef struct block_product {
    int64_t m, n, k;
    const void *a, *b;
    void *c;
    int64_t a_stride, c_stride;
    /* outer: b[k][n] is at n / panel * b_panel_stride + k * b_stride + n % panel.
     * dot: it is at n * b_stride + k. */
    int64_t b_stride, b_panel_stride;
    blend blend;
    lookahead *ahead; /* NULL, or LOOKAHEAD_STREAMS of them to advance at each tile */
    /* Read only with `ahead`. If not 0, a's rows take a line or two, and a tile may fetch those
     * that lie so many rows below its own. */
    int64_t lead;
} block_product;

/* Computes `count` tiles of a block, or strips of them, as each kernel says. It takes its addresses
 * from these arguments, and not from the block. */
typedef void tile_function(const block_product *block, const void *a, const void *b, void *c,
                           int64_t count);

/* to[r][c] = from[r][c] or, for a transposition, from[c][r]. */
typedef struct block_copy {
    int64_t rows, columns;
    void *to;
    const void *from;
    int64_t to_stride, from_stride;
} block_copy;

/* x = op(x, y) over a block, for any op but a gate. */
typedef struct block_pass {
    weft_op_kind kind;
    double value[2];
    int64_t rows, columns;
    void *x;
    const void *y; /* NULL for an op without a tensor */
    int64_t x_stride, y_stride;
    bool y_is_column; /* one value a row */
} block_pass;

enum { MAX_TILE_WIDTH = 4, COPYING_ROWS = 9 };

/* A sweep gives outer wide blocks of these sizes. Its rows of b may all fall into one set of L1,
 * which has as few as 8 ways, and must leave room there for the sums. */
enum { SWEEP_ROWS = 8, SWEEP_DEPTH = 6 };

/* A register tile is `width` units wide, and as tall as the registers then allow. */
typedef struct tile_family {
    int32_t unit;  /* columns in one unit: a vector's lanes for outer, 1 for dot */
    int32_t width; /* of the main tile */
    int32_t rows[MAX_TILE_WIDTH + 1]; /* by width */
} tile_family;

typedef struct isa_geometry {
    int32_t lanes;
    double fmas_per_cycle; /* of whole vectors, on a typical core: only for comparing kernels */
    tile_family outer, dot;
} isa_geometry;

typedef struct isa_routines {
    weft_type type;
    bool fused; /* whether multiply-adds round once, as `reproducible` needs */
    /* A function, because some vector lengths are known only at run time. */
    isa_geometry (*geometry)(void);

    /* Sums each element by FMA in the order of k, from zero. */
    void (*outer)(const block_product *block);
    /* What does all of outer's work on a small block in one call, if anything does. May be NULL. */
    tile_function *(*outer_in_one_call)(const block_product *block, int64_t *count);
    /* Like outer, for a few strips and packed panels that are in no cache. In place of `ahead` it
     * prefetches each next panel, and at the last the `following` one, if any. May be NULL. */
    void (*outer_by_panel)(const block_product *block, const void *following);
    /* Likewise for COPYING_ROWS or more, and a b in plain rows. Its panels pass through `copy`,
     * which has room for one. If b `is_far`, FMAs give way to fetches. May be NULL. */
    void (*outer_copying)(const block_product *block, void *copy, const void *following,
                          bool is_far);
    /* Sums along k in vector lanes, and then across them. */
    void (*dot)(const block_product *block);
    /* Like dot with m = n = 1, in an order of its own. */
    void (*inner)(const block_product *block);
    /* The sum of x[i] * y[i] over complex numbers, with x conjugated if asked. May be NULL. */
    void (*complex_inner)(const void *x, const void *y, int64_t count, bool conjugate, void *sum);
    /* Like outer for m <= 2 and a b with plain rows, in an order of its own. */
    void (*vector_matrix)(const block_product *block);

    void (*copy)(const block_copy *block);
    void (*transpose)(const block_copy *block);
    /* A copy into outer's panels; to_stride is from one panel to the next. */
    void (*copy_to_panels)(const block_copy *block);
    void (*apply)(const block_pass *pass);

    /* These two are NULL for f64 and in portable C. The first is a copy between the routines' type
     * and another, with strides in each side's elements; it returns false if it has no fast way. */
    bool (*convert)(weft_type to, weft_type from, const block_copy *block);
    /* Each source row holds a pair of bf16 for every column, and fills two rows. */
    void (*split_pairs)(const block_copy *block);

    /* For measuring limits. Multiplies in registers and returns the operations done. */
    double (*spin)(int64_t rounds);
} isa_routines;

enum { F32_ROUTINES, F64_ROUTINES, ACCUMULATOR_TYPES };

typedef struct isa {
    const char *name;
    /* Why this CPU cannot run it, or NULL. The function itself is NULL if every CPU can. */
    const char *(*missing)(void);
    const isa_routines *routines[ACCUMULATOR_TYPES]; /* NULL if it adds only narrow kernels */
} isa;

enum { MAX_VECTOR_ISAS = 8 };

/* The vector ISAs of the architecture being built, best first and ending with a NULL name. */
extern const isa vector_isas[];
/* Likewise for portable C. */
extern const isa generic_isas[];

#endif
