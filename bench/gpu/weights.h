/* Quantised weights for a contest. */
#ifndef WEFT_BENCH_WEIGHTS_H
#define WEFT_BENCH_WEIGHTS_H

#include "contest.h"

/* Reads ENCODING[:GROUP[:zeros]] into the contest, or returns false. */
bool read_encoding(const char *text, contest *c);

/* Like make_rotation, but each set also holds packed weights, and its b holds what they decode to.
 * Release the contest's `packed` with weft_pack_free. */
rotation make_quantized_rotation(const contest *c, const weft_options *options);

#endif
