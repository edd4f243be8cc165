/* The outer-product kernel on RVV: each step of k multiplies a row of b, held in one group of
 * registers, by a scalar from each row of a. docs/arm-riscv.md has the figures behind the tiles. */
#ifndef WEFT_CPU_RISCV_OUTER_H
#define WEFT_CPU_RISCV_OUTER_H

#include "cpu/riscv/rvv.h"
#include "cpu/vector/tiles.h"

/* Six groups of four registers hold sums, and two hold this row of b and the next. Smaller groups
 * serve narrow edges, since most cores take as long over a part of a group as over all of it. */
enum { PANEL_REGISTERS = 4, TALLEST_TILE = 8 };
/* clang-format off */
#define OUTER_TILES(X)                                                                             \
    X(1, 1) X(2, 1) X(3, 1) X(4, 1) X(5, 1) X(6, 1) X(8, 1)                                        \
    X(1, 2) X(2, 2) X(3, 2) X(4, 2) X(5, 2) X(6, 2) X(8, 2)                                        \
    X(1, 4) X(2, 4) X(3, 4) X(4, 4) X(5, 4) X(6, 4)
/* clang-format on */

/* Even, so that the two groups of b swap roles without a move. A round loses some 3 cycles. */
enum { OUTER_UNROLL = 6 };

typedef struct term_stream {
    const real *next_of_a[TALLEST_TILE], *next_b_row;
    int64_t b_stride;
    real a_terms[TALLEST_TILE];
} term_stream;

/* `stepped` without its assembly, after which a compiler would set the vector length again. */
INLINE const real *row_after(const real *row, int64_t stride) {
    const uintptr_t address = (uintptr_t)row + (uintptr_t)stride * sizeof(real);
    return (const real *)address; /* NOLINT(performance-no-int-to-ptr) */
}

#define LMUL m1
#include "cpu/riscv/outer_tile.h"
#define LMUL m2
#include "cpu/riscv/outer_tile.h"
#define LMUL m4
#include "cpu/riscv/outer_tile.h"

#define DEFINE_TILE(rows, lmul)                                                                    \
    static void outer_##rows##x##lmul(const block_product *block, const void *a, const void *b,    \
                                      void *c, int64_t count) {                                    \
        const int64_t width = (lmul)*register_lanes();                                             \
        for (int64_t done = 0, panel = 0; done < count; done += width, panel++) {                  \
            look_ahead(block);                                                                     \
            outer_tile_m##lmul(rows, min_i64(width, count - done), block, a,                       \
                               (const real *)b + panel * block->b_panel_stride, (real *)c + done); \
        }                                                                                          \
    }
#define OUTER_ENTRY(rows, lmul) [lmul][rows] = outer_##rows##x##lmul,

OUTER_TILES(DEFINE_TILE)
/* Their last argument counts columns rather than tiles. */
static tile_table outer_tiles = {OUTER_TILES(OUTER_ENTRY)};

static void outer(const block_product *block) {
    const int64_t lanes = register_lanes(), panel = PANEL_REGISTERS * lanes;
    const int64_t rest = block->n % panel, narrow = rest <= 2 * lanes ? rest : 0;
    const int64_t wide = block->n - narrow, edge_offset = wide / panel * block->b_panel_stride;
    tile_function *const *whole = outer_tiles[PANEL_REGISTERS];
    tile_function *const *edge = outer_tiles[narrow <= lanes ? 1 : 2];
    const real *b = block->b;
    for (int64_t row = 0, rows; row < block->m; row += rows) {
        rows = next_tile_rows(wide ? whole : edge, block->m - row);
        const real *a = (const real *)block->a + row * block->a_stride;
        real *c = (real *)block->c + row * block->c_stride;
        if (wide)
            whole[rows](block, a, b, c, wide);
        if (narrow)
            edge[rows](block, a, b + edge_offset, c + wide, narrow);
    }
}

/* Three registers' worth of columns take a group of four. */
static tile_family outer_family(void) {
    tile_family family = {.unit = (int32_t)register_lanes(), .width = PANEL_REGISTERS};
    for (int width = 1; width <= PANEL_REGISTERS; width++)
        family.rows[width] = tallest_tile(outer_tiles, width == 3 ? 4 : width);
    return family;
}

#endif
