#include "lap.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ROUNDS = 64 };

lap record_lap(contestant *run, void *state, const rotation *r, cudaStream_t stream) {
    enum { LEAST_CALLS = 32, SHORT_CALL_FLOPS = 1 << 30 };
    const contest *c = &r->contest;
    /* Enough short calls that the gap between two laps is lost among them. */
    const bool is_short = c->m * c->n * c->k < 64LL * SHORT_CALL_FLOPS;
    lap result = {.calls = is_short ? (LEAST_CALLS + r->sets - 1) / r->sets * r->sets : r->sets};
    cudaGraph_t graph = NULL;
    require_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int32_t call = 0; call < result.calls; call++) {
        const operands x = operands_of(r, call);
        run(state, &x, stream);
    }
    require_cuda(cudaStreamEndCapture(stream, &graph));
    require_cuda(cudaGraphInstantiate(&result.graph, graph, 0));
    require_cuda(cudaGraphDestroy(graph));
    poison_output(r, result.calls - 1, stream);
    require_cuda(cudaGraphLaunch(result.graph, stream));
    result.error = output_error(r, result.calls - 1, stream);
    return result;
}

void free_lap(lap *l) {
    require_cuda(cudaGraphExecDestroy(l->graph));
}

double time_lap(const lap *l, int32_t repeats, cudaStream_t stream) {
    cudaEvent_t start = NULL, end = NULL;
    float milliseconds = 0;
    require_cuda(cudaEventCreate(&start));
    require_cuda(cudaEventCreate(&end));
    require_cuda(cudaGraphLaunch(l->graph, stream)); /* keeps the card busy while the rest queue */
    require_cuda(cudaEventRecord(start, stream));
    for (int32_t i = 0; i < repeats; i++)
        require_cuda(cudaGraphLaunch(l->graph, stream));
    require_cuda(cudaEventRecord(end, stream));
    require_cuda(cudaEventSynchronize(end));
    require_cuda(cudaEventElapsedTime(&milliseconds, start, end));
    require_cuda(cudaEventDestroy(start));
    require_cuda(cudaEventDestroy(end));
    return 1e-3 * milliseconds / repeats / l->calls;
}

static int compare(const void *x, const void *y) {
    return (*(const double *)x > *(const double *)y) - (*(const double *)x < *(const double *)y);
}

static double median(double *values, int32_t count) {
    qsort(values, (size_t)count, sizeof *values, compare);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

race_result race_laps(const lap *first, const lap *second, int32_t rounds, cudaStream_t stream) {
    const double turn_seconds = 2e-3;
    const lap *laps[2] = {first, second};
    int32_t repeats[2];
    for (int32_t i = 0; i < 2; i++)
        repeats[i] = (int32_t)ceil(turn_seconds / (time_lap(laps[i], 1, stream) * laps[i]->calls));
    rounds = rounds < MOST_ROUNDS ? rounds : MOST_ROUNDS;
    double seconds[2][MOST_ROUNDS], ratios[MOST_ROUNDS];
    for (int32_t round = -rounds / 2; round < rounds; round++) {
        double mean[2] = {0, 0};
        for (int32_t turn = 0; turn < 4; turn++) {
            const int32_t who = turn == 1 || turn == 2;
            mean[who] += time_lap(laps[who], repeats[who], stream) / 2;
        }
        if (round < 0)
            continue;
        seconds[0][round] = mean[0];
        seconds[1][round] = mean[1];
        ratios[round] = mean[1] / mean[0];
    }
    return (race_result){{median(seconds[0], rounds), median(seconds[1], rounds)},
                         median(ratios, rounds)};
}
