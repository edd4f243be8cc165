/* A lap is a contestant's calls over a whole rotation, recorded as a CUDA graph so that the host's
 * speed plays no part in its time. */
#ifndef WEFT_BENCH_LAP_H
#define WEFT_BENCH_LAP_H

#include "contest.h"

typedef void contestant(void *state, const operands *x, cudaStream_t stream);

typedef struct lap {
    cudaGraphExec_t graph;
    int32_t calls;
    double error; /* by output_error, of the graph's own last call */
} lap;

lap record_lap(contestant *run, void *state, const rotation *r, cudaStream_t stream);
void free_lap(lap *l);

/* Seconds a call, over `repeats` laps. */
double time_lap(const lap *l, int32_t repeats, cudaStream_t stream);

typedef struct race_result {
    double seconds[2];
    double ratio; /* the second's time over the first's */
} race_result;

/* Medians over rounds in the order ABBA, after a warm-up: the card slows as it heats. */
race_result race_laps(const lap *first, const lap *second, int32_t rounds, cudaStream_t stream);

#endif
