/* cuBLASLt as a contestant. */
#ifndef WEFT_BENCH_PEER_H
#define WEFT_BENCH_PEER_H

#include "lap.h"

/* The lap of the fastest of its first few heuristic choices. Its GELU is always the tanh form, and
 * it has no split precision, for which it runs plain f32. The lap has no calls if it has no kernel.
 */
lap record_peer(const rotation *r, cudaStream_t stream);

#endif
