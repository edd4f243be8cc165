/* The product for all that the other kernels refuse: fp8, quantised weights, groups, zero points
 * and 8-bit outputs. It decodes each element as it stages it, and sums in the published order.
 *
 * At each step a work-item stages one column of b and part of one row of a. */
#define BYTE_REALS
#include "tiles.clh"

#if GROUP_SIZE != TILE_COLUMNS || GROUP_SIZE % TILE_ROWS
#error "the work-items must share the staging evenly"
#endif
#define TERMS_OF_A (TILE_ROWS * DEPTH / GROUP_SIZE)

/* ---- Groups ---------------------------------------------------------------------------------- */

/* The rows of one tile, as the groups count them. There are none if `end` is not beyond `first`. */
typedef struct row_range {
    long first, end;
    uint group;
} row_range;

/* Each group begins a tile, and the tiles that the sizes leave over are empty. */
INLINE row_range find_group(const product *p, const routing *routes, const global int *sizes,
                            long tile) {
    row_range rows = {0, 0, 0};
    for (; rows.group < routes->groups; rows.group++) {
        rows.end = min(rows.first + max(sizes[routes->sizes + rows.group], 0), p->m);
        const long tiles = (rows.end - rows.first + TILE_ROWS - 1) / TILE_ROWS;
        if (tile < tiles)
            break;
        tile -= tiles;
        rows.first = rows.end;
    }
    rows.first += tile * TILE_ROWS;
    return rows;
}

/* The rows of a and of c for one row of a tile, or -1 twice if it is skipped. */
INLINE long2 route(const routing *routes, const global int *a_rows, const global int *c_rows,
                   row_range rows, int index) {
    const long row = rows.first + index;
    if (row >= rows.end)
        return -1;
    const long from = a_rows ? a_rows[routes->a_rows + row] : row;
    const long to = c_rows ? c_rows[routes->c_rows + row] : row;
    const bool in_range = from >= 0 && from < routes->a_height && to >= 0 && to < routes->c_height;
    return in_range ? (long2)(from, to) : -1;
}

/* ---- Decoding -------------------------------------------------------------------------------- */

/* A row of a or a column of b, or the zero points or scales that go with one. */
typedef struct line {
    const global uchar *buffer;
    int type;
    long offset, stride;
} line;

INLINE sum element(line x, long index) {
    return read_terms(x.buffer, x.type, x.offset + index * x.stride, 0, 1).s0;
}

INLINE sum term(line x, line scaling, long k) {
    const sum value = element(x, k);
    if (!scaling.type)
        return value;
#ifdef ACCUMULATOR_S32
    return value - element(scaling, 0);
#else
    return value * element(scaling, k / SCALED_BLOCK);
#endif
}

/* Twice its value, as in core/codes.h, which defines the schemes. */
INLINE int doubled_e2m1(uint code) {
    const int magnitude = 0xC8643210U >> 4 * (code & 7) & 0xF;
    return code & 8 ? -magnitude : magnitude;
}

INLINE float decode(const code_layout *layout, code_factors factors, int code) {
    const int middle = 1 << (layout->bits - 1), step = factors.step;
    switch (layout->scheme) {
    case CODES_ZERO_POINT:
        return factors.scale * (code - factors.zero);
    case CODES_E2M1:
        return as_float(step < 2 ? 0x00200000 << step : (step - 1) << 23) * doubled_e2m1(code);
    case CODES_STEPPED:
        return factors.scale * as_char(factors.step) * (code - middle);
    case CODES_WITH_MINIMUM:
        return factors.scale * step * code - widen_halves(factors.minimum).s0 * factors.zero;
    default:
        return factors.scale * (code - middle);
    }
}

/* One step's weights of a column, into its place in the tile. */
INLINE void stage_codes(const code_layout *layout, const global uchar *matrix, long k, long column,
                        int count, local sum *to) {
    const code_factors factors =
        ((const global code_factors *)matrix)[k / layout->group * layout->columns + column];
    const global ushort *word = (const global ushort *)(matrix + layout->codes) +
                                k / DEPTH * layout->bits * layout->columns + column;
    uint window = 0, held = 0;
    NO_UNROLL
    for (int i = 0; i < count; i++) {
        if (held < layout->bits) {
            window |= (uint)*word << held;
            word += layout->columns;
            held += 16;
        }
        to[i * B_PITCH] = decode(layout, factors, window & ((1 << layout->bits) - 1));
        window >>= layout->bits;
        held -= layout->bits;
    }
}

/* ---- The product ----------------------------------------------------------------------------- */

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
multiply(PRODUCT_PARAMETERS, features with, const global uchar *a_scaling,
         const global uchar *b_scaling, const global int *sizes, const global int *a_rows,
         const global int *c_rows) {
    local sums a_tile[DEPTH * A_PITCH / STRIP], b_tile[DEPTH * B_PITCH / STRIP];

    tile_place tile = place_tile(&p, first_group + get_group_id(0));
    row_range rows = {(long)tile.row * TILE_ROWS, p.m};
    if (with.routes.groups) {
        rows = find_group(&p, &with.routes, sizes, tile.row);
        tile.batch.index[0] = rows.group;
    }
    const int item = get_local_id(0), item_row = item / ITEMS_ACROSS,
              item_column = item % ITEMS_ACROSS;
    const bool gated = p.second_half != 0;
    const long first_column = (long)tile.column * (gated ? HALF_COLUMNS : TILE_COLUMNS);

    const long row = route(&with.routes, a_rows, c_rows, rows, item % TILE_ROWS).s0;
    const line of_a = {a, p.a.type, element_offset(p.a, tile.batch, row, 0), p.a.column_stride};
    const line scaling_of_a = {a_scaling, with.a_scaling.type,
                               element_offset(with.a_scaling, tile.batch, row, 0),
                               with.a_scaling.column_stride};

    /* Packing may have moved a gate's second half, but not its scaling. */
    const bool in_second_half = gated && item >= HALF_COLUMNS;
    const long column = first_column + item - (in_second_half ? HALF_COLUMNS : 0);
    const long stored = column + (in_second_half ? p.second_half : 0);
    const long scaled_column =
        (column + (in_second_half ? p.n : 0)) / (p.b.type == TYPE_S8 ? 1 : SCALED_BLOCK);
    const line of_b = {b, p.b.type, element_offset(p.b, tile.batch, 0, stored), p.b.row_stride};
    const line scaling_of_b = {b_scaling, with.b_scaling.type,
                               element_offset(with.b_scaling, tile.batch, 0, scaled_column),
                               with.b_scaling.row_stride};
    const long matrix = element_offset(p.b, tile.batch, 0, 0) * sizeof(float); /* if quantised */

    sum_pair run[ITEM_ROWS], totals[ITEM_ROWS];
    UNROLL
    for (int i = 0; i < ITEM_ROWS; i++)
        run[i] = totals[i] = 0;
    const long depth = rows.first < rows.end ? p.k : 0;
    for (long k = 0; k < depth; k += DEPTH) {
        const int terms = min(depth - k, (long)DEPTH);
        NO_UNROLL
        for (int i = item / TILE_ROWS * TERMS_OF_A, end = i + TERMS_OF_A; i < end; i++) {
            long source = row >= 0 && i < terms ? k + i : -1;
            if (source >= 0 && with.weights.order)
                source = ((const global int *)(b + matrix + with.weights.order))[source];
            ((local sum *)a_tile)[i * A_PITCH + item % TILE_ROWS] =
                source >= 0 ? term(of_a, scaling_of_a, source) : 0;
        }

        local sum *staged = (local sum *)b_tile + item;
        const int count = column < p.n ? terms : 0;
        const int decoded = with.weights.scheme ? count : 0;
        if (decoded)
            stage_codes(&with.weights, b + matrix, k, stored, decoded, staged);
        NO_UNROLL
        for (int i = decoded; i < DEPTH; i++)
            staged[i * B_PITCH] = i < count ? term(of_b, scaling_of_b, k + i) : 0;
        barrier(CLK_LOCAL_MEM_FENCE);

        if (rows.first + item_row * ITEM_ROWS < rows.end)
            multiply_step(a_tile, b_tile, item_row, item_column, run);
        if ((k + DEPTH) % PUBLISHED_RUN == 0 || k + DEPTH >= depth)
            end_run(totals, run);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    NO_UNROLL
    for (int i = 0; i < ITEM_ROWS; i++) {
        const strip_place place = {
            tile.batch, route(&with.routes, a_rows, c_rows, rows, item_row * ITEM_ROWS + i).s1,
            first_column + item_column * STRIP};
        if (place.row >= 0)
            finish_pair(&p, c, place, totals[i], CHAIN);
    }
}
