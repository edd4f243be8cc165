/* weft as a contestant: a plan and its workspace, through the public API. */
#ifndef WEFT_BENCH_ENTRANT_H
#define WEFT_BENCH_ENTRANT_H

#include "lap.h"

typedef struct entrant {
    contest contest;
    weft_plan *plan;
    void *workspace;
    char choice[256]; /* the first line of weft_explain */
} entrant;

/* Prints weft's error and exits. */
void require_weft(weft_status status);

/* `options` gives the device and the stream, and may name a kernel or ask for `reproducible`. */
entrant make_entrant(const contest *c, weft_options options);
contestant run_entrant;
void free_entrant(entrant *e, cudaStream_t stream);

#endif
