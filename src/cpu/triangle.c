#include "cpu/triangle.h"

#include "core/arithmetic.h"

/* The triangle in the schedule's orientation. */
typedef struct outline {
    bool upper;
    int64_t width; /* of one element: 2 columns in the real form of a complex product */
} outline;

typedef struct span {
    int64_t first, end;
} span;

static outline outline_of(const schedule *s, const problem *p) {
    return (outline){(p->triangle == UPPER_TRIANGLE) != s->swapped, is_complex(p->b.type) ? 2 : 1};
}

static int64_t clamp(int64_t x, int64_t highest) {
    return min_i64(max_i64(x, 0), highest);
}

/* Those of `count` columns, counted from `column`, in which any of the rows meets the triangle. */
static span columns_met(outline shape, int64_t row, int64_t rows, int64_t column, int64_t count) {
    return shape.upper ? (span){clamp(row * shape.width - column, count), count}
                       : (span){0, clamp((row + rows) * shape.width - column, count)};
}

region block_in_triangle(const schedule *s, const problem *p, int64_t row, int64_t column) {
    const outline shape = outline_of(s, p);
    const int64_t down = divide_up(s->m, s->block_m), across = divide_up(s->n, s->block_n);
    const int64_t turn = row / s->block_m * across + column / s->block_n;
    const int64_t index = turn % 2 ? down * across - 1 - turn / 2 : turn / 2;
    row = index / across * s->block_m;
    column = index % across * s->block_n;
    const int64_t columns = min_i64(s->block_n, s->n - column);
    int64_t end = min_i64(row + s->block_m, s->m);
    if (shape.upper)
        end = min_i64(end, (column + columns) / shape.width);
    else
        row = max_i64(row, column / shape.width);
    return (region){
        .row = row, .column = column, .rows = max_i64(end - row, 0), .columns = columns};
}

/* Pieces of k are added up by whole blocks, so sums that are skipped must be harmless there. */
static void clear_other_columns(const block_product *rows, span kept, int64_t size) {
    for (int64_t row = 0; row < rows->m; row++) {
        char *sums = (char *)rows->c + row * rows->c_stride * size;
        memset(sums, 0, (size_t)(kept.first * size));
        memset(sums + kept.end * size, 0, (size_t)((rows->n - kept.end) * size));
    }
}

void multiply_in_triangle(const schedule *s, const problem *p, int64_t row, int64_t column,
                          const block_product *whole) {
    const outline shape = outline_of(s, p);
    const tile_family *tiles = tiles_of(s);
    const int64_t size = s->e->element_size, tile_columns = (int64_t)tiles->width * tiles->unit;
    const int64_t tile_rows = tiles->rows[min_i64(divide_up(whole->n, tiles->unit), tiles->width)];
    const int64_t b_tile_stride =
        s->method == DOT ? tile_columns * whole->b_stride : whole->b_panel_stride;
    block_product part = *whole;
    for (int64_t done = 0; done < whole->m; done += part.m) {
        /* The kernel shares out a last pair of tiles evenly. */
        part.m = whole->m - done < 2 * tile_rows ? whole->m - done : tile_rows;
        span met = columns_met(shape, row + done, part.m, column, whole->n);
        const int64_t skipped_tiles = met.first / tile_columns;
        met =
            (span){skipped_tiles * tile_columns, min_i64(round_up(met.end, tiles->unit), whole->n)};
        part.a = (const char *)whole->a + done * whole->a_stride * size;
        part.b = (const char *)whole->b + skipped_tiles * b_tile_stride * size;
        part.c = (char *)whole->c + done * whole->c_stride * size;
        part.n = whole->n;
        if (s->pieces > 1 && !(whole->blend.mode & ADDED))
            clear_other_columns(&part, met, size);
        part.c = (char *)part.c + met.first * size;
        part.n = met.end - met.first;
        (s->method == DOT ? s->e->routines->dot : s->e->routines->outer)(&part);
    }
}

static region turned_if(bool condition, region r) {
    return condition ? (region){r.batch, r.column, r.row, r.columns, r.rows} : r;
}

/* `part` is relative to `whole`, and both are in the schedule's orientation. */
static void finish_part(const schedule *s, const problem *p, region whole, region part,
                        finished_sums sums) {
    if (part.columns == 0)
        return;
    const region shift = turned_if(s->swapped, part);
    sums.halves[0] = view_from(sums.halves[0], shift.row, shift.column);
    part.row += whole.row;
    part.column += whole.column;
    finish_region(s->e, p, turned_if(s->swapped, part), &sums);
}

/* The columns that all rows have go at once, and the rest row by row. */
void finish_triangle(const schedule *s, const problem *p, region where, const finished_sums *sums) {
    const outline shape = outline_of(s, p);
    const region whole = turned_if(s->swapped, where);
    const int64_t shortest_row = shape.upper ? whole.row + whole.rows - 1 : whole.row;
    const span common = columns_met(shape, shortest_row, 1, whole.column, whole.columns);
    finish_part(s, p, whole, (region){0, 0, common.first, whole.rows, common.end - common.first},
                *sums);
    for (int64_t row = 0; row < whole.rows; row++) {
        const span own = columns_met(shape, whole.row + row, 1, whole.column, whole.columns);
        const span rest =
            shape.upper ? (span){own.first, common.first} : (span){common.end, own.end};
        finish_part(s, p, whole, (region){0, row, rest.first, 1, rest.end - rest.first}, *sums);
    }
}
