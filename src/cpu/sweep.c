#include "cpu/sweep.h"

#include "core/macros.h"

#include <string.h>

/* Every `step`th term of a's rows, from `first` on. */
INLINE void gather_terms(const int64_t size, char *to, const block_product *block, int64_t first,
                         int64_t step) {
    for (int64_t row = 0; row < block->m; row++)
        for (int64_t i = 0; i < SWEEP_DEPTH; i++, to += size)
            memcpy(to, (const char *)block->a + (row * block->a_stride + first + i * step) * size,
                   (size_t)size);
}

/* Each pass takes one row from each of a few equal parts of b. A stream then runs on from row to
 * row, where with neighbouring rows the prefetchers would lose it at the end of every one. */
void sweep_block(const engine *e, const block_product *block) {
    const int64_t size = e->element_size, passes = (block->k - 1) / SWEEP_DEPTH;
    const int64_t leading = block->k - passes * SWEEP_DEPTH;
    block_product pass = *block;
    pass.k = leading;
    e->routines->outer(&pass);

    scalar terms[SWEEP_ROWS * SWEEP_DEPTH];
    pass.k = pass.a_stride = SWEEP_DEPTH;
    pass.a = terms;
    pass.b_stride *= passes;
    set_blend(&pass.blend, e->routines->type, 1, 1);
    for (int64_t k = leading; k < leading + passes; k++) {
        if (size == sizeof(float))
            gather_terms(sizeof(float), (char *)terms, block, k, passes);
        else
            gather_terms(sizeof(double), (char *)terms, block, k, passes);
        pass.b = (const char *)block->b + k * block->b_stride * size;
        e->routines->outer(&pass);
    }
}
