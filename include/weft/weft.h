/* weft: matrix multiplication at the hardware's limit, on CPUs and GPUs.
 *
 *     weft_tensor x = weft_matrix(input, WEFT_F32, m, k);
 *     weft_tensor w = weft_transposed(weft_matrix(weights, WEFT_F32, n, k));
 *     weft_tensor y = weft_matrix(output, WEFT_F32, m, n);
 *     if (weft_matmul(&x, &w, &y, NULL))
 *         puts(weft_last_error());
 *
 * Every function may be called from any thread. Structs that begin with `size` only grow: set it
 * to their sizeof, and leave zero whatever you do not need. */
#ifndef WEFT_WEFT_H
#define WEFT_WEFT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEFT_VERSION "0.1.0"
#define WEFT_API __attribute__((visibility("default")))

enum { WEFT_MAX_RANK = 8, WEFT_MAX_OPS = 16 };

/* The version of the library that is running, which may be newer than WEFT_VERSION. */
WEFT_API const char *weft_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum weft_status {
    WEFT_OK = 0,
    WEFT_INVALID = 1,     /* the request makes no sense; the output is untouched */
    WEFT_UNSUPPORTED = 2, /* it makes sense, but no permitted kernel runs it; likewise untouched */
    WEFT_NO_MEMORY = 3,
    WEFT_NO_DEVICE = 4,   /* the back end, its driver or the card is absent */
    WEFT_DEVICE_ERROR = 5 /* the driver reported a failure */
} weft_status;

/* A sentence on this thread's latest failure, valid until its next one. */
WEFT_API const char *weft_last_error(void);

/* ---- Tensors --------------------------------------------------------------------------------- */

/* Float types mix freely: sums are formed in f64 if any tensor of the call is f64, otherwise in
 * f32. An s8 or u8 a goes with an s8 b, and their sums are exact modulo 2^32. They are stored as
 * s32 with no ops, or become f32 and go through the ops to an f32, f16, bf16, s8 or u8 output. The
 * last two round to the nearest even and saturate, and store NaN as 0. */
typedef enum weft_type {
    WEFT_F32 = 1,
    WEFT_F64 = 2,
    WEFT_F16 = 3,
    WEFT_BF16 = 4,
    WEFT_S8 = 5,
    WEFT_U8 = 6,
    WEFT_S32 = 7,
    /* Pairs of f32 and of f64, real part first and aligned like one part. Only for weft_gemm. */
    WEFT_C64 = 8,
    WEFT_C128 = 9,
    /* The OCP's 8-bit floats; e4m3 has no infinity. An fp8 a goes with an fp8 b, of either kind. */
    WEFT_E4M3 = 10,
    WEFT_E5M2 = 11
} weft_type;

/* "f32", "bf16" and so on; NULL for a value that is no type. */
WEFT_API const char *weft_type_name(weft_type type);
/* The width of one element; 0 for a value that is no type. */
WEFT_API int32_t weft_type_bits(weft_type type);

typedef struct weft_format weft_format;

/* A view of memory on the call's device. It owns nothing. */
typedef struct weft_tensor {
    void *data;     /* an address, or a buffer handle where the device has no addresses */
    int64_t offset; /* in elements, from `data` to the element whose indices are all zero */
    weft_type type;
    int32_t rank;
    int64_t shape[WEFT_MAX_RANK];
    int64_t stride[WEFT_MAX_RANK]; /* in elements; inputs may have negative and zero strides */
    const weft_format *format;     /* set by weft_pack and weft_import; NULL for plain data */
} weft_tensor;

/* A contiguous row-major array. */
static inline weft_tensor weft_array(const void *data, weft_type type, int32_t rank,
                                     const int64_t *shape) {
    weft_tensor tensor = {(void *)data, 0, type, rank, {0}, {0}, NULL};
    uint64_t stride = 1; /* unsigned, so that absurd sizes reach the call that reports them */
    for (int32_t axis = rank <= WEFT_MAX_RANK ? rank : 0; axis > 0; axis--) {
        tensor.shape[axis - 1] = shape[axis - 1];
        tensor.stride[axis - 1] = (int64_t)stride;
        stride *= (uint64_t)shape[axis - 1];
    }
    return tensor;
}

static inline weft_tensor weft_vector(const void *data, weft_type type, int64_t length) {
    return weft_array(data, type, 1, &length);
}

static inline weft_tensor weft_matrix(const void *data, weft_type type, int64_t rows,
                                      int64_t columns) {
    const int64_t shape[2] = {rows, columns};
    return weft_array(data, type, 2, shape);
}

/* The same memory with its last two axes exchanged. A vector stays as it is. */
static inline weft_tensor weft_transposed(weft_tensor tensor) {
    weft_tensor result = tensor;
    if (tensor.rank >= 2 && tensor.rank <= WEFT_MAX_RANK) {
        const int32_t rows = tensor.rank - 2, columns = tensor.rank - 1;
        result.shape[rows] = tensor.shape[columns];
        result.shape[columns] = tensor.shape[rows];
        result.stride[rows] = tensor.stride[columns];
        result.stride[columns] = tensor.stride[rows];
    }
    return result;
}

/* ---- The epilogue ---------------------------------------------------------------------------- */

/* Ops apply in order to each sum x, at the precision of the sum; the result is narrowed once. */
typedef enum weft_op_kind {
    WEFT_OP_SCALE = 1,      /* value[0] * x */
    WEFT_OP_ADD_OUTPUT = 2, /* x + value[0] * the old output */
    WEFT_OP_ADD = 3,        /* x + tensor */
    WEFT_OP_MUL = 4,        /* x * tensor */
    WEFT_OP_MIN = 5,        /* min(x, tensor); NaN if either is */
    WEFT_OP_MAX = 6,        /* max(x, tensor); NaN if either is */
    WEFT_OP_RELU = 7,
    WEFT_OP_LEAKY_RELU = 8, /* x < 0 ? value[0] * x : x */
    WEFT_OP_CLAMP = 9,      /* x held between value[0] and value[1] */
    WEFT_OP_GELU = 10,      /* the exact form, with erf */
    WEFT_OP_GELU_TANH = 11,
    WEFT_OP_SILU = 12,
    WEFT_OP_SIGMOID = 13,
    WEFT_OP_TANH = 14,
    WEFT_OP_GATE = 15 /* activation(first half of the columns) * second half */
} weft_op_kind;

typedef struct weft_op {
    weft_op_kind kind;
    weft_op_kind activation; /* a gate's: relu, gelu, gelu_tanh, silu, sigmoid or tanh */
    double value[2];
    /* Broadcast against the output, from the right. Before a gate it has twice the columns. */
    const weft_tensor *tensor;
    uint64_t reserved[4]; /* zero */
} weft_op;

static inline weft_op weft_make_op(weft_op_kind kind, const weft_tensor *tensor, double first,
                                   double second) {
    weft_op op;
    memset(&op, 0, sizeof op);
    op.kind = kind;
    op.tensor = tensor;
    op.value[0] = first;
    op.value[1] = second;
    return op;
}

/* As the first op this is BLAS's alpha: when it is zero, a and b are not read. */
static inline weft_op weft_scale(double alpha) {
    return weft_make_op(WEFT_OP_SCALE, NULL, alpha, 0);
}
/* BLAS's beta: when it is zero, the old output is not read. */
static inline weft_op weft_add_output(double beta) {
    return weft_make_op(WEFT_OP_ADD_OUTPUT, NULL, beta, 0);
}
static inline weft_op weft_add(const weft_tensor *tensor) {
    return weft_make_op(WEFT_OP_ADD, tensor, 0, 0);
}
static inline weft_op weft_mul(const weft_tensor *tensor) {
    return weft_make_op(WEFT_OP_MUL, tensor, 0, 0);
}
static inline weft_op weft_min(const weft_tensor *tensor) {
    return weft_make_op(WEFT_OP_MIN, tensor, 0, 0);
}
static inline weft_op weft_max(const weft_tensor *tensor) {
    return weft_make_op(WEFT_OP_MAX, tensor, 0, 0);
}
static inline weft_op weft_relu(void) {
    return weft_make_op(WEFT_OP_RELU, NULL, 0, 0);
}
static inline weft_op weft_leaky_relu(double slope) {
    return weft_make_op(WEFT_OP_LEAKY_RELU, NULL, slope, 0);
}
static inline weft_op weft_clamp(double low, double high) {
    return weft_make_op(WEFT_OP_CLAMP, NULL, low, high);
}
static inline weft_op weft_gelu(void) {
    return weft_make_op(WEFT_OP_GELU, NULL, 0, 0);
}
static inline weft_op weft_gelu_tanh(void) {
    return weft_make_op(WEFT_OP_GELU_TANH, NULL, 0, 0);
}
static inline weft_op weft_silu(void) {
    return weft_make_op(WEFT_OP_SILU, NULL, 0, 0);
}
static inline weft_op weft_sigmoid(void) {
    return weft_make_op(WEFT_OP_SIGMOID, NULL, 0, 0);
}
static inline weft_op weft_tanh(void) {
    return weft_make_op(WEFT_OP_TANH, NULL, 0, 0);
}
/* The output has half as many columns as b. A chain holds at most one gate. */
static inline weft_op weft_gate(weft_op_kind activation) {
    weft_op op = weft_make_op(WEFT_OP_GATE, NULL, 0, 0);
    op.activation = activation;
    return op;
}
static inline weft_op weft_swiglu(void) {
    return weft_gate(WEFT_OP_SILU);
}
static inline weft_op weft_geglu(void) {
    return weft_gate(WEFT_OP_GELU);
}

/* ---- Devices --------------------------------------------------------------------------------- */

/* Wherever a device is asked for, NULL is the CPU. A stream is a cudaStream_t on CUDA and a
 * cl_command_queue on Xe, with NULL for the device's default one; the CPU has none, and its calls
 * return when they are done. On Xe, memory is a cl_mem. */
typedef struct weft_device weft_device;

/* `name` is "cpu" or a back end with an optional index: "cuda", "cuda:1", "xe". */
WEFT_API weft_status weft_device_open(const char *name, weft_device **device);
/* Opens the device that the caller's stream runs on, in that stream's context, and makes it the
 * default stream. `name` is "xe"; CUDA has no need of this, since its context is shared anyway. */
WEFT_API weft_status weft_device_adopt(const char *name, void *stream, weft_device **device);
/* Free the device's plans and packed weights first. */
WEFT_API void weft_device_close(weft_device *device);
/* One line on the hardware, valid while the device is open. */
WEFT_API const char *weft_device_description(const weft_device *device);

/* Device memory, for callers with no GPU code of their own. Copies wait for earlier work on the
 * stream and are complete on return. */
WEFT_API weft_status weft_device_alloc(weft_device *device, size_t bytes, void **memory);
WEFT_API void weft_device_free(weft_device *device, void *memory);
WEFT_API weft_status weft_device_upload(weft_device *device, void *memory, const void *host,
                                        size_t bytes, void *stream);
WEFT_API weft_status weft_device_download(weft_device *device, void *host, const void *memory,
                                          size_t bytes, void *stream);
WEFT_API weft_status weft_device_synchronize(weft_device *device, void *stream);

/* ---- Multiplying ----------------------------------------------------------------------------- */

/* What accuracy may be traded for speed. A call that has no use for the choice, or a device without
 * the faster way, computes in full. */
typedef enum weft_precision {
    WEFT_PRECISION_FULL = 0,
    WEFT_PRECISION_TF32 = 1,    /* f32 inputs may be cut to 11 significant bits */
    WEFT_PRECISION_SPLIT = 2,   /* f32's accuracy from tensor cores, by splitting f32 inputs */
    WEFT_PRECISION_INT8 = 3,    /* with quantised weights, a may be quantised to 8 bits */
    WEFT_PRECISION_FAST_FP8 = 4 /* sums of fp8 products may stay in a narrower accumulator */
} weft_precision;

/* What 8-bit inputs stand for, where that cannot wait for the ops. Scales for a whole tensor, a row
 * of a or a column of b can: they are weft_scale and weft_mul. Each tensor is broadcast against its
 * input from the right, and any may be NULL. */
typedef struct weft_scaling {
    size_t size;
    /* s8, u8 or s32, with a size of 1 along K. They are subtracted from integer inputs. */
    const weft_tensor *a_zero_points, *b_zero_points;
    /* f32 factors for fp8 inputs, both or neither: one for each 1 x 128 block of a, and one for
     * each 128 x 128 block of b. The last blocks may be partial. */
    const weft_tensor *a_block_scales, *b_block_scales;
} weft_scaling;

/* A grouped product, as in a mixture of experts. a and c are matrices, b is G x K x N, and the rows
 * fall into consecutive groups that each meet their own matrix of b. Tensors of the ops are
 * broadcast against G x c's rows x c's columns, so a bias for each group is G x 1 x N.
 *
 * These tensors are contiguous s32 vectors in the device's memory, and are read when the product
 * runs. Rows of c that no group reaches keep their values. */
typedef struct weft_groups {
    size_t size;
    /* G counts of rows. A negative one counts as 0, and the groups end where the rows do. */
    const weft_tensor *sizes;
    /* Row i is a[a_rows[i]] and goes to c[c_rows[i]]; NULL stands for 0, 1, 2 and so on. A row with
     * an index out of range is skipped. No index may appear twice in c_rows. */
    const weft_tensor *a_rows, *c_rows;
} weft_groups;

/* The host's thread pool: calls task(argument, i) once for each i below count, in any order and on
 * any threads, and returns when all have. Tasks never wait for each other. */
typedef void weft_parallel_for(void *pool, int32_t count, void (*task)(void *, int32_t),
                               void *argument);

/* The host's allocator: returns device memory at any alignment that stays valid for the work that
 * the call queues on its stream, or NULL. weft asks at most once a call, and never frees it. */
typedef void *weft_borrow(void *lender, size_t bytes);

typedef struct weft_options {
    size_t size;
    const weft_op *ops;
    int32_t op_count;
    /* Non-zero: a row's bits depend on neither the other rows nor the operands' storage, and f32
     * and f64 products are the same on every device. WEFT_REPRODUCIBLE=1 sets it for all calls. */
    int32_t reproducible;
    weft_precision precision;
    int32_t threads; /* at most this many on the CPU; 0: WEFT_NUM_THREADS, else all usable cores */
    weft_parallel_for *parallel_for; /* NULL: weft's own pool */
    void *pool;                      /* handed to parallel_for */
    weft_device *device;
    void *stream;
    void *workspace; /* device memory of weft_plan_workspace_size bytes; NULL: weft's own */
    size_t workspace_size;
    const char *kernel; /* only this kernel, or failing that those whose names begin so */
    /* Non-zero: a GPU may add the pieces of a split K by float atomics, which takes less workspace
     * but gives bits that vary from run to run. `reproducible` overrides it. */
    int32_t allow_atomics;
    int32_t reserved; /* zero */
    const weft_scaling *scaling;
    const weft_groups *groups;
    weft_borrow *borrow; /* if a CUDA call needs a workspace and has none; NULL: weft's pool */
    void *lender;        /* handed to borrow */
} weft_options;

/* c = ops(a @ b), with the shapes and broadcasting of numpy.matmul. `options` may be NULL. c may
 * share no element with a, b or itself; an op's tensor may be exactly c. */
WEFT_API weft_status weft_matmul(const weft_tensor *a, const weft_tensor *b, const weft_tensor *c,
                                 const weft_options *options);

/* ---- The 2-D entry --------------------------------------------------------------------------- */

typedef struct weft_gemm_matrix {
    void *data;
    int64_t row_stride, column_stride; /* in elements */
} weft_gemm_matrix;

/* Conjugation leaves real types as they are. Triangles, like complex types, need the CPU. */
enum weft_gemm_flag {
    WEFT_GEMM_CONJUGATE_A = 1,
    WEFT_GEMM_CONJUGATE_B = 2,
    WEFT_GEMM_UPPER = 4, /* only c[i][j] with j >= i is read or written */
    WEFT_GEMM_LOWER = 8  /* likewise with j <= i */
};

typedef struct weft_gemm_call {
    size_t size;
    weft_type type; /* of all three matrices */
    uint32_t flags;
    int64_t m, n, k;
    weft_gemm_matrix a, b, c;
    double alpha[2], beta[2]; /* real and imaginary part; real types ignore the second */
} weft_gemm_call;

/* c = alpha * a @ b + beta * c, as BLAS has it: weft_matmul with less to fill in and to check, for
 * adapters and tiny products. `options` may be NULL, and has no ops. */
WEFT_API weft_status weft_gemm(const weft_gemm_call *call, const weft_options *options);

/* ---- Plans ----------------------------------------------------------------------------------- */

/* A choice of kernel, made once. It is immutable, so threads may share it. */
typedef struct weft_plan weft_plan;

typedef struct weft_run {
    size_t size;
    const weft_op *ops; /* the plan's kinds of op, with new tensors and values; NULL: the plan's */
    void *stream;       /* NULL: the plan's */
    void *workspace;    /* given one, the run neither allocates nor synchronises */
    size_t workspace_size;
    /* With the tensors that the plan's have, of the same types; NULL: the plan's. */
    const weft_scaling *scaling;
    const weft_groups *groups;
} weft_run;

/* The tensors give the types, the ranks and the largest size of each axis; their data may be NULL.
 * The plan keeps copies of them and of the options, except the workspace: each run has its own. */
WEFT_API weft_status weft_plan_create(const weft_tensor *a, const weft_tensor *b,
                                      const weft_tensor *c, const weft_options *options,
                                      weft_plan **plan);
/* Bytes of workspace that suffice for every run, at any alignment. */
WEFT_API size_t weft_plan_workspace_size(const weft_plan *plan);
/* Gives the bits that weft_matmul would. `run` may be NULL. */
WEFT_API weft_status weft_plan_run(const weft_plan *plan, const weft_tensor *a,
                                   const weft_tensor *b, const weft_tensor *c, const weft_run *run);
WEFT_API void weft_plan_free(weft_plan *plan);

/* ---- Packed weights -------------------------------------------------------------------------- */

/* Ways to store K x N weights as small codes. Each `group` of consecutive weights of a column
 * shares a scale, and G is K / group, rounded up. The shapes are those of weft_quantized's tensors.
 */
typedef enum weft_encoding {
    /* scale * (code - zero point). Codes are K x N, s8 or u8. Scales are G x N floats, and so are
     * the optional zero points, in s8, u8 or s32. Without them, u8 codes are centred on 128. */
    WEFT_ENCODING_INT8 = 1,
    /* Likewise with two codes a byte, the earlier one low: K / 2 (rounded up) x N. In s8 they are
     * two's complement, and in u8 without zero points they are centred on 8. */
    WEFT_ENCODING_INT4 = 2,
    /* The OCP's: e2m1 codes in u8 like INT4's, and for each 32 a scale of 2^(u8 - 127). */
    WEFT_ENCODING_MXFP4 = 3,
    /* 4-bit checkpoints. Codes are `qweight`, s32, K / 8 x N; zero points are `qzeros`, s32,
     * G x N / 8; group_index is `g_idx`. Version 1 stores each zero point less one. */
    WEFT_ENCODING_GPTQ_V1 = 4,
    WEFT_ENCODING_GPTQ_V2 = 5,
    /* Likewise, but `qweight` is K x N / 8. */
    WEFT_ENCODING_AWQ = 6,
    /* Codes are the tensor's bytes, u8, N x the bytes of a row. They hold their own scales. */
    WEFT_ENCODING_GGUF_Q4_0 = 7,
    WEFT_ENCODING_GGUF_Q5_0 = 8,
    WEFT_ENCODING_GGUF_Q8_0 = 9,
    WEFT_ENCODING_GGUF_Q4_K = 10,
    WEFT_ENCODING_GGUF_Q5_K = 11,
    WEFT_ENCODING_GGUF_Q6_K = 12,
    WEFT_ENCODING_GGUF_MXFP4 = 13
} weft_encoding;

/* "int4", "gptq_v2", "gguf_q4_k" and so on; NULL for a value that is no encoding. */
WEFT_API const char *weft_encoding_name(weft_encoding encoding);

typedef struct weft_pack_options {
    size_t size;
    weft_device *device; /* where the weights are, and where they will be used */
    void *stream;
    /* A gate's second matrix, shaped like the first. The result is gated and twice as wide. */
    const weft_tensor *second_half;
    void *memory; /* weft_pack_size bytes on the device, aligned to 256; NULL: weft allocates */
    size_t memory_size;
    int32_t gated; /* non-zero exactly if the products will have a gate */
    int32_t threads;
    weft_parallel_for *parallel_for;
    void *pool;
    /* INT8, INT4 or MXFP4: weft_pack quantises the weights, which must be finite. 0: it does not.
     */
    weft_encoding encoding;
    /* Non-zero: each group gets a zero point, which suits weights that are not centred on 0. */
    int32_t zero_points;
    int64_t group; /* 16 or more; 0: 128, or MXFP4's 32 */
} weft_pack_options;

WEFT_API weft_status weft_pack_size(const weft_tensor *b, const weft_pack_options *options,
                                    size_t *bytes);
/* Lays out K x N weights, or a batch of them, for the device. `packed` then goes where b does, with
 * any a, and no longer needs b's memory. Quantised weights come out with the type f32, which is
 * what they decode to, and go with an f32, f16 or bf16 a. */
WEFT_API weft_status weft_pack(const weft_tensor *b, const weft_pack_options *options,
                               weft_tensor *packed);
/* Weights that are quantised already, in host memory whatever the device. Axes before the last two
 * of `codes` are a batch, and the other tensors are broadcast from the right. */
typedef struct weft_quantized {
    size_t size;
    weft_encoding encoding;
    int32_t reserved; /* zero */
    int64_t k;        /* 0: as many as the codes hold */
    int64_t group;    /* 0: the encoding's own, or all of K if it has none */
    const weft_tensor *codes, *scales, *zero_points;
    /* Optional, s32: the group of each of the K rows, where they are not consecutive. */
    const weft_tensor *group_index;
    /* Takes the place of the options' second_half. It is alike in all but its values. */
    const struct weft_quantized *second_half;
} weft_quantized;

WEFT_API weft_status weft_import_size(const weft_quantized *b, const weft_pack_options *options,
                                      size_t *bytes);
/* weft_pack for such weights. They decode to exactly what they did. */
WEFT_API weft_status weft_import(const weft_quantized *b, const weft_pack_options *options,
                                 weft_tensor *packed);

/* Writes the values of packed weights, decoded if they are quantised, into host memory. `plain` has
 * their type and shape, and any strides. Of the options, only the stream and threading count. */
WEFT_API weft_status weft_unpack(const weft_tensor *packed, const weft_tensor *plain,
                                 const weft_pack_options *options);

/* Releases what weft_pack or weft_import allocated and clears the tensor. */
WEFT_API void weft_pack_free(weft_tensor *packed);

/* ---- Looking inside -------------------------------------------------------------------------- */

/* What weft_matmul would do; the tensors' data may be NULL. The first line holds the chosen
 * kernel's name, a colon, and its tiles and threads; each later one says why another kernel lost or
 * refused. Text beyond `capacity` is cut; WEFT_EXPLAIN_CAPACITY holds it all. */
enum { WEFT_EXPLAIN_CAPACITY = 16384 };
WEFT_API weft_status weft_explain(const weft_tensor *a, const weft_tensor *b, const weft_tensor *c,
                                  const weft_options *options, char *text, size_t capacity);

/* The kernels built for a device, whether or not this hardware can run them. */
WEFT_API int32_t weft_kernel_count(const weft_device *device);
WEFT_API const char *weft_kernel_name(const weft_device *device, int32_t index);
/* Why the kernel cannot run here, or NULL if it can. */
WEFT_API const char *weft_kernel_unavailable(const weft_device *device, int32_t index);

/* The device's limits, measured now in a fraction of a second with the options' device, threads and
 * precision: operations a second on inputs of `type`, and bytes a second read from main memory. */
WEFT_API weft_status weft_measure_peak(weft_type type, const weft_options *options, double *flops);
WEFT_API weft_status weft_measure_bandwidth(const weft_options *options, double *bytes_per_second);

/* The number of threads that a CPU call uses at most when its options name none. */
WEFT_API int32_t weft_default_threads(void);

#ifdef __cplusplus
}
#endif

#endif
