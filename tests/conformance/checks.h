/* The checks. Each is a numbered series of cases, and any one can be run alone. */
#ifndef WEFT_TESTS_CHECKS_H
#define WEFT_TESTS_CHECKS_H

#include "generate.h"

typedef outcome check_function(const generator *g, rng *r, int32_t index);

/* Random problems against the reference. */
check_function check_random;
/* Reproducible f32 and f64 products against the published order, bit for bit. */
check_function check_order;
/* Reproducible rows keep their bits among other rows and in other storage. */
check_function check_rows;
/* A call keeps its bits at other addresses, on other threads and through a plan. */
check_function check_repeat;

/* Faults that other libraries have had. */
check_function check_hard_case;
extern const int32_t hard_case_count;

/* Bad input, concurrent callers on small stacks, remembered choices, and the bound on scratch
 * memory. */
check_function check_guest;
extern const int32_t guest_case_count;

/* Activations and conversions over the whole range of their types. */
check_function check_sweep;
extern const int32_t sweep_count;

/* Prints hashes of reproducible results, which must not depend on the ISA. */
outcome print_digests(const subject *s);

#endif
