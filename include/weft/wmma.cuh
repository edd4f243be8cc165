/* Warp-level tile iterators over WMMA, for people who write their own CUDA kernels. Header-only;
 * needs C++17 and sm_80 or later.
 *
 * A warp owns a tile made of several instruction tiles, held as an array of fragments. An iterator
 * walks row- or column-major memory, global or shared:
 *
 *     role          one load brings            one step moves         tile offset (r, c) moves
 *     a             warp M x instruction K     instruction K columns  r warp Ms, c instruction Ks
 *     b             instruction K x warp N     instruction K rows     r instruction Ks, c warp Ns
 *     accumulator   warp M x warp N            warp M rows            r warp Ms, c warp Ns
 *
 * All offsets are 64-bit and count elements, also those narrower than a byte. The matrix, moved by
 * any element offset, must begin at a multiple of 32 bytes, and its pitch must be a multiple of 16
 * bytes and under 2^32 elements. All lanes of a warp must call together. */
#ifndef WEFT_WMMA_CUH
#define WEFT_WMMA_CUH

#include <mma.h>
#include <type_traits>
#include <weft/layout.h>

namespace weft {

/* The element types that C++ has no name for. The others are half, __nv_bfloat16, double, signed
 * char and unsigned char, and for accumulators float, double and int. */
using tf32 = nvcuda::wmma::precision::tf32; /* stored as float, and rounded by a load */
using s4 = nvcuda::wmma::experimental::precision::s4;
using u4 = nvcuda::wmma::experimental::precision::u4;

template <typename Element>
constexpr bool is_nibble = std::is_same_v<Element, s4> || std::is_same_v<Element, u4>;

/* What a pointer to such elements points to. */
template <typename Element>
using storage =
    std::conditional_t<is_nibble<Element>, unsigned char,
                       std::conditional_t<std::is_same_v<Element, tf32>, float, Element>>;

/* A warp's M x N tile, and the WMMA instruction that it is made of. */
template <int M, int N, int InstructionM, int InstructionN, int InstructionK>
struct warp_shape {
    static_assert(M % InstructionM == 0 && N % InstructionN == 0,
                  "a warp tile is made of whole instruction tiles");
    static constexpr int m = M, n = N;
    static constexpr int instruction_m = InstructionM, instruction_n = InstructionN;
    static constexpr int instruction_k = InstructionK;
};

enum class role { a, b, accumulator };

template <role Role, typename Element, weft_order Order, typename Shape>
class tile_iterator {
    static_assert(!is_nibble<Element> || (Role == role::a) == (Order == WEFT_ROW_MAJOR),
                  "WMMA takes 4-bit elements only with a row-major and b column-major");

    static constexpr bool is_accumulator = Role == role::accumulator;
    static constexpr int fragment_rows =
        Role == role::b ? Shape::instruction_k : Shape::instruction_m;
    static constexpr int fragment_columns =
        Role == role::a ? Shape::instruction_k : Shape::instruction_n;
    using use = std::conditional_t<
        is_accumulator, nvcuda::wmma::accumulator,
        std::conditional_t<Role == role::a, nvcuda::wmma::matrix_a, nvcuda::wmma::matrix_b>>;
    using operand_order = std::conditional_t<Order == WEFT_ROW_MAJOR, nvcuda::wmma::row_major,
                                             nvcuda::wmma::col_major>;
    static constexpr auto memory_order =
        Order == WEFT_ROW_MAJOR ? nvcuda::wmma::mem_row_major : nvcuda::wmma::mem_col_major;

  public:
    /* The extent of one load. */
    static constexpr int rows = Role == role::b ? Shape::instruction_k : Shape::m;
    static constexpr int columns = Role == role::a ? Shape::instruction_k : Shape::n;

    using pointer = std::conditional_t<is_accumulator, storage<Element>, const storage<Element>> *;
    using fragment =
        nvcuda::wmma::fragment<use, Shape::instruction_m, Shape::instruction_n,
                               Shape::instruction_k, Element,
                               std::conditional_t<is_accumulator, void, operand_order>>;
    using fragments = fragment[rows / fragment_rows][columns / fragment_columns];

    __host__ __device__ tile_iterator(pointer origin, int64_t pitch)
        : origin_(origin), layout_(weft_make_pitch_linear(pitch)) {}

    /* Elements from the origin to the current tile. */
    __host__ __device__ int64_t offset() const {
        return offset_;
    }

    __host__ __device__ tile_iterator &add_element_offset(int64_t elements) {
        offset_ += elements;
        return *this;
    }
    __host__ __device__ tile_iterator &operator+=(weft_cell tiles) {
        return add_element_offset(distance(tiles.row * rows, tiles.column * columns));
    }
    __host__ __device__ tile_iterator &operator-=(weft_cell tiles) {
        return *this += weft_cell{-tiles.row, -tiles.column};
    }
    __host__ __device__ tile_iterator &operator++() {
        return *this += step();
    }
    __host__ __device__ tile_iterator &operator--() {
        return *this -= step();
    }

    /* Loads the tile that begins `extra` elements after the current one. */
    __device__ void load(fragments &tile, int64_t extra = 0) const {
        for_each_fragment(tile, extra, [&](fragment &part, pointer at) {
            if constexpr (is_accumulator)
                nvcuda::wmma::load_matrix_sync(part, at, pitch(), memory_order);
            else if (!load_shared_bf16(part, at))
                nvcuda::wmma::load_matrix_sync(part, at, pitch());
            if constexpr (std::is_same_v<Element, tf32>) {
#pragma unroll
                for (int i = 0; i < fragment::num_elements; i++)
                    part.x[i] = nvcuda::wmma::__float_to_tf32(part.x[i]);
            }
        });
    }

    /* WMMA does not say which lane holds which element of a or b, so they cannot be stored. */
    __device__ void store(const fragments &tile, int64_t extra = 0) const {
        static_assert(is_accumulator, "WMMA can store only accumulator fragments");
        for_each_fragment(tile, extra, [&](const fragment &part, pointer at) {
            nvcuda::wmma::store_matrix_sync(at, part, pitch(), memory_order);
        });
    }

  private:
    __host__ __device__ static constexpr weft_cell step() {
        return Role == role::a ? weft_cell{0, 1} : weft_cell{1, 0};
    }
    __host__ __device__ int64_t distance(int64_t row, int64_t column) const {
        return weft_pitch_linear_offset(layout_, weft_order_coord(Order, row, column));
    }
    __device__ unsigned pitch() const {
        return static_cast<unsigned>(layout_.stride);
    }

    /* For bf16 the compiler does not notice that a pointer is to shared memory, and so reads words
     * one by one where it could use ldmatrix. Returns whether this has done the load. */
    __device__ bool load_shared_bf16(fragment &part, pointer at) const {
        if constexpr (std::is_same_v<Element, __nv_bfloat16> && Shape::instruction_m == 16) {
            if (!__isShared(at))
                return false;
            auto *words = reinterpret_cast<unsigned *>(part.x);
#define WEFT_LOAD(form)                                                                            \
    asm volatile("wmma.load." form ".m16n16k16.shared.bf16 {%0, %1, %2, %3}, [%4], %5;"            \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])                  \
                 : "r"(static_cast<unsigned>(__cvta_generic_to_shared(at))), "r"(pitch())          \
                 : "memory")
            if constexpr (Role == role::a && Order == WEFT_ROW_MAJOR)
                WEFT_LOAD("a.sync.aligned.row");
            else if constexpr (Role == role::a)
                WEFT_LOAD("a.sync.aligned.col");
            else if constexpr (Order == WEFT_ROW_MAJOR)
                WEFT_LOAD("b.sync.aligned.row");
            else
                WEFT_LOAD("b.sync.aligned.col");
#undef WEFT_LOAD
            return true;
        }
        return false;
    }

    template <typename Fragments, typename Action>
    __device__ void for_each_fragment(Fragments &tile, int64_t extra, Action action) const {
#pragma unroll
        for (int i = 0; i < rows / fragment_rows; i++)
#pragma unroll
            for (int j = 0; j < columns / fragment_columns; j++) {
                const int64_t at =
                    offset_ + extra + distance(i * fragment_rows, j * fragment_columns);
                action(tile[i][j], origin_ + (is_nibble<Element> ? at / 2 : at));
            }
    }

    pointer origin_;
    weft_pitch_linear layout_;
    int64_t offset_ = 0;
};

template <typename Element, weft_order Order, typename Shape>
using a_iterator = tile_iterator<role::a, Element, Order, Shape>;
template <typename Element, weft_order Order, typename Shape>
using b_iterator = tile_iterator<role::b, Element, Order, Shape>;
template <typename Element, weft_order Order, typename Shape>
using accumulator_iterator = tile_iterator<role::accumulator, Element, Order, Shape>;

template <typename Fragment, int Rows, int Columns>
__device__ void warp_clear(Fragment (&sums)[Rows][Columns]) {
#pragma unroll
    for (int i = 0; i < Rows; i++)
#pragma unroll
        for (int j = 0; j < Columns; j++)
            nvcuda::wmma::fill_fragment(sums[i][j], 0);
}

/* sums += a * b, over one instruction K. */
template <typename Sum, typename A, typename B, int Rows, int Columns>
__device__ void warp_multiply(Sum (&sums)[Rows][Columns], const A (&a)[Rows][1],
                              const B (&b)[1][Columns]) {
#pragma unroll
    for (int i = 0; i < Rows; i++)
#pragma unroll
        for (int j = 0; j < Columns; j++)
            nvcuda::wmma::mma_sync(sums[i][j], a[i][0], b[0][j], sums[i][j]);
}

} // namespace weft

#endif
