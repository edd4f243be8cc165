/* Which views of one piece of memory may meet in a call, and views that are very far apart. */
#include <sys/mman.h>

#include "fixtures.h"
#include "support/random.h"

enum { PLACES = 256, MIDDLE = PLACES / 2 };

static float memory[PLACES], elsewhere[PLACES];

static weft_tensor view(int64_t offset, int64_t rows, int64_t columns, int64_t row_stride,
                        int64_t column_stride) {
    return (weft_tensor){memory, offset, WEFT_F32, 2, {rows, columns}, {row_stride, column_stride},
                         NULL};
}

static weft_tensor random_view(rng *r, int64_t rows, int64_t columns) {
    const int64_t offset = MIDDLE + random_between(r, -12, 12);
    const int64_t row_stride = random_between(r, -9, 9);
    return view(offset, rows, columns, row_stride, random_between(r, -9, 9));
}

/* Marks a view's places, and says whether any was marked before. */
static bool mark(const weft_tensor *x, const bool *before, bool *marks) {
    bool collides = false;
    for (int64_t i = 0; i < x->shape[0]; i++) {
        for (int64_t j = 0; j < x->shape[1]; j++) {
            const int64_t place = x->offset + i * x->stride[0] + j * x->stride[1];
            collides |= before[place];
            marks[place] = true;
        }
    }
    return collides;
}

/* Views this small are cheap to decide, so the answer must be exact in both directions. */
TEST(overlap_is_refused_exactly_when_elements_are_shared) {
    const weft_tensor whole = weft_vector(memory, WEFT_F32, PLACES);
    rng r = {1};
    int32_t refused = 0, accepted = 0;
    for (int32_t i = 0; i < 4000; i++) {
        const int64_t m = 1 + i % 4, n = 1 + i / 4 % 4, k = 1 + i / 16 % 3;
        const bool shares_with_a = one_in(&r, 2);
        const weft_tensor c = random_view(&r, m, n);
        const weft_tensor a =
            shares_with_a ? random_view(&r, m, k) : weft_matrix(elsewhere, WEFT_F32, m, k);
        const weft_tensor b =
            shares_with_a ? weft_matrix(elsewhere, WEFT_F32, k, n) : random_view(&r, k, n);
        bool of_c[PLACES] = {false}, of_input[PLACES];
        const bool with_itself = mark(&c, of_c, of_c);
        const bool with_input = mark(shares_with_a ? &a : &b, of_c, of_input);

        set_all(&whole, UNTOUCHED);
        const weft_status status = weft_matmul(&a, &b, &c, NULL);
        if (with_itself || with_input) {
            const char *other = !with_input     ? "itself"
                                : shares_with_a ? "overlaps a"
                                                : "overlaps b";
            CHECK_ERROR(status, WEFT_INVALID, "c overlaps", with_itself && with_input ? "" : other);
            CHECK(all_equal(&whole, UNTOUCHED));
            refused++;
        } else {
            CHECK_OK(status);
            accepted++;
        }
    }
    CHECK(refused > 500 && accepted > 500);
}

/* Small products without offsets are judged by the shortcut, which has rules of its own. */
TEST(overlap_among_blocks_of_one_matrix_is_exact_without_offsets) {
    enum { PITCH = 5, PLACINGS = 8 * PITCH };
    for (int32_t i = 0; i < 6 * PLACINGS; i++) {
        const int64_t k = 1 + i / PLACINGS % 3, offset = MIDDLE - PLACINGS / 2 + i % PLACINGS;
        weft_tensor a =
            i < 3 * PLACINGS ? view(offset, 2, k, PITCH, 1) : view(offset, 2, k, 1, PITCH);
        weft_tensor c = view(MIDDLE, 2, 2, PITCH, 1);
        const weft_tensor b = weft_matrix(elsewhere, WEFT_F32, k, 2);
        bool of_c[PLACES] = {false}, of_a[PLACES];
        mark(&c, of_c, of_c);
        const bool overlaps = mark(&a, of_c, of_a);
        a.data = memory + a.offset, c.data = memory + c.offset;
        a.offset = c.offset = 0;
        CHECK_EQUAL(weft_matmul(&a, &b, &c, NULL), overlaps ? WEFT_INVALID : WEFT_OK);
    }
}

TEST(overlap_is_seen_through_other_pointers_and_types) {
    const weft_tensor b = weft_matrix(elsewhere, WEFT_F32, 4, 4), c = view(16, 4, 4, 4, 1);
    weft_tensor a = weft_matrix(memory + 31, WEFT_F32, 4, 4);
    CHECK_ERROR(weft_matmul(&a, &b, &c, NULL), WEFT_INVALID, "c overlaps a");
    a = weft_matrix((char *)(memory + 32) - 2, WEFT_BF16, 4, 4);
    CHECK_ERROR(weft_matmul(&a, &b, &c, NULL), WEFT_INVALID, "c overlaps a");
    a.offset = 1;
    CHECK_OK(weft_matmul(&a, &b, &c, NULL));
}

TEST(one_shared_byte_is_an_overlap) {
    const weft_tensor b = weft_matrix(elsewhere, WEFT_S8, 1, 2), c = view(16, 1, 2, 2, 1);
    for (int32_t byte = -2; byte < 10; byte++) {
        const weft_tensor a = weft_matrix((char *)(memory + 16) + byte, WEFT_U8, 1, 1);
        CHECK_EQUAL(weft_matmul(&a, &b, &c, NULL), byte >= 0 && byte < 8 ? WEFT_INVALID : WEFT_OK);
    }
}

TEST(inputs_may_overlap_each_other) {
    const weft_tensor a = view(0, 4, 4, 4, 1), b = weft_transposed(a);
    const weft_tensor c = weft_matrix(elsewhere, WEFT_F32, 4, 4);
    set_all(&a, 2);
    CHECK_OK(weft_matmul(&a, &b, &c, NULL));
    CHECK(all_equal(&c, 16));
}

TEST(an_operand_may_be_the_output_but_not_part_of_it) {
    const weft_tensor input = weft_matrix(elsewhere, WEFT_F32, 4, 4), c = view(0, 4, 4, 4, 1);
    weft_tensor operand = c;
    const weft_op op = weft_mul(&operand);
    const weft_options options = {.size = sizeof options, .ops = &op, .op_count = 1};
    set_all(&input, 1);
    set_all(&c, 3);
    CHECK_OK(weft_matmul(&input, &input, &c, &options));
    CHECK(all_equal(&c, 12));

    const weft_tensor parts[] = {view(1, 4, 4, 4, 1), weft_transposed(c), view(0, 1, 4, 4, 1)};
    for (int32_t i = 0; i < COUNT_OF(parts); i++) {
        operand = parts[i];
        CHECK_ERROR(weft_matmul(&input, &input, &c, &options), WEFT_INVALID, "c overlaps ops[0]");
        CHECK(all_equal(&c, 12));
    }
}

/* Every row of a, b and c lies on its own page, and the last ones beyond 2^32 elements. */
TEST(offsets_are_64_bits_wide) {
    enum { SIZE = 20 };
    const int64_t pitch = INT64_C(1) << 28;
    const size_t bytes = SIZE * pitch * sizeof(float);
    float *far = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (far == MAP_FAILED)
        skip_test("the address space is too small");
    weft_tensor x[3];
    for (int64_t i = 0; i < 3; i++) {
        x[i] = view(i * SIZE, SIZE, SIZE, pitch, 1);
        x[i].data = far;
    }
    for (int32_t kernel = 0; kernel < weft_kernel_count(NULL); kernel++) {
        for (int64_t row = 0; row < SIZE; row++)
            for (int64_t i = 0; i < 3 * (int64_t)SIZE; i++)
                far[row * pitch + i] = (float)(row + 1);
        const weft_options options = {sizeof options, .kernel = weft_kernel_name(NULL, kernel)};
        const weft_status status = weft_matmul(&x[0], &x[1], &x[2], &options);
        if (status == WEFT_UNSUPPORTED)
            continue;
        CHECK_OK(status);
        for (int64_t row = 0; row < SIZE; row++)
            for (int64_t i = 0; i < SIZE; i++)
                CHECK_EQUAL(far[x[2].offset + row * pitch + i], (row + 1) * SIZE * (SIZE + 1) / 2);
    }
    munmap(far, bytes);
}
