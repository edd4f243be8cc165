/* The main loop for few rows, which is bound by the instructions that decoding takes. Its fragments
 * are small integers, and scales multiply the sums of each group. That is cheaper, serves every
 * type of scale, and rounds no weight.
 *
 * It uses mma.sync, since a wgmma from registers takes as long for 16 rows as for 64. */
#ifndef WEFT_CUDA_FACTORED_CUH
#define WEFT_CUDA_FACTORED_CUH

#include "cuda/kernels/bricks.cuh"
#include "cuda/kernels/mma.cuh"

/* CENTRED stands for ZERO_POINT too. Groups are a multiple of Span slices. */
template <typename Element, code_scheme Scheme, int HighBits, int Span>
class factored_decoder : public brick_reader {
    /* bf16 has room for only seven bits beside the power. */
    static constexpr bool splits_codes =
        !is_half<Element> && (HighBits == WHOLE_BYTES || HighBits == ANY_BITS);

  public:
    static constexpr int span = Span;
    static constexpr bool has_minima = Scheme == STEPPED_WITH_MINIMUM;
    using brick_reader::brick_reader;

    /* Returns the scales. */
    DEVICE float2 read_record(int slice) {
        const uint32_t middles =
            powers<Element> | (has_minima ? 0 : 8 << high_bits<HighBits>()) * EACH_HALF;
        const uint32_t zeros =
            Scheme == CENTRED ? zero_points<HighBits>(slice, powers<Element>) : middles;
        zeros_ = splits_codes ? biased(zeros) : bits_as<two<Element>>(zeros);
        if constexpr (Scheme == E2M1)
            return __bfloat1622float2(e2m1_scales(slice));
        return Scheme == CENTRED ? plain_scales(slice) : stepped_scales(slice);
    }

    DEVICE void decode(int slice, uint32_t nibbles, fragment<Element> &steps) const {
        UNROLL
        for (int i = 0; i < 4; i++) {
            const two<Element> values =
                HighBits == 0 ? biased_nibbles<Element>(nibbles, i)
                              : biased(codes<HighBits>(slice, nibbles, i % 2) >> i / 2 * 8);
            steps[i] = bits_as<uint32_t>(Scheme == E2M1 ? doubled_e2m1s<Element>(nibbles, i)
                                                        : __hsub2(values, both(zeros_, i % 2)));
        }
    }

    /* What the minima are multiplied by, in every row of the record. */
    DEVICE void decode_offsets(int slice, fragment<Element> &offsets) const {
        const uint32_t zeros = read_pair<uint16_t>(layout_.zeros, slice);
        UNROLL
        for (int i = 0; i < 4; i++)
            offsets[i] = bits_as<uint32_t>(
                __hsub2(biased(0), bits_as<two<Element>>(__byte_perm(zeros, powers<Element>,
                                                                     i % 2 ? 0x5151 : 0x5050))));
    }

    DEVICE float2 offset_scales() const {
        return __half22float2(minima());
    }

  private:
    /* Bytes 0 and 2, each plus one constant. If they are split, the top bit turns 256 into 128. */
    DEVICE static two<Element> biased(uint32_t bytes) {
        constexpr uint32_t top = 0x80 * EACH_HALF, rest = (splits_codes ? 0x7F : 0xFF) * EACH_HALF;
        const auto low = bits_as<two<Element>>(mask_and_flip<rest>(bytes, powers<Element>));
        if constexpr (splits_codes)
            return __hsub2(low,
                           bits_as<two<Element>>(mask_and_flip<top>(bytes, powers<Element> | top)));
        return low;
    }

    two<Element> zeros_;
};

/* Calls `action` with the tag of the decoder for a layout. */
template <typename Element, typename Action>
DEVICE void with_factored_decoder(const code_layout &layout, Action action) {
    const bool is_plain = layout.scheme == CENTRED || layout.scheme == ZERO_POINT;
    const int bits = layout.high_bits, span = 1 << layout.record_log2;
    if (is_plain && bits == 0 && span == BRICK_SLICES)
        action(type_tag<factored_decoder<Element, CENTRED, 0, BRICK_SLICES>>());
    else if (is_plain && bits == 0 && span > 1)
        action(type_tag<factored_decoder<Element, CENTRED, 0, 2>>());
    else if (is_plain && bits == WHOLE_BYTES && span == BRICK_SLICES)
        action(type_tag<factored_decoder<Element, CENTRED, WHOLE_BYTES, BRICK_SLICES>>());
    else if (is_plain && bits == WHOLE_BYTES && span > 1)
        action(type_tag<factored_decoder<Element, CENTRED, WHOLE_BYTES, 2>>());
    else if (is_plain)
        action(type_tag<factored_decoder<Element, CENTRED, ANY_BITS, 1>>());
    else if (layout.scheme == E2M1)
        action(type_tag<factored_decoder<Element, E2M1, 0, 2>>());
    else if (layout.scheme == STEPPED)
        action(type_tag<factored_decoder<Element, STEPPED, 2, 1>>());
    else if (bits == 0)
        action(type_tag<factored_decoder<Element, STEPPED_WITH_MINIMUM, 0, 2>>());
    else
        action(type_tag<factored_decoder<Element, STEPPED_WITH_MINIMUM, 1, 2>>());
}

/* Adds Count slices of a brick, from `first` on, to the sums of Octets times eight rows. `rows_at`
 * gives this lane's address for ldmatrix, in the first eight rows of a pair of slices. */
template <typename Element, typename Decoder, int Count, int Octets, typename RowsAt>
DEVICE void multiply_factored(const code_layout &layout, const char *brick, unsigned first,
                              unsigned seat, RowsAt rows_at, float (&sums)[8]) {
    using parts = float[Octets][4];
    Decoder decoder(layout, brick, first, seat);
    uint32_t nibbles[Count], rows[Count / 2][Octets][4];
    decoder.read_nibbles(nibbles);
    UNROLL
    for (int i = 0; i < Count / 2 * Octets; i++)
        load_matrices(rows[i / Octets][i % Octets],
                      rows_at(i / Octets * 2) + i % Octets * SWIZZLE_BYTES);

    const auto multiply = [&](parts &to, const fragment<Element> &by, int slice) {
        UNROLL
        for (int i = 0; i < Octets; i++)
            mma_halfwords<!is_half<Element>>(to[i], by, rows[slice / 2][i] + slice % 2 * 2);
    };
    const auto add = [&](const parts &from, float2 scales) {
        UNROLL
        for (int i = 0; i < 4 * Octets; i++)
            sums[i] = fmaf(i / 2 % 2 ? scales.y : scales.x, from[i / 4][i % 4], sums[i]);
    };
    parts of_offsets = {};
    UNROLL
    for (int record = 0; record < Count; record += Decoder::span) {
        const float2 scales = decoder.read_record(record);
        fragment<Element> steps, offsets;
        parts of_steps = {};
        if constexpr (Decoder::has_minima)
            decoder.decode_offsets(record, offsets);
        UNROLL
        for (int slice = record; slice < record + Decoder::span; slice++) {
            decoder.decode(slice, nibbles[slice], steps);
            multiply(of_steps, steps, slice);
            if constexpr (Decoder::has_minima)
                multiply(of_offsets, offsets, slice);
        }
        add(of_steps, scales);
    }
    if constexpr (Decoder::has_minima)
        add(of_offsets, decoder.offset_scales());
}

#endif
