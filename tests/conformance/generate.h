/* Random trials that a given kernel takes. Nothing here knows any kernel: weft_explain is asked. */
#ifndef WEFT_TESTS_GENERATE_H
#define WEFT_TESTS_GENERATE_H

#include "support/random.h"
#include "trial.h"

typedef struct input_types {
    weft_type a, b;
    weft_precision precision;
} input_types;

typedef struct generator {
    subject subject;
    double scale; /* of the larger sizes */
    /* What the subject takes, with the usual combinations first. */
    int32_t type_count;
    input_types types[4 * 4 * 3];
} generator;

typedef enum shape_kind {
    TINY,
    TILE_EDGES,
    SEVERAL_RUNS, /* K crosses multiples of 256 */
    DEEP,         /* a small output that invites splitting K */
    FEW_ROWS,
    FEW_COLUMNS,
    BATCHED,
    MANY,   /* a long batch of tiny products */
    MEDIUM, /* enough for threads */
    TALL,
    WIDE,
    LARGE,   /* several cache blocks each way, or more tiles than a GPU has processors */
    NO_SUMS, /* a size of zero, or alpha zero */
    SHAPE_KINDS
} shape_kind;

/* Finds the input types and precisions that the subject takes. */
generator generator_create(subject s, double scale);

/* Narrows a trial to what a check needs, before it is laid out. */
typedef void trial_adjuster(trial *t, rng *r);

/* Draws a trial that the subject accepts, laid out but not filled: of the given kind if it can,
 * else of a smaller one. `adjust` may be NULL. */
bool generate_trial(const generator *g, rng *r, shape_kind kind, trial_adjuster *adjust, trial *t);

/* Draws anew how the arrays lie in memory, whether b is packed, and the way of calling. */
void draw_storage_and_route(trial *t, rng *r);
/* Draws anew only where the arrays begin. */
void draw_addresses(trial *t, rng *r);

#endif
