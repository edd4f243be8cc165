/* Reads one seat's share of a brick in shared memory. Decoders build on this to make the left
 * operand of a matrix instruction, a slice at a time: register i holds column i % 2, in row 2t + i
 * / 2 * 8 and the next. None of them branches, so that the compiler can overlap the slices. */
#ifndef WEFT_CUDA_BRICKS_CUH
#define WEFT_CUDA_BRICKS_CUH

#include "cuda/kernels/common.cuh"
#include "cuda/quantized_arguments.h"

constexpr uint32_t EACH_HALF = 0x00010001;
constexpr int ANY_BITS = -1; /* as many high bits as the layout says */

template <typename Element>
constexpr bool is_half = std::is_same_v<Element, half>;

template <typename Element>
using two = std::conditional_t<is_half<Element>, half2, nv_bfloat162>;

template <typename Element>
using fragment = std::conditional_t<sizeof(Element) == 4, float2, uint32_t>[4];

/* In both halves, the power of two whose last bit counts one. A code in its mantissa adds to it. */
template <typename Element>
constexpr uint32_t powers = (is_half<Element> ? 0x6400 : 0x4300) * EACH_HALF;

template <typename T>
struct type_tag {
    using type = T;
};

template <typename To, typename From>
DEVICE To bits_as(From value) {
    To result;
    memcpy(&result, &value, sizeof result);
    return result;
}

/* (bits & Mask) ^ flips. Left to the compiler, two constants take two instructions. */
template <uint32_t Mask>
DEVICE uint32_t mask_and_flip(uint32_t bits, uint32_t flips) {
    asm("lop3.b32 %0, %0, %1, %2, 0x6A;" : "+r"(bits) : "n"(Mask), "r"(flips));
    return bits;
}

/* The codes of register i, each plus the power. */
template <typename Element>
DEVICE two<Element> biased_nibbles(uint32_t nibbles, int i) {
    return bits_as<two<Element>>(mask_and_flip<0xF * EACH_HALF>(nibbles >> 4 * i, powers<Element>));
}

/* __byte_perm, without the masking of its selector. */
DEVICE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t picks) {
    asm("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(picks));
    return low;
}

/* 2^23 plus one of the word's bytes. */
DEVICE float biased_byte(uint32_t bytes, int index) {
    return __uint_as_float(__byte_perm(bytes, 0x4B000000, 0x7440 + index));
}

/* One half of a pair in both places, which the arithmetic gets for free. */
template <typename Pair>
DEVICE Pair both(Pair halves, int which) {
    return which ? Pair(halves.y, halves.y) : Pair(halves.x, halves.x);
}

/* Twice the e2m1 values of register i. With its sign at the top and its other bits astride the
 * exponent's end, a code is a float of the right mantissa. */
template <typename Element>
DEVICE two<Element> doubled_e2m1s(uint32_t nibbles, int i) {
    constexpr int low = is_half<Element> ? 9 : 6;
    constexpr uint32_t largest_power = (is_half<Element> ? 0x7800 : 0x7F00) * EACH_HALF;
    const uint32_t sizes = __funnelshift_l(nibbles, nibbles, low - 4 * i) & (7 << low) * EACH_HALF;
    const uint32_t tiny = mask_and_flip<0x8000 * EACH_HALF>(nibbles << (12 - 4 * i), sizes);
    return __hmul2(bits_as<two<Element>>(tiny), bits_as<two<Element>>(largest_power));
}

/* It reads a run of slices, which begins at a multiple of their count. They are numbered from 0. */
class brick_reader {
  public:
    DEVICE brick_reader(const code_layout &layout, const char *brick, unsigned first, unsigned seat)
        : layout_(layout), brick_(brick), first_(first), seat_(seat) {}

    DEVICE void move_to(const char *brick, unsigned first) {
        brick_ = brick;
        first_ = first;
    }

    template <int Count>
    DEVICE void read_nibbles(uint32_t (&words)[Count]) const {
        constexpr int at_once = Count < 4 ? Count : 4;
        struct alignas(4 * at_once) vector {
            uint32_t words[at_once];
        };
        UNROLL
        for (int i = 0; i < Count; i += at_once) {
            const vector some =
                read<vector>((((first_ + i) / 4 * BRICK_SEATS + seat_) * 4 + first_ % 4) * 4);
            memcpy(words + i, some.words, sizeof some);
        }
    }

  protected:
    template <typename T>
    DEVICE T read(unsigned offset) const {
        return *reinterpret_cast<const T *>(brick_ + offset);
    }

    /* Of this seat's pair in a section of records. A slice adds the same in every run. */
    DEVICE unsigned pair_offset(int32_t section, unsigned slice, unsigned pair_bytes) const {
        const auto pairs = [&](unsigned of) {
            return (of >> layout_.record_log2) * (PANEL_COLUMNS / 2);
        };
        return (section + pairs(slice) * pair_bytes) + (pairs(first_) + seat_ / 4) * pair_bytes;
    }

    template <typename Pair>
    DEVICE Pair read_pair(int32_t section, int slice) const {
        return read<Pair>(pair_offset(section, slice, sizeof(Pair)));
    }

    template <int HighBits>
    DEVICE int high_bits() const {
        return HighBits == ANY_BITS ? layout_.high_bits : HighBits;
    }

    /* A column's four whole codes, a byte each: rows 2t, 2t + 8, 2t + 1 and 2t + 9. */
    template <int HighBits>
    DEVICE uint32_t codes(int slice, uint32_t nibbles, int column) const {
        const uint32_t low = nibbles >> 4 * column & 0x0F0F0F0F;
        if constexpr (HighBits == 0)
            return low;
        const unsigned bits = high_bits<HighBits>();
        const unsigned before = high_field(bits, first_, 0), field = high_field(bits, slice, 0);
        /* Where the width is known, runs fill whole words. */
        const unsigned at = HighBits == ANY_BITS ? before + field : field;
        const unsigned word = at / 8 + (HighBits == ANY_BITS ? 0 : before / 8);
        const uint32_t high =
            read<uint32_t>((bits ? NIBBLE_BYTES : 0) + (word * BRICK_SEATS + seat_) * 4);
        if (bits == WHOLE_BYTES)
            return column ? high : nibbles;
        return low | (__funnelshift_r(high, high, at % 8 + column * bits - 4) &
                      ((1 << bits) - 1) * 0x10101010U);
    }

    /* The rest are of both columns. Each zero point is a half's low byte, below that of `tops`. */
    template <int HighBits>
    DEVICE uint32_t zero_points_at(unsigned offset, uint32_t tops) const {
        return pick_bytes(read<uint16_t>(offset), tops | 8 << high_bits<HighBits>(),
                          layout_.zero_picks);
    }

    template <int HighBits>
    DEVICE uint32_t zero_points(int slice, uint32_t tops) const {
        return zero_points_at<HighBits>(pair_offset(layout_.zeros, slice, sizeof(uint16_t)), tops);
    }

    DEVICE float2 plain_scales(int slice) const {
        const unsigned pair = pair_offset(layout_.scales, slice, layout_.scale_pair_bytes);
        const auto scale = [&](int c) {
            const uint32_t top = pick_bytes(read<uint32_t>(pair + c * layout_.second_scale), 0,
                                            layout_.scale_picks[c]);
            return layout_.scale_type == WEFT_F16 ? __high2float(bits_as<half2>(top))
                                                  : __uint_as_float(top);
        };
        return {scale(0), scale(1)};
    }

    /* Steps with a minimum are below 64, so all may be read as signed. The product is exact. */
    DEVICE float2 stepped_scales(int slice) const {
        constexpr float bias = 0x1p23F + 0x80;
        const float2 scales = __half22float2(read<half2>(layout_.scales + seat_ / 4 * 4));
        const uint32_t steps = read_pair<uint16_t>(layout_.steps, slice) ^ 0x8080;
        return {scales.x * (biased_byte(steps, 0) - bias),
                scales.y * (biased_byte(steps, 1) - bias)};
    }

    /* halved_e8m0, which bf16 holds exactly. */
    DEVICE nv_bfloat162 e2m1_scales(int slice) const {
        const uint32_t steps = __byte_perm(read_pair<uint16_t>(layout_.steps, slice), 0, 0x4140);
        return bits_as<nv_bfloat162>(__vmaxu2(steps * 0x80, steps * 0x20 + 0xA0 * EACH_HALF) -
                                     0x80 * EACH_HALF);
    }

    DEVICE half2 minima() const {
        return read<half2>(layout_.minima + seat_ / 4 * 4);
    }

    const code_layout &layout_;
    const char *brick_;
    unsigned first_, seat_;
};

#endif
