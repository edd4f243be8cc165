/* Packed weights on the CPU. They keep their type. f32, f64 and fp8 lie in the outer kernel's
 * panels, each one running through all of K, so that any M streams them in order. A gate's halves
 * follow each other, and each begins a panel. Other types lie as narrow/panels.h says. */
#ifndef WEFT_CPU_WEIGHTS_H
#define WEFT_CPU_WEIGHTS_H

#include "core/backend.h"
#include "core/view.h"
#include "cpu/engine.h"

enum { LAYOUT_PANEL, LAYOUT_HALF_ELEMENTS };

void choose_weight_format(weft_format *format);
weft_status pack_weights(const pack_job *job);
int64_t weight_offset(const weft_format *format, int64_t k, int64_t column);

/* A block of one half of a packed matrix of floats. */
typedef struct weight_block {
    const weft_format *format;
    char *matrix;
    int half;
    int64_t k, column, depth, columns;
} weight_block;

/* Into the engine's own panels, each `depth` rows long. */
void copy_weights(const engine *e, char *to, const weight_block *from);
lookahead plan_weight_lookahead(const weight_block *block, int64_t tiles);

/* The rest is for f32, f64 and fp8 alone. */

static inline int64_t weight_panel(const weft_format *format) {
    return format->layout[LAYOUT_PANEL];
}

static inline int64_t weight_panel_stride(const weft_format *format) {
    return format->k * weight_panel(format);
}

/* The view from one element of a packed matrix to the end of its panel. */
static inline view weights_from(const weft_format *format, char *matrix, int half, int64_t k,
                                int64_t column) {
    const int64_t panel = weight_panel(format);
    const int64_t offset =
        half * format->layout[LAYOUT_HALF_ELEMENTS] + column / panel * weight_panel_stride(format);
    const view whole_panel = {matrix + offset * type_size(format->type), format->type, panel, 1};
    return view_from(whole_panel, k, column % panel);
}

#endif
