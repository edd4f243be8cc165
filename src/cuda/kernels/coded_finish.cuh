/* Takes the sums of Hopper's kernels for quantised weights through shared memory, where they are
 * transposed and a cluster adds them up, and then through the epilogue and out. */
#ifndef WEFT_CUDA_CODED_FINISH_CUH
#define WEFT_CUDA_CODED_FINISH_CUH

#include "cuda/kernels/coded_tile.cuh"
#include "cuda/kernels/panels.cuh"

DEVICE void sync_consumers() {
    asm volatile("bar.sync 1, %0;" ::"n"(CONSUMER_WARPS * WARP) : "memory");
}

/* Adds up Count vectors of sums over the cluster's blocks; `offset(i)` counts floats from `mine`.
 */
template <int Count, typename Offset>
DEVICE void gather_sums(const hopper_coded_arguments &args, const float *mine, Offset offset,
                        float4 (&totals)[Count]) {
    UNROLL
    for (int i = 0; i < Count; i++)
        totals[i] =
            args.sharers > 1 ? float4{} : *reinterpret_cast<const float4 *>(mine + offset(i));
#pragma unroll(8 / Count)
    for (int block = 0; block < (args.sharers > 1 ? args.sharers : 0); block++) {
        const uint32_t theirs = address_in_block(shared_address(mine), block);
        UNROLL
        for (int i = 0; i < Count; i++) {
            const float4 part = read_from_cluster(theirs + offset(i) * sizeof(float));
            totals[i] = {totals[i].x + part.x, totals[i].y + part.y, totals[i].z + part.z,
                         totals[i].w + part.w};
        }
    }
}

/* With no chain to run, a warp takes whole rows and several at once. The general way spends
 * most of its time on branches. */
template <typename Tile>
DEVICE void store_panel(const hopper_coded_arguments &args, const work_unit &unit,
                        const float *tile, int warp) {
    constexpr int down = Tile::is_thin ? 1 : 8;
    const view &c = args.finish.c;
    const int rows = clamp_to(unit.row_end - unit.row, Tile::rows), column = 4 * lane_here();
    const bool is_inside = unit.column + column < args.finish.n, is_f16 = c.type == WEFT_F16;
    uint16_t *first = reinterpret_cast<uint16_t *>(c.data) + unit.row * c.row_stride + unit.column +
                      column + batch_offset(args.finish.batch, c.batch_stride, unit.matrix);
    NO_UNROLL
    for (int top = (warp * args.sharers + cluster_rank()) * down; top < rows;
         top += CONSUMER_WARPS * args.sharers * down) {
        float4 sums[down];
        gather_sums(
            args, tile + top * SUMS_PITCH + column, [](int i) { return i * SUMS_PITCH; }, sums);
        UNROLL
        for (int i = 0; i < down; i++) {
            const float4 x = sums[i];
            const uint2 words = is_f16
                                    ? uint2{pack_pair<half>(x.x, x.y), pack_pair<half>(x.z, x.w)}
                                    : uint2{pack_pair<bf16>(x.x, x.y), pack_pair<bf16>(x.z, x.w)};
            if (is_inside && top + i < rows)
                *reinterpret_cast<uint2 *>(first + (top + i) * c.row_stride) = words;
        }
    }
}

/* The cluster's warps share out the rows of a panel, whose sums each block has written. A thread
 * takes adjacent columns of one row, and so stores whole vectors. */
template <typename Tile>
DEVICE void finish_panel(const hopper_coded_arguments &args, const work_unit &unit,
                         const float *tile, int warp) {
    constexpr int width = Tile::is_thin ? 4 : 8, span = PANEL_COLUMNS / 2;
    constexpr int across = span / width, down = WARP / across; /* of a warp's lanes */
    const int rows = clamp_to(unit.row_end - unit.row, Tile::rows), sharers = args.sharers;
    const unsigned lane = lane_here(), column = lane % across * width;
    NO_UNROLL
    for (int top = (warp * sharers + cluster_rank()) * down; top < rows;
         top += CONSUMER_WARPS * sharers * down) {
        const int row = top + lane / across;
        const float *mine = tile + row * SUMS_PITCH + column;
        float4 totals[width / 2];
        gather_sums(
            args, mine, [](int i) { return 4 * i / width * span + 4 * i % width; }, totals);
        patch<float, 1, 1, width / 2, 2> sums;
        memcpy(sums.values, totals, sizeof totals);
        sums.place(args.finish, unit, unit.row + row, unit.column + column, span);
        sums.finish_and_store(args.finish, 0);
    }
}

/* Where sums need no adding either, they are narrowed at once, and leave while the next tile is
 * multiplied. */
template <typename Tile>
DEVICE void send_rows(const hopper_coded_arguments &args, const coded_unit &unit,
                      const typename Tile::sums &sums, float *tile, int warp) {
    static_assert(Tile::panels <= 2, "a row must fit that of the sums");
    const view &c = args.finish.c;
    const unsigned seat = thread_here();
    uint32_t *first = reinterpret_cast<uint32_t *>(tile) + seat % 4 * 2 * SUMS_PITCH + seat / 4;
    tma_await_reads();
    sync_consumers();
    with_flag(c.type == WEFT_F16, [&](auto is_f16) {
        using Element = std::conditional_t<decltype(is_f16)::value, half, bf16>;
        UNROLL
        for (int i = 0; i < Tile::panels * Tile::rows / 4; i++) {
            const int panel = i / (Tile::rows / 4), row = i % (Tile::rows / 4);
            const float *two_columns = &sums[panel][row / 2 * 4 + row % 2];
            first[(row / 2 * 8 + row % 2) * SUMS_PITCH + panel * PANEL_COLUMNS / 2] =
                pack_pair<Element>(two_columns[0], two_columns[2]);
        }
    });
    publish_shared_writes();
    sync_consumers();

    const int rows = min(unit.row_end - unit.row, Tile::rows);
    const int bytes = 2 * clamp_to(args.finish.n - unit.column, Tile::panels * PANEL_COLUMNS);
    char *to = c.data + 2 * (batch_offset(args.finish.batch, c.batch_stride, unit.matrix) +
                             unit.row * c.row_stride + unit.column);
    if (elect_lane()) {
        _Pragma("unroll 4") for (int row = warp; row < rows; row += CONSUMER_WARPS)
            bulk_store(to + 2 * row * c.row_stride, shared_address(tile + row * SUMS_PITCH), bytes);
        tma_commit();
    }
    __syncwarp();
}

template <typename Tile>
DEVICE void finish(const hopper_coded_arguments &args, const coded_unit &of,
                   typename Tile::sums &sums, float *tile, int warp) {
    if constexpr (Tile::is_full) {
        if (args.stores_plainly && args.sharers == 1)
            return send_rows<Tile>(args, of, sums, tile, warp);
    }
    work_unit unit = {of.matrix, 0, of.row, of.column, of.row_end, 0, 0};
    NO_UNROLL
    for (int panel = 0; panel < Tile::panels && unit.column < args.finish.n; panel++) {
        sync_consumers(); /* all have read what was in the tile's place */
        write_sums(sums[0], tile, thread_here());
        if (args.sharers > 1)
            cluster_publish();
        else
            sync_consumers();
        if (args.stores_plainly)
            store_panel<Tile>(args, unit, tile, warp);
        else
            finish_panel<Tile>(args, unit, tile, warp);
        if (args.sharers > 1)
            cluster_sync();
        unit.column += output_width(args.finish, PANEL_COLUMNS);
        UNROLL
        for (int i = 0; i < Tile::rows / 2; i++)
            sums[0][i] = sums[Tile::panels - 1][i];
    }
}

#endif
