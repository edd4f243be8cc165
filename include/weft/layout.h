/* Layouts: where the elements of a matrix lie in memory. Header-only; for C, C++ and CUDA device
 * code. Offsets count elements, not bytes, so that types narrower than a byte work alike. */
#ifndef WEFT_LAYOUT_H
#define WEFT_LAYOUT_H

#include <stdint.h>

#if defined(__CUDACC__)
#define WEFT_LAYOUT_FUNCTION static inline __host__ __device__ constexpr
#elif defined(__cplusplus)
#define WEFT_LAYOUT_FUNCTION static inline constexpr
#else
#define WEFT_LAYOUT_FUNCTION static inline
#endif

/* ---- Pitch-linear coordinates and shapes ----------------------------------------------------- */

/* A position or an extent: along a line of memory, and across lines. It is an aggregate, so a
 * shape can be a compile-time constant. */
typedef struct weft_coord {
    int64_t contiguous, strided;
} weft_coord;

WEFT_LAYOUT_FUNCTION weft_coord weft_make_coord(int64_t contiguous, int64_t strided) {
    const weft_coord coord = {contiguous, strided};
    return coord;
}
WEFT_LAYOUT_FUNCTION weft_coord weft_coord_add(weft_coord x, weft_coord y) {
    return weft_make_coord(x.contiguous + y.contiguous, x.strided + y.strided);
}
WEFT_LAYOUT_FUNCTION weft_coord weft_coord_sub(weft_coord x, weft_coord y) {
    return weft_make_coord(x.contiguous - y.contiguous, x.strided - y.strided);
}
WEFT_LAYOUT_FUNCTION weft_coord weft_coord_mul(weft_coord x, weft_coord y) {
    return weft_make_coord(x.contiguous * y.contiguous, x.strided * y.strided);
}
WEFT_LAYOUT_FUNCTION weft_coord weft_coord_div(weft_coord x, weft_coord y) {
    return weft_make_coord(x.contiguous / y.contiguous, x.strided / y.strided);
}
/* The number of elements in an extent. */
WEFT_LAYOUT_FUNCTION int64_t weft_coord_count(weft_coord extent) {
    return extent.contiguous * extent.strided;
}

#ifdef __cplusplus
extern "C++" {
WEFT_LAYOUT_FUNCTION weft_coord operator+(weft_coord x, weft_coord y) {
    return weft_coord_add(x, y);
}
WEFT_LAYOUT_FUNCTION weft_coord operator-(weft_coord x, weft_coord y) {
    return weft_coord_sub(x, y);
}
WEFT_LAYOUT_FUNCTION weft_coord operator*(weft_coord x, weft_coord y) {
    return weft_coord_mul(x, y);
}
WEFT_LAYOUT_FUNCTION weft_coord operator/(weft_coord x, weft_coord y) {
    return weft_coord_div(x, y);
}
WEFT_LAYOUT_FUNCTION bool operator==(weft_coord x, weft_coord y) {
    return x.contiguous == y.contiguous && x.strided == y.strided;
}
WEFT_LAYOUT_FUNCTION bool operator!=(weft_coord x, weft_coord y) {
    return !(x == y);
}
}
#endif

/* ---- The pitch-linear layout ----------------------------------------------------------------- */

typedef struct weft_pitch_linear {
    int64_t stride;
} weft_pitch_linear;

WEFT_LAYOUT_FUNCTION weft_pitch_linear weft_make_pitch_linear(int64_t stride) {
    const weft_pitch_linear layout = {stride};
    return layout;
}
/* The layout that leaves no gap between the lines of an extent. */
WEFT_LAYOUT_FUNCTION weft_pitch_linear weft_pitch_linear_packed(weft_coord extent) {
    return weft_make_pitch_linear(extent.contiguous);
}
WEFT_LAYOUT_FUNCTION int64_t weft_pitch_linear_offset(weft_pitch_linear layout, weft_coord at) {
    return at.contiguous + at.strided * layout.stride;
}
/* The inverse of weft_pitch_linear_offset, for a positive stride. */
WEFT_LAYOUT_FUNCTION weft_coord weft_pitch_linear_coord(weft_pitch_linear layout, int64_t offset) {
    return weft_make_coord(offset % layout.stride, offset / layout.stride);
}
WEFT_LAYOUT_FUNCTION int64_t weft_pitch_linear_capacity(weft_pitch_linear layout,
                                                        weft_coord extent) {
    return extent.strided * layout.stride;
}

/* ---- Matrix layouts -------------------------------------------------------------------------- */

typedef enum weft_order { WEFT_ROW_MAJOR = 0, WEFT_COLUMN_MAJOR = 1 } weft_order;

typedef struct weft_cell {
    int64_t row, column;
} weft_cell;

/* A line of memory holds `interleave` consecutive rows (or columns, if column-major), with their
 * elements alternating; an interleave of 1 is the plain order. */
typedef struct weft_layout {
    weft_order order;
    int32_t interleave;
    weft_pitch_linear lines;
} weft_layout;

WEFT_LAYOUT_FUNCTION weft_layout weft_interleaved(weft_order order, int32_t interleave,
                                                  int64_t stride) {
    const weft_layout layout = {order, interleave, {stride}};
    return layout;
}
WEFT_LAYOUT_FUNCTION weft_layout weft_row_major(int64_t stride) {
    return weft_interleaved(WEFT_ROW_MAJOR, 1, stride);
}
WEFT_LAYOUT_FUNCTION weft_layout weft_column_major(int64_t stride) {
    return weft_interleaved(WEFT_COLUMN_MAJOR, 1, stride);
}

/* (row, column) as a pitch-linear coordinate of the plain order. */
WEFT_LAYOUT_FUNCTION weft_coord weft_order_coord(weft_order order, int64_t row, int64_t column) {
    return order == WEFT_ROW_MAJOR ? weft_make_coord(column, row) : weft_make_coord(row, column);
}

/* The pitch-linear extent of a matrix; the last line is padded to the full interleave. */
WEFT_LAYOUT_FUNCTION weft_coord weft_layout_extent(weft_layout layout, int64_t rows,
                                                   int64_t columns) {
    const weft_coord plain = weft_order_coord(layout.order, rows, columns);
    return weft_make_coord(plain.contiguous * layout.interleave,
                           (plain.strided + layout.interleave - 1) / layout.interleave);
}

WEFT_LAYOUT_FUNCTION weft_layout weft_layout_packed(weft_order order, int32_t interleave,
                                                    int64_t rows, int64_t columns) {
    const weft_coord extent =
        weft_layout_extent(weft_interleaved(order, interleave, 0), rows, columns);
    return weft_interleaved(order, interleave, weft_pitch_linear_packed(extent).stride);
}

/* What dot-product instructions want of a K x N matrix: 4 bytes of consecutive K side by side. */
WEFT_LAYOUT_FUNCTION weft_layout weft_vnni(int32_t element_bits, int64_t k, int64_t n) {
    return weft_layout_packed(WEFT_ROW_MAJOR, element_bits < 32 ? 32 / element_bits : 1, k, n);
}

WEFT_LAYOUT_FUNCTION int64_t weft_layout_offset(weft_layout layout, int64_t row, int64_t column) {
    const weft_coord plain = weft_order_coord(layout.order, row, column);
    const int64_t along = plain.contiguous * layout.interleave + plain.strided % layout.interleave;
    return weft_pitch_linear_offset(layout.lines,
                                    weft_make_coord(along, plain.strided / layout.interleave));
}

/* The inverse of weft_layout_offset, for a positive stride. */
WEFT_LAYOUT_FUNCTION weft_cell weft_layout_cell(weft_layout layout, int64_t offset) {
    const weft_coord at = weft_pitch_linear_coord(layout.lines, offset);
    const int64_t along = at.contiguous / layout.interleave;
    const int64_t across = at.strided * layout.interleave + at.contiguous % layout.interleave;
    const weft_cell cell = {layout.order == WEFT_ROW_MAJOR ? across : along,
                            layout.order == WEFT_ROW_MAJOR ? along : across};
    return cell;
}

WEFT_LAYOUT_FUNCTION int64_t weft_layout_capacity(weft_layout layout, int64_t rows,
                                                  int64_t columns) {
    return weft_pitch_linear_capacity(layout.lines, weft_layout_extent(layout, rows, columns));
}

/* ---- The reference copy ---------------------------------------------------------------------- */

/* Copies one element of 1, 2 or 4 bits, or of whole bytes. Narrow elements fill a byte from its low
 * end, and their neighbours are kept. Offsets are not negative. */
WEFT_LAYOUT_FUNCTION void weft_copy_element(unsigned char *to, int64_t to_offset,
                                            const unsigned char *from, int64_t from_offset,
                                            int32_t bits) {
    const int64_t to_bit = to_offset * bits, from_bit = from_offset * bits;
    if (bits < 8) {
        const unsigned mask = (1U << bits) - 1;
        const unsigned value = (unsigned)from[from_bit / 8] >> from_bit % 8 & mask;
        const unsigned kept = to[to_bit / 8] & ~(mask << to_bit % 8);
        to[to_bit / 8] = (unsigned char)(kept | value << to_bit % 8);
    }
    for (int32_t byte = 0; byte < bits / 8; byte++)
        to[to_bit / 8 + byte] = from[from_bit / 8 + byte];
}

/* Copies a matrix between any two layouts, one element at a time, and leaves padding alone. It is
 * what every fast packer must equal. */
WEFT_LAYOUT_FUNCTION void weft_layout_copy(void *to, weft_layout to_layout, const void *from,
                                           weft_layout from_layout, int64_t rows, int64_t columns,
                                           int32_t bits) {
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column++)
            weft_copy_element((unsigned char *)to, weft_layout_offset(to_layout, row, column),
                              (const unsigned char *)from,
                              weft_layout_offset(from_layout, row, column), bits);
}

/* ---- The interleaved column reorder ---------------------------------------------------------- */

/* mma.sync leaves each of a quad's four threads two adjacent columns out of every eight. With b's
 * columns reordered within blocks of `interleave`, a multiple of 8, each thread gets a quarter of a
 * block instead, which it can store as one vector. This is where a column goes. */
WEFT_LAYOUT_FUNCTION int64_t weft_reordered_column(int64_t column, int32_t interleave) {
    const int32_t place = (int32_t)(column % interleave), quarter = interleave / 4;
    return column - place + (place % quarter / 2 * 8 + place / quarter * 2 + place % 2);
}

/* The inverse of weft_reordered_column. */
WEFT_LAYOUT_FUNCTION int64_t weft_restored_column(int64_t column, int32_t interleave) {
    const int32_t place = (int32_t)(column % interleave), quarter = interleave / 4;
    return column - place + (place % 8 / 2 * quarter + place / 8 * 2 + place % 2);
}

/* The columns of a reordered matrix, which has whole blocks. */
WEFT_LAYOUT_FUNCTION int64_t weft_reordered_width(int64_t columns, int32_t interleave) {
    return (columns + interleave - 1) / interleave * interleave;
}

/* Copies a matrix to one of weft_reordered_width columns, of which the spare ones become zero. */
WEFT_LAYOUT_FUNCTION void weft_reorder_columns(void *to, weft_layout to_layout, const void *from,
                                               weft_layout from_layout, int64_t rows,
                                               int64_t columns, int32_t bits, int32_t interleave) {
    const unsigned char zero = 0;
    const int32_t pieces = bits > 8 ? bits / 8 : 1;
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < weft_reordered_width(columns, interleave); column++) {
            const int64_t at =
                weft_layout_offset(to_layout, row, weft_reordered_column(column, interleave));
            if (column < columns)
                weft_copy_element((unsigned char *)to, at, (const unsigned char *)from,
                                  weft_layout_offset(from_layout, row, column), bits);
            for (int32_t piece = 0; column >= columns && piece < pieces; piece++)
                weft_copy_element((unsigned char *)to, at * pieces + piece, &zero, 0,
                                  bits / pieces);
        }
    }
}

/* The inverse of weft_reorder_columns; `columns` are those of the original. */
WEFT_LAYOUT_FUNCTION void weft_restore_columns(void *to, weft_layout to_layout, const void *from,
                                               weft_layout from_layout, int64_t rows,
                                               int64_t columns, int32_t bits, int32_t interleave) {
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column++)
            weft_copy_element(
                (unsigned char *)to, weft_layout_offset(to_layout, row, column),
                (const unsigned char *)from,
                weft_layout_offset(from_layout, row, weft_reordered_column(column, interleave)),
                bits);
}

#endif
