/* Random trials that a given kernel takes. Nothing here knows any kernel: weft_explain is asked. */
#ifndef WEFT_TESTS_GENERATE_H
#define WEFT_TESTS_GENERATE_H

#include "support/random.h"
#include "trial.h"

typedef struct input_types {
    weft_type a, b;
    weft_precision precision;
} input_types;

typedef struct feature {
    family family;
    bool grouped;
} feature;

typedef struct generator {
    subject subject;
    feature feature;
    double scale; /* of the larger sizes */
    /* What the subject takes, with the usual combinations first. */
    int32_t type_count;
    input_types types[4 * 4 * 3];
    uint32_t encodings; /* a bit for each */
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

/* Finds which of a feature's types and precisions the subject takes, and which of `encodings`. */
generator generator_create(subject s, feature f, uint32_t encodings, double scale);
/* plain_trial for a feature, with two groups if it has any. Its weights are not yet quantised. */
trial usual_trial(feature f, input_types types, int64_t m, int64_t n, int64_t k);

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
