/* The product on any OpenCL 1.2 device, for plain floats or integers with any strides, in the
 * published order. */
#include "tiles.clh"

#define STRIPS_PER_ITEM(lines) (((lines)*DEPTH / STRIP + GROUP_SIZE - 1) / GROUP_SIZE)
#define A_STRIPS STRIPS_PER_ITEM(TILE_ROWS)
#define B_STRIPS STRIPS_PER_ITEM(TILE_COLUMNS)

/* One strip that a work-item carries to local memory at each step. A line is a row of a or a column
 * of b. Strips run the way that the operand is stored, so that neighbours read adjacent memory. */
typedef struct carrier {
    long offset;
    int line, k;    /* within the tile and the step */
    int lines_left; /* in the operand, from this strip on */
} carrier;

typedef struct source {
    const global uchar *buffer;
    int type;
    long line_stride, k_stride;
    bool along_k;
} source;

INLINE source make_source(const global uchar *buffer, int type, long line_stride, long k_stride) {
    const source s = {buffer, type, line_stride, k_stride, abs(line_stride) != 1};
    return s;
}

INLINE carrier place_carrier(source s, int lines, int index) {
    const carrier along_k = {0, index / (DEPTH / STRIP), index % (DEPTH / STRIP) * STRIP};
    const carrier along_lines = {0, index % (lines / STRIP) * STRIP, index / (lines / STRIP)};
    return s.along_k ? along_k : along_lines;
}

INLINE sums fetch(source s, carrier *from, int depth_left) {
    const int length = s.along_k ? (from->lines_left ? clamp(depth_left - from->k, 0, STRIP) : 0)
                                 : (from->k < depth_left ? from->lines_left : 0);
    const long offset = from->offset;
    from->offset += DEPTH * s.k_stride;
    return read_terms(s.buffer, s.type, offset, s.along_k ? s.k_stride : s.line_stride, length);
}

INLINE void stage(local sums *tile, int pitch, source s, carrier to, sums strip) {
    local sum *first = (local sum *)tile + to.k * pitch + to.line;
    if (s.along_k) {
        first[0] = strip.s0;
        first[pitch] = strip.s1;
        first[2 * pitch] = strip.s2;
        first[3 * pitch] = strip.s3;
    } else {
        *(local sums *)first = strip;
    }
}

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void multiply(PRODUCT_PARAMETERS) {
    /* Two of each, so that one barrier a step is enough. */
    local sums a_tiles[2][DEPTH * A_PITCH / STRIP], b_tiles[2][DEPTH * B_PITCH / STRIP];

    const tile_place tile = place_tile(&p, first_group + get_group_id(0));
    const int item = get_local_id(0), item_row = item / ITEMS_ACROSS,
              item_column = item % ITEMS_ACROSS;
    const bool gated = p.second_half != 0;
    const long first_row = (long)tile.row * TILE_ROWS;
    const long first_column = (long)tile.column * (gated ? HALF_COLUMNS : TILE_COLUMNS);

    const source a_source = make_source(a, p.a.type, p.a.row_stride, p.a.column_stride);
    const source b_source = make_source(b, p.b.type, p.b.column_stride, p.b.row_stride);
    carrier a_carriers[A_STRIPS], b_carriers[B_STRIPS];
    const bool carries_a = item < TILE_ROWS * DEPTH / STRIP;
    UNROLL
    for (int i = 0; i < A_STRIPS; i++) {
        carrier *x = &a_carriers[i];
        *x = place_carrier(a_source, TILE_ROWS, item + i * GROUP_SIZE);
        x->offset = element_offset(p.a, tile.batch, first_row + x->line, tile.first_k + x->k);
        x->lines_left = carries_a ? strip_length(p.m - first_row - x->line) : 0;
    }
    UNROLL
    for (int i = 0; i < B_STRIPS; i++) {
        carrier *x = &b_carriers[i];
        *x = place_carrier(b_source, TILE_COLUMNS, item + i * GROUP_SIZE);
        const bool in_second_half = gated && x->line >= HALF_COLUMNS;
        const long column = first_column + x->line - (in_second_half ? HALF_COLUMNS : 0);
        x->offset = element_offset(p.b, tile.batch, tile.first_k + x->k,
                                   column + (in_second_half ? p.second_half : 0));
        x->lines_left = strip_length(p.n - column);
    }

    /* The totals change only once a run, so `volatile` keeps them out of the registers. */
    sum_pair run[ITEM_ROWS];
    volatile sum_pair totals[ITEM_ROWS];
    UNROLL
    for (int i = 0; i < ITEM_ROWS; i++)
        run[i] = totals[i] = 0;

    /* Each step fetches the next one's strips before it multiplies, which hides their latency. */
    const long depth = tile.end_k - tile.first_k;
    for (long k = -DEPTH; k < depth; k += DEPTH) {
        const int now = k / DEPTH & 1, depth_left = min(depth - k - DEPTH, (long)DEPTH);
        sums a_strips[A_STRIPS], b_strips[B_STRIPS];
        UNROLL
        for (int i = 0; i < A_STRIPS; i++)
            a_strips[i] = fetch(a_source, &a_carriers[i], depth_left);
        UNROLL
        for (int i = 0; i < B_STRIPS; i++)
            b_strips[i] = fetch(b_source, &b_carriers[i], depth_left);

        if (k >= 0 && first_row + item_row * ITEM_ROWS < p.m)
            multiply_step(a_tiles[now], b_tiles[now], item_row, item_column, run);
        if ((k + DEPTH) % PUBLISHED_RUN == 0 || depth_left <= 0)
            end_run(totals, run);

        UNROLL
        for (int i = 0; i < A_STRIPS; i++)
            if (carries_a)
                stage(a_tiles[!now], A_PITCH, a_source, a_carriers[i], a_strips[i]);
        UNROLL
        for (int i = 0; i < B_STRIPS; i++)
            stage(b_tiles[!now], B_PITCH, b_source, b_carriers[i], b_strips[i]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    c += tile.split * p.split_stride * sizeof(sum);
    NO_UNROLL
    for (int i = 0; i < ITEM_ROWS; i++) {
        const strip_place place = {tile.batch, first_row + item_row * ITEM_ROWS + i,
                                   first_column + item_column * STRIP};
        if (place.row < p.m)
            finish_pair(&p, c, place, totals[i], CHAIN);
    }
}
