/* ggml's CPU back end on GGUF's quantised weights, called as llama.cpp calls it: the weights go
 * into the first of its repacking buffers that takes them, unless the option `plain` is given. It
 * always quantises activations. The declarations mirror its ABI, so that the worker builds without
 * its headers. */
#include "blocks.h"
#include "library.h"

#include <stdio.h>
#include <stdlib.h>

enum { GGML_F32 = 0, GGML_LOG_ERROR = 4, CONTEXT_BYTES = 1 << 14, GRAPH_NODES = 4 };

typedef struct opaque *handle;

typedef struct context_parameters {
    size_t bytes;
    void *memory;
    bool no_alloc;
} context_parameters;

static struct {
    const char *(*version)(void);
    void (*log_set)(void (*)(int, const char *, void *), void *);
    handle (*init)(context_parameters);
    void (*free)(handle);
    handle (*new_tensor_2d)(handle, int, int64_t, int64_t);
    handle (*mul_mat)(handle, handle, handle);
    handle (*new_graph_custom)(handle, size_t, bool);
    void (*build_forward_expand)(handle, handle);
    handle (*backend_cpu_init)(void);
    handle (*backend_cpu_reg)(void);
    void (*backend_cpu_set_n_threads)(handle, int);
    handle (*backend_get_device)(handle);
    handle (*backend_cpu_buffer_type)(void);
    handle *(*(*backend_reg_get_proc_address)(handle, const char *))(handle);
    const char *(*backend_buft_name)(handle);
    size_t (*backend_buft_get_alloc_size)(handle, handle);
    handle (*backend_buft_alloc_buffer)(handle, size_t);
    handle (*backend_cpu_buffer_from_ptr)(void *, size_t);
    void *(*backend_buffer_get_base)(handle);
    void (*backend_buffer_free)(handle);
    int (*backend_tensor_alloc)(handle, handle, void *);
    void (*backend_tensor_set)(handle, const void *, size_t, size_t);
    bool (*backend_supports_op)(handle, handle);
    int (*backend_graph_compute)(handle, handle);
} ggml;

#define REQUIRE(name) library_require("ggml_" #name, &ggml.name)

/* The product with one copy of the weights. */
typedef struct layer {
    handle context, buffers[3], graph;
} layer;

static const block_format *format;
static handle backend;
static layer layers[MOST_COPIES];
static int64_t layer_count, next_layer;

static void log_errors(int level, const char *text, void *unused) {
    (void)unused;
    if (level == GGML_LOG_ERROR)
        fputs(text, stderr);
}

static void open_ggml(char version[NOTE_CAPACITY]) {
    REQUIRE(version);
    REQUIRE(log_set);
    REQUIRE(init);
    REQUIRE(free);
    REQUIRE(new_tensor_2d);
    REQUIRE(mul_mat);
    REQUIRE(new_graph_custom);
    REQUIRE(build_forward_expand);
    REQUIRE(backend_cpu_init);
    REQUIRE(backend_cpu_reg);
    REQUIRE(backend_cpu_set_n_threads);
    REQUIRE(backend_get_device);
    REQUIRE(backend_cpu_buffer_type);
    REQUIRE(backend_reg_get_proc_address);
    REQUIRE(backend_buft_name);
    REQUIRE(backend_buft_get_alloc_size);
    REQUIRE(backend_buft_alloc_buffer);
    REQUIRE(backend_cpu_buffer_from_ptr);
    REQUIRE(backend_buffer_get_base);
    REQUIRE(backend_buffer_free);
    REQUIRE(backend_tensor_alloc);
    REQUIRE(backend_tensor_set);
    REQUIRE(backend_supports_op);
    REQUIRE(backend_graph_compute);
    const char *weights = library_option("weights"), *threads = getenv("OMP_NUM_THREADS");
    format = weights ? find_block_format(weights) : NULL;
    if (!format)
        fail("ggml needs one of GGUF's encodings, such as weights=gguf_q4_0");
    ggml.log_set(log_errors, NULL);
    backend = ggml.backend_cpu_init();
    ggml.backend_cpu_set_n_threads(backend, threads ? (int)strtol(threads, NULL, 10) : 1);
    snprintf(version, NOTE_CAPACITY, "ggml %s", ggml.version());
}

static handle place(handle buffer, handle tensor) {
    if (!buffer || ggml.backend_tensor_alloc(buffer, tensor, ggml.backend_buffer_get_base(buffer)))
        fail("ggml has no memory for a tensor");
    return buffer;
}

static handle place_floats(handle tensor, void *data, int64_t count) {
    return place(ggml.backend_cpu_buffer_from_ptr(data, (size_t)count * sizeof(float)), tensor);
}

static void free_layer(const layer *own) {
    for (int i = 0; i < 3; i++)
        ggml.backend_buffer_free(own->buffers[i]);
    ggml.free(own->context);
}

/* Returns whether weights in this kind of buffer can be multiplied. */
static bool make_layer(layer *own, const product *p, const uint8_t *blocks, handle buffer_type) {
    own->context = ggml.init((context_parameters){CONTEXT_BYTES, NULL, true});
    handle b = ggml.new_tensor_2d(own->context, format->ggml_type, p->k, p->n);
    handle a = ggml.new_tensor_2d(own->context, GGML_F32, p->k, p->m);
    handle c = ggml.mul_mat(own->context, b, a);
    const size_t bytes = ggml.backend_buft_get_alloc_size(buffer_type, b);
    own->buffers[0] = place(ggml.backend_buft_alloc_buffer(buffer_type, bytes), b);
    own->buffers[1] = place_floats(a, p->a, p->m * p->k);
    own->buffers[2] = place_floats(c, p->c, p->m * p->n);
    if (!ggml.backend_supports_op(backend, c)) {
        free_layer(own);
        return false;
    }
    ggml.backend_tensor_set(b, blocks, 0, (size_t)(p->n * row_bytes(format, p)));
    own->graph = ggml.new_graph_custom(own->context, GRAPH_NODES, false);
    ggml.build_forward_expand(own->graph, c);
    return true;
}

static handle make_first_layer(const product *p, const uint8_t *blocks) {
    handle *repacking = ggml.backend_reg_get_proc_address(ggml.backend_cpu_reg(),
                                                          "ggml_backend_dev_get_extra_bufts")(
        ggml.backend_get_device(backend));
    for (; *repacking && !library_option("plain"); repacking++)
        if (make_layer(&layers[0], p, blocks, *repacking))
            return *repacking;
    if (!make_layer(&layers[0], p, blocks, ggml.backend_cpu_buffer_type()))
        fail("ggml does not multiply by %s", format->name);
    return ggml.backend_cpu_buffer_type();
}

static void decode_blocks(product *p, const uint8_t *blocks) {
    void (*decode)(const void *, float *, int64_t);
    char symbol[64];
    snprintf(symbol, sizeof symbol, "dequantize_row_%s", format->ggml_name);
    library_require(symbol, &decode);
    decode(blocks, p->b, p->n * p->k);
    product_take_decoded_weights(p);
}

static bool prepare(product *p, char note[NOTE_CAPACITY]) {
    uint8_t *blocks = random_blocks(format, p);
    if (!blocks) {
        snprintf(note, NOTE_CAPACITY, "%s", blocks_refusal);
        return false;
    }
    decode_blocks(p, blocks);
    handle buffer_type = make_first_layer(p, blocks);
    layer_count = product_copies(p, p->n * row_bytes(format, p));
    for (int64_t i = 1; i < layer_count; i++)
        make_layer(&layers[i], p, blocks, buffer_type);
    free(blocks);
    snprintf(note, NOTE_CAPACITY, "%s", ggml.backend_buft_name(buffer_type));
    return true;
}

static void multiply(const product *p, int64_t times) {
    (void)p;
    while (times--)
        if (ggml.backend_graph_compute(backend, layers[next_layer++ % layer_count].graph))
            fail("ggml could not compute its graph");
}

static void release(void) {
    while (layer_count)
        free_layer(&layers[--layer_count]);
}

const interface ggml_interface = {.name = "ggml",
                                  .open = open_ggml,
                                  .prepare = prepare,
                                  .multiply = multiply,
                                  .release = release};
