/* The one epilogue. It interprets the chain over a patch of sums in registers, so that its cost of
 * dispatch is shared by many values and its code exists once in each kernel. */
#ifndef WEFT_CUDA_EPILOGUE_CUH
#define WEFT_CUDA_EPILOGUE_CUH

#include "cuda/kernels/activations.cuh"
#include "cuda/kernels/routes.cuh"
#include "cuda/kernels/scheduler.cuh"

template <typename T>
DEVICE T value_of(const scalar &value) {
    if constexpr (is_double<T>)
        return value.f64;
    else
        return value.f32;
}

/* One thread's sums: two spans, each of Rows rows by Pairs pairs of adjacent columns. The second
 * span lies further along the same rows; with a gate it is the first one's partner in b's other
 * half, and is spent when the gate closes. Integers says whether the kernel can meet any. */
template <typename T, int Rows, int RowStep, int Pairs, int PairStep, bool Integers = false>
struct patch {
    static constexpr int count = Pairs * Rows * 2;
    using span = T[count];

    span values[2];
    int64_t matrix, row, row_end;
    int64_t column[2]; /* of the output; even */
    bool has_second;

    /* The order is that of a matrix instruction's accumulators. */
    DEVICE static constexpr int index(int pair_index, int row_index) {
        return (pair_index * Rows + row_index) * 2;
    }

    /* From this thread's first row and column; the spans are `width` wide. */
    template <typename Unit>
    DEVICE void place(const epilogue &finish, const Unit &unit, int64_t first_row,
                      int64_t first_column, int width) {
        matrix = unit.matrix;
        row = first_row;
        row_end = unit.row_end;
        column[0] = first_column;
        column[1] = first_column + (finish.gated ? 0 : width);
        has_second = true;
    }

    DEVICE void finish_and_store(const epilogue &finish, int64_t split) {
        begin_chain(finish);
        run_chain(finish);
        store(finish, split);
    }

    /* What comes before the steps. */
    DEVICE void begin_chain(const epilogue &finish) {
        if constexpr (Integers) {
            if (finish.has_zero_points)
                subtract_zero_terms(finish);
            if (finish.integer_sums && finish.c.type != WEFT_S32)
                map([](float bits) { return __int2float_rn(__float_as_int(bits)); });
        }
        if (value_of<T>(finish.alpha) != 1)
            scale(value_of<T>(finish.alpha));
    }

    DEVICE void run_chain(const epilogue &finish, int first_step = 0) {
        NO_UNROLL
        for (int i = first_step; i < finish.step_count; i++) {
            const chain_step &step = finish.steps[i];
            if (step.kind >= WEFT_OP_ADD_OUTPUT && step.kind <= WEFT_OP_MAX) {
                combine(finish, step);
                continue;
            }
            has_second &= !step.closes_gate;
            transform(step);
            if (step.closes_gate) {
                UNROLL
                for (int j = 0; j < count; j++)
                    values[0][j] *= values[1][j];
            }
        }
    }

    /* Straight from registers, to an output of any strides. */
    DEVICE void store(const epilogue &finish, int64_t split) const {
        const view &c = finish.c;
        const int64_t origin =
            batch_offset(finish.batch, c.batch_stride, matrix) + split * finish.split_stride;
        int64_t rows[Rows];
        UNROLL
        for (int r = 0; r < Rows; r++)
            rows[r] = row_in_c(finish, row + r * RowStep, row_end);
        with_output_type<T, Integers>(c.type, [&](auto element) {
            auto *data = reinterpret_cast<decltype(element) *>(c.data) + origin;
            for_each_span([&](int s) {
                UNROLL
                for (int r = 0; r < Rows; r++)
                    if (rows[r] != SKIPPED)
                        store_row(c, data + rows[r] * c.row_stride + column[s] * c.column_stride,
                                  finish.n - column[s], &values[s][index(0, r)]);
            });
        });
    }

  private:
    static constexpr bool adjacent = Pairs > 1 && PairStep == 2;

    /* `left` columns remain from `at` on. */
    template <typename Element>
    DEVICE static void store_row(const view &c, Element *at, int64_t left, const T *sums) {
        constexpr int bytes = Pairs * sizeof(pair<Element>);
        struct alignas(adjacent && bytes < VECTOR_BYTES ? bytes : VECTOR_BYTES) vector {
            pair<Element> pairs[Pairs];
        } all;
        UNROLL
        for (int p = 0; p < Pairs; p++)
            all.pairs[p] = {convert<Element>(sums[index(p, 0)]),
                            convert<Element>(sums[index(p, 0) + 1])};
        if (adjacent && c.column_stride == 1 && left >= 2 * Pairs &&
            reinterpret_cast<uintptr_t>(at) % alignof(vector) == 0) {
            *reinterpret_cast<vector *>(at) = all;
            return;
        }
        UNROLL
        for (int p = 0; p < Pairs; p++, at += PairStep * c.column_stride, left -= PairStep) {
            if (!adjacent && c.paired && left > 1) {
                *reinterpret_cast<pair<Element> *>(at) = all.pairs[p];
                continue;
            }
            if (left > 0)
                *at = all.pairs[p].first;
            if (left > 1)
                at[c.column_stride] = all.pairs[p].second;
        }
    }

    DEVICE void scale(T factor) {
        map([=](T x) { return rounded_product(factor, x); });
    }

    DEVICE void subtract_zero_terms(const epilogue &finish) {
        const auto terms = [&](const view &side) {
            return reinterpret_cast<const uint2 *>(side.data) +
                   batch_offset(finish.batch, side.batch_stride, matrix);
        };
        const uint2 *of_rows = terms(finish.zero_terms[0]),
                    *of_columns = terms(finish.zero_terms[1]);
        uint2 y[Rows];
        UNROLL
        for (int r = 0; r < Rows; r++)
            y[r] = of_rows[min(row + r * RowStep, row_end - 1)];
        for_each_span([&](int s) {
            const uint2 *first = of_columns + column[s] + (s && finish.gated ? finish.n : 0);
            const int left = clamp_to(finish.n - column[s], INT32_MAX);
            UNROLL
            for (int i = 0; i < 2 * Pairs; i++) {
                const int at = i / 2 * PairStep + i % 2;
                const uint2 x = at < left ? first[at] : uint2{};
                UNROLL
                for (int r = 0; r < Rows; r++) {
                    float &bits = values[s][index(i / 2, r) + i % 2];
                    bits = __uint_as_float(__float_as_uint(bits) - y[r].x * x.x - y[r].y * x.y);
                }
            }
        });
    }

    template <typename Action>
    DEVICE void for_each_span(Action action) const {
        action(0);
        if (has_second)
            action(1);
    }

    template <typename Action>
    DEVICE static void for_each_pair(Action action) {
        UNROLL
        for (int p = 0; p < Pairs; p++) {
            UNROLL
            for (int r = 0; r < Rows; r++)
                action(p, r);
        }
    }

    template <typename Function>
    DEVICE void map(Function function) {
        for_each_span([&](int s) {
            UNROLL
            for (int i = 0; i < count; i++)
                values[s][i] = function(values[s][i]);
        });
    }

    template <typename Function>
    DEVICE static void zip(span &sums, const span &others, Function function) {
        UNROLL
        for (int i = 0; i < count; i++)
            sums[i] = function(sums[i], others[i]);
    }

    DEVICE void transform(const chain_step &step) {
        const T first = value_of<T>(step.value[0]), second = value_of<T>(step.value[1]);
        switch (step.kind) {
        case WEFT_OP_SCALE:
            return scale(first);
        case WEFT_OP_RELU:
            return map([](T x) { return max_or_nan(x, T{0}); });
        case WEFT_OP_LEAKY_RELU:
            return map([=](T x) { return x < 0 ? first * x : x; });
        case WEFT_OP_CLAMP:
            return map([=](T x) { return min_or_nan(max_or_nan(x, first), second); });
        case WEFT_OP_GELU:
            return for_each_span([&](int s) {
                constexpr int group = count < 8 ? count : 8;
                UNROLL
                for (int i = 0; i < count; i += group)
                    gelu<group>(values[s] + i);
            });
        case WEFT_OP_GELU_TANH:
            return map([](T x) { return gelu_tanh(x); });
        case WEFT_OP_SILU:
            return map([](T x) { return silu(x); });
        case WEFT_OP_SIGMOID:
            return map([](T x) { return sigmoid(x); });
        default:
            return map([](T x) { return hyperbolic_tangent(x); });
        }
    }

    DEVICE void combine(const epilogue &finish, const chain_step &step) {
        const view &tensor = step.tensor;
        const int64_t origin = batch_offset(finish.batch, tensor.batch_stride, matrix);
        int64_t starts[Rows];
        UNROLL
        for (int r = 0; r < Rows; r++)
            starts[r] = origin + max(row_in_c(finish, row + r * RowStep, row_end), int64_t{0}) *
                                     tensor.row_stride;
        const T weight = value_of<T>(step.value[0]); /* 1 for a plain addition */
        for_each_span([&](int s) {
            span others;
            load(finish, tensor, starts, column[s], s && finish.gated ? finish.n : 0, others);
            if (step.kind <= WEFT_OP_ADD)
                zip(values[s], others, [=](T x, T y) { return fma(weight, y, x); });
            else if (step.kind == WEFT_OP_MUL)
                zip(values[s], others, [](T x, T y) { return x * y; });
            else if (step.kind == WEFT_OP_MIN)
                zip(values[s], others, [](T x, T y) { return min_or_nan(x, y); });
            else
                zip(values[s], others, [](T x, T y) { return max_or_nan(x, y); });
        });
    }

    /* The span that begins at output column `first`, which in the tensor is `shift` further on.
     * Positions beyond the output get the values of others, and are never stored. */
    DEVICE void load(const epilogue &finish, const view &tensor, const int64_t *starts,
                     int64_t first, int64_t shift, span &others) const {
        if (Pairs > 1 && tensor.column_stride == 0) {
            T of_rows[Rows];
            load_elements(tensor, starts, 0, of_rows);
            for_each_pair(
                [&](int p, int r) { others[index(p, r)] = others[index(p, r) + 1] = of_rows[r]; });
        } else if (tensor.paired && first + (Pairs - 1) * PairStep + 1 < finish.n) {
            with_type<T>(tensor.type, [&](auto element) {
                using Element = decltype(element);
                const Element *data =
                    reinterpret_cast<const Element *>(tensor.data) + first + shift;
                for_each_pair([&](int p, int r) {
                    const auto both =
                        *reinterpret_cast<const pair<Element> *>(data + starts[r] + p * PairStep);
                    others[index(p, r)] = convert<T>(both.first);
                    others[index(p, r) + 1] = convert<T>(both.second);
                });
            });
        } else {
            /* A loop through local memory: unrolled, this rare path would spill the common ones. */
            T gathered[2 * Pairs][Rows];
            _Pragma("unroll 2") for (int i = 0; i < 2 * Pairs; i++) load_elements(
                tensor, starts, shift + min(first + i / 2 * PairStep + i % 2, finish.n - 1),
                gathered[i]);
            for_each_pair([&](int p, int r) {
                others[index(p, r)] = gathered[2 * p][r];
                others[index(p, r) + 1] = gathered[2 * p + 1][r];
            });
        }
    }

    DEVICE static void load_elements(const view &tensor, const int64_t *starts, int64_t x,
                                     T (&of_rows)[Rows]) {
        with_output_type<T, Integers>(tensor.type, [&](auto element) {
            const auto *data =
                reinterpret_cast<const decltype(element) *>(tensor.data) + x * tensor.column_stride;
            UNROLL
            for (int r = 0; r < Rows; r++)
                of_rows[r] = convert<T>(data[starts[r]]);
        });
    }
};

/* The width of every tile that is finished from shared memory: a warp holds one pair a lane in each
 * of two spans, so that its accesses are contiguous. */
constexpr int TILE_COLUMNS = 4 * WARP;

/* Finishes Rows rows of TILE_COLUMNS sums. `sum(r, span)` gives this lane's pair. */
template <typename T, int Rows, bool Integers = false, typename Source>
DEVICE void finish_rows(const epilogue &finish, const work_unit &unit, int64_t row, Source sum) {
    patch<T, Rows, 1, 1, 0, Integers> sums;
    sums.place(finish, unit, row, unit.column + 2 * lane_index(), TILE_COLUMNS / 2);
    UNROLL
    for (int i = 0; i < 2 * Rows; i++) {
        const pair<T> both = sum(i / 2, i % 2);
        sums.values[i % 2][sums.index(0, i / 2)] = both.first;
        sums.values[i % 2][sums.index(0, i / 2) + 1] = both.second;
    }
    sums.finish_and_store(finish, unit.split);
}

/* The whole block finishes a row-major tile of sums in shared memory, which is free on return. */
template <typename T>
DEVICE void finish_tile(const epilogue &finish, const work_unit &unit, const T *tile, int rows,
                        int pitch) {
    constexpr int batch = 16 / sizeof(T); /* rows at a time */
    __syncthreads();
    rows = clamp_to(unit.row_end - unit.row, rows);
    NO_UNROLL
    for (int row = warp_index() * batch; row < rows; row += blockDim.x / WARP * batch)
        finish_rows<T, batch>(finish, unit, unit.row + row, [&](int r, int span) {
            return reinterpret_cast<const pair<T> *>(tile +
                                                     (row + r) * pitch)[span * WARP + lane_index()];
        });
    __syncthreads();
}

#endif
