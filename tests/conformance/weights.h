/* Quantised weights as a model file would hold them, made of random codes. */
#ifndef WEFT_TESTS_WEIGHTS_H
#define WEFT_TESTS_WEIGHTS_H

#include "trial.h"

/* The usual form of an encoding, with scales that make the weights about 1. */
encoded_weights plain_weights(weft_encoding encoding);

/* The stored scales are 1 to 3 times this. Where they are whole multiples, so is every weight. */
double weight_unit(const encoded_weights *w);
/* No code, zero point and minimum add up to more than this, once they are scaled. */
double weight_reach(const encoded_weights *w);
/* Sums are exact, in any order and however they are factored, while the magnitudes in a's row add
 * up to less than this. It is 0 unless the trial's values are whole. */
double exact_row_limit(const trial *t);

void weights_lay_out(trial *t);
void weights_fill(trial *t);
/* weft_import, or with `bytes` only weft_import_size. Weights that are not filled are zeros. */
weft_status weights_import(const trial *t, const weft_pack_options *options, size_t *bytes,
                           weft_tensor *packed);
void weights_free(encoded_weights *w);
void weights_print(const encoded_weights *w);

#endif
