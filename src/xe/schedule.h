/* How a kernel would run a problem, and what that would cost in time and in workspace. */
#ifndef WEFT_XE_SCHEDULE_H
#define WEFT_XE_SCHEDULE_H

#include "xe/matrices.h"

typedef struct schedule {
    int64_t splits, split_depth; /* of K */
    bool atomic;                 /* the splits add into one set of partial sums */
    bool b_transposed;           /* DPAS reads rows of b that run along K */
} schedule;

schedule schedule_of(const offer *chosen);

const char *bid(const kernel *self, const problem *p, offer *result);
void describe_schedule(const problem *p, const offer *chosen, char *text, size_t capacity);
size_t workspace_bound(const problem *largest);

/* The workspace holds these in order: the chain, the copies of a and b, the partial sums. */
int64_t chain_bytes(const problem *p);
int64_t partial_pitch(const problem *p);
int64_t partial_bytes(const problem *p, const schedule *plan);

#endif
