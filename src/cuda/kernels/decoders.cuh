/* Decoders whose fragments are the weights themselves, each rounded once to Element. A decoder
 * reads a record for every `span` slices. */
#ifndef WEFT_CUDA_DECODERS_CUH
#define WEFT_CUDA_DECODERS_CUH

#include "cuda/kernels/bricks.cuh"

template <typename Element>
DEVICE auto round_pair(float2 values) {
    if constexpr (std::is_same_v<Element, half>)
        return bits_as<uint32_t>(__float22half2_rn(values));
    else if constexpr (std::is_same_v<Element, bf16>)
        return bits_as<uint32_t>(__float22bfloat162_rn(values));
    else
        return values;
}

/* Two weights take a shift, a mask, a subtraction and a multiplication. If Mixed, the scales have
 * the other 16-bit type. */
template <typename Element, int Span, bool Mixed>
class nibble_decoder : public brick_reader {
    using pair_type = two<Element>;

  public:
    static constexpr int span = Span;
    using brick_reader::brick_reader;

    /* Offsets in a brick, which a loop may keep rather than work out anew. */
    struct record_place {
        uint32_t scales, zeros;
    };

    DEVICE record_place place_of(int slice) const {
        return {pair_offset(layout_.scales, slice, sizeof(pair_type)),
                pair_offset(layout_.zeros, slice, sizeof(uint16_t))};
    }

    DEVICE void read_record(int slice) {
        read_record(place_of(slice));
    }

    DEVICE void read_record(record_place at) {
        zeros_ = bits_as<pair_type>(zero_points_at<0>(at.zeros, powers<Element>));
        if constexpr (!Mixed)
            scales_ = read<pair_type>(at.scales);
        else if constexpr (is_half<Element>)
            factor(read<nv_bfloat162>(at.scales));
        else
            split(__half22float2(read<half2>(at.scales)));
    }

    DEVICE void decode(int, uint32_t nibbles, fragment<Element> &weights) const {
        UNROLL
        for (int i = 0; i < 4; i++)
            weights[i] = bits_as<uint32_t>(weigh(biased_nibbles<Element>(nibbles, i), i % 2));
    }

  private:
    DEVICE pair_type weigh(pair_type codes, int column) const {
        const pair_type zero = both(zeros_, column), scale = both(scales_, column);
        if constexpr (Mixed && is_half<Element>)
            return __hmul2(__hfma2(codes, both(rests_, column), __hneg2(zero)), scale);
        const pair_type steps = __hsub2(codes, zero);
        return Mixed ? __hfma2(steps, scale, __hmul2(steps, both(rests_, column)))
                     : __hmul2(steps, scale);
    }

    /* An f16 is the sum of two bf16s. The lesser has three bits, so its product with a code is
     * exact, and an FMA adds the other's with one rounding. */
    DEVICE void split(float2 scales) {
        scales_ = __float22bfloat162_rn(scales);
        rests_ = __floats2bfloat162_rn(scales.x - __low2float(scales_),
                                       scales.y - __high2float(scales_));
    }

    /* A bf16 lacks only range in f16. So the codes take a factor of it, 2^-12 if it is small and 2
     * if not, and the other is then exact unless the weights round to zero or infinity anyway. */
    DEVICE void factor(nv_bfloat162 scales) {
        const uint32_t is_small = __hlt2_mask(__habs2(scales), __float2bfloat162_rn(1));
        const auto choose = [&](auto small, auto large) {
            return bits_as<decltype(small)>((bits_as<uint32_t>(small) & is_small) |
                                            (bits_as<uint32_t>(large) & ~is_small));
        };
        const float2 others = __bfloat1622float2(
            __hmul2(scales, choose(__float2bfloat162_rn(0x1p12F), __float2bfloat162_rn(0.5F))));
        uint32_t finite;
        asm("cvt.rn.satfinite.f16x2.f32 %0, %1, %2;" : "=r"(finite) : "f"(others.y), "f"(others.x));
        scales_ = bits_as<half2>(finite);
        rests_ = choose(__float2half2_rn(0x1p-12F), __float2half2_rn(2));
        zeros_ = __hmul2(zeros_, rests_);
    }

    pair_type zeros_, scales_, rests_;
};

/* Every weight is exact in bf16. */
template <typename Element>
class e2m1_decoder : public brick_reader {
  public:
    static constexpr int span = 2;
    using brick_reader::brick_reader;

    DEVICE void read_record(int slice) {
        scales_ = e2m1_scales(slice);
    }

    DEVICE void decode(int, uint32_t nibbles, fragment<Element> &weights) const {
        UNROLL
        for (int i = 0; i < 4; i++) {
            const nv_bfloat162 values =
                __hmul2(doubled_e2m1s<bf16>(nibbles, i), both(scales_, i % 2));
            if constexpr (std::is_same_v<Element, bf16>)
                weights[i] = bits_as<uint32_t>(values);
            else
                weights[i] = round_pair<Element>(__bfloat1622float2(values));
        }
    }

  private:
    nv_bfloat162 scales_;
};

/* scale * (code - zero) + offset, in f32. */
template <typename Element, bool Stepped, int HighBits>
class general_decoder : public brick_reader {
  public:
    static constexpr int span = HighBits == ANY_BITS ? 1 : 2;
    using brick_reader::brick_reader;

    DEVICE void read_record(int slice) {
        const bool has_minima =
            Stepped && (HighBits != ANY_BITS || layout_.scheme == STEPPED_WITH_MINIMUM);
        const float2 scales = Stepped ? stepped_scales(slice) : plain_scales(slice);
        const float2 sizes = __half22float2(has_minima ? minima() : half2(0, 0));
        const uint32_t zeros =
            Stepped ? read_pair<uint16_t>(layout_.zeros, slice) : zero_points<HighBits>(slice, 0);
        UNROLL
        for (int c = 0; c < 2; c++) {
            const float zero = biased_byte(zeros, Stepped ? c : 2 * c);
            columns_[c].scale = c ? scales.y : scales.x;
            columns_[c].biased_zero =
                !Stepped ? zero : 0x1p23F + (has_minima ? 0 : 8 << high_bits<HighBits>());
            columns_[c].offset = Stepped ? -(c ? sizes.y : sizes.x) * (zero - 0x1p23F) : -0.0F;
        }
    }

    DEVICE void decode(int slice, uint32_t nibbles, fragment<Element> &weights) const {
        UNROLL
        for (int i = 0; i < 4; i++) {
            const uint32_t bytes = codes<HighBits>(slice, nibbles, i % 2);
            const auto &of = columns_[i % 2];
            const auto weight = [&](int byte) {
                return fmaf(of.scale, biased_byte(bytes, byte) - of.biased_zero, of.offset);
            };
            weights[i] = round_pair<Element>({weight(i / 2), weight(i / 2 + 2)});
        }
    }

  private:
    struct {
        float scale, biased_zero, offset;
    } columns_[2];
};

/* Q6_K. A code goes into the top of a float's mantissa. Its bias is then so small that its product
 * with the scale is exact, and one FMA makes the weight. */
template <typename Element>
class sextet_decoder : public brick_reader {
    static constexpr uint32_t power = 0x43000000; /* 128 */
    static constexpr float biased_middle = 128 + 32;

  public:
    static constexpr int span = 1;
    using brick_reader::brick_reader;

    DEVICE void read_record(int slice) {
        scales_ = stepped_scales(slice);
    }

    DEVICE void decode(int slice, uint32_t nibbles, fragment<Element> &weights) const {
        UNROLL
        for (int i = 0; i < 4; i++) {
            const uint32_t bytes = codes<2>(slice, nibbles, i % 2);
            const float scale = i % 2 ? scales_.y : scales_.x;
            const auto weight = [&](int byte) {
                const float code =
                    __uint_as_float(__byte_perm(bytes, power, 0x7044 + 0x100 * byte));
                return fmaf(scale, code, -biased_middle * scale);
            };
            weights[i] = round_pair<Element>({weight(i / 2), weight(i / 2 + 2)});
        }
    }

  private:
    float2 scales_;
};

/* Decodes Count slices from `first` on, and hands each to `use(index, weights)`. */
template <typename Decoder, typename Element, int Count, typename Use>
DEVICE void decode_run(const code_layout &layout, const char *brick, unsigned first, unsigned seat,
                       Use use) {
    Decoder decoder(layout, brick, first, seat);
    uint32_t nibbles[Count];
    decoder.read_nibbles(nibbles);
    UNROLL
    for (int i = 0; i < Count; i++) {
        fragment<Element> weights;
        if (i % Decoder::span == 0)
            decoder.read_record(i);
        decoder.decode(i, nibbles[i], weights);
        use(i, weights);
    }
}

/* Calls `action` with the tag of the decoder that the host chose. If Brief, general decoders stand
 * in for those of bytes and of the stepped schemes, which saves compiling them. */
template <typename Element, bool Brief, typename Action>
DEVICE void with_decoder(const coded_weights &b, Action action) {
    if constexpr (sizeof(Element) == 2) {
        if (b.decoder <= DECODE_MIXED_NIBBLES)
            return with_flag(b.decoder == DECODE_MIXED_NIBBLES, [&](auto mixed) {
                action(type_tag<nibble_decoder<Element, 2, decltype(mixed)::value>>());
            });
    } else if (b.decoder <= DECODE_MIXED_NIBBLES) {
        return action(type_tag<general_decoder<Element, false, 0>>());
    }
    if constexpr (!Brief) {
        if (b.decoder == DECODE_BYTES)
            return action(type_tag<general_decoder<Element, false, WHOLE_BYTES>>());
        if (b.decoder == DECODE_STEPPED_4)
            return action(type_tag<general_decoder<Element, true, 0>>());
        if (b.decoder == DECODE_STEPPED_5)
            return action(type_tag<general_decoder<Element, true, 1>>());
        if (b.decoder == DECODE_STEPPED_6)
            return action(type_tag<sextet_decoder<Element>>());
    } else if (b.decoder >= DECODE_STEPPED_4) {
        return action(type_tag<general_decoder<Element, true, ANY_BITS>>());
    }
    if (b.decoder == DECODE_E2M1)
        action(type_tag<e2m1_decoder<Element>>());
    else
        action(type_tag<general_decoder<Element, false, ANY_BITS>>());
}

#endif
