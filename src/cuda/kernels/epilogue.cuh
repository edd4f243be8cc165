/* The one epilogue. It interprets the chain over a patch of sums in registers, so that its cost of
 * dispatch is shared by many values and its code exists once in each kernel. */
#ifndef WEFT_CUDA_EPILOGUE_CUH
#define WEFT_CUDA_EPILOGUE_CUH

#include "cuda/kernels/activations.cuh"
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
 * half, and is spent when the gate closes. */
template <typename T, int Rows, int RowStep, int Pairs, int PairStep>
struct patch {
    static constexpr int count = Pairs * Rows * 2;
    using span = T[count];

    span values[2];
    int64_t matrix, row;
    int64_t column[2]; /* of the output; even */
    bool has_second;

    /* The order is that of a matrix instruction's accumulators. */
    DEVICE static constexpr int index(int pair_index, int row_index) {
        return (pair_index * Rows + row_index) * 2;
    }

    DEVICE void scale(T factor) {
        map([=](T x) { return rounded_product(factor, x); });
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
        with_type<T>(c.type, [&](auto element) {
            using Element = decltype(element);
            for_each_span([&](int s) {
                for_each_pair([&](int p, int r) {
                    const int64_t y = row + r * RowStep, x = column[s] + p * PairStep;
                    if (y >= finish.m || x >= finish.n)
                        return;
                    Element *at = reinterpret_cast<Element *>(c.data) + origin + y * c.row_stride +
                                  x * c.column_stride;
                    const pair<Element> both = {convert<Element>(values[s][index(p, r)]),
                                                convert<Element>(values[s][index(p, r) + 1])};
                    if (c.paired && x + 1 < finish.n) {
                        *reinterpret_cast<pair<Element> *>(at) = both;
                        return;
                    }
                    *at = both.first;
                    if (x + 1 < finish.n)
                        at[c.column_stride] = both.second;
                });
            });
        });
    }

  private:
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
        const int64_t origin = batch_offset(finish.batch, step.tensor.batch_stride, matrix);
        const T weight = value_of<T>(step.value[0]); /* 1 for a plain addition */
        for_each_span([&](int s) {
            span others;
            load(finish, step.tensor, origin, column[s], s && finish.gated ? finish.n : 0, others);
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
     * Positions beyond the output repeat its last row or column, and are never stored. */
    DEVICE void load(const epilogue &finish, const view &tensor, int64_t origin, int64_t first,
                     int64_t shift, span &others) const {
        const bool by_pairs = tensor.paired && first + (Pairs - 1) * PairStep + 1 < finish.n;
        with_type<T>(tensor.type, [&](auto element) {
            using Element = decltype(element);
            const Element *rows[Rows];
            UNROLL
            for (int r = 0; r < Rows; r++)
                rows[r] = reinterpret_cast<const Element *>(tensor.data) + origin +
                          min(row + r * RowStep, finish.m - 1) * tensor.row_stride;
            if (by_pairs) {
                for_each_pair([&](int p, int r) {
                    const auto both = *reinterpret_cast<const pair<Element> *>(
                        rows[r] + first + shift + p * PairStep);
                    others[index(p, r)] = convert<T>(both.first);
                    others[index(p, r) + 1] = convert<T>(both.second);
                });
                return;
            }
            /* A loop through local memory: unrolled, this rare path would spill the common ones. */
            span gathered;
            _Pragma("unroll 2") for (int p = 0; p < Pairs; p++) {
                UNROLL
                for (int i = 0; i < 2 * Rows; i++) {
                    const int64_t x = shift + min(first + p * PairStep + i % 2, finish.n - 1);
                    gathered[index(p, 0) + i] = convert<T>(rows[i / 2][x * tensor.column_stride]);
                }
            }
            UNROLL
            for (int i = 0; i < count; i++)
                others[i] = gathered[i];
        });
    }
};

/* The width of every tile that is finished from shared memory: a warp holds one pair a lane in each
 * of two spans, so that its accesses are contiguous. */
constexpr int TILE_COLUMNS = 4 * WARP;

template <typename T, int Rows>
using row_patch = patch<T, Rows, 1, 1, 0>;

/* Finishes Rows rows of TILE_COLUMNS sums. `sum(r, span)` gives this lane's pair. */
template <typename T, int Rows, typename Source>
DEVICE void finish_rows(const epilogue &finish, const work_unit &unit, int64_t row, Source sum) {
    row_patch<T, Rows> sums;
    sums.matrix = unit.matrix;
    sums.row = row;
    sums.column[0] = unit.column + 2 * lane_index();
    sums.column[1] = sums.column[0] + (finish.gated ? 0 : TILE_COLUMNS / 2);
    sums.has_second = true;
    const T alpha = value_of<T>(finish.alpha);
    UNROLL
    for (int i = 0; i < 2 * Rows; i++) {
        const pair<T> both = sum(i / 2, i % 2);
        sums.values[i % 2][sums.index(0, i / 2)] = rounded_product(alpha, both.first);
        sums.values[i % 2][sums.index(0, i / 2) + 1] = rounded_product(alpha, both.second);
    }
    sums.run_chain(finish);
    sums.store(finish, unit.split);
}

/* The whole block finishes a row-major tile of sums in shared memory, which is free on return. */
template <typename T>
DEVICE void finish_tile(const epilogue &finish, const work_unit &unit, const T *tile, int rows,
                        int pitch) {
    constexpr int batch = 16 / sizeof(T); /* rows at a time */
    __syncthreads();
    rows = clamp_to(finish.m - unit.row, rows);
    NO_UNROLL
    for (int row = warp_index() * batch; row < rows; row += blockDim.x / WARP * batch)
        finish_rows<T, batch>(finish, unit, unit.row + row, [&](int r, int span) {
            return reinterpret_cast<const pair<T> *>(tile +
                                                     (row + r) * pitch)[span * WARP + lane_index()];
        });
    __syncthreads();
}

#endif
