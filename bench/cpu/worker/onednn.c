/* oneDNN 3, both ways: its gemm functions, and a matmul primitive made beforehand, which with the
 * option `packed` lays out the weights as it likes. They run different kernels, and each wins some
 * shapes. The declarations mirror its ABI, so that the worker builds without its headers. */
#include "library.h"

#include <stdio.h>

enum { DNNL_CPU = 1, DNNL_IN_ORDER = 1, DNNL_MAX_RANK = 12, DNNL_UNIMPLEMENTED = 3 };
enum { DNNL_F16 = 1, DNNL_BF16, DNNL_F32, DNNL_S32, DNNL_S8, DNNL_U8 };
enum { DNNL_ANY_LAYOUT = 1, DNNL_QUERY_KERNEL = 8, DNNL_QUERY_WEIGHTS = 131 };
enum { DNNL_SOURCE = 1, DNNL_DESTINATION = 17, DNNL_WEIGHTS = 33, OPERAND_COUNT = 3 };

typedef struct opaque *handle;

typedef struct argument {
    int role;
    handle memory;
} argument;

typedef int integer_gemm(char, char, char, int64_t, int64_t, int64_t, float, const void *, int64_t,
                         int8_t, const void *, int64_t, int8_t, float, int32_t *, int64_t,
                         const int32_t *);

static struct {
    const int *(*version)(void);
    int (*sgemm)(char, char, int64_t, int64_t, int64_t, float, const float *, int64_t,
                 const float *, int64_t, float, float *, int64_t);
    integer_gemm *gemm_u8s8s32, *gemm_s8s8s32;
    int (*engine_create)(handle *, int, size_t);
    int (*stream_create)(handle *, handle, unsigned);
    int (*stream_wait)(handle);
    int (*memory_desc_create_with_strides)(handle *, int, const int64_t *, int, const int64_t *);
    int (*memory_desc_create_with_tag)(handle *, int, const int64_t *, int, int);
    size_t (*memory_desc_get_size)(handle);
    handle (*primitive_desc_query_md)(handle, int, int);
    int (*primitive_desc_query)(handle, int, int, void *);
    int (*reorder_primitive_desc_create)(handle *, handle, handle, handle, handle, handle);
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
static handle copies[MOST_COPIES]; /* of packed weights */
static int64_t copy_count, next_copy;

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
    REQUIRE(gemm_u8s8s32);
    REQUIRE(gemm_s8s8s32);
    describe(version);
}

static bool prepare_gemm(product *p, char note[NOTE_CAPACITY]) {
    if (p->inputs && !has_integers(p)) {
        snprintf(note, NOTE_CAPACITY, "it has no gemm function for 16-bit floats");
        return false;
    }
    return accepts(p, "dnnl_gemm", note);
}

static void multiply_gemm(const product *p, int64_t times) {
    const char b_form = p->b_transposed ? 'T' : 'N';
    const int64_t ldb = product_b_pitch(p);
    const int32_t no_offset = 0;
    integer_gemm *const exact = p->inputs == S8 ? dnnl.gemm_s8s8s32 : dnnl.gemm_u8s8s32;
    while (times--)
        check(has_integers(p) ? exact('N', b_form, 'F', p->m, p->n, p->k, 1, p->a, p->k, 0, p->b,
                                      ldb, 0, 0, p->c, p->n, &no_offset)
                              : dnnl.sgemm('N', b_form, p->m, p->n, p->k, 1, p->a, p->k, p->b, ldb,
                                           0, p->c, p->n));
}

static void open_matmul(char version[NOTE_CAPACITY]) {
    REQUIRE(engine_create);
    REQUIRE(stream_create);
    REQUIRE(stream_wait);
    REQUIRE(memory_desc_create_with_strides);
    REQUIRE(memory_desc_create_with_tag);
    REQUIRE(memory_desc_get_size);
    REQUIRE(primitive_desc_query_md);
    REQUIRE(primitive_desc_query);
    REQUIRE(reorder_primitive_desc_create);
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

static handle create_layout(int type, int64_t rows, int64_t columns, bool transposed) {
    const int64_t shape[DNNL_MAX_RANK] = {rows, columns};
    const int64_t strides[DNNL_MAX_RANK] = {transposed ? 1 : columns, transposed ? rows : 1};
    handle layout = NULL;
    check(dnnl.memory_desc_create_with_strides(&layout, 2, shape, type, strides));
    return layout;
}

static void pack_copies(const product *p, handle plain_layout, handle layout) {
    void *const allocate = (void *)SIZE_MAX; /* NOLINT(performance-no-int-to-ptr) */
    handle description = NULL, reorder = NULL;
    check(dnnl.reorder_primitive_desc_create(&description, plain_layout, engine, layout, engine,
                                             NULL));
    check(dnnl.primitive_create(&reorder, description));
    for (; copy_count < product_copies(p, (int64_t)dnnl.memory_desc_get_size(layout));
         copy_count++) {
        check(dnnl.memory_create(&copies[copy_count], layout, engine, allocate));
        const argument both[] = {{DNNL_SOURCE, arguments[1].memory},
                                 {DNNL_DESTINATION, copies[copy_count]}};
        check(dnnl.primitive_execute(reorder, stream, 2, both));
    }
    check(dnnl.stream_wait(stream));
    check(dnnl.primitive_destroy(reorder));
    check(dnnl.primitive_desc_destroy(description));
}

static void release_matmul(void) {
    check(dnnl.primitive_destroy(primitive));
    primitive = NULL;
    for (int i = 0; i < OPERAND_COUNT; i++)
        check(dnnl.memory_destroy(arguments[i].memory));
    while (copy_count)
        check(dnnl.memory_destroy(copies[--copy_count]));
}

/* Returns whether oneDNN has a kernel for the product. */
static bool create_primitive(const product *p, const handle *layouts, int b_type,
                             char note[NOTE_CAPACITY]) {
    const bool packs = library_option("packed") != NULL;
    handle description = NULL, any_layout = NULL;
    check(dnnl.memory_desc_create_with_tag(&any_layout, 2, (int64_t[DNNL_MAX_RANK]){p->k, p->n},
                                           b_type, DNNL_ANY_LAYOUT));
    const int status = dnnl.matmul_primitive_desc_create(
        &description, engine, layouts[0], packs ? any_layout : layouts[1], NULL, layouts[2], NULL);
    check(dnnl.memory_desc_destroy(any_layout));
    const char *kernel = "it lacks this type on this CPU";
    if (status != DNNL_UNIMPLEMENTED) {
        check(status);
        check(dnnl.primitive_desc_query(description, DNNL_QUERY_KERNEL, 0, &kernel));
        check(dnnl.primitive_create(&primitive, description));
        if (packs)
            pack_copies(p, layouts[1],
                        dnnl.primitive_desc_query_md(description, DNNL_QUERY_WEIGHTS, 0));
    }
    snprintf(note, NOTE_CAPACITY, "%s", kernel);
    check(dnnl.primitive_desc_destroy(description));
    return primitive != NULL;
}

static bool prepare_matmul(product *p, char note[NOTE_CAPACITY]) {
    static const int types[INPUT_TYPES] = {DNNL_F32, DNNL_F16, DNNL_BF16,
                                           DNNL_S8,  DNNL_U8,  DNNL_U8};
    if (!accepts(p, "dnnl_matmul", note))
        return false;
    const int type = types[p->inputs], b_type = has_integers(p) ? DNNL_S8 : type;
    const int roles[OPERAND_COUNT] = {DNNL_SOURCE, DNNL_WEIGHTS, DNNL_DESTINATION};
    void *const data[OPERAND_COUNT] = {p->a, p->b, p->c};
    const handle layouts[OPERAND_COUNT] = {
        create_layout(type, p->m, p->k, false), create_layout(b_type, p->k, p->n, p->b_transposed),
        create_layout(has_integers(p) ? DNNL_S32 : type, p->m, p->n, false)};
    for (int i = 0; i < OPERAND_COUNT; i++) {
        arguments[i].role = roles[i];
        check(dnnl.memory_create(&arguments[i].memory, layouts[i], engine, data[i]));
    }
    const bool is_ready = create_primitive(p, layouts, b_type, note);
    for (int i = 0; i < OPERAND_COUNT; i++)
        check(dnnl.memory_desc_destroy(layouts[i]));
    if (!is_ready)
        release_matmul();
    return is_ready;
}

static void multiply_matmul(const product *p, int64_t times) {
    (void)p;
    argument turn[OPERAND_COUNT] = {arguments[0], arguments[1], arguments[2]};
    while (times--) {
        if (copy_count)
            turn[1].memory = copies[next_copy++ % copy_count];
        check(dnnl.primitive_execute(primitive, stream, OPERAND_COUNT, turn));
    }
    check(dnnl.stream_wait(stream));
}

const interface onednn_gemm_interface = {.name = "onednn-gemm",
                                         .open = open_gemm,
                                         .prepare = prepare_gemm,
                                         .multiply = multiply_gemm,
                                         .takes_narrow_inputs = true};

const interface onednn_matmul_interface = {.name = "onednn-matmul",
                                           .open = open_matmul,
                                           .prepare = prepare_matmul,
                                           .multiply = multiply_matmul,
                                           .release = release_matmul,
                                           .takes_narrow_inputs = true};
