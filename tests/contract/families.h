/* One product of each family, so that a promise can be tested on all the ways through the CPU. */
#ifndef WEFT_TESTS_FAMILIES_H
#define WEFT_TESTS_FAMILIES_H

#include "fixtures.h"

typedef struct sizes {
    int32_t m, n, k;
} sizes;

typedef struct family {
    const char *name;
    weft_type type; /* of a and b; c is f64 if they are, else f32 */
    enum { AS_GIVEN, PACKED, IMPORTED } weights;
    weft_encoding encoding;
    weft_precision precision;
    enum { MATRICES, BATCH, GROUPS, COMPLEX, TRIANGLE } form;
    sizes threaded; /* enough work for threads, where the usual sizes do not suit */
} family;

extern const family families[];
extern const int32_t family_count;

/* Enough work for threads, or as little as needs scratch memory. */
sizes sizes_for(const family *f, bool threaded);

/* Each row of a and each column of b holds one value. It points into itself. */
typedef struct job {
    const family *f;
    sizes s;
    int32_t salt;
    product p;    /* for complex numbers, of their parts */
    product made; /* its memory, should a test move the tensors */
    weft_tensor packed, group_sizes, rows, group_index;
    weft_groups groups;
} job;

/* Does not call the library. Jobs with another salt have other values. A batch needs an even M. */
void job_create(job *j, const family *f, sizes s, int32_t salt);
void job_free(job *j);

/* Packs or imports b, if the family does, with the threading of the job's options. */
weft_status job_prepare(job *j);
/* Where b goes. */
const weft_tensor *job_weights(const job *j);
/* Whether the family goes through weft_matmul, and so can have a plan. */
bool job_can_be_planned(const job *j);
/* Both first fill c with UNTOUCHED. */
weft_status job_multiply(const job *j);
weft_status job_run_plan(const job *j, const weft_plan *plan, const weft_run *run);

#define CHECK_JOB(j) check_job(__FILE__, __LINE__, j)
void check_job(const char *file, int line, const job *j);

/* The position of an element that is counted in row-major order. */
int64_t position_of(const weft_tensor *x, int64_t index);

#endif
