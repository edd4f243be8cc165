/* The parts of a random trial that only some features have. */
#ifndef WEFT_TESTS_DRAW_FEATURES_H
#define WEFT_TESTS_DRAW_FEATURES_H

#include "generate.h"

/* These follow the sizes, in this order. */
void draw_groups(const generator *g, rng *r, shape_kind kind, trial *t);
/* It rounds K and N up where the encoding demands that. */
void draw_weights(const generator *g, rng *r, trial *t);
/* Zero points or block scales. */
void draw_scaling(rng *r, trial *t);

#endif
