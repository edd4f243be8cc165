/* What libweft_xe does beyond the conformance suite: callers' own queues and buffers, atomic
 * splits, and the choice of device. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host.h"
#include "support/number.h"

#define CHECK_OK(call) ((call) == WEFT_OK ? (void)0 : FAIL("%s: %s", #call, weft_last_error()))
#define CHECK_ERROR(call, status, text)                                                            \
    ((call) == (status) && strstr(weft_last_error(), text)                                         \
         ? (void)0                                                                                 \
         : FAIL("%s: %s", #call, weft_last_error()))

typedef struct setup {
    host h;
    weft_options options;
} setup;

static setup adopt_host(void) {
    setup s = {open_host(), {.size = sizeof s.options}};
    CHECK_OK(weft_device_adopt("xe", s.h.queue, &s.options.device));
    return s;
}

static setup adopt_host_with_dpas(void) {
    setup s = adopt_host();
    if (!s.h.chip.dpas)
        skip_test("the device has no DPAS");
    return s;
}

static double entry(int64_t index) {
    return (double)(index * index % 7 - 2);
}

static size_t byte_count(const weft_tensor *x) {
    return (size_t)(x->shape[0] * x->shape[1]) * element_size(x->type);
}

/* A contiguous matrix of entries in a buffer of the caller's. If `guarded`, that buffer is the
 * host's memory right up to an unmapped page, which a CPU's OpenCL works on in place. */
static weft_tensor make_matrix(const host *h, weft_type type, int64_t rows, int64_t columns,
                               bool guarded) {
    weft_tensor x = weft_matrix(NULL, type, rows, columns);
    const size_t bytes = byte_count(&x), page = (size_t)sysconf(_SC_PAGESIZE),
                 usable = (bytes + page - 1) / page * page;
    char *mapping = mmap(NULL, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mapping != MAP_FAILED && mprotect(mapping, usable, PROT_READ | PROT_WRITE) == 0);
    void *start = mapping + usable - bytes;
    for (int64_t i = 0; i < rows * columns; i++)
        store_element(type, start, i, entry(i));
    x.data = cl.CreateBuffer(h->context, guarded ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR,
                             bytes, start, NULL);
    CHECK(x.data);
    return x;
}

typedef struct product {
    weft_tensor a, b, c;
} product;

static product make_product(const host *h, weft_type type, int64_t m, int64_t n, int64_t k,
                            bool guarded) {
    return (product){make_matrix(h, type, m, k, guarded), make_matrix(h, type, k, n, guarded),
                     make_matrix(h, is_int8(type) ? WEFT_S32 : WEFT_F32, m, n, guarded)};
}

/* That c is `times` the product plus `kept` times what it began as. */
static void check_output(const host *h, const product *p, double times, double kept) {
    const int64_t n = p->c.shape[1], k = p->a.shape[1];
    void *c = malloc(byte_count(&p->c));
    read_buffer(h, p->c.data, c, byte_count(&p->c));
    for (int64_t i = 0; i < p->c.shape[0] * n; i++) {
        double sum = 0;
        for (int64_t j = 0; j < k; j++)
            sum += entry(i / n * k + j) * entry(j * n + i % n);
        CHECK_EQUAL(load_element(p->c.type, c, i), times * sum + kept * entry(i));
    }
    free(c);
}

static weft_status multiply(const product *p, const weft_options *options) {
    return weft_matmul(&p->a, &p->b, &p->c, options);
}

static bool explanation_has(const product *p, const weft_options *options, const char *words) {
    static char text[WEFT_EXPLAIN_CAPACITY];
    CHECK_OK(weft_explain(&p->a, &p->b, &p->c, options, text, sizeof text));
    text[strcspn(text, "\n")] = '\0';
    return strstr(text, words);
}

TEST(an_adopted_queue_outlives_the_device) {
    setup s = adopt_host();
    const product p = make_product(&s.h, WEFT_F32, 9, 70, 33, false);
    CHECK_OK(multiply(&p, &s.options));
    weft_device_close(s.options.device);
    check_output(&s.h, &p, 1, 0);
}

typedef struct caller {
    product p;
    weft_options options;
} caller;

enum { CALLS = 8 };

static void *accumulate(void *argument) {
    const caller *self = argument;
    for (int32_t i = 0; i < CALLS; i++)
        CHECK_OK(multiply(&self->p, &self->options));
    CHECK_OK(weft_device_synchronize(self->options.device, self->options.stream));
    return NULL;
}

/* Each call has several launches and uses scratch, and there are more queues than keep theirs. */
TEST(threads_may_share_a_device_on_queues_of_any_kind) {
    enum { CALLERS = 12, SHARING_THE_DEFAULT = 2 };
    setup s = adopt_host();
    const weft_op keep = weft_add_output(1);
    s.options.ops = &keep;
    s.options.op_count = 1;
    caller callers[CALLERS];
    pthread_t threads[CALLERS];
    for (int32_t i = 0; i < CALLERS; i++) {
        callers[i] = (caller){make_product(&s.h, WEFT_F32, 2, 3 + i, 4000, false), s.options};
        if (i >= SHARING_THE_DEFAULT)
            callers[i].options.stream =
                make_queue(&s.h, i % 2 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
        CHECK(pthread_create(&threads[i], NULL, accumulate, &callers[i]) == 0);
    }
    for (int32_t i = 0; i < CALLERS; i++) {
        pthread_join(threads[i], NULL);
        check_output(&s.h, &callers[i].p, CALLS, 1);
    }
}

TEST(buffers_and_queues_that_do_not_fit_are_refused) {
    setup s = adopt_host();
    const host stranger = open_host();
    const product good = make_product(&s.h, WEFT_F32, 4, 4, 4, false);
    product p = good;
    p.a.offset = 1;
    CHECK_ERROR(multiply(&p, &s.options), WEFT_INVALID,
                "a reaches from byte 4 to 68 of a buffer of 64");
    p = good;
    p.c.stride[0] = -4;
    CHECK_ERROR(multiply(&p, &s.options), WEFT_INVALID, "c reaches from byte -48");
    p = good;
    p.b = make_matrix(&stranger, WEFT_F32, 4, 4, false);
    CHECK_ERROR(multiply(&p, &s.options), WEFT_INVALID,
                "b is not in a buffer of the device's context");

    weft_options options = s.options;
    options.stream = stranger.queue;
    CHECK_ERROR(multiply(&good, &options), WEFT_INVALID,
                "the stream is not a queue of this device");
    weft_tensor bias = make_matrix(&s.h, WEFT_F32, 1, 3, false);
    bias.shape[1] = 4;
    const weft_op add = weft_add(&bias);
    options = s.options;
    options.ops = &add;
    options.op_count = 1;
    CHECK_ERROR(multiply(&good, &options), WEFT_INVALID, "an op's tensor reaches");
    char bytes[65];
    CHECK_ERROR(weft_device_download(options.device, bytes, good.a.data, sizeof bytes, NULL),
                WEFT_INVALID, "buffer of 64");
    check_output(&s.h, &good, 0, 1);
}

TEST(buffers_whose_flags_forbid_their_use_are_refused) {
    setup s = adopt_host();
    const product good = make_product(&s.h, WEFT_F32, 4, 4, 4, false);
    cl_mem read_only = cl.CreateBuffer(s.h.context, CL_MEM_READ_ONLY, 64, NULL, NULL);
    cl_mem write_only = cl.CreateBuffer(s.h.context, CL_MEM_WRITE_ONLY, 64, NULL, NULL);
    product p = good;
    p.b.data = write_only;
    CHECK_ERROR(multiply(&p, &s.options), WEFT_INVALID, "b must be read");
    p = good;
    p.c.data = read_only;
    CHECK_ERROR(multiply(&p, &s.options), WEFT_INVALID, "c must be written");
    p.c.data = write_only;
    CHECK_OK(multiply(&p, &s.options));
    check_output(&s.h, &p, 1, 0);
    const weft_op keep = weft_add_output(1);
    s.options.ops = &keep;
    s.options.op_count = 1;
    CHECK_ERROR(multiply(&p, &s.options), WEFT_INVALID, "c must be read");
}

TEST(scaling_and_groups_that_reach_past_their_buffers_are_refused) {
    setup s = adopt_host();
    product p = make_product(&s.h, WEFT_S8, 4, 4, 4, false);
    weft_tensor three = make_matrix(&s.h, WEFT_S32, 1, 3, false);
    three.shape[1] = 4;
    weft_options options = s.options;
    options.scaling = &(weft_scaling){sizeof(weft_scaling), .b_zero_points = &three};
    CHECK_ERROR(multiply(&p, &options), WEFT_INVALID, "b's scaling reaches from byte 0 to 16");

    p.b = weft_array(p.b.data, WEFT_S8, 3, (int64_t[]){1, 4, 4});
    weft_tensor sizes = weft_vector(three.data, WEFT_S32, 1);
    const weft_tensor rows = weft_vector(three.data, WEFT_S32, 4);
    weft_groups groups = {sizeof groups, &sizes, .a_rows = &rows};
    s.options.groups = &groups;
    CHECK_ERROR(multiply(&p, &s.options), WEFT_INVALID, "groups.a_rows reaches");
    groups.a_rows = NULL;
    sizes.offset = 3;
    CHECK_ERROR(multiply(&p, &s.options), WEFT_INVALID, "groups.sizes reaches from byte 12 to 16");
}

TEST(adopting_needs_a_back_end_and_a_stream) {
    weft_device *device;
    CHECK_ERROR(weft_device_adopt("xe", NULL, &device), WEFT_INVALID, "stream is a null pointer");
    CHECK_ERROR(weft_device_adopt("cpu", &device, &device), WEFT_INVALID,
                "not a back end with streams");
}

TEST(no_kernel_reaches_past_an_operand) {
    static const int64_t shapes[][3] = {{1, 16, 9}, {7, 13, 13}, {35, 72, 40}, {33, 96, 96}};
    setup s = adopt_host();
    for (int32_t i = 0; i < weft_kernel_count(s.options.device); i++) {
        s.options.kernel = weft_kernel_name(s.options.device, i);
        const weft_type type = strstr(s.options.kernel, "general") ? WEFT_E4M3 : WEFT_F16;
        for (int32_t j = 0; j < COUNT_OF(shapes) && !weft_kernel_unavailable(s.options.device, i);
             j++) {
            const product p =
                make_product(&s.h, type, shapes[j][0], shapes[j][1], shapes[j][2], true);
            CHECK_OK(multiply(&p, &s.options));
            check_output(&s.h, &p, 1, 0);
        }
    }
}

TEST(only_operands_that_break_a_limit_are_repitched) {
    setup s = adopt_host_with_dpas();
    const weft_tensor square = weft_matrix(NULL, WEFT_BF16, 4096, 4096);
    product p = {square, square, square};
    CHECK(explanation_has(&p, &s.options, "dpas_32x64: 256 work-groups of 256x256, VNNI"));
    CHECK(!explanation_has(&p, &s.options, "re-pitched"));
    p.b = weft_transposed(p.b);
    p.a.stride[0] += 4;
    CHECK(explanation_has(&p, &s.options, "transposed loads of b, a re-pitched"));
    p.a.shape[0] = p.c.shape[0] = 1;
    CHECK(explanation_has(&p, &s.options, "dpas_8x64") &&
          !explanation_has(&p, &s.options, "re-pitched"));
}

/* Rows of 66 bytes pad to 128, which would nearly double a long operand. */
TEST(padded_copies_keep_to_the_bound_on_scratch) {
    static const int64_t shapes[][3] = {{1 << 23, 1, 33}, {1, 1 << 22, 33}, {1, 33, 1 << 22}};
    setup s = adopt_host_with_dpas();
    for (int32_t i = 0; i < 4 * COUNT_OF(shapes); i++) {
        const int64_t m = shapes[i / 4][0], n = shapes[i / 4][1], k = shapes[i / 4][2];
        const product p = {weft_matrix(NULL, WEFT_F16, m, k), weft_matrix(NULL, WEFT_F16, k, n),
                           weft_matrix(NULL, WEFT_F16, m, n)};
        s.options.reproducible = i & 1;
        s.options.kernel = i & 2 ? "dpas" : NULL;
        weft_plan *plan = NULL;
        const weft_status status = weft_plan_create(&p.a, &p.b, &p.c, &s.options, &plan);
        CHECK(status == WEFT_OK || (s.options.kernel && strstr(weft_last_error(), "padding")));
        CHECK(weft_plan_workspace_size(plan) <=
              byte_count(&p.a) + byte_count(&p.b) + byte_count(&p.c) + (64 << 20));
        weft_plan_free(plan);
    }
}

TEST(only_the_portable_kernels_are_called_a_fallback) {
    const setup s = adopt_host();
    const weft_tensor halves = weft_matrix(NULL, WEFT_F16, 1024, 1024);
    const weft_tensor fp8 = weft_matrix(NULL, WEFT_E4M3, 1024, 1024);
    const char *words = "a generic fallback, because the kernel is portable OpenCL";
    CHECK(explanation_has(&(product){fp8, fp8, halves}, &s.options, words));
    CHECK_EQUAL(explanation_has(&(product){halves, halves, halves}, &s.options, words),
                !s.h.chip.dpas);
}

TEST(splits_are_atomic_only_on_request) {
    static const weft_type types[] = {WEFT_BF16, WEFT_S8};
    static const char *const kernels[] = {"dpas_32x64", "dpas_8x64"};
    setup s = adopt_host_with_dpas();
    for (int32_t i = 0; i < 4; i++) {
        const product p = make_product(&s.h, types[i / 2], 35, 70, 8000, false);
        weft_options options = s.options;
        options.kernel = kernels[i % 2];
        CHECK(explanation_has(&p, &options, "ordered splits"));
        options.allow_atomics = 1;
        CHECK(explanation_has(&p, &options, "atomic splits"));
        for (int32_t again = 0; again < 2; again++) /* the second time on used scratch */
            CHECK_OK(multiply(&p, &options));
        check_output(&s.h, &p, 1, 0);
        options.reproducible = 1;
        CHECK(!explanation_has(&p, &options, "splits"));
    }
}

TEST(the_limits_can_be_measured) {
    const setup s = adopt_host();
    double f32 = 0, f16 = 0, fp8 = 0, bytes = 0;
    CHECK_OK(weft_measure_peak(WEFT_F32, &s.options, &f32));
    CHECK_OK(weft_measure_peak(WEFT_F16, &s.options, &f16));
    CHECK_OK(weft_measure_peak(WEFT_E4M3, &s.options, &fp8));
    CHECK_OK(weft_measure_bandwidth(&s.options, &bytes));
    CHECK(f32 > 0 && f16 > 0 && fp8 > 0 && bytes > 0 && isfinite(f32 + f16 + fp8 + bytes));
}

TEST(a_cpu_and_the_model_are_used_only_by_name) {
    const host h = open_host();
    cl_device_type type = 0;
    CHECK_CL(cl.GetDeviceInfo(h.chip.id, CL_DEVICE_TYPE, sizeof type, &type, NULL));
    if (type & CL_DEVICE_TYPE_GPU)
        skip_test("the device is a GPU");
    char name[256];
    CHECK_CL(cl.GetDeviceInfo(h.chip.id, CL_DEVICE_NAME, sizeof name, name, NULL));
    name[8] = '\0';

    unsetenv("WEFT_XE_MODEL");
    unsetenv("WEFT_XE_DEVICE");
    weft_device *device;
    CHECK(weft_device_open("xe", &device) == WEFT_NO_DEVICE ||
          !strstr(weft_device_description(device), name));
    setenv("WEFT_XE_DEVICE", "abacus", 1);
    CHECK_ERROR(weft_device_open("xe", &device), WEFT_NO_DEVICE, "\"abacus\" (WEFT_XE_DEVICE)");
    setenv("WEFT_XE_DEVICE", name, 1);
    CHECK_ERROR(weft_device_open("xe:9", &device), WEFT_NO_DEVICE, "there is no xe:9");
    CHECK_OK(weft_device_open("xe", &device));
    for (int32_t i = 0; i < weft_kernel_count(device); i++)
        CHECK_EQUAL(weft_kernel_unavailable(device, i) != NULL,
                    strncmp(weft_kernel_name(device, i), "dpas", 4) == 0);
}
