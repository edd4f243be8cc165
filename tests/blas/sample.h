/* Calls of weft_gemm with operands of their own, and what a plain triple loop makes of them. */
#ifndef WEFT_TESTS_SAMPLE_H
#define WEFT_TESTS_SAMPLE_H

#include <weft/weft.h>

#include "support/random.h"

typedef struct storage {
    char *memory;
    size_t bytes;
} storage;

typedef struct sample {
    weft_gemm_call call;
    storage a, b, c;
    char *old_c; /* as c's storage was at first */
} sample;

/* Gives the call's operands random strides and values. All else holds NaN: the padding, the other
 * triangle, and whatever a zero factor leaves unread. With whole numbers, every sum is exact. */
sample sample_create(rng *r, weft_gemm_call call, bool whole_numbers);
void sample_free(sample *s);

/* Restores c first. */
weft_status sample_run(const sample *s, const weft_options *options);

/* Fails the test unless c is exactly right and every other byte of its storage is as it was. */
void sample_check(const sample *s, const weft_options *options);

#endif
