/* Decoders turn one seat's share of a brick in shared memory into the left operand of a matrix
 * instruction, a slice at a time. Register i holds column i % 2, in rows 2t + i / 2 * 8 and the
 * next. Each weight is its exact value rounded once to Element.
 *
 * A decoder reads a record for every `span` slices. None branches, so that the compiler can overlap
 * the slices. */
#ifndef WEFT_CUDA_DECODERS_CUH
#define WEFT_CUDA_DECODERS_CUH

#include "cuda/kernels/common.cuh"
#include "cuda/quantized_arguments.h"

constexpr uint32_t EACH_HALF = 0x00010001;

template <typename Element>
using weight_pair = std::conditional_t<sizeof(Element) == 4, float2, uint32_t>;

template <typename Element>
using fragment = weight_pair<Element>[4];

template <typename To, typename From>
DEVICE To bits_as(From value) {
    To result;
    memcpy(&result, &value, sizeof result);
    return result;
}

template <typename Element>
DEVICE weight_pair<Element> round_pair(float2 values) {
    if constexpr (std::is_same_v<Element, half>)
        return bits_as<uint32_t>(__float22half2_rn(values));
    else if constexpr (std::is_same_v<Element, bf16>)
        return bits_as<uint32_t>(__float22bfloat162_rn(values));
    else
        return values;
}

/* One half of a pair in both places, which the arithmetic gets for free. */
template <typename Pair>
DEVICE Pair both(Pair halves, int which) {
    return which ? Pair(halves.y, halves.y) : Pair(halves.x, halves.x);
}

class brick_reader {
  public:
    DEVICE brick_reader(const code_layout &layout, const char *brick, unsigned seat)
        : layout_(layout), brick_(brick), seat_(seat) {}

    /* The words of Count slices, from a multiple of that on. */
    template <int Count>
    DEVICE void read_nibbles(unsigned slice, uint32_t (&words)[Count]) const {
        struct alignas(sizeof words) vector {
            uint32_t words[Count];
        } all =
            read<vector>(((slice / 4 * BRICK_SEATS + seat_) * 4 + slice % 4) * sizeof(uint32_t));
        memcpy(words, all.words, sizeof words);
    }

  protected:
    template <typename T>
    DEVICE T read(unsigned offset) const {
        return *reinterpret_cast<const T *>(brick_ + offset);
    }

    /* Among the pairs of scales, of steps or of zeros. */
    DEVICE unsigned pair_index(int slice) const {
        return (slice >> layout_.record_log2) * (PANEL_COLUMNS / 2) + seat_ / 4;
    }

    template <typename Pair>
    DEVICE Pair read_pair(int32_t section, int slice) const {
        return read<Pair>(section + pair_index(slice) * sizeof(Pair));
    }

    /* The zero points of both columns, a byte each. */
    DEVICE uint32_t zero_points(int slice) const {
        const uint32_t stored = read_pair<uint16_t>(layout_.zeros, slice);
        return layout_.scheme == ZERO_POINT ? stored : 0x0808 << layout_.high_bits;
    }

    /* 2^23 plus one of the word's bytes. */
    DEVICE static float biased(uint32_t bytes, int index) {
        return __uint_as_float(__byte_perm(bytes, 0x4B000000, 0x7440 + index));
    }

    /* A column's four whole codes, a byte each: rows 2t, 2t + 8, 2t + 1 and 2t + 9. */
    DEVICE uint32_t codes(int slice, uint32_t nibbles, int column) const {
        const int bits = layout_.high_bits, field = high_field(bits, slice, column);
        const int word = high_field(bits, slice, 0) / 8;
        const uint32_t high =
            read<uint32_t>((bits ? NIBBLE_BYTES : 0) + (word * BRICK_SEATS + seat_) * 4);
        return (nibbles >> 4 * column & 0x0F0F0F0F) |
               (__funnelshift_r(high, high, field % 8 - 4) & ((1 << bits) - 1) * 0x10101010U);
    }

    const code_layout &layout_;
    const char *brick_;
    unsigned seat_;
};

/* A nibble set into the mantissa of a power of two is that power plus the code, so two weights take
 * a shift, a mask, a subtraction and a multiplication. If Mixed, the scales have the other type. */
template <typename Element, int Span, bool Mixed>
class nibble_decoder : public brick_reader {
    static constexpr bool is_f16 = std::is_same_v<Element, half>;
    static constexpr uint32_t powers = (is_f16 ? 0x6400 : 0x4300) * EACH_HALF;
    using pair_type = std::conditional_t<is_f16, half2, nv_bfloat162>;

  public:
    static constexpr int span = Span;
    using brick_reader::brick_reader;

    DEVICE void read_record(int slice) {
        zeros_ = bits_as<pair_type>(__byte_perm(zero_points(slice), powers, 0x5150));
        if constexpr (!Mixed)
            scales_ = read_pair<pair_type>(layout_.scales, slice);
        else if constexpr (is_f16)
            factor(read_pair<nv_bfloat162>(layout_.scales, slice));
        else
            split(__half22float2(read_pair<half2>(layout_.scales, slice)));
    }

    DEVICE void decode(int, uint32_t nibbles, fragment<Element> &weights) const {
        UNROLL
        for (int i = 0; i < 4; i++) {
            uint32_t bits; /* left to the compiler, two constants take two instructions */
            asm("lop3.b32 %0, %1, 0x000F000F, %2, 0xEA;"
                : "=r"(bits)
                : "r"(nibbles >> 4 * i), "r"(powers));
            weights[i] = bits_as<uint32_t>(weigh(bits_as<pair_type>(bits), i % 2));
        }
    }

  private:
    DEVICE pair_type weigh(pair_type codes, int column) const {
        const pair_type zero = both(zeros_, column), scale = both(scales_, column);
        if constexpr (Mixed && is_f16)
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

/* With its sign at the top and its other bits astride the exponent's end, an e2m1 code is a bf16,
 * 2^126 times too small. Every weight is exact in bf16. */
template <typename Element>
class e2m1_decoder : public brick_reader {
  public:
    static constexpr int span = 2;
    using brick_reader::brick_reader;

    /* halved_e8m0, of both columns. */
    DEVICE void read_record(int slice) {
        const uint32_t steps = __byte_perm(read_pair<uint16_t>(layout_.steps, slice), 0, 0x4140);
        scales_ = bits_as<nv_bfloat162>(__vmaxu2(steps * 0x80, steps * 0x20 + 0xA0 * EACH_HALF) -
                                        0x80 * EACH_HALF);
    }

    DEVICE void decode(int, uint32_t nibbles, fragment<Element> &weights) const {
        constexpr uint32_t doubling = 0x7F00 * EACH_HALF;
        UNROLL
        for (int i = 0; i < 4; i++) {
            const uint32_t tiny =
                (nibbles >> 4 * i & 0xF * EACH_HALF) * 0x1040 & 0x81C0 * EACH_HALF;
            const nv_bfloat162 values =
                __hmul2(__hmul2(bits_as<nv_bfloat162>(tiny), bits_as<nv_bfloat162>(doubling)),
                        both(scales_, i % 2));
            if constexpr (std::is_same_v<Element, bf16>)
                weights[i] = bits_as<uint32_t>(values);
            else
                weights[i] = round_pair<Element>(__bfloat1622float2(values));
        }
    }

  private:
    nv_bfloat162 scales_;
};

/* scale * (code - zero) + offset in f32, for codes of any width. */
template <typename Element, bool Stepped>
class general_decoder : public brick_reader {
  public:
    static constexpr int span = 1;
    using brick_reader::brick_reader;

    DEVICE void read_record(int slice) {
        if constexpr (Stepped)
            read_steps(slice);
        else
            read_scales(slice);
    }

    DEVICE void decode(int slice, uint32_t nibbles, fragment<Element> &weights) const {
        UNROLL
        for (int i = 0; i < 4; i++) {
            const uint32_t bytes = codes(slice, nibbles, i % 2);
            const line &of = columns_[i % 2];
            const auto weight = [&](int byte) {
                return fmaf(of.scale, biased(bytes, byte) - of.biased_zero, of.offset);
            };
            weights[i] = round_pair<Element>({weight(i / 2), weight(i / 2 + 2)});
        }
    }

  private:
    struct line {
        float scale, biased_zero, offset;
    };

    DEVICE void read_scales(int slice) {
        const bool is_wide = layout_.scale_type == WEFT_F32;
        const unsigned pair = layout_.scales + pair_index(slice) * (is_wide ? 8 : 4);
        const uint32_t zeros = zero_points(slice);
        UNROLL
        for (int c = 0; c < 2; c++) {
            const uint32_t word = read<uint32_t>(pair + (is_wide ? 4 * c : 0));
            const uint32_t top = __byte_perm(word, 0, is_wide ? 0x3210 : c ? 0x3244 : 0x1044);
            const float scale = layout_.scale_type == WEFT_F16 ? __high2float(bits_as<half2>(top))
                                                               : __uint_as_float(top);
            columns_[c] = {scale, biased(zeros, c), -0.0F};
        }
    }

    /* Steps with a minimum are below 64, so all may be read as signed. Every product is exact. */
    DEVICE void read_steps(int slice) {
        const bool has_minima = layout_.scheme == STEPPED_WITH_MINIMUM;
        const float2 scales = __half22float2(read_pair<half2>(layout_.scales, 0));
        const uint32_t stored = read_pair<uint32_t>(layout_.minima, 0);
        const float2 minima = __half22float2(bits_as<half2>(has_minima ? stored : 0));
        const uint32_t steps = read_pair<uint16_t>(layout_.steps, slice) ^ 0x8080;
        const uint32_t zeros = read_pair<uint16_t>(layout_.zeros, slice);
        UNROLL
        for (int c = 0; c < 2; c++)
            columns_[c] = {(c ? scales.y : scales.x) * (biased(steps, c) - biased(0x80, 0)),
                           biased(has_minima ? 0 : 8 << layout_.high_bits, 0),
                           -(c ? minima.y : minima.x) * (biased(zeros, c) - biased(0, 0))};
    }

    line columns_[2];
};

/* Count slices, from a multiple of that on. */
template <typename Decoder, typename Fragment, int Count>
DEVICE void decode_with(const code_layout &layout, unsigned seat, const char *brick, int first,
                        Fragment (&weights)[Count]) {
    Decoder decoder(layout, brick, seat);
    uint32_t nibbles[Count];
    decoder.read_nibbles(first, nibbles);
    UNROLL
    for (int i = 0; i < Count; i++) {
        if (i % Decoder::span == 0)
            decoder.read_record(first + i);
        decoder.decode(first + i, nibbles[i], weights[i]);
    }
}

/* With the decoder that the host chose. */
template <typename Element, int Count>
DEVICE void decode(const coded_weights &b, unsigned seat, const char *brick, int first,
                   fragment<Element> (&weights)[Count]) {
    if constexpr (sizeof(Element) == 2) {
        if (b.decoder == DECODE_NIBBLES)
            return decode_with<nibble_decoder<Element, 2, false>>(b.layout, seat, brick, first,
                                                                  weights);
        if (b.decoder == DECODE_MIXED_NIBBLES)
            return decode_with<nibble_decoder<Element, 2, true>>(b.layout, seat, brick, first,
                                                                 weights);
    }
    if (b.decoder == DECODE_SCALED)
        decode_with<general_decoder<Element, false>>(b.layout, seat, brick, first, weights);
    else if (b.decoder == DECODE_STEPPED)
        decode_with<general_decoder<Element, true>>(b.layout, seat, brick, first, weights);
    else
        decode_with<e2m1_decoder<Element>>(b.layout, seat, brick, first, weights);
}

#endif
