/* What a back end gives core: a list of kernels and one table of functions. A GPU back end is a
 * library of its own that exports `weft_backend` and links nothing of libweft, so all that it needs
 * from core is in headers. */
#ifndef WEFT_CORE_BACKEND_H
#define WEFT_CORE_BACKEND_H

#include "core/codes.h"
#include "core/problem.h"

/* Raise it when a struct that crosses this boundary changes. */
enum { BACKEND_INTERFACE = 4 };

enum { MAX_KERNELS = 96, DESCRIPTION_CAPACITY = 256 };

typedef struct kernel kernel;
typedef struct backend backend;
typedef struct memo memo;

/* One kernel's bid for a problem. */
typedef struct offer {
    const kernel *kernel;
    double seconds;   /* estimated; the lowest wins, and the earlier kernel on a tie */
    bool unbeatable;  /* ends the bidding, for problems so small that bidding would show */
    size_t workspace; /* bytes that suffice at any alignment of operands and workspace */
    /* NULL, or why this way is far from the hardware's limit. It completes "because ...". */
    const char *fallback;
    union { /* the back end's own: tiles, splits, threads */
        unsigned char bytes[192];
        int64_t alignment;
    } schedule;
} offer;

struct kernel {
    const char *name;   /* begins with its ISA or unit */
    const void *traits; /* the back end's own */
    /* Fills in the offer, or returns why not. It must not look at any address: plans reuse offers,
     * and the same call must give the same bits wherever its operands lie. Of the epilogue's
     * values it may ask only whether alpha is 1 and whether beta is 0. core/signature.c lists
     * the rest. */
    const char *(*bid)(const kernel *self, const problem *p, offer *result);
    /* Allocates for itself if the problem brings no workspace. */
    weft_status (*run)(const problem *p, const offer *chosen);
    /* The tiles and threads of an offer, on one line. */
    void (*describe)(const problem *p, const offer *chosen, char *text, size_t capacity);
};

struct weft_device {
    /* Set by core before `open`. */
    const backend *backend;
    /* Records the sentence for weft_last_error and returns `status`. */
    weft_status (*fail)(weft_status status, const char *format, ...)
        __attribute__((format(printf, 2, 3)));

    /* Set by `open`. */
    void *state;
    char description[DESCRIPTION_CAPACITY];
    int32_t kernel_count;
    const kernel *kernels[MAX_KERNELS];
    const char *unavailable[MAX_KERNELS]; /* why this hardware cannot run each, or NULL */

    memo *recent_offers; /* core's own; NULL on the CPU */
};

/* How packed weights are laid out. Gated weights serve only products with a gate, and the reverse,
 * so a back end may interleave the halves. */
struct weft_format {
    weft_device *device;
    weft_type type;
    int64_t k, n; /* n counts both halves */
    bool gated;
    quantization quantization;
    void *owned_memory; /* NULL if the caller's */

    /* Set by the back end's `choose_format`. */
    int64_t matrix_elements; /* from one matrix of a batch to the next */
    int64_t layout[8];       /* the back end's own */

    /* Core then appends a reordered matrix's rows, this many elements from its start. */
    int64_t order_offset;
};

static inline bool is_quantized(const weft_format *format) {
    return format && format->quantization.scheme != NOT_QUANTIZED;
}

static inline int64_t half_columns(const weft_format *format) {
    return format->gated ? format->n / 2 : format->n;
}

/* For each stored row of a reordered matrix, the column of a that it meets, or -1 for a zero. */
static inline const int32_t *row_order(const weft_format *format, const void *matrix) {
    return (const int32_t *)matrix + format->order_offset;
}

typedef struct pack_job {
    const weft_format *format;
    batch_shape batch;
    operand halves[2]; /* k x n, or if gated two of k x n/2; never empty */
    void *destination;
    cpu_threading threading;
    void *stream;
} pack_job;

/* For a back end that runs each group as a product of its own. Its kernels then bid for a typical
 * group, which is what weft_explain shows. */
typedef struct group_runner {
    void (*find_typical)(const problem *p, problem *typical);
    size_t (*workspace)(const problem *p); /* for any sizes, and no less for a larger problem */
    weft_status (*run)(const problem *p, const char *wanted_kernel);
} group_runner;

/* Its kernels see every valid problem, but for complex types and triangles, which are the CPU's. */
struct backend {
    int32_t interface; /* BACKEND_INTERFACE */
    /* Whether `data` is an address. Otherwise it is a handle, and distinct handles are disjoint. */
    bool has_addresses;

    weft_status (*open)(weft_device *device, int32_t index);
    void (*close)(weft_device *device);

    weft_status (*alloc)(weft_device *device, size_t bytes, void **memory); /* aligned to 256 */
    void (*free)(weft_device *device, void *memory);
    weft_status (*upload)(weft_device *device, void *memory, const void *host, size_t bytes,
                          void *stream);
    weft_status (*download)(weft_device *device, void *host, const void *memory, size_t bytes,
                            void *stream);
    weft_status (*synchronize)(weft_device *device, void *stream);

    /* At least the workspace of any winning offer for a problem with these types and options and no
     * larger operands, whatever its strides and however its batches fold. */
    size_t (*workspace_bound)(const problem *largest);

    /* Core has checked that k, or the stored depth, and n, each rounded up to 1024, multiply
     * without overflow. Quantised weights count their size in f32s. */
    void (*choose_format)(weft_format *format);
    /* For weights that are not quantised: the whole job, and then where one element lies. */
    weft_status (*pack)(const pack_job *job);
    int64_t (*packed_offset)(const weft_format *format, int64_t k, int64_t column);
    /* For those that are: these move one block, on the host, into and out of a matrix. A GPU's is a
     * copy, which starts as zeros. Blocks are put from several threads at once. */
    void (*put_codes)(const weft_format *format, const code_block *block, void *matrix);
    void (*get_codes)(const weft_format *format, code_block *block, const void *matrix);

    weft_status (*measure_peak)(weft_device *device, weft_type type, const weft_options *options,
                                double *flops);
    weft_status (*measure_bandwidth)(weft_device *device, const weft_options *options,
                                     double *bytes_per_second);

    /* Like `open`, on the caller's stream. NULL if callers can share a device without it. */
    weft_status (*adopt)(weft_device *device, void *stream);
    /* Completes the winning offer, with planning that the losers need not do. May be NULL. */
    void (*settle)(const problem *p, offer *chosen);
    const group_runner *groups; /* NULL if its kernels take grouped problems whole */
};

/* Built into libweft. */
extern const backend cpu_backend;

/* The CPU back end's threads, for core's work on weights. Runs each task once. */
void run_host_tasks(const cpu_threading *threading, int64_t count,
                    void (*run)(void *argument, int64_t task, int32_t seat), void *argument);

#endif
