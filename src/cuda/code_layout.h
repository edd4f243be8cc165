/* How quantised weights lie on the GPU.
 *
 * A panel is 128 columns, or 64 of each half of a gate, and is stored as one run of bricks, each
 * 128 rows deep. A brick holds all that is needed to decode it, so one bulk copy fetches it.
 *
 * Weights are the left operand of the tensor cores, which read that from registers. Each of a
 * brick's 256 seats is one thread's share: columns seat / 4 * 2 and the next, and of each slice of
 * 16 rows, rows 2t, 2t + 1, 2t + 8 and 2t + 9, where t is seat % 4. A brick holds in turn:
 *
 *   nibbles    [2][seat][4] words, one a slice. The nibbles of a word are, from the lowest, the two
 *              columns of row 2t, of 2t + 8, of 2t + 1 and of 2t + 9. So a shift and a mask give
 *              the pair of rows that one register of the instruction holds.
 *   high bits  [word][seat], for codes of over 4 bits; see high_field. Codes of 8 bits stay whole:
 *              the first column's are in the place of the nibbles, and the second's here.
 *   scales, steps, zeros, minima   [record][column], those that the scheme has
 */
#ifndef WEFT_CUDA_CODE_LAYOUT_H
#define WEFT_CUDA_CODE_LAYOUT_H

#include "core/codes.h"

#include <weft/layout.h>

enum {
    PANEL_COLUMNS = 128,
    BRICK_DEPTH = 128,
    BRICK_SLICES = BRICK_DEPTH / CODE_SLICE,
    BRICK_SEATS = 256,
    WHOLE_BYTES = 4, /* as a number of high bits */
    NIBBLE_BYTES = PANEL_COLUMNS * BRICK_DEPTH / 2,
};

typedef struct code_layout {
    code_scheme scheme;
    weft_type scale_type;
    int32_t high_bits;   /* of a code, beyond its nibble */
    int32_t record_log2; /* of the slices that share a record */
    /* Offsets in a brick, or 0. The stepped schemes have only one record of scales and minima. */
    int32_t scales, steps, zeros, minima;
    int32_t brick_bytes;

    /* These spare decoders from choosing. Picks are selectors for __byte_perm. */
    int32_t scale_pair_bytes,
        second_scale;        /* from the first of a pair to the word with the other */
    uint32_t scale_picks[2]; /* move each to the top of its word */
    uint32_t zero_picks;     /* take the stored pair, or twice the middle */
} code_layout;

/* One column's four codes of a slice keep their high bits in the four bytes of one word. This
 * counts bits to them, through those bytes of a seat's successive words. */
WEFT_LAYOUT_FUNCTION int32_t high_field(int32_t high_bits, int32_t slice, int32_t column) {
    return (2 * slice + column) * high_bits;
}

code_layout layout_of_codes(const weft_format *format);
int64_t bricks_in_panel(const weft_format *format);
int64_t panel_count(const weft_format *format);

void choose_code_format(weft_format *format);
void put_codes(const weft_format *format, const code_block *block, void *matrix);
void get_codes(const weft_format *format, code_block *block, const void *matrix);

#endif
