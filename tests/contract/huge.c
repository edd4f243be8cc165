/* Operands of more than 2^31 elements. Inputs are zeros that take no memory, but for a few lines,
 * and all but the end of an output is one window of memory, mapped again and again. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fixtures.h"
#include "support/number.h"

/* LONG x SHORT is 2^31 elements and one window more. */
enum { SHORT = 1024, WINDOW_ROWS = 1024, LONG = (1 << 21) + WINDOW_ROWS };

typedef struct kind {
    weft_type input;
    bool is_quantized;
} kind;

static const kind kinds[] = {
    {WEFT_F32, false}, {WEFT_BF16, false}, {WEFT_S8, false}, {WEFT_F32, true}};

static size_t byte_count(const weft_tensor *x) {
    return (size_t)(x->shape[0] * x->shape[1]) * element_size(x->type);
}

static weft_tensor zeros(weft_type type, int64_t rows, int64_t columns) {
    weft_tensor x = weft_matrix(NULL, type, rows, columns);
    x.data = mmap(NULL, byte_count(&x), PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (x.data == MAP_FAILED)
        skip_test("the system refuses a sparse mapping of some gigabytes");
    madvise(x.data, byte_count(&x), MADV_HUGEPAGE); /* fewer faults */
    return x;
}

static weft_tensor filled(weft_type type, int64_t rows, int64_t columns, double value) {
    const weft_tensor x = zeros(type, rows, columns);
    set_all(&x, value);
    return x;
}

/* The first line, those on both sides of element 2^31, and the last. */
static const int64_t marked[] = {0, (1 << 21) - 1, 1 << 21, LONG - 1};

static weft_tensor marked_lines(weft_type type) {
    const weft_tensor x = zeros(type, LONG, SHORT);
    for (int32_t mark = 0; mark < COUNT_OF(marked); mark++)
        for (int64_t i = 0; i < SHORT; i++)
            store_element(type, x.data, marked[mark] * SHORT + i, mark + 1);
    return x;
}

static void check_marks(const weft_tensor *c) {
    const float *sums = c->data;
    for (int64_t line = 0, mark = 0; line < LONG; line++)
        CHECK(sums[line] == (line == marked[mark] ? (float)(++mark * SHORT) : 0));
}

/* Quantised weights are imported from s8 codes, with a scale of 1. */
static weft_type weight_type(kind k) {
    return k.is_quantized ? WEFT_S8 : k.input;
}

/* On one thread, as threads would meet in an output's window. Unmaps the inputs. */
static void multiply(kind k, weft_tensor a, weft_tensor b, const weft_tensor *c) {
    const weft_options options = {sizeof options, .threads = 1};
    const weft_tensor scale = weft_vector(&(const float){1}, WEFT_F32, 1);
    const weft_quantized codes = {sizeof codes, WEFT_ENCODING_INT8, .codes = &b, .scales = &scale};
    weft_tensor packed = {0};
    if (k.is_quantized)
        CHECK_OK(weft_import(&codes, NULL, &packed));
    CHECK_OK(weft_matmul(&a, k.is_quantized ? &packed : &b, c, &options));
    weft_pack_free(&packed);
    munmap(a.data, byte_count(&a));
    munmap(b.data, byte_count(&b));
}

TEST(a_may_pass_2_to_the_31_elements) {
    for (const kind *k = kinds; k < kinds + COUNT_OF(kinds); k++) {
        const weft_tensor c = filled(WEFT_F32, LONG, 1, UNTOUCHED);
        multiply(*k, marked_lines(k->input), filled(weight_type(*k), SHORT, 1, 1), &c);
        check_marks(&c);
    }
}

/* The quantised weights do take their 2 GB. */
TEST(b_may_pass_2_to_the_31_elements) {
    for (const kind *k = kinds; k < kinds + COUNT_OF(kinds); k++) {
        const weft_tensor c = filled(WEFT_F32, 1, LONG, UNTOUCHED);
        multiply(*k, filled(k->input, 1, SHORT, 1), weft_transposed(marked_lines(weight_type(*k))),
                 &c);
        check_marks(&c);
    }
}

TEST(k_may_pass_2_to_the_31) {
    for (const kind *k = kinds; k < kinds + COUNT_OF(kinds) && !k->is_quantized; k++) {
        const weft_tensor a =
            weft_matrix(marked_lines(k->input).data, k->input, 1, (int64_t)LONG * SHORT);
        const weft_tensor c = filled(WEFT_F32, 1, 1, UNTOUCHED);
        multiply(*k, a, weft_transposed(a), &c);
        CHECK(all_equal(&c, (1 + 4 + 9 + 16) * SHORT));
    }
}

static weft_tensor windowed_output(void) {
    const weft_tensor c = zeros(WEFT_F32, LONG, SHORT);
    const size_t window = sizeof(float) * WINDOW_ROWS * SHORT;
    const int memory = memfd_create("window", 0);
    CHECK(memory >= 0 && ftruncate(memory, (off_t)window) == 0);
    for (size_t at = 0; at + window < byte_count(&c); at += window)
        CHECK(mmap((char *)c.data + at, window, PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_FIXED | MAP_POPULATE, memory, 0) != MAP_FAILED);
    close(memory);
    return c;
}

TEST(c_may_pass_2_to_the_31_elements) {
    const weft_tensor c = windowed_output();
    const weft_tensor first = weft_matrix(c.data, WEFT_F32, WINDOW_ROWS, SHORT);
    const weft_tensor last =
        weft_matrix((float *)c.data + ((int64_t)1 << 31), WEFT_F32, WINDOW_ROWS, SHORT);
    for (const kind *k = kinds; k < kinds + COUNT_OF(kinds); k++) {
        const weft_tensor a = filled(k->input, LONG, 1, 2);
        for (int64_t row = LONG - WINDOW_ROWS; row < LONG; row++)
            store_element(a.type, a.data, row, 5);
        set_all(&first, UNTOUCHED);
        set_all(&last, UNTOUCHED);
        multiply(*k, a, filled(weight_type(*k), 1, SHORT, 3), &c);
        CHECK(all_equal(&first, 6) && all_equal(&last, 15));
    }
}
