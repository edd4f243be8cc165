/* What a kernel gives the narrow loop nest, which serves those that want both operands in layouts
 * of their own: integers, matrix units and quantised weights. A task of that nest is
 *
 *     for each half of a gate, and each block of k:
 *         locate_b or stage_b          one block of b, which stays in L2
 *         for each strip of rows:
 *             stage_a                  unless this thread, or a pass before the tasks, has it
 *             multiply                 into f32 or s32 sums, usually in scratch memory
 *             finish_region            after the last block
 *
 * Kernels never see an empty block or the epilogue. Scratch memory is aligned to a cache line. */
#ifndef WEFT_CPU_NARROW_KERNEL_H
#define WEFT_CPU_NARROW_KERNEL_H

#include "core/backend.h"
#include "core/view.h"
#include "cpu/engine.h"

/* So that one thread's scratch memory has a bound. */
enum { MOST_STAGED_BYTES = 256 * 1024, MOST_STRIP_ROWS = 64, MOST_COLUMN_STEP = 256 };

/* How a kernel wants one problem cut up. Threads only deal out rows and columns, so this alone
 * orders the sums. */
typedef struct narrow_shape {
    int64_t depth;   /* terms of a sum; preset to k, or to the stored rows of quantised weights */
    int64_t block_k; /* terms of every block but the last */
    int64_t strip;   /* rows of every strip but the last */
    int64_t column_step; /* a block begins at a multiple of it; itself a multiple of 16 */
    /* Staged sizes at a depth of block_k, each at most MOST_STAGED_BYTES: of one strip, and of
     * column_step columns. The second is 0 if the weights are read where they lie. */
    int64_t a_bytes, b_bytes;
    int64_t a_bias; /* what stage_a adds to integers, and the nest must take out of their sums */
    /* For the bid: one multiply-add, and staging one element of a and of b. The nest adds the wait
     * for memory. */
    double term_cycles, a_cycles, b_cycles;
} narrow_shape;

/* Part of an input. For a, `first` and `count` are rows; for b, columns of one half. */
typedef struct input_block {
    const problem *p;
    const narrow_shape *shape;
    const engine *e; /* the best f32 engine that the problem permits */
    view a, b;       /* whole matrices; of packed weights, only `data` counts */
    int32_t half;
    int64_t batch, first, count, k, depth;
} input_block;

static inline view unpacked_block(const input_block *block) {
    return view_from(block->b, block->k, block->half * (block->p->n / 2) + block->first);
}

/* Equal runs of memory: those of a block of b each hold some of its columns. */
typedef struct panel_set {
    const char *data;
    int64_t count, bytes, stride; /* the stride is in bytes too */
} panel_set;

typedef struct strip_product {
    const input_block *block; /* of b */
    int64_t row, rows;
    const char *a; /* as stage_a left it */
    panel_set b;
    /* There is room for shape->strip rows, and for the columns rounded up to column_step. What
     * goes beyond the product's own is kept until the next block of k, and then ignored. */
    void *sums;
    int64_t sums_stride; /* in elements; rows begin on cache lines, but see stores_anywhere */
    bool adds;           /* to the sums of earlier blocks */
    bool finishes;       /* the nest will store them in the output next */

    /* Worth prefetching meanwhile (trickle.h), and maybe empty: the next strip of a, and this
     * strip's share of the next block of b. */
    panel_set next_a, next_b;
    bool b_is_cold; /* no earlier strip has read or prefetched it, and it is likely beyond L2 */
} strip_product;

typedef struct narrow_kernel {
    const char *name; /* begins with its ISA's */
    const char *isa;  /* in vector_isas or generic_isas; it decides whether the kernel can run */
    /* Fills in the shape, or returns why not. The sums are f32 or s32, the types real, and b is
     * quantised exactly if the flag below is set. k may be 0, and then nothing else is called. */
    const char *(*choose_shape)(const problem *p, const engine *e, narrow_shape *shape);
    bool takes_quantized;
    /* Under `reproducible` it sums in an order of its own, and so must take every M or none. */
    bool has_own_order;
    /* It stores only the product's own rows, and at any alignment, so sums may be the output. */
    bool stores_anywhere;

    void (*stage_a)(const input_block *strip, char *to);
    panel_set (*locate_b)(const input_block *block);          /* for b packed, or not staged */
    panel_set (*stage_b)(const input_block *block, char *to); /* only called if b_bytes is set */
    void (*multiply)(const strip_product *product);

    /* The rest may be NULL. These two enclose each task, for units with a state. */
    void (*enter)(const narrow_shape *shape);
    void (*leave)(void);
    /* As in isa_routines, for inputs of `spin_type`. It returns 0 if the unit is denied. */
    double (*spin)(int64_t rounds);
    weft_type spin_type;
} narrow_kernel;

/* Beside vector_isas and generic_isas: best first, and ending with NULL. */
extern const narrow_kernel *const vector_narrow_kernels[];
extern const narrow_kernel *const generic_narrow_kernels[];

#endif
