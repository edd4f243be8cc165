/* All that a bid may depend on, beside the device and the options' threads and kernel. Problems
 * with one signature get one offer, which is what lets a plan or a device's memo keep it. */
#ifndef WEFT_CORE_SIGNATURE_H
#define WEFT_CORE_SIGNATURE_H

#include "core/problem.h"

enum {
    OPERAND_WORDS = 3 + MAX_BATCH_RANK,
    /* The problem's own, its batch, a, b, c and their scaling, and the steps. */
    SIGNATURE_WORDS = 32 + MAX_BATCH_RANK + 5 * OPERAND_WORDS + WEFT_MAX_OPS * (2 + OPERAND_WORDS)
};

typedef struct signature {
    int64_t length; /* of the words in use; no problem has 0 */
    int64_t words[SIGNATURE_WORDS];
} signature;

void sign_problem(const problem *p, signature *s);

static inline size_t signature_bytes(const signature *s) {
    return (size_t)(1 + s->length) * sizeof(int64_t);
}

static inline bool same_signature(const signature *x, const signature *y) {
    return memcmp(x, y, signature_bytes(x)) == 0;
}

#endif
