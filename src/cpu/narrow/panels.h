/* The layout of f16, bf16 and s8 weights on every ISA. A panel has 16 columns, and each of its
 * cache lines holds four bytes of each: the two bf16 or four s8 that follow each other along k, as
 * dot-product instructions want them. f16, which is only ever widened, has two plain rows instead.
 *
 * Panels are padded with zeros to whole chunks of 16 lines, the depth of an AMX tile. Spare columns
 * hold NaN, with which no product raises an exception flag.
 *
 * Packed weights are cut along k into slabs, and the panels of a slab follow each other. So a block
 * is one run of memory, and spreads evenly over the sets of a cache whatever K is. After the slabs
 * of s8 come the sums of the columns, for zero points. A gate's second half follows the first. */
#ifndef WEFT_CPU_NARROW_PANELS_H
#define WEFT_CPU_NARROW_PANELS_H

#include "core/arithmetic.h"
#include "cpu/narrow/kernel.h"

enum { PANEL_COLUMNS = 16, WORD = 4, CHUNK = 16, SLAB_LINES = 256 };

static inline bool has_narrow_panels(const weft_format *format) {
    return type_size(format->type) < WORD && !is_fp8(format->type);
}

static inline int64_t terms_in_word(weft_type type) {
    return type_size(type) == 1 ? 4 : 2;
}

static inline int64_t panel_lines(weft_type type, int64_t depth) {
    return round_up(divide_up(depth, terms_in_word(type)), CHUNK);
}

/* Half as deep again if that holds all of k, rather than leave a shallow second slab. */
static inline int64_t slab_lines(weft_type type, int64_t k) {
    return panel_lines(type, k) <= SLAB_LINES * 3 / 2 ? SLAB_LINES * 3 / 2 : SLAB_LINES;
}

static inline int64_t slab_depth(weft_type type, int64_t k) {
    return slab_lines(type, k) * terms_in_word(type);
}

/* Lays out a block of any view. The engine is an f32 one. */
panel_set fill_panels(const engine *e, char *to, view from, int64_t depth, int64_t columns);

void choose_panel_format(weft_format *format);
weft_status pack_panels(const pack_job *job);
int64_t panel_offset(const weft_format *format, int64_t k, int64_t column);

/* The block lies in one slab, and begins a panel and a line. */
panel_set packed_panels(const weft_format *format, const char *matrix, int32_t half, int64_t k,
                        int64_t column, int64_t depth, int64_t columns);
const uint32_t *packed_column_sums(const weft_format *format, const char *matrix, int32_t half);

/* Into plain rows of the engine's type, from within one panel of f16 or bf16. */
void widen_panel(const engine *e, view to, const weft_format *format, const char *matrix,
                 int32_t half, int64_t k, int64_t column, int64_t depth, int64_t columns);

/* locate_b and stage_b for kernels that read these panels. */
panel_set locate_panels(const input_block *block);
panel_set stage_panels(const input_block *block, char *to);

#endif
