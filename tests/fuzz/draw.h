/* Turns a fuzzer's bytes into arguments. Most bytes give what the caller asked for, and so does the
 * end of the input, so that calls get past validation. The rest bend or spoil it. */
#ifndef WEFT_TESTS_FUZZ_DRAW_H
#define WEFT_TESTS_FUZZ_DRAW_H

#include <stdbool.h>
#include <weft/weft.h>

#include "fuzz.h"
#include "support/count_of.h"

typedef struct input {
    const uint8_t *next, *end;
    /* The data of tensors that get no memory: NULL, or an address that must not be touched. */
    void *stand_in;
    /* Whether every tensor so far is small and has memory, so that a call may use them. */
    bool all_exist;
} input;

/* Also takes back the tensors and the memory that the last input got. */
input start_input(const uint8_t *data, size_t size, bool stand_in_is_null);

uint8_t draw_byte(input *in);
bool draw_rarely(input *in);
/* Mostly small or at the edge of a tile, but up to INT64_MAX. */
int64_t draw_size(input *in);
/* `usual`, or rarely any number. */
int64_t draw_instead_of(input *in, int64_t usual);
/* For the `size` of a struct: its own, or one that is shorter or absurd. */
size_t draw_struct_size(input *in, size_t own);
#define DRAW_CHOICE(in, array) ((array)[draw_byte(in) % COUNT_OF(array)])

typedef struct shape {
    int32_t rank;
    int64_t size[WEFT_MAX_RANK];
} shape;

/* Up to six axes. */
shape draw_batch(input *in);
shape with_axis(shape s, int64_t size);
shape with_matrix(shape batch, int64_t rows, int64_t columns);
/* One that broadcasts to `s`. */
shape draw_broadcast(input *in, shape s);

/* Element i of an integer tensor's memory is i / run % period, but for a few. With a period of 0,
 * the memory holds numbers that are finite in every type, but for a few. */
typedef struct filling {
    int64_t period, run;
} filling;

static const filling NUMBERS = {0, 1};

/* A tensor between guard pages, of which it touches one. */
const weft_tensor *draw_tensor(input *in, weft_type type, shape s, filling contents);

/* Bytes that end at a guard page, or NULL if there are not so many. */
enum { MOST_BYTES = 64 << 20 };
void *take_guarded(size_t bytes);

/* The memory from a tensor's lowest element to its highest. Empty if it does not exist. */
typedef struct extent {
    char *begin;
    size_t bytes;
} extent;

extent extent_of(const weft_tensor *x);
int64_t element_count(const weft_tensor *x);
/* The address of an element, counted in row-major order. */
char *element_at(const weft_tensor *x, int64_t index);

/* A host's pool with no threads, which keeps runs repeatable. */
void run_in_turn(void *pool, int32_t count, void (*task)(void *, int32_t), void *argument);

/* Requires a refusal to have a known status and a sentence that begins with the function's name. */
weft_status check_status(const char *function, weft_status status);

#endif
