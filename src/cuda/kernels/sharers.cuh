/* From sm_90 on, a cluster of two blocks may take half of a tile's K each. That spares the
 * workspace and the second launch of a split. Without clusters, a block is its own only sharer. */
#ifndef WEFT_CUDA_SHARERS_CUH
#define WEFT_CUDA_SHARERS_CUH

#include "cuda/kernels/scheduler.cuh"

#if __CUDA_ARCH__ >= 900

DEVICE unsigned sharer_count() {
    return __clusterSizeInBlocks();
}

DEVICE void take_share(const tile_grid &grid, work_unit &unit) {
    unit.k_begin += __clusterRelativeBlockRank() * grid.k_per_split;
    unit.k_count = min(unit.k_count, grid.k - unit.k_begin);
}

DEVICE void sync_sharers() {
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
}

/* Each block has a row-major tile of sums in shared memory, and adds the other's to half its rows.
 * This narrows the unit to those, and returns the first. */
template <int Rows, int Columns, typename T>
DEVICE T *add_up_tiles(T *tile, work_unit &unit) {
    if (sharer_count() == 1)
        return tile;
    const int rank = __clusterRelativeBlockRank(), first = rank * Rows / 2;
    const int count = clamp_to(unit.row_end - unit.row - first, Rows / 2);
    auto *mine = reinterpret_cast<pair<T> *>(tile + first * Columns);
    const auto *theirs = static_cast<const pair<T> *>(__cluster_map_shared_rank(mine, rank ^ 1));
    sync_sharers();
    _Pragma("unroll 8") for (int i = threadIdx.x; i < count * Columns / 2; i += blockDim.x) {
        const pair<T> x = mine[i], y = theirs[i];
        mine[i] = {x.first + y.first, x.second + y.second};
    }
    sync_sharers();
    unit.row += first;
    unit.row_end = unit.row + count;
    return tile + first * Columns;
}

#else

DEVICE unsigned sharer_count() {
    return 1;
}

DEVICE void take_share(const tile_grid &, work_unit &) {}

template <int Rows, int Columns, typename T>
DEVICE T *add_up_tiles(T *tile, work_unit &) {
    return tile;
}

#endif

#endif
