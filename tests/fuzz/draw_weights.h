/* Packed weights from a fuzzer's bytes: plain, through the quantiser, or imported. */
#ifndef WEFT_TESTS_FUZZ_DRAW_WEIGHTS_H
#define WEFT_TESTS_FUZZ_DRAW_WEIGHTS_H

#include "draw.h"

/* It points into itself. */
typedef struct weights {
    weft_pack_options options;
    const weft_tensor *values; /* NULL if they are imported */
    weft_quantized halves[2];
    weft_tensor packed; /* without a format unless it could be made */
} weights;

/* Weights of about this shape; an encoding may round K and N. The caller frees `packed`. */
void draw_weights(input *in, weft_type type, shape batch, int64_t k, int64_t n, bool gated,
                  weights *w);

#endif
