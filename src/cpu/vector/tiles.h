/* Covers a block with register tiles. A vocabulary lists its tiles as X(rows, width), with at least
 * X(1, width) for every width up to the largest. */
#ifndef WEFT_CPU_VECTOR_TILES_H
#define WEFT_CPU_VECTOR_TILES_H

#include "cpu/vector/real.h"

enum { MAX_TILE_ROWS = 12 };

/* In integers, because the step after the last one may leave the operand. */
INLINE real *stepped(const real *pointer, int64_t elements) {
    uintptr_t address = (uintptr_t)pointer + (uintptr_t)elements * sizeof(real);
    OPAQUE(address);
    return (real *)address; /* NOLINT(performance-no-int-to-ptr) */
}

typedef tile_function *const tile_table[MAX_TILE_WIDTH + 1][MAX_TILE_ROWS + 1];

INLINE int tallest_tile(tile_table tiles, int width) {
    int tallest = 0;
    UNROLL
    for (int rows = 1; rows <= MAX_TILE_ROWS; rows++) {
        if (tiles[width][rows])
            tallest = rows;
    }
    return tallest;
}

static inline tile_family describe_tiles(tile_table tiles, int32_t unit) {
    tile_family family = {.unit = unit};
    for (int width = 1; width <= MAX_TILE_WIDTH && tiles[width][1]; width++) {
        family.width = width;
        family.rows[width] = tallest_tile(tiles, width);
    }
    return family;
}

/* The last three strips share their rows evenly, as a very short tile waits on its own FMAs. */
INLINE int next_rows_up_to(tile_function *const *by_rows, int tallest, int64_t rows_left) {
    int rows = (int)min_i64(rows_left, tallest);
    while (!by_rows[rows])
        rows--;
    if (rows_left == rows || rows_left >= 3 * (int64_t)rows)
        return rows;
    const int left = (int)rows_left, share = left > 2 * rows ? (left + 2) / 3 : (left + 1) / 2;
    return by_rows[share] ? share : rows;
}

INLINE int next_tile_rows(tile_function *const *by_rows, int64_t rows_left) {
    return next_rows_up_to(by_rows, MAX_TILE_ROWS, rows_left);
}

/* Row r of a tile is reached as group[r / 3] + r % 3 * stride: one addressing mode, and few enough
 * pointers for the tallest tile to keep them in registers. */
enum { ROWS_PER_POINTER = 3, ROW_POINTERS = MAX_TILE_ROWS / ROWS_PER_POINTER };

typedef struct row_cursor {
    const char *group[ROW_POINTERS];
    int64_t stride; /* in bytes */
} row_cursor;

INLINE row_cursor start_rows(const real *first, int64_t stride, const int rows) {
    row_cursor cursor = {.stride = stride * (int64_t)sizeof(real)};
    UNROLL
    for (int64_t row = 0; row < rows; row += ROWS_PER_POINTER) {
        cursor.group[row / ROWS_PER_POINTER] = (const char *)first + row * cursor.stride;
    }
    return cursor;
}

INLINE const real *row_at(const row_cursor *cursor, const int row) {
    return (const real *)(cursor->group[row / ROWS_PER_POINTER] +
                          row % ROWS_PER_POINTER * cursor->stride);
}

INLINE void advance_rows(row_cursor *cursor, const int rows, int64_t elements) {
    UNROLL
    for (int group = 0; group * ROWS_PER_POINTER < rows; group++) {
        cursor->group[group] += elements * (int64_t)sizeof(real);
        OPAQUE(cursor->group[group]);
    }
    OPAQUE(cursor->stride);
}

INLINE void look_ahead(const block_product *block) {
    UNROLL
    for (int stream = 0; stream < LOOKAHEAD_STREAMS; stream++) {
        if (block->ahead && block->ahead[stream].runs_left)
            advance_lookahead(&block->ahead[stream]);
    }
}

#endif
