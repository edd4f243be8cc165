/* A test's tensor: its values, kept apart from the way they are stored on the device.
 *
 * Every array has the same eight axes: six of batch, then row and column. Those that the library
 * should not see (leading ones, a vector's other side) have size 1 and are marked hidden. */
#ifndef WEFT_TESTS_ARRAY_H
#define WEFT_TESTS_ARRAY_H

#include "memory.h"

enum { BATCH_AXES = WEFT_MAX_RANK - 2, ROW = BATCH_AXES, COLUMN, AXES };

/* A set of axes has one bit for each. */
typedef uint32_t axis_set;
enum { BATCH_BITS = (1 << BATCH_AXES) - 1, ROW_BIT = 1 << ROW, COLUMN_BIT = 1 << COLUMN };

static inline bool has_axis(axis_set set, int32_t axis) {
    return set >> axis & 1;
}

/* Zero throughout is a contiguous row-major array. Sizes are in elements. */
typedef struct storage {
    bool transposed;
    uint64_t shuffle;       /* if not zero, the seed of a random order of all axes */
    int64_t gap;            /* between neighbours in the innermost axis */
    int64_t padding;        /* after each of the other axes' steps */
    int64_t pitch_multiple; /* their strides are then rounded up to this */
    axis_set reversed;
    bool shares_repeats; /* a repeated axis gets stride 0 */
    int64_t unit_stride; /* if not zero, the meaningless stride of size-1 axes */
    int64_t lead, tail;  /* margins; on the CPU, a guard page stands in for one that is zero */
} storage;

typedef struct array {
    weft_type type;
    axis_set hidden;
    axis_set broadcast; /* of size 1, whatever the problem's size */
    axis_set repeated;  /* along which the values do not change */
    storage storage;

    /* Set by array_lay_out. */
    int64_t size[AXES], stride[AXES];
    int64_t count, capacity; /* of elements, and of places for them with padding and margins */
    weft_tensor view;

    double *values; /* row-major; NULL leaves the elements NaN, like the padding */
    /* Set by array_upload. */
    void *image;
    buffer memory;
} array;

/* Gives the array these sizes, but for its broadcast axes, and the strides of its storage. */
void array_lay_out(array *x, int64_t rows, int64_t columns, const int64_t batch[BATCH_AXES]);

/* Lowers its rank by the leading axes that it is broadcast over. */
void hide_leading_broadcasts(array *x);

/* The position of the first element of a line, with lines counted across rows and batches. */
int64_t line_start(const int64_t size[AXES], const int64_t stride[AXES], int64_t line);
/* The strides of `values`, with zeros for axes of size 1 and those in `fixed`. */
void value_strides(const array *x, axis_set fixed, int64_t stride[AXES]);

void array_upload(array *x, const target *device);
/* Whether the device's copy, padding included, is as it was uploaded. */
bool array_is_intact(const array *x);
/* Reads the elements into `values`, and says whether all around them is intact, as well as the
 * lines that `kept` marks. That may be NULL. */
bool array_download(array *x, const bool *kept, double *values);
/* Frees the device's copy. */
void array_unload(array *x);
void array_free(array *x);

void array_print(const char *name, const array *x);

#endif
