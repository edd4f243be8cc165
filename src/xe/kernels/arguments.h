/* What the host hands to kernels, in a form that C and OpenCL C lay out alike. */
#ifndef WEFT_XE_KERNELS_ARGUMENTS_H
#define WEFT_XE_KERNELS_ARGUMENTS_H

#include <weft/xe.h>

#ifdef __OPENCL_VERSION__
typedef uchar uint8_t;
typedef ushort uint16_t;
#endif

/* weft_type, code_scheme and weft_op_kind, which OpenCL C cannot include. The host asserts that
 * they agree. */
enum {
    TYPE_F32 = 1,
    TYPE_F64,
    TYPE_F16,
    TYPE_BF16,
    TYPE_S8,
    TYPE_U8,
    TYPE_S32,
    TYPE_E4M3 = 10,
    TYPE_E5M2
};
enum { CODES_CENTRED = 1, CODES_ZERO_POINT, CODES_E2M1, CODES_STEPPED, CODES_WITH_MINIMUM };
enum {
    OP_SCALE = 1,
    OP_ADD_OUTPUT,
    OP_ADD,
    OP_MUL,
    OP_MIN,
    OP_MAX,
    OP_RELU,
    OP_LEAKY_RELU,
    OP_CLAMP,
    OP_GELU,
    OP_GELU_TANH,
    OP_SILU,
    OP_SIGMOID,
    OP_TANH,
    /* The host spells out a gate: the first half's ops, its activation, OP_SWAP_HALVES, the second
     * half's ops, OP_MULTIPLY_HALVES. */
    OP_SWAP_HALVES,
    OP_MULTIPLY_HALVES
};

enum { BATCH_AXES = 6, OP_BUFFERS = 16, PUBLISHED_RUN = 256, SCALED_BLOCK = 128 };

/* A batch of matrices within a buffer. Offsets and strides are in elements. */
typedef struct view {
    int64_t offset, row_stride, column_stride, batch_stride[BATCH_AXES];
    int64_t type;
} view;

typedef struct batch_sizes {
    uint32_t rank, size[BATCH_AXES];
} batch_sizes;

/* One op of the epilogue. Values are the bits of a float or a double, whichever the ops work in. */
typedef struct instruction {
    int32_t op, buffer;
    uint64_t value[2];
    view tensor;
} instruction;

/* As many as fit in the 1024 bytes of arguments that every OpenCL device takes. */
enum { INSTRUCTIONS_PER_PAGE = 9 };
typedef struct instruction_page {
    instruction instructions[INSTRUCTIONS_PER_PAGE];
} instruction_page;

enum { STORE_BY_ELEMENTS, STORE_BY_BLOCKS, STORE_BY_ATOMICS };

typedef struct product {
    int64_t m, n, k;     /* n counts the output's columns */
    int64_t second_half; /* the column of b where a gate's second half starts; 0 without a gate */
    view a, b, c;
    uint64_t alpha;
    int64_t split_depth;
    int64_t split_stride; /* from one split's partial sums to the next's */

    /* Work-groups go through the tiles, then the splits of K, then the batch. */
    uint32_t row_tiles, column_tiles, splits;
    batch_sizes batch;

    int32_t a_width, b_width; /* of their surfaces, in bytes */
    int32_t instruction_count, store_method;
    int32_t zero; /* hidden from the compiler, to steer its use of registers */
} product;

/* A matrix of quantised weights begins with one of these for each group and column. */
typedef struct code_factors {
    float scale;
    uint16_t minimum; /* an f16 */
    uint8_t step, zero;
} code_factors;

/* Then come the codes. A column's PORTABLE_DEPTH codes are a string of `bits` 16-bit words, lowest
 * first, and each word lies beside those of the other columns. */
typedef struct code_layout {
    int32_t scheme, bits; /* the scheme is 0 for plain weights */
    int64_t group, columns;
    int64_t codes, order; /* in bytes from the matrix; the second is 0 unless it is reordered */
} code_layout;

/* The vectors of a grouped product start so many elements into their buffers. */
typedef struct routing {
    int64_t groups; /* 0 if it is not grouped */
    int64_t sizes, a_rows, c_rows;
    int64_t a_height, c_height;
} routing;

/* What general.cl knows beyond the product. */
typedef struct features {
    view a_scaling,
        b_scaling; /* zero points or block scales, with the type 0 where there are none */
    code_layout weights;
    routing routes;
} features;

/* Columns from `columns` to `padded_columns` become zeros. */
typedef struct copy_job {
    int64_t rows, columns, padded_columns;
    view from, to;
    batch_sizes batch;
} copy_job;

enum {
    COPY_TILE = 32,
    COPY_GROUP = 128,
    REDUCE_GROUP = 64,
    REDUCE_STRIP = 4,
    PORTABLE_DEPTH = 16,    /* of one step along K */
    DPAS_COLUMNS = 64,      /* of a sub-group's tile */
    DPAS_GROUP_COLUMNS = 4, /* sub-groups side by side */
    MEASURE_GROUP = 64,
    MEASURE_CHAINS = 8
};

#endif
