/* Takes a wgmma warp's sums through the epilogue and out. */
#ifndef WEFT_CUDA_WGMMA_FINISH_CUH
#define WEFT_CUDA_WGMMA_FINISH_CUH

#include "cuda/kernels/epilogue.cuh"
#include "cuda/kernels/line_writer.cuh"
#include "cuda/kernels/wgmma_tile.cuh"

/* Made before the main loop, behind which its loads and its index arithmetic then hide. */
template <typename Tile>
class tile_finisher {
    static constexpr int columns = Tile::patch_columns, patches_across = Tile::columns / columns;
    static constexpr int patches = Tile::bands * patches_across;
    using sum_patch = patch<float, 2, 8, columns / 16, 8, Tile::has_bytes>;
    static_assert(patches <= 2);

  public:
    DEVICE tile_finisher(const wgmma_arguments &args, const wgmma_unit &unit, int first_row)
        : args_(args) {
        const epilogue &finish = args.finish;
        const int plane = batch_offset(finish.batch, args.c_batch_stride, unit.matrix) + unit.split;
        first_.at = make_int3(unit.column, unit.row + first_row, plane);
        first_.matrix = unit.matrix;
        first_.split = unit.split;
        first_.row_end = unit.row_end;
        first_.columns = output_width(finish, patches_across > 1 ? columns : args.columns);
    }

    /* Loaded later, they would queue behind a full ring of TMA's. */
    DEVICE void fetch_vectors() {
        fetch_bias();
        if constexpr (Tile::has_bytes)
            prefetch_scales();
    }

    /* Registers cannot be indexed, so the second patch moves into the place of the first. */
    DEVICE void finish(const typename Tile::sums &sums,
                       const line_writer<Tile::has_bytes> &writer) {
        sum_patch part;
        take<0>(sums, part);
        strip to = first_;
        NO_UNROLL
        for (int left = patches; to.at.y < to.row_end;) {
            if (args_.has_chain)
                run_chain(part, to);
            writer.write(part.values, to);
            if (--left == 0)
                break;
            take<patches - 1>(sums, part);
            to.at.y += Tile::bands > 1 ? WGMMA_ROWS : 0;
            to.at.x += Tile::bands > 1 ? 0 : to.columns;
            UNROLL
            for (int i = 0; i < (patches_across - 1) * columns / WARP; i++)
                bias_[i] = bias_[i + columns / WARP];
        }
    }

  private:
    DEVICE void fetch_bias() {
        const epilogue &finish = args_.finish;
        const view &bias = finish.steps[0].tensor;
        UNROLL
        for (uint32_t &bits : bias_)
            bits = 0;
        if (!args_.begins_with_bias)
            return;
        const int64_t origin = batch_offset(finish.batch, bias.batch_stride, first_.matrix);
        UNROLL
        for (int i = 0; i < Tile::columns / WARP; i++) {
            const int64_t column = min(b_column<Tile>(finish, first_.at.x, i * WARP + lane_here()),
                                       b_columns(finish) - 1);
            const int64_t at = origin + column * bias.column_stride;
            if (bias.type == WEFT_F32)
                bias_[i] = reinterpret_cast<const uint32_t *>(bias.data)[at];
            else
                bias_[i] = reinterpret_cast<const uint16_t *>(bias.data)[at];
        }
    }

    /* Every step's tensor that has one row or one column, as the scales of 8-bit inputs do. */
    DEVICE void prefetch_scales() const {
        const epilogue &finish = args_.finish;
        const int lane = lane_here();
        const int64_t row = min(first_.at.y + lane % STORE_ROWS, first_.row_end - 1);
        const int64_t column = b_column<Tile>(finish, first_.at.x, lane * (Tile::columns / WARP));
        NO_UNROLL
        for (int i = 0; i < finish.step_count && !finish.steps[i].closes_gate; i++) {
            const view &tensor = finish.steps[i].tensor;
            if (!tensor.data || (tensor.row_stride && (tensor.column_stride || finish.routed)))
                continue;
            const int64_t at = batch_offset(finish.batch, tensor.batch_stride, first_.matrix) +
                               row * tensor.row_stride +
                               min(column, b_columns(finish) - 1) * tensor.column_stride;
            prefetch_to_l1(tensor.data + at * element_bytes(tensor.type));
        }
    }

    template <int Index>
    DEVICE static void take(const typename Tile::sums &sums, sum_patch &part) {
        UNROLL
        for (int i = 0; i < columns / 2; i++)
            part.values[i / part.count][i % part.count] =
                sums[Index / patches_across][Index % patches_across * columns / 2 + i];
    }

    DEVICE void run_chain(sum_patch &part, const strip &to) const {
        const epilogue &finish = args_.finish;
        part.matrix = first_.matrix;
        part.row = to.at.y + lane_here() / 4;
        part.row_end = to.row_end;
        part.place(finish, to.at.x + lane_here() % 4 * 2, columns / 2);
        part.begin_chain(finish);
        if (args_.begins_with_bias)
            add_bias(part);
        part.run_chain(finish, args_.begins_with_bias);
    }

    /* Lane l holds the bias of columns l, l + 32 and so on. */
    DEVICE void add_bias(sum_patch &part) const {
        const weft_type type = args_.finish.steps[0].tensor.type;
        const int first_pair = lane_here() % 4 * 2;
        UNROLL
        for (int group = 0; group < columns / WARP; group++) {
            const float mine = type == WEFT_F16
                                   ? __half2float(__ushort_as_half(bias_[group]))
                                   : __uint_as_float(bias_[group] << (type == WEFT_BF16 ? 16 : 0));
            UNROLL
            for (int i = 0; i < 8; i++) {
                const float bias = __shfl_sync(~0U, mine, first_pair + i / 2 * 8 + i % 2);
                const int at = group * 16 + i / 2 * 4 + i % 2;
                part.values[at / part.count][at % part.count] += bias;
                part.values[at / part.count][at % part.count + 2] += bias;
            }
        }
    }

    const wgmma_arguments &args_;

    strip first_;
    uint32_t bias_[Tile::columns / WARP];
};

#endif
