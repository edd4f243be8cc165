/* The product on Xe's matrix units. Each sub-group keeps TILE_ROWS x 64 sums in registers and loads
 * its operands straight into the form that DPAS takes, so nothing passes through local memory.
 *
 * GROUP_ROWS x 4 neighbouring sub-groups share the work of prefetching into L1. Nothing else ties
 * them together, so a work-group may hold any whole fraction of them.
 *
 * A tile's columns are two halves of 32: adjacent ones, or one from each half of a gate. b's rows
 * in memory run along N, or along K if B_TRANSPOSED. */
#define STRIP 8
#include "dpas_input.clh"
#include "epilogue.clh"

#define ROW_BLOCKS (TILE_ROWS / 8)
#define BLOCKS (DPAS_COLUMNS / 16 * ROW_BLOCKS) /* of 8 x 16 sums, column by column */
#define HALF_COLUMNS (DPAS_COLUMNS / 2)

/* A step along K is one cache line of each row of a, and two DPAS deep. */
#define STEP_BYTES 64
#define STEP (STEP_BYTES / INPUT_BYTES)

/* Three steps of the large tile take about 1500 cycles, which covers a trip to main memory. */
#define PREFETCH_STEPS 3

/* Rows of a are moved as 16-bit elements whatever their type, since DPAS takes two bytes a lane. */
#if TILE_ROWS == 32
#define load_a weft_xe_load_16b_32x16x2
#define prefetch_a weft_xe_prefetch_16b_8x16x2
#define B_CACHE WEFT_XE_CACHED_CACHED
#else
#define load_a weft_xe_load_16b_8x16x2
#define prefetch_a weft_xe_prefetch_16b_2x16x2
#define B_CACHE WEFT_XE_STREAMING_CACHED /* no other sub-group reads these columns */
#endif

/* b is a tensor at a half's first column and the step's first k. A half arrives as four blocks of
 * 16 columns by 32 bytes, and is prefetched in four pieces. */
#if defined B_TRANSPOSED
#define B_BLOCK(columns, depth) (2 * (columns) + (depth))

INLINE weft_xe_tensor b_moved(weft_xe_tensor b, uint k, int columns) {
    return weft_xe_moved(b, k / (4 / INPUT_BYTES), columns);
}

/* Offsets that the compiler cannot fold give each load a descriptor register of its own. If they
 * shared one, Ponte Vecchio would have to wait for each message before writing the next. */
INLINE void load_b(weft_xe_unit xe, weft_xe_tensor b, int zero, private uint *blocks) {
    WEFT_XE_UNROLL
    for (int i = 0; i < 4; i++)
        weft_xe_load_transposed_32b_16x8x1(
            xe, weft_xe_moved(b, i % 2 * (8 + zero), i / 2 * 16 + i * zero), WEFT_XE_CACHE_DEFAULT,
            blocks + 8 * i);
}

INLINE void prefetch_b(weft_xe_unit xe, weft_xe_tensor b, int piece) {
    weft_xe_prefetch_32b_8x16x1(xe, weft_xe_moved(b, 0, 8 * piece), B_CACHE);
}
#else
INLINE weft_xe_tensor b_moved(weft_xe_tensor b, uint k, int columns) {
    return weft_xe_moved(b, columns, k);
}

#if INPUT_BYTES == 2
#define B_BLOCK(columns, depth) (2 * (columns) + (depth))

INLINE void load_b(weft_xe_unit xe, weft_xe_tensor b, int zero, private uint *blocks) {
    weft_xe_load_vnni_16b_32x16x2(xe, b, WEFT_XE_CACHE_DEFAULT, blocks);
}

INLINE void prefetch_b(weft_xe_unit xe, weft_xe_tensor b, int piece) {
    weft_xe_prefetch_16b_8x16x2(xe, weft_xe_moved(b, 0, 8 * piece), B_CACHE);
}
#else
#define B_BLOCK(columns, depth) (2 * (depth) + (columns))

INLINE void load_b(weft_xe_unit xe, weft_xe_tensor b, int zero, private uint *blocks) {
    WEFT_XE_UNROLL
    for (int i = 0; i < 2; i++)
        weft_xe_load_vnni_8b_32x16x2(xe, weft_xe_moved(b, 0, 32 * i), WEFT_XE_CACHE_DEFAULT,
                                     blocks + 16 * i);
}

INLINE void prefetch_b(weft_xe_unit xe, weft_xe_tensor b, int piece) {
    weft_xe_prefetch_8b_16x32x1(xe, weft_xe_moved(b, 0, 16 * piece), B_CACHE);
}
#endif
#endif

/* A sub-group's tile, and its place among those that prefetch together. */
typedef struct operands {
    weft_xe_tensor a, b;
    int second_half; /* columns from the first */
    int group_row, group_column;
    int zero;
} operands;

INLINE void prefetch_step(weft_xe_unit xe, const operands *x, uint k) {
    enum { PIECES = 8 / GROUP_ROWS };
    const int a_row = x->group_column * (TILE_ROWS / DPAS_GROUP_COLUMNS);
    prefetch_a(xe, weft_xe_moved(x->a, k / (2 / INPUT_BYTES), a_row), WEFT_XE_CACHED_CACHED);
    WEFT_XE_UNROLL
    for (int i = 0; i < PIECES; i++) {
        const int piece = x->group_row * PIECES + i;
        prefetch_b(xe, b_moved(x->b, k, piece / 4 * x->second_half), piece % 4);
    }
}

INLINE void multiply_step(weft_xe_unit xe, const operands *x, uint k, dpas_sums tile[BLOCKS]) {
    ushort a[2 * TILE_ROWS];
    uint b[2][32];
    load_a(xe, weft_xe_moved(x->a, k / (2 / INPUT_BYTES), 0), WEFT_XE_CACHE_DEFAULT, a);
    WEFT_XE_UNROLL
    for (int h = 0; h < 2; h++)
        load_b(xe, b_moved(x->b, k, h * x->second_half), x->zero, b[h]);
    prefetch_step(xe, x, k + PREFETCH_STEPS * STEP);

    /* Rows are innermost, so that consecutive DPAS keep their block of b in the array. */
    WEFT_XE_UNROLL
    for (int n = 0; n < 2 * BLOCKS; n++) {
        const int depth = n / BLOCKS, block = n % BLOCKS;
        const int i = block % ROW_BLOCKS, j = block / ROW_BLOCKS;
        tile[block] = dpas(xe, vload8(depth * ROW_BLOCKS + i, a),
                           vload8(B_BLOCK(j % 2, depth), b[j / 2]), tile[block]);
    }
}

/* Indexing the tile by a variable would move all of it out of registers. */
INLINE sums pick(const sums *blocks, int count, int index) {
    sums picked = blocks[0];
    UNROLL
    for (int n = 1; n < count; n++)
        if (n == index)
            picked = blocks[n];
    return picked;
}

INLINE void add_atomically(weft_xe_unit xe, weft_xe_tensor c, reals x) {
    uint rows[8];
    vstore8(as_uint8(x), 0, rows);
    WEFT_XE_UNROLL
    for (int i = 0; i < 8; i++) {
#ifdef ACCUMULATOR_S32
        weft_xe_atomic_iadd(xe, weft_xe_moved(c, 0, i), WEFT_XE_CACHE_DEFAULT, true, rows[i]);
#else
        weft_xe_atomic_fadd(xe, weft_xe_moved(c, 0, i), WEFT_XE_CACHE_DEFAULT, true,
                            as_float(rows[i]));
#endif
    }
}

INLINE void store_block(weft_xe_unit xe, weft_xe_tensor c, int type, reals x) {
    if (type_bytes(type) == 4) {
        uint rows[8];
        vstore8(as_uint8(x), 0, rows);
        weft_xe_store_32b_8x16x1(xe, c, WEFT_XE_CACHE_DEFAULT, rows);
    } else {
        ushort rows[8];
        vstore8(narrow(x, type), 0, rows);
        weft_xe_store_16b_8x16x1(xe, c, WEFT_XE_CACHE_DEFAULT, rows);
    }
}

WEFT_XE_KERNEL void multiply(PRODUCT_PARAMETERS) {
    WEFT_XE_BEGIN(xe, fault);
    const uint sub_groups = get_local_size(0) / WEFT_XE_LANES;
    uint index = (first_group + get_group_id(0)) * sub_groups + weft_xe_sub_group();
    operands x;
    x.zero = p.zero;
    x.group_column = take_digit(&index, DPAS_GROUP_COLUMNS);
    x.group_row = take_digit(&index, GROUP_ROWS);
    const tile_place group = place_tile(&p, index);
    const bool gated = p.second_half != 0;
    const long first_row = ((long)group.row * GROUP_ROWS + x.group_row) * TILE_ROWS;
    const int first_column = (group.column * DPAS_GROUP_COLUMNS + x.group_column) *
                             (gated ? HALF_COLUMNS : DPAS_COLUMNS);
    if (first_row >= p.m || first_column >= p.n)
        return;

    /* The surfaces of a and c hold only the tile's rows, so M has no limit. */
    const int rows = min(p.m - first_row, (long)TILE_ROWS);
    x.a = weft_xe_tensor_at(a + element_offset(p.a, group.batch, first_row, 0) * INPUT_BYTES,
                            p.a_width, rows, p.a.row_stride * INPUT_BYTES);
    b += element_offset(p.b, group.batch, 0, 0) * INPUT_BYTES;
#ifdef B_TRANSPOSED
    x.b = weft_xe_tensor_at(b, p.b_width, p.second_half + p.n, p.b.column_stride * INPUT_BYTES);
#else
    x.b = weft_xe_tensor_at(b, p.b_width, p.k, p.b.row_stride * INPUT_BYTES);
#endif
    x.b = b_moved(x.b, 0, first_column);
    x.second_half = gated ? p.second_half : HALF_COLUMNS;

    dpas_sums tile[BLOCKS];
    UNROLL
    for (int n = 0; n < BLOCKS; n++)
        tile[n] = 0;
    uint k = group.first_k;
    WEFT_XE_UNROLL
    for (int ahead = 1; ahead < PREFETCH_STEPS; ahead++)
        prefetch_step(xe, &x, k + ahead * STEP);
    /* Past the end of K both surfaces give zeros. */
    do {
        multiply_step(xe, &x, k, tile);
        k += STEP;
    } while (k < (uint)group.end_k);

    c += group.split * p.split_stride * sizeof(sum);
    const int c_bytes = type_bytes(p.c.type);
    const weft_xe_tensor output =
        weft_xe_tensor_at(c + element_offset(p.c, group.batch, first_row, 0) * c_bytes,
                          p.n * c_bytes, rows, p.c.row_stride * c_bytes);

    /* Adding the hidden zero makes Intel's compiler copy the tile here, once.
     * Otherwise it does so at every step of K, and spills. */
    sums totals[BLOCKS];
    UNROLL
    for (int block = 0; block < BLOCKS; block++)
        totals[block] = AS(SUM, tile[block]) + (sum)p.zero;

    /* Without ops, all that is left is to narrow and store. */
    if (p.instruction_count == 0 && p.store_method == STORE_BY_BLOCKS) {
        WEFT_XE_UNROLL
        for (int block = 0; block < BLOCKS; block++)
            store_block(xe,
                        weft_xe_moved(output, first_column + block / ROW_BLOCKS * 16,
                                      block % ROW_BLOCKS * 8),
                        p.c.type, scaled(&p, totals[block]));
        return;
    }

    /* A loop, since a copy of the epilogue for each block would outgrow the instruction cache. */
    NO_UNROLL
    for (int block = 0; block < (gated ? BLOCKS / 2 : BLOCKS); block++) {
        const int row = block % ROW_BLOCKS * 8, column = first_column + block / ROW_BLOCKS * 16;
        strip_place place = {group.batch, first_row + row, column + weft_xe_lane(), true};
        place.length = place.column < p.n ? strip_length(rows - row) : 0;
        const reals result =
            finish(&p, place, scaled(&p, pick(totals, BLOCKS, block)),
                   scaled(&p, pick(totals + BLOCKS / 2, BLOCKS / 2, block)), CHAIN);
        if (p.store_method == STORE_BY_BLOCKS)
            store_block(xe, weft_xe_moved(output, column, row), p.c.type, result);
        else if (p.store_method == STORE_BY_ATOMICS)
            add_atomically(xe, weft_xe_moved(output, column, row), result);
        else
            write_output(&p, c, place, result);
    }
}
