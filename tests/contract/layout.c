/* weft/layout.h, against offsets worked out from the definitions. */
#include <string.h>
#include <weft/layout.h>

#include "support/harness.h"

static bool is_coord(weft_coord x, int64_t contiguous, int64_t strided) {
    return x.contiguous == contiguous && x.strided == strided;
}

TEST(coordinates_combine_element_by_element) {
    static const weft_coord x = {12, 35}, y = {4, 5};
    CHECK(is_coord(weft_coord_add(x, y), 16, 40));
    CHECK(is_coord(weft_coord_sub(x, y), 8, 30));
    CHECK(is_coord(weft_coord_mul(x, y), 48, 175));
    CHECK(is_coord(weft_coord_div(x, y), 3, 7));
    CHECK_EQUAL(weft_coord_count(x), 420);
}

TEST(a_pitch_linear_layout_is_one_stride) {
    const weft_pitch_linear layout = weft_make_pitch_linear(10);
    CHECK_EQUAL(weft_pitch_linear_offset(layout, weft_make_coord(3, 4)), 43);
    CHECK(is_coord(weft_pitch_linear_coord(layout, 43), 3, 4));
    CHECK_EQUAL(weft_pitch_linear_capacity(layout, weft_make_coord(7, 5)), 50);
    CHECK_EQUAL(weft_pitch_linear_packed(weft_make_coord(7, 5)).stride, 7);
}

TEST(matrix_layouts_give_known_offsets) {
    CHECK_EQUAL(weft_layout_offset(weft_row_major(10), 2, 3), 23);
    CHECK_EQUAL(weft_layout_offset(weft_column_major(10), 2, 3), 32);
    CHECK_EQUAL(weft_layout_offset(weft_interleaved(WEFT_ROW_MAJOR, 4, 100), 6, 3), 114);
    CHECK_EQUAL(weft_layout_offset(weft_interleaved(WEFT_COLUMN_MAJOR, 4, 100), 6, 3), 27);
    CHECK_EQUAL(weft_layout_offset(weft_row_major(1 << 20), 1 << 20, 1), (INT64_C(1) << 40) + 1);
    CHECK_EQUAL(weft_layout_cell(weft_row_major(1 << 20), INT64_C(1) << 40).row, 1 << 20);
}

TEST(vnni_keeps_four_bytes_of_k_together) {
    CHECK_EQUAL(weft_layout_offset(weft_vnni(32, 9, 5), 3, 2), 17);
    CHECK_EQUAL(weft_layout_offset(weft_vnni(16, 9, 5), 3, 2), 15);
    CHECK_EQUAL(weft_layout_offset(weft_vnni(8, 9, 5), 3, 2), 11);
    CHECK_EQUAL(weft_layout_offset(weft_vnni(4, 9, 5), 3, 2), 19);
    CHECK_EQUAL(weft_layout_capacity(weft_vnni(8, 9, 5), 9, 5), 60);
}

enum { ROWS = 7, COLUMNS = 5, LAYOUTS = 8 };

static weft_layout nth_layout(int32_t n) {
    return weft_layout_packed(n % 2 ? WEFT_COLUMN_MAJOR : WEFT_ROW_MAJOR, 1 + n / 2, ROWS, COLUMNS);
}

TEST(every_offset_leads_back_to_its_cell) {
    for (int32_t n = 0; n < LAYOUTS; n++) {
        for (int64_t i = 0; i < (int64_t)ROWS * COLUMNS; i++) {
            const int64_t offset = weft_layout_offset(nth_layout(n), i / COLUMNS, i % COLUMNS);
            const weft_cell cell = weft_layout_cell(nth_layout(n), offset);
            CHECK(cell.row == i / COLUMNS && cell.column == i % COLUMNS);
            CHECK(offset < weft_layout_capacity(nth_layout(n), ROWS, COLUMNS));
        }
    }
}

TEST(copying_transposes_nibbles_and_spares_the_padding) {
    const unsigned char from[] = {0x21, 0x43, 0x65}; /* 1 2 3 over 4 5 6 */
    unsigned char to[] = {0xFF, 0xFF, 0xFF, 0xFF, 0xFF};
    weft_layout_copy(to, weft_column_major(3), from, weft_row_major(3), 2, 3, 4);
    CHECK(memcmp(to, (const unsigned char[]){0x41, 0x2F, 0xF5, 0x63, 0xFF}, sizeof to) == 0);
}

TEST(a_copy_there_and_back_changes_nothing) {
    enum { BYTES = 1024 };
    unsigned char original[BYTES];
    for (int32_t i = 0; i < BYTES; i++)
        original[i] = (unsigned char)(i * 37 + 11);
    for (int32_t bits = 1; bits <= 64; bits *= 2) {
        for (int32_t n = 0; n < LAYOUTS; n++) {
            unsigned char there[BYTES] = {0}, back[BYTES] = {0};
            weft_layout_copy(there, nth_layout(n), original, nth_layout(0), ROWS, COLUMNS, bits);
            weft_layout_copy(back, nth_layout(0), there, nth_layout(n), ROWS, COLUMNS, bits);
            CHECK(memcmp(back, original, (size_t)(ROWS * COLUMNS * bits / 8)) == 0);
        }
    }
}

TEST(the_reorder_gives_each_thread_of_a_quad_adjacent_columns) {
    static const int64_t expected[] = {0, 1, 8, 9, 16, 17, 24, 25, 2, 3, 10, 11};
    for (int64_t column = 0; column < 12; column++)
        CHECK_EQUAL(weft_reordered_column(column, 32), expected[column]);
    for (int32_t interleave = 8; interleave <= 72; interleave += 8) {
        const int64_t block = ((int64_t)1 << 33) * interleave;
        for (int32_t i = 0; i < interleave; i++) {
            const int64_t place = weft_reordered_column(block + i, interleave);
            CHECK_EQUAL(place / interleave, block / interleave);
            CHECK_EQUAL(place % 8 / 2, i / (interleave / 4));
            CHECK_EQUAL(weft_restored_column(place, interleave), block + i);
        }
    }
}

TEST(reordered_columns_are_padded_with_zeros_and_come_back) {
    enum { BYTES = 2048, INTERLEAVE = 16 };
    unsigned char original[BYTES];
    for (int32_t i = 0; i < BYTES; i++)
        original[i] = (unsigned char)(i * 37 + 11);
    for (int32_t bits = 1; bits <= 128; bits *= 2) {
        for (int32_t n = 0; n < 4; n++) {
            const weft_layout wide =
                weft_layout_packed(nth_layout(n).order, nth_layout(n).interleave, ROWS, INTERLEAVE);
            unsigned char there[BYTES], back[BYTES] = {0};
            memset(there, 0xFF, sizeof there);
            weft_reorder_columns(there, wide, original, nth_layout(0), ROWS, COLUMNS, bits,
                                 INTERLEAVE);
            for (int64_t i = 0; i < (int64_t)ROWS * INTERLEAVE; i++) {
                const int64_t row = i / INTERLEAVE,
                              column = weft_restored_column(i % INTERLEAVE, INTERLEAVE);
                unsigned char found[16] = {0}, wanted[16] = {0};
                weft_copy_element(found, 0, there, weft_layout_offset(wide, row, i % INTERLEAVE),
                                  bits);
                if (column < COLUMNS)
                    weft_copy_element(wanted, 0, original, row * COLUMNS + column, bits);
                CHECK(memcmp(found, wanted, sizeof found) == 0);
            }
            weft_restore_columns(back, nth_layout(0), there, wide, ROWS, COLUMNS, bits, INTERLEAVE);
            CHECK(memcmp(back, original, (size_t)(ROWS * COLUMNS * bits / 8)) == 0);
        }
    }
}
