/* Packs, quantises or imports a trial's b. */
#ifndef WEFT_TESTS_PACKING_H
#define WEFT_TESTS_PACKING_H

#include "trial.h"

/* The source is gone on return, since packed weights must not need it. If the trial gives the
 * memory, that is left in `memory`. */
weft_status pack_b(trial *t, const target *device, weft_tensor *packed, buffer *memory);
/* Reads the weights back. Plain ones must be unchanged, and quantised ones become b's values. */
outcome unpack_b(trial *t, const target *device, const weft_tensor *packed);
/* Weights of the same format, for a trial that is not filled. */
weft_status pack_stand_in(const trial *t, const target *device, weft_tensor *packed);

#endif
