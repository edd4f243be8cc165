/* The blocks of a cluster have each multiplied a share of a tile's K. Each then owns some pairs of
 * the tile's rows, and is sent the others' sums of those, straight from their registers. */
#ifndef WEFT_CUDA_CODED_SHARES_CUH
#define WEFT_CUDA_CODED_SHARES_CUH

#include "cuda/kernels/coded_tile.cuh"

/* Of a tile. */
struct row_range {
    int begin, end;
};

/* This block's, of the first `rows`. */
DEVICE row_range own_rows(const hopper_coded_arguments &args, int rows) {
    const int each = 2 * args.pairs_each.value;
    return {min(cluster_rank() * each, rows), min((cluster_rank() + 1) * each, rows)};
}

/* By one thread, before the block first synchronises. */
DEVICE void expect_shares(const hopper_coded_arguments &args, uint32_t memory) {
    const row_range rows = own_rows(args, 2 * args.pairs);
    const int row_bytes = (args.sharers - 1) * PANEL_COLUMNS * sizeof(float);
    const uint32_t barrier = memory + args.shares_barrier_offset;
    barrier_init(barrier, 1);
    barrier_expect(barrier, args.tail ? HALF_SUMS_BYTES : (rows.end - rows.begin) * row_bytes);
    publish_barriers();
}

DEVICE void add_share(float *sums, float4 share) {
    sums[0] += share.x;
    sums[1] += share.y;
    sums[2] += share.z;
    sums[3] += share.w;
}

/* Completes the sums of the block's own rows, in a fixed order. The shares land where the stages
 * were, as [sender][pair of rows][pair of columns]. */
template <typename Tile>
DEVICE void add_up_shares(const hopper_coded_arguments &args, const char *memory,
                          typename Tile::sums &sums) {
    constexpr int octets = Tile::rows / 8;
    const uint32_t seat = thread_here(), rank = cluster_rank(), each = args.pairs_each.value;
    const uint32_t barrier = shared_address(memory + args.shares_barrier_offset);
    const char *mine = memory + seat / 4 * sizeof(float4);
    cluster_sync(); /* all have done with their stages */
    UNROLL
    for (int i = 0; i < octets; i++) {
        const uint32_t pair = 4 * i + seat % 4;
        uint32_t owner = pair;
        const uint32_t place =
            take_remainder(owner, args.pairs_each) + (rank - (rank > owner)) * each;
        if (pair < args.pairs && owner != rank)
            send_to_block(owner, shared_address(mine + place * SHARE_PITCH_BYTES), sums + 4 * i,
                          barrier);
    }
    barrier_wait(barrier, 0);
    const uint32_t first = seat % 4 - rank * each;
    NO_UNROLL
    for (int sender = 1; sender < args.sharers; sender++, mine += each * SHARE_PITCH_BYTES) {
        UNROLL
        for (int i = 0; i < octets; i++) {
            const uint32_t place = first + 4 * i;
            const float4 share =
                place < each ? *reinterpret_cast<const float4 *>(mine + place * SHARE_PITCH_BYTES)
                             : float4{};
            add_share(sums + 4 * i, share);
        }
    }
}

DEVICE bool owns_half(int warp) {
    return warp / (WARPGROUP / WARP) == cluster_rank();
}

/* Sending takes as long as a few bricks. So a pair of blocks with a tail owns half the columns
 * each: while one warpgroup sends its sums, the other goes on through the tail alone. The sums land
 * beside the stages, and are complete in that warpgroup. */
template <typename Tile>
DEVICE void add_up_halves(const hopper_coded_arguments &args, const char *memory, int warp,
                          typename Tile::sums &sums) {
    const uint32_t barrier = shared_address(memory + args.shares_barrier_offset);
    const float4 *mine =
        reinterpret_cast<const float4 *>(memory + args.sums_offset) + thread_here() % WARPGROUP;
    cluster_wait(); /* the other's barrier is ready */
    if (owns_half(warp)) {
        barrier_wait(barrier, 0);
        UNROLL
        for (int i = 0; i < Tile::rows / 8; i++)
            add_share(sums + 4 * i, mine[i * WARPGROUP]);
    } else {
        UNROLL
        for (int i = 0; i < Tile::rows / 8; i++)
            send_to_block(cluster_rank() ^ 1, shared_address(mine + i * WARPGROUP), sums + 4 * i,
                          barrier);
    }
}

#endif
