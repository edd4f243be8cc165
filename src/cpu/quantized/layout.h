/* Quantised weights on the CPU, in one layout for every ISA and every M.
 *
 * Columns lie in panels of 16, each running through all of K. The codes of all panels come first
 * and then their factors, so a product reads two streams from start to end. A gate's halves follow
 * each other in both.
 *
 * A quad is 4 rows of a panel: 64 bytes once unpacked, with each column's four side by side, as
 * integer dot products want them. A band of 8 quads is stored in `bits` lines of 64 bytes:
 *
 *   8 bits     a line for each quad
 *   4 bits     a line for each two, the earlier in the low nibbles
 *   5, 6 bits  those four lines, and then the upper bits of all quads, from each byte's low end */
#ifndef WEFT_CPU_QUANTIZED_LAYOUT_H
#define WEFT_CPU_QUANTIZED_LAYOUT_H

#include "cpu/narrow/panels.h"

enum {
    PADDED_COLUMNS = 2 * PANEL_COLUMNS, /* the widest tile */
    QUAD_ROWS = 4,
    LINE_BYTES = QUAD_ROWS * PANEL_COLUMNS,
    BAND_QUADS = 8,
    BAND_ROWS = BAND_QUADS * QUAD_ROWS,
    NIBBLE_LINES = BAND_QUADS / 2
};

/* A panel's factors are a list of records. For CENTRED and ZERO_POINT a record is one group's 16
 * scales, followed by its zero points if there are any, and for E2M1 its 16 steps. The other
 * schemes have one of these for each CODE_DEPTH rows. */
typedef struct stepped_record {
    uint16_t scale[PANEL_COLUMNS];
    int8_t step[CODE_SLICES][PANEL_COLUMNS];
} stepped_record;

enum { MINIMUM_GROUPS = CODE_DEPTH / BAND_ROWS };

/* Each zero has its two upper bits above the step's six. */
typedef struct minimum_record {
    uint16_t scale[PANEL_COLUMNS], minimum[PANEL_COLUMNS];
    uint8_t step[MINIMUM_GROUPS][PANEL_COLUMNS];
    uint8_t zero_nibbles[MINIMUM_GROUPS / 2][PANEL_COLUMNS];
} minimum_record;

/* A matrix from one of its panels on. */
typedef struct code_panels {
    quantization q;
    uint8_t *codes, *factors;
    int64_t code_stride, factor_stride; /* bytes from one panel to the next */
    int64_t record_bytes;
} code_panels;

/* `column` counts within the half, and begins a panel. */
code_panels panels_from(const weft_format *format, const void *matrix, int32_t half,
                        int64_t column);

/* The back end's entries for quantised weights. */
void choose_code_format(weft_format *format);
void put_codes(const weft_format *format, const code_block *block, void *matrix);
void get_codes(const weft_format *format, code_block *block, const void *matrix);

#endif
