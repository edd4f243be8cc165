/* Takes the sums of Hopper's kernels for quantised weights out: plain ones as they are, and others
 * through shared memory, where they are transposed, and then through the epilogue. */
#ifndef WEFT_CUDA_CODED_FINISH_CUH
#define WEFT_CUDA_CODED_FINISH_CUH

#include "cuda/kernels/coded_shares.cuh"
#include "cuda/kernels/panels.cuh"

DEVICE void sync_consumers() {
    asm volatile("bar.sync 1, %0;" ::"n"(CONSUMER_WARPS * WARP) : "memory");
}

/* Left to the compiler, each of these would be a branch. */
#define STORE_IF(instruction, ...)                                                                 \
    asm volatile("{\n.reg .pred stores;\nsetp.ne.b32 stores, %0, 0;\n@stores " instruction         \
                 "\n}" ::"r"(int{condition}),                                                      \
                 "l"(to), __VA_ARGS__                                                              \
                 : "memory")

template <typename Element>
DEVICE void store_pair_if(bool condition, Element *to, float first, float second) {
    if constexpr (sizeof(Element) == sizeof(float))
        STORE_IF("st.global.v2.f32 [%1], {%2, %3};", "f"(first), "f"(second));
    else
        STORE_IF("st.global.b32 [%1], %2;", "r"(pack_pair<Element>(first, second)));
}

/* Straight from the registers: a warp fills whole sectors in each of four rows. That takes less
 * time than gathering whole rows for bulk stores. */
template <typename Tile, typename Element>
DEVICE void store_rows(const epilogue &finish, const coded_unit &unit, row_range rows,
                       const typename Tile::sums &sums) {
    const view &c = finish.c;
    const unsigned seat = thread_here(), top = seat % 4 * 2, column = unit.column + seat / 4 * 2;
    const unsigned first = top - rows.begin, count = column < finish.n ? rows.end - rows.begin : 0;
    Element *to = reinterpret_cast<Element *>(c.data) + (unit.row + top) * c.row_stride + column +
                  batch_offset(finish.batch, c.batch_stride, unit.matrix) +
                  unit.split * finish.split_stride;
    UNROLL
    for (int row = 0; row < Tile::rows; row += 8, to += 8 * c.row_stride) {
        UNROLL
        for (int i = 0; i < 2; i++)
            store_pair_if(first + row + i < count, to + i * c.row_stride, sums[row / 2 + i],
                          sums[row / 2 + i + 2]);
    }
}

/* The warps share out some rows of sums in shared memory, which begin at the tile's row `part`. A
 * thread takes adjacent columns of one row, and so stores whole vectors. */
template <typename Tile>
DEVICE void finish_part(const epilogue &finish, const coded_unit &of, int part, row_range rows,
                        const float *tile, int warp) {
    constexpr int width = Tile::is_thin ? 4 : 8, span = PANEL_COLUMNS / 2;
    constexpr int across = span / width, down = WARP / across; /* of a warp's lanes */
    const int end = min(rows.end, part + Tile::part_rows);
    const work_unit unit = {of.matrix, 0, of.row, of.column, of.row + end, 0, 0};
    const unsigned lane = lane_here(), column = lane % across * width;
    NO_UNROLL
    for (int top = max(rows.begin, part) + warp * down; top < end; top += CONSUMER_WARPS * down) {
        const int row = top + lane / across;
        const float *mine = tile + (min(row, end - 1) - part) * SUMS_PITCH + column;
        float4 totals[width / 2];
        UNROLL
        for (int i = 0; i < width / 2; i++)
            totals[i] =
                *reinterpret_cast<const float4 *>(mine + 4 * i / width * span + 4 * i % width);
        patch<float, 1, 1, width / 2, 2> sums;
        memcpy(sums.values, totals, sizeof totals);
        sums.place(finish, unit, unit.row + row, unit.column + column, span);
        sums.finish_and_store(finish, of.split);
    }
}

template <typename Tile>
DEVICE void finish(const hopper_coded_arguments &args, const coded_unit &unit,
                   typename Tile::sums &sums, char *memory, int warp) {
    float *tile = reinterpret_cast<float *>(memory + args.sums_offset);
    row_range rows = {0, min(static_cast<int>(unit.row_end - unit.row), Tile::rows)};
    if (Tile::may_have_tail && args.tail) {
        add_up_halves<Tile>(args, memory, warp, sums);
        if (!owns_half(warp))
            return;
    } else if (args.sharers > 1) {
        add_up_shares<Tile>(args, memory, sums);
        rows = own_rows(args, rows.end);
    }
    if (args.stores_plainly)
        return with_type<float>(args.finish.c.type, [&](auto element) {
            store_rows<Tile, decltype(element)>(args.finish, unit, rows, sums);
        });
    constexpr int count = Tile::part_rows / 2;
    NO_UNROLL
    for (int part = 0; part < Tile::rows && part < rows.end; part += Tile::part_rows) {
        sync_consumers(); /* all have read what was in the tile's place */
        write_sums<count>(sums, tile, thread_here());
        sync_consumers();
        finish_part<Tile>(args.finish, unit, part, rows, tile, warp);
        /* Registers cannot be indexed, so the next part moves into the place of this one. */
        UNROLL
        for (int i = count; i < Tile::rows / 2; i++)
            sums[i - count] = sums[i];
    }
}

#endif
