/* oneDNN 3, both ways: its sgemm, and a matmul primitive made beforehand. They run different
 * kernels, and each wins some shapes. The declarations mirror its ABI, so that the worker builds
 * without its headers. */
#include "library.h"

#include <stdio.h>

enum { DNNL_CPU = 1, DNNL_IN_ORDER = 1, DNNL_F32 = 3, DNNL_MAX_RANK = 12 };
enum { DNNL_SOURCE = 1, DNNL_DESTINATION = 17, DNNL_WEIGHTS = 33, OPERAND_COUNT = 3 };

typedef struct opaque *handle;

typedef struct argument {
    int role;
    handle memory;
} argument;

static struct {
    const int *(*version)(void);
    int (*sgemm)(char, char, int64_t, int64_t, int64_t, float, const float *, int64_t,
                 const float *, int64_t, float, float *, int64_t);
    int (*engine_create)(handle *, int, size_t);
    int (*stream_create)(handle *, handle, unsigned);
    int (*stream_wait)(handle);
    int (*memory_desc_create_with_strides)(handle *, int, const int64_t *, int, const int64_t *);
    int (*memory_create)(handle *, handle, handle, void *);
    int (*matmul_primitive_desc_create)(handle *, handle, handle, handle, handle, handle, handle);
    int (*primitive_create)(handle *, handle);
    int (*primitive_execute)(handle, handle, int, const argument *);
    int (*memory_desc_destroy)(handle);
    int (*memory_destroy)(handle);
    int (*primitive_desc_destroy)(handle);
    int (*primitive_destroy)(handle);
} dnnl;

static handle engine, stream, primitive;
static argument arguments[OPERAND_COUNT];

#define REQUIRE(name) library_require("dnnl_" #name, &dnnl.name)

static void check(int status) {
    if (status)
        fail("oneDNN returned status %d", status);
}

static void describe(char version[NOTE_CAPACITY]) {
    REQUIRE(version);
    const int *parts = dnnl.version();
    snprintf(version, NOTE_CAPACITY, "oneDNN %d.%d.%d", parts[0], parts[1], parts[2]);
}

static bool accepts(const product *p, const char *entry, char note[NOTE_CAPACITY]) {
    snprintf(note, NOTE_CAPACITY, "%s", p->f64 ? "it has no f64 on a CPU" : entry);
    return !p->f64;
}

static void open_gemm(char version[NOTE_CAPACITY]) {
    REQUIRE(sgemm);
    describe(version);
}

static bool prepare_gemm(product *p, char note[NOTE_CAPACITY]) {
    return accepts(p, "dnnl_sgemm", note);
}

static void multiply_gemm(const product *p, int64_t times) {
    const char b_form = p->b_transposed ? 'T' : 'N';
    const int64_t ldb = product_b_pitch(p);
    while (times--)
        check(dnnl.sgemm('N', b_form, p->m, p->n, p->k, 1, p->a, p->k, p->b, ldb, 0, p->c, p->n));
}

static void open_matmul(char version[NOTE_CAPACITY]) {
    REQUIRE(engine_create);
    REQUIRE(stream_create);
    REQUIRE(stream_wait);
    REQUIRE(memory_desc_create_with_strides);
    REQUIRE(memory_create);
    REQUIRE(matmul_primitive_desc_create);
    REQUIRE(primitive_create);
    REQUIRE(primitive_execute);
    REQUIRE(memory_desc_destroy);
    REQUIRE(memory_destroy);
    REQUIRE(primitive_desc_destroy);
    REQUIRE(primitive_destroy);
    check(dnnl.engine_create(&engine, DNNL_CPU, 0));
    check(dnnl.stream_create(&stream, engine, DNNL_IN_ORDER));
    describe(version);
}

static handle create_layout(int64_t rows, int64_t columns, bool transposed) {
    const int64_t shape[DNNL_MAX_RANK] = {rows, columns};
    const int64_t strides[DNNL_MAX_RANK] = {transposed ? 1 : columns, transposed ? rows : 1};
    handle layout = NULL;
    check(dnnl.memory_desc_create_with_strides(&layout, 2, shape, DNNL_F32, strides));
    return layout;
}

static bool prepare_matmul(product *p, char note[NOTE_CAPACITY]) {
    if (!accepts(p, "dnnl_matmul", note))
        return false;
    const int roles[OPERAND_COUNT] = {DNNL_SOURCE, DNNL_WEIGHTS, DNNL_DESTINATION};
    void *const data[OPERAND_COUNT] = {p->a, p->b, p->c};
    const handle layouts[OPERAND_COUNT] = {create_layout(p->m, p->k, false),
                                           create_layout(p->k, p->n, p->b_transposed),
                                           create_layout(p->m, p->n, false)};
    handle description = NULL;
    check(dnnl.matmul_primitive_desc_create(&description, engine, layouts[0], layouts[1], NULL,
                                            layouts[2], NULL));
    check(dnnl.primitive_create(&primitive, description));
    check(dnnl.primitive_desc_destroy(description));
    for (int i = 0; i < OPERAND_COUNT; i++) {
        arguments[i].role = roles[i];
        check(dnnl.memory_create(&arguments[i].memory, layouts[i], engine, data[i]));
        check(dnnl.memory_desc_destroy(layouts[i]));
    }
    return true;
}

static void multiply_matmul(const product *p, int64_t times) {
    (void)p;
    while (times--)
        check(dnnl.primitive_execute(primitive, stream, OPERAND_COUNT, arguments));
    check(dnnl.stream_wait(stream));
}

static void release_matmul(void) {
    check(dnnl.primitive_destroy(primitive));
    for (int i = 0; i < OPERAND_COUNT; i++)
        check(dnnl.memory_destroy(arguments[i].memory));
}

const interface onednn_gemm_interface = {
    .name = "onednn-gemm", .open = open_gemm, .prepare = prepare_gemm, .multiply = multiply_gemm};

const interface onednn_matmul_interface = {.name = "onednn-matmul",
                                           .open = open_matmul,
                                           .prepare = prepare_matmul,
                                           .multiply = multiply_matmul,
                                           .release = release_matmul};
