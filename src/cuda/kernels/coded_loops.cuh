/* The main loops of Hopper's kernels for quantised weights. Only a tile's shape is compiled in: the
 * type and the decoder choose among loops at run time, so that the epilogue is compiled once. */
#ifndef WEFT_CUDA_CODED_LOOPS_CUH
#define WEFT_CUDA_CODED_LOOPS_CUH

#include "cuda/kernels/coded_tile.cuh"
#include "cuda/kernels/decoders.cuh"
#include "cuda/kernels/factored.cuh"
#include "cuda/kernels/wgmma_registers.cuh"

/* Hands Count decoded slices to the tensor cores, with their part of a line of a. */
template <typename Element, int Count, int Sums>
DEVICE void start_batch(const fragment<Element> (&weights)[Count], uint64_t line, int first_slice,
                        float (&sums)[Sums]) {
    wgmma_begin();
    UNROLL
    for (int i = 0; i < Count; i++)
        wgmma<Element>(sums, weights[i], line + (first_slice + i) * descriptor_step<false>);
    wgmma_commit();
}

/* A line is decoded and then multiplied, while the other warpgroup does the opposite. */
template <typename Tile, typename Element, typename Decoder>
DEVICE void multiply_in_turns(const hopper_coded_arguments &args, coded_rings<Tile> &rings,
                              int bricks, typename Tile::sums &sums) {
    stage_ring &ring = rings.lines;
    const unsigned seat = thread_here();
    NO_UNROLL
    do {
        ring.await_full();
        NO_UNROLL
        for (int line = 0; line < BRICK_LINES; line++) {
            fragment<Element> operands[LINE_SLICES];
            decode_run<Decoder, Element, LINE_SLICES>(
                args.b.layout, rings.brick(args), line * LINE_SLICES, seat,
                [&](int slice, const fragment<Element> &weights) {
                    memcpy(operands[slice], weights, sizeof weights);
                    pin_registers(operands[slice]);
                });
            start_batch<Element>(operands, ring.descriptor(line * args.line_bytes), 0, sums);
            wgmma_await<0>();
        }
        ring.release(ring.release_signal());
        ring.advance();
    } while (--bricks > 0);
}

/* Each batch is decoded while the one before is multiplied, but none stays in flight from brick to
 * brick: ptxas would reserve its registers throughout the kernel, for each decoder. */
template <typename Tile, typename Element, typename Decoder>
DEVICE void multiply_tall(const hopper_coded_arguments &args, coded_rings<Tile> &rings, int bricks,
                          typename Tile::sums &sums) {
    constexpr int batch = 2;
    stage_ring &ring = rings.lines;
    const unsigned seat = thread_here();
    NO_UNROLL
    do {
        uint32_t spent = 0;
        rings.bricks.await_full();
        UNROLL
        for (int line = 0; line < BRICK_LINES; line++) {
            fragment<Element> operands[batch];
            const auto use = [&](int slice, const fragment<Element> &weights) {
                memcpy(operands[slice % batch], weights, sizeof weights);
                pin_registers(operands[slice % batch]);
                if ((slice + 1) % batch)
                    return;
                if (slice < batch)
                    ring.await_full();
                start_batch<Element>(operands, ring.descriptor(), slice + 1 - batch, sums);
                wgmma_await<1>();
                if (slice < batch && line > 0)
                    ring.release(spent);
            };
            decode_run<Decoder, Element, LINE_SLICES>(args.b.layout, rings.brick(args),
                                                      line * LINE_SLICES, seat, use);
            spent = ring.release_signal();
            ring.advance();
        }
        ring.release(rings.bricks.release_signal());
        rings.bricks.advance();
        wgmma_await<0>();
        ring.release(spent);
    } while (--bricks > 0);
}

/* For a decoder that needs one record a line. The tensor cores are never left idle: a line's codes
 * are read while the one before is decoded and the one before that is multiplied. */
template <typename Tile, typename Element, typename Decoder>
DEVICE void multiply_without_pause(const hopper_coded_arguments &args, coded_rings<Tile> &rings,
                                   int bricks, typename Tile::sums &sums) {
    /* The smaller tile lacks the registers for two whole lines. */
    constexpr int batch = Tile::is_full ? LINE_SLICES : LINE_SLICES / 2;
    stage_ring &ring = rings.lines;
    Decoder decoder(args.b.layout, nullptr, 0, thread_here());
    uint32_t nibbles[LINE_SLICES], spent = 0;
    typename Decoder::record_place records[BRICK_LINES];
    UNROLL
    for (int line = 0; line < BRICK_LINES; line++) {
        const auto at = decoder.place_of(line * LINE_SLICES);
        records[line] = {kept(at.scales), kept(at.zeros)};
    }
    const auto read_line = [&](int line) {
        if (line == 0)
            ring.await_full();
        decoder.move_to(rings.brick(args), line * LINE_SLICES);
        decoder.read_nibbles(nibbles);
        decoder.read_record(records[line]);
    };
    read_line(0);
    NO_UNROLL
    do {
        const uint64_t rows[] = {ring.descriptor(), ring.descriptor(args.line_bytes)};
        const uint32_t signal = ring.release_signal();
        UNROLL
        for (int first = 0; first < BRICK_SLICES; first += batch) {
            const int line = first / LINE_SLICES, slice = first % LINE_SLICES;
            fragment<Element> operands[batch];
            UNROLL
            for (int i = 0; i < batch; i++) {
                decoder.decode(slice + i, nibbles[slice + i], operands[i]);
                pin_registers(operands[i]);
            }
            /* Rather than branch, the last brick reads itself again. */
            if (first + batch == BRICK_SLICES && bricks > 1)
                ring.advance();
            if (slice + batch == LINE_SLICES)
                read_line((line + 1) % BRICK_LINES);
            start_batch<Element>(operands, rows[line], slice, sums);
            wgmma_await<1>();
            if (first == 0)
                ring.release(spent);
        }
        spent = signal;
    } while (--bricks > 0);
    wgmma_await<0>();
    ring.release(spent);
    ring.advance();
}

template <typename Tile, typename Element, typename Decoder, int Octets>
DEVICE void multiply_thin(const hopper_coded_arguments &args, coded_rings<Tile> &rings, int bricks,
                          typename Tile::sums &sums) {
    stage_ring &ring = rings.lines;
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
            multiply_factored<Element, Decoder, count, Octets>(args.b.layout, rings.brick(args),
                                                               first, seat, rows_at, sums);
        }
        __syncwarp();
        ring.release(ring.release_signal());
        ring.advance();
    } while (--bricks > 0);
}

template <typename Tile, typename Element>
DEVICE void multiply(const hopper_coded_arguments &args, coded_rings<Tile> &rings, int bricks,
                     int rows, typename Tile::sums &sums) {
    const coded_weights &b = args.b;
    if constexpr (Tile::is_thin) {
        with_factored_decoder<Element>(b.layout, [&](auto tag) {
            using Decoder = typename decltype(tag)::type;
            if constexpr (Decoder::span == BRICK_SLICES) {
                if (rows <= 8)
                    return multiply_thin<Tile, Element, Decoder, 1>(args, rings, bricks, sums);
            }
            multiply_thin<Tile, Element, Decoder, 2>(args, rings, bricks, sums);
        });
    } else {
        pin_registers(sums);
        if (!Tile::is_tall && b.decodes_by_lines)
            with_flag(b.decoder == DECODE_MIXED_NIBBLES, [&](auto mixed) {
                using Decoder = nibble_decoder<Element, LINE_SLICES, decltype(mixed)::value>;
                if constexpr (!Tile::is_tall)
                    multiply_without_pause<Tile, Element, Decoder>(args, rings, bricks, sums);
            });
        else
            with_decoder<Element, false>(b, [&](auto tag) {
                using Decoder = typename decltype(tag)::type;
                if constexpr (Tile::is_tall)
                    multiply_tall<Tile, Element, Decoder>(args, rings, bricks, sums);
                else
                    multiply_in_turns<Tile, Element, Decoder>(args, rings, bricks, sums);
            });
        pin_registers(sums);
    }
}

#endif
