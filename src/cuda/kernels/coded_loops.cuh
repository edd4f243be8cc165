/* The main loops of Hopper's kernels for quantised weights. Only a tile's shape is compiled in: the
 * type and the decoder choose among loops at run time, so that the epilogue is compiled once. */
#ifndef WEFT_CUDA_CODED_LOOPS_CUH
#define WEFT_CUDA_CODED_LOOPS_CUH

#include "cuda/kernels/coded_tile.cuh"
#include "cuda/kernels/decoders.cuh"
#include "cuda/kernels/factored.cuh"
#include "cuda/kernels/wgmma_registers.cuh"

/* A batch of slices is decoded, and then handed to the tensor cores. The other warpgroup keeps them
 * busy meanwhile, and if Overlaps, so does this one's last batch. Few loops can: ptxas reserves the
 * registers that are in flight between two bricks throughout the kernel. */
template <typename Tile, typename Element, typename Decoder, bool Overlaps>
DEVICE void multiply_by_wgmma(const hopper_coded_arguments &args, stage_ring &ring, int bricks,
                              typename Tile::sums &sums) {
    /* The other tiles lack the registers for two whole lines. */
    constexpr bool has_room = !Overlaps || (Tile::is_full && Tile::panels == 1);
    constexpr int batch = has_room ? LINE_SLICES : LINE_SLICES / 2, unrolled = Overlaps ? 2 : 1;
    const code_layout &layout = args.b.layout;
    const unsigned seat = thread_here();
    const auto multiply_line = [&](int line, int panel) {
        const uint64_t rows = tile_descriptor(ring.address() + line * args.line_bytes);
        fragment<Element> operands[batch];
        const auto use = [&](int slice, const fragment<Element> &weights) {
            memcpy(operands[slice % batch], weights, sizeof weights);
            pin_registers(operands[slice % batch]);
            if ((slice + 1) % batch)
                return;
            wgmma_begin();
            UNROLL
            for (int i = 0; i < batch; i++)
                wgmma<Element>(sums[panel], operands[i],
                               rows + (slice + 1 - batch + i) * descriptor_step<false>);
            wgmma_commit();
            wgmma_await<Overlaps ? 1 : 0>();
        };
        decode_run<Decoder, Element, LINE_SLICES>(
            layout, bricks_of(args, ring) + panel * layout.brick_bytes, line * LINE_SLICES, seat,
            use);
    };

    uint32_t spent = 0;
    UNROLL
    for (auto &panel : sums)
        pin_registers(panel);
    NO_UNROLL
    do {
        ring.await_full();
#pragma unroll unrolled
        for (int line = 0; line < 2; line++) {
            UNROLL
            for (int panel = 0; panel < Tile::panels; panel++) {
                multiply_line(line, panel);
                if (Overlaps && line == 0 && panel == 0)
                    ring.release(spent);
            }
        }
        spent = ring.release_signal();
        if (!Overlaps)
            ring.release(spent);
        ring.advance();
    } while (--bricks > 0);
    if (Overlaps) {
        wgmma_await<0>();
        ring.release(spent);
    }
    UNROLL
    for (auto &panel : sums)
        pin_registers(panel);
}

template <typename Element, typename Decoder, int Octets>
DEVICE void multiply_thin(const hopper_coded_arguments &args, stage_ring &ring, int bricks,
                          float (&sums)[8]) {
    constexpr int count = Decoder::span == BRICK_SLICES ? BRICK_SLICES : LINE_SLICES;
    const unsigned seat = thread_here(), row = seat % 8;
    const uint32_t in_line = row * LINE_BYTES + (seat % WARP / 8 ^ row) * VECTOR_BYTES;
    NO_UNROLL
    do {
        ring.await_full();
        NO_UNROLL
        for (unsigned first = 0; first < BRICK_SLICES; first += count) {
            const auto rows_at = [&](int slice) {
                return ring.address() + (first + slice) / LINE_SLICES * args.line_bytes +
                       (in_line ^ slice % LINE_SLICES * CODE_SLICE * sizeof(Element));
            };
            multiply_factored<Element, Decoder, count, Octets>(args.b.layout, bricks_of(args, ring),
                                                               first, seat, rows_at, sums);
        }
        __syncwarp();
        ring.release(ring.release_signal());
        ring.advance();
    } while (--bricks > 0);
}

template <typename Tile, typename Element>
DEVICE void multiply(const hopper_coded_arguments &args, stage_ring &ring, int bricks, int rows,
                     typename Tile::sums &sums) {
    const coded_weights &b = args.b;
    if constexpr (Tile::is_thin) {
        with_factored_decoder<Element>(b.layout, [&](auto tag) {
            using Decoder = typename decltype(tag)::type;
            if constexpr (Decoder::span == BRICK_SLICES) {
                if (rows <= 8)
                    return multiply_thin<Element, Decoder, 1>(args, ring, bricks, sums[0]);
            }
            multiply_thin<Element, Decoder, 2>(args, ring, bricks, sums[0]);
        });
    } else if (Tile::panels > 1 || b.decodes_by_lines) {
        with_flag(b.decoder == DECODE_MIXED_NIBBLES, [&](auto mixed) {
            using Decoder = nibble_decoder<Element, LINE_SLICES, decltype(mixed)::value>;
            multiply_by_wgmma<Tile, Element, Decoder, true>(args, ring, bricks, sums);
        });
    } else if constexpr (Tile::panels == 1) {
        with_decoder<Element, false>(b, [&](auto tag) {
            multiply_by_wgmma<Tile, Element, typename decltype(tag)::type, false>(args, ring,
                                                                                  bricks, sums);
        });
    }
}

#endif
