/* Takes a wgmma warp's sums through the epilogue and out. */
#ifndef WEFT_CUDA_WGMMA_FINISH_CUH
#define WEFT_CUDA_WGMMA_FINISH_CUH

#include "cuda/kernels/epilogue.cuh"
#include "cuda/kernels/wgmma_vectors.cuh"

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

    DEVICE void fetch_vectors() {
        if constexpr (Tile::has_bytes) {
            row_scales_.fetch(args_.finish, args_.early.row_scales, first_);
            column_scales_.fetch(args_.finish, args_.early.column_scales, first_);
        }
        bias_.fetch(args_.finish, args_.early.bias, first_);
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
            column_scales_.next_patch();
            bias_.next_patch();
        }
    }

  private:
    template <int Index>
    DEVICE static void take(const typename Tile::sums &sums, sum_patch &part) {
        UNROLL
        for (int i = 0; i < columns / 2; i++)
            part.values[i / part.count][i % part.count] =
                sums[Index / patches_across][Index % patches_across * columns / 2 + i];
    }

    DEVICE void run_chain(sum_patch &part, const strip &to) const {
        const epilogue &finish = args_.finish;
        const early_steps &early = args_.early;
        part.place(finish, to, to.at.y + lane_here() / 4, to.at.x + lane_here() % 4 * 2,
                   columns / 2);
        part.begin_chain(finish);
        NO_UNROLL
        for (int i = 0; Tile::has_bytes && i <= max(early.row_scales, early.column_scales); i++) {
            if (i == early.row_scales)
                row_scales_.scale(finish, i, to.at.y != first_.at.y, part.values);
            else
                column_scales_.apply(finish, i, part.values,
                                     [](float x, float y) { return rounded_product(x, y); });
        }
        bias_.apply(finish, early.bias, part.values, [](float x, float y) { return x + y; });
        part.run_chain(finish, early.count);
    }

    const wgmma_arguments &args_;
    strip first_;
    row_vector row_scales_;
    column_vector<Tile> column_scales_, bias_;
};

#endif
