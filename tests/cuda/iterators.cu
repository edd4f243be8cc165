/* weft/wmma.cuh, and weft/layout.h in device code. */
#include "support.cuh"

#include <weft/wmma.cuh>

namespace {

constexpr weft_order ROWS = WEFT_ROW_MAJOR, COLUMNS = WEFT_COLUMN_MAJOR;

/* An element type with its sums. Its warp tile is not square, so that M and N cannot be confused.
 */
template <typename Element, typename Sum, int M, int N, int K>
struct kind {
    using element = Element;
    using sum = Sum;
    using shape = weft::warp_shape<2 * M, 4 * N, M, N, K>;
    static constexpr int bits = weft::is_nibble<Element> ? 4 : 8 * sizeof(weft::storage<Element>);
    static constexpr bool is_unsigned =
        std::is_same_v<Element, weft::u4> || std::is_unsigned_v<Element>;
};

template <typename Kind, weft_order A, weft_order B, weft_order C>
struct arrangement : Kind {
    using a = weft::a_iterator<typename Kind::element, A, typename Kind::shape>;
    using b = weft::b_iterator<typename Kind::element, B, typename Kind::shape>;
    using c = weft::accumulator_iterator<typename Kind::sum, C, typename Kind::shape>;
    static constexpr weft_order a_order = A, b_order = B, c_order = C;
};

/* Each role in each order that WMMA has. */
template <typename Kind, typename Action>
void for_each_order(Action action) {
    action(arrangement<Kind, ROWS, COLUMNS, ROWS>());
    if constexpr (Kind::bits == 4)
        action(arrangement<Kind, ROWS, COLUMNS, COLUMNS>());
    else
        action(arrangement<Kind, COLUMNS, ROWS, COLUMNS>());
}

template <typename Action>
void for_each_arrangement(Action action) {
    for_each_order<kind<half, float, 16, 16, 16>>(action);
    for_each_order<kind<half, float, 32, 8, 16>>(action);
    for_each_order<kind<__nv_bfloat16, float, 16, 16, 16>>(action);
    for_each_order<kind<weft::tf32, float, 16, 16, 8>>(action);
    for_each_order<kind<double, double, 8, 8, 4>>(action);
    for_each_order<kind<signed char, int, 16, 16, 16>>(action);
    for_each_order<kind<unsigned char, int, 16, 16, 16>>(action);
    for_each_order<kind<weft::s4, int, 8, 8, 32>>(action);
    for_each_order<kind<weft::u4, int, 8, 8, 32>>(action);
}

/* `tile` and `step` are what the iterator should move by, in rows and columns. */
template <typename Iterator>
void check_moves(weft_order order, weft_cell tile, weft_cell step) {
    for (const int64_t pitch : {int64_t{256}, int64_t{1} << 31}) {
        const auto at = [&](int64_t row, int64_t column) {
            return order == ROWS ? row * pitch + column : column * pitch + row;
        };
        Iterator iterator(nullptr, pitch);
        CHECK_EQUAL((++iterator).offset(), at(step.row, step.column));
        CHECK_EQUAL((--iterator).offset(), 0);
        CHECK_EQUAL((--iterator).offset(), -at(step.row, step.column));
        CHECK_EQUAL((++iterator).offset(), 0);
        CHECK_EQUAL((iterator += {3, 5}).offset(), at(3 * tile.row, 5 * tile.column));
        CHECK_EQUAL((iterator -= {4, 2}).offset(), at(-tile.row, 3 * tile.column));
        CHECK_EQUAL(iterator.add_element_offset(7).offset(), at(-tile.row, 3 * tile.column) + 7);
    }
}

/* The product is two warp tiles down and across, and STEPS instructions deep. */
constexpr int STEPS = 4;

struct matrix {
    void *data;
    int64_t pitch;
};

__host__ __device__ int entry(int64_t row, int64_t column, int salt, bool is_unsigned) {
    const int bits = (row * 7 + column * 3 + row * column / 5 + salt) % 16;
    return is_unsigned ? bits : bits - 8;
}

template <typename Element>
__device__ void set_element(void *data, int64_t offset, int value) {
    if constexpr (weft::is_nibble<Element>) {
        const unsigned char nibble = value & 15;
        weft_copy_element(static_cast<unsigned char *>(data), offset, &nibble, 0, 4);
    } else if constexpr (sizeof(weft::storage<Element>) == 1) {
        static_cast<Element *>(data)[offset] = value;
    } else {
        static_cast<weft::storage<Element> *>(data)[offset] = static_cast<float>(value);
    }
}

template <typename Kind, typename Element>
__device__ void fill(matrix x, weft_order order, int rows, int columns, int salt) {
    const weft_layout layout = weft_interleaved(order, 1, x.pitch);
    for (int i = 0; threadIdx.x == 0 && i < rows * columns; i++)
        set_element<Element>(x.data, weft_layout_offset(layout, i / columns, i % columns),
                             entry(i / columns, i % columns, salt, Kind::is_unsigned));
    __syncwarp();
}

/* c += a b for one warp tile. K is walked forwards for a's first half and backwards for the rest.
 */
template <typename X>
__device__ void multiply_tile(matrix a_in, matrix b_in, matrix c_in, int64_t row, int64_t column) {
    typename X::a a(static_cast<typename X::a::pointer>(a_in.data), a_in.pitch);
    typename X::b b(static_cast<typename X::b::pointer>(b_in.data), b_in.pitch);
    typename X::c c(static_cast<typename X::c::pointer>(c_in.data), c_in.pitch);
    typename X::a::fragments a_part;
    typename X::b::fragments b_part;
    typename X::c::fragments sums;
    a += {row, 0};
    b += {0, column};
    c += {row, column};
    c.load(sums);
    for (int step = 0; step < STEPS / 2; step++, ++a, ++b) {
        a.load(a_part);
        b.load(b_part);
        weft::warp_multiply(sums, a_part, b_part);
    }
    a += {0, STEPS / 2};
    b += {STEPS / 2, 0};
    for (int step = 0; step < STEPS / 2; step++) {
        (--a).load(a_part);
        const int64_t before = b.offset(), back = (--b).offset() - before;
        (++b).load(b_part, back);
        b.add_element_offset(back);
        weft::warp_multiply(sums, a_part, b_part);
    }
    const int64_t here = c.offset();
    ++c;
    c.store(sums, here - c.offset());
}

template <typename X, bool Shared>
__global__ void multiply(matrix a, matrix b, matrix c, int *wrong) {
    using shape = typename X::shape;
    constexpr int m = 2 * shape::m, n = 2 * shape::n, k = STEPS * shape::instruction_k;
    __shared__ __align__(32) char memory[2][(m > n ? m : n) * k * X::bits / 8];
    if (Shared) {
        a = {memory[0], X::a_order == ROWS ? k : m};
        b = {memory[1], X::b_order == ROWS ? n : k};
    }
    fill<X, typename X::element>(a, X::a_order, m, k, 1);
    fill<X, typename X::element>(b, X::b_order, k, n, 2);
    fill<X, typename X::sum>(c, X::c_order, m, n, 3);
#pragma unroll 1
    for (int tile = 0; tile < 4; tile++)
        multiply_tile<X>(a, b, c, tile / 2, tile % 2);
    __syncwarp();
    for (int i = threadIdx.x; i < m * n; i += warpSize) {
        const int64_t row = i / n, column = i % n;
        int expected = entry(row, column, 3, X::is_unsigned);
#pragma unroll 1
        for (int j = 0; j < k; j++)
            expected += entry(row, j, 1, X::is_unsigned) * entry(j, column, 2, X::is_unsigned);
        const int64_t at = X::c_order == ROWS ? row * c.pitch + column : column * c.pitch + row;
        atomicAdd(wrong, static_cast<typename X::sum *>(c.data)[at] != expected);
    }
}

/* No matrix here has fewer than 16 lines, so a pitch of `span` / 15 reaches at least `span`. */
template <bool Shared>
void check_products(int64_t span) {
    need_gpu();
    constexpr int most_lines = 128, spare_lines = 1;
    size_t available = 0, total = 0;
    const int64_t pitch_bytes = (span / 15 + 1023) / 1024 * 1024;
    const size_t bytes = (most_lines + spare_lines) * pitch_bytes;
    CHECK_CUDA(cudaMemGetInfo(&available, &total));
    if (bytes > available)
        skip_test("the GPU has too little memory");
    const device_array<char> memory(bytes);
    const device_array<int> wrong(std::vector<int>{0});
    for_each_arrangement([&](auto x) {
        using X = decltype(x);
        /* The three matrices interleave, each in its own kilobyte of every line. */
        const int64_t pitch = pitch_bytes * 8 / X::bits;
        multiply<X, Shared><<<1, 32>>>(
            {memory.data(), pitch}, {memory.data() + 1024, pitch},
            {memory.data() + 2048, pitch_bytes / int64_t{sizeof(typename X::sum)}}, wrong.data());
        if (wrong.download()[0])
            FAIL("%s", __PRETTY_FUNCTION__);
    });
}

__global__ void interleave(unsigned char *to, const unsigned char *from) {
    constexpr weft_coord extent = weft_coord{2, 4} * weft_coord{3, 1} / weft_coord{2, 1};
    static_assert(extent == weft_coord{3, 4});
    weft_layout_copy(to, weft_layout_packed(ROWS, 2, extent.strided, extent.contiguous), from,
                     weft_row_major(extent.contiguous), extent.strided, extent.contiguous, 8);
    const weft_layout far = weft_column_major(int64_t{1} << 33);
    const weft_cell cell = weft_layout_cell(far, weft_layout_offset(far, from[5], from[7]));
    to[12] = cell.row;
    to[13] = cell.column;
}

/* One row of 12 bytes, there and back. */
__global__ void reorder(unsigned char *to, const unsigned char *from) {
    static_assert(weft_restored_column(weft_reordered_column(77, 64), 64) == 77);
    const weft_layout row = weft_row_major(0);
    weft_reorder_columns(to, row, from, row, 1, 12, 8, 16);
    weft_restore_columns(to + 16, row, to, row, 1, 12, 8, 16);
}

} // namespace

TEST(steps_and_tile_offsets_move_as_documented_and_back) {
    for_each_arrangement([](auto x) {
        using X = decltype(x);
        constexpr int m = X::shape::m, n = X::shape::n, k = X::shape::instruction_k;
        check_moves<typename X::a>(X::a_order, {m, k}, {0, k});
        check_moves<typename X::b>(X::b_order, {k, n}, {k, 0});
        check_moves<typename X::c>(X::c_order, {m, n}, {m, 0});
    });
}

TEST(iterators_multiply_from_global_memory) {
    check_products<false>(1 << 16);
}

TEST(iterators_multiply_from_shared_memory) {
    check_products<true>(1 << 16);
}

TEST(iterators_multiply_beyond_2_to_the_31_bytes) {
    check_products<false>(int64_t{1} << 31);
}

TEST(layouts_work_in_device_code) {
    need_gpu();
    const device_array<unsigned char> from({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}), to(14);
    interleave<<<1, 1>>>(to.data(), from.data());
    const std::vector<unsigned char> expected = {0, 3, 1, 4, 2, 5, 6, 9, 7, 10, 8, 11, 5, 7};
    CHECK(to.download() == expected);
}

TEST(columns_are_reordered_in_device_code) {
    need_gpu();
    const device_array<unsigned char> from({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}),
        to(std::vector<unsigned char>(28, 99));
    reorder<<<1, 1>>>(to.data(), from.data());
    const std::vector<unsigned char> expected = {1, 2, 5, 6, 9, 10, 0, 0, 3, 4, 7, 8,  11, 12,
                                                 0, 0, 1, 2, 3, 4,  5, 6, 7, 8, 9, 10, 11, 12};
    CHECK(to.download() == expected);
}
