/* A device's memory of its recent offers. On a GPU the bidding takes longer than the launch, and
 * programs repeat a few shapes. */
#ifndef WEFT_CORE_MEMO_H
#define WEFT_CORE_MEMO_H

#include "core/backend.h"
#include "core/signature.h"

/* NULL without memory. Release it with free. */
memo *create_memo(void);

/* Neither waits for another thread: the first misses, and the second forgets. */
bool recall_offer(memo *known, const signature *key, offer *chosen);
void remember_offer(memo *known, const signature *key, const offer *chosen);

#endif
