/* The vocabulary for quantised weights on x86, in the widest vectors that the flags allow. */
#ifndef WEFT_CPU_QUANTIZED_X86_H
#define WEFT_CPU_QUANTIZED_X86_H

#ifdef __AVX512F__
#include "cpu/x86/avx512.h"
typedef __m512i raw;
#define BY_WIDTH(for_256, for_512) for_512
#else
#include "cpu/x86/avx2.h"
typedef __m256i raw;
#define BY_WIDTH(for_256, for_512) for_256
#endif

#include "cpu/quantized/vocabulary.h"

enum { TILE_VECTORS = 2, DIRECT_ROWS = 4 };

/* For bids. Cores with 256-bit vectors have more ports to decode on beside their FMAs. */
#define FMA_CYCLES 0.5
#define DECODE_CYCLES BY_WIDTH(0.6, 1.3)

INLINE words widen_bytes(const uint8_t *p) {
    const __m128i narrow = BY_WIDTH(_mm_loadl_epi64, _mm_loadu_si128)((const __m128i *)p);
    return (words)INTEGER(cvtepu8_epi32)(narrow);
}

INLINE words move_byte(words x, const int from, const int to) {
    words selectors;
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        selectors[lane] = 0x80808080 ^ (0x80U | (uint32_t)(lane % 4 * 4 + from)) << 8 * to;
    }
    return (words)INTEGER(shuffle_epi8)((raw)x, (raw)selectors);
}
INLINE words byte_at(words x, const int index) {
    return index == 0 ? x & 0xFF : index == 3 ? x >> 24 : move_byte(x, index, 0);
}
INLINE words byte_on_top(words x, const int index) {
    return index == 0 ? x << 24 : index == 3 ? x & 0xFF000000 : move_byte(x, index, 3);
}

INLINE words e2m1_codes(words nibbles) {
    const raw tables =
        BY_WIDTH(_mm256_broadcastsi128_si256, _mm512_broadcast_i32x4)(_mm_setr_epi8(E2M1_CODES));
    return (words)INTEGER(shuffle_epi8)(tables, (raw)nibbles);
}

/* ---- Int8 activations ------------------------------------------------------------------------ */

#if defined HAS_VNNI || !defined __AVX512F__ /* AVX-512 without VNNI leaves them to AVX2 */
#define HAS_INT8

#ifdef HAS_VNNI
enum { PAIR_SUMS = false, SIGNED_BYTES = false };
#define WIDE_DOT_CYCLES DOT_CYCLES
#else
/* vpmaddubsw sums pairs of products in 16 bits. Codes of up to 6 bits cannot saturate it, and less
 * their middle, the 16 products that a half gets in a run of 32 (8 for 6 bits, in a run of 16) sum
 * to at most 32,512: the additions may wrap on the way. */
enum { PAIR_SUMS = true, SIGNED_BYTES = true };
#define WIDE_DOT_CYCLES 1.4
#endif
#define DOT_CYCLES (PAIR_SUMS ? 0.85 : 0.75)

typedef ints dots;

INLINE dots first_dots(uint32_t start) {
    return (dots)splat_word(start);
}

/* The sums are operands of assembly for the reason given at vec_accumulate. */
INLINE dots add_dots(dots sums, words quad, const int8_t *a, const int index, const bool is_wide) {
    uint32_t four;
    memcpy(&four, a + QUAD_ROWS * index, sizeof four);
    const raw values = (raw)splat_word(four);
#ifdef HAS_VNNI
    (void)is_wide;
    __asm__(BY_WIDTH("%{vex%} ", "") "vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(quad), "v"(values));
#else
    if (is_wide) { /* with its sign moved to a, a code is at most 128, which is safe too */
        const raw pairs =
            _mm256_maddubs_epi16(_mm256_abs_epi8((raw)quad), _mm256_sign_epi8(values, (raw)quad));
        const raw fours = _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
        __asm__("vpaddd %1, %0, %0" : "+x"(sums) : "x"(fours));
    } else {
        __asm__("vpaddw %1, %0, %0" : "+x"(sums) : "x"(_mm256_maddubs_epi16((raw)quad, values)));
    }
#endif
    return sums;
}

INLINE ints whole_sums(dots sums, const bool is_wide) {
    return PAIR_SUMS && !is_wide ? (ints)INTEGER(madd_epi16)((raw)sums, INTEGER(set1_epi16)(1))
                                 : sums;
}

INLINE ints rounded(vec x) {
    return (ints)INTEGER(cvttps_epi32)(
        BY_WIDTH(_mm256_round_ps, _mm512_roundscale_ps)(x, _MM_FROUND_TO_NEAREST_INT));
}

#ifdef __AVX512F__

INLINE void store_low_bytes(int8_t *p, words x) {
    _mm_storeu_si128((__m128i *)p, _mm512_cvtepi32_epi8((raw)x));
}
INLINE int32_t largest_lane(ints x) {
    return _mm512_reduce_max_epi32((raw)x);
}
INLINE __m256i eight_sums(words x) {
    return _mm256_add_epi32(_mm512_castsi512_si256((raw)x), _mm512_extracti64x4_epi64((raw)x, 1));
}

#else

INLINE __m128i low_half(ints x) {
    return _mm256_castsi256_si128((raw)x);
}
INLINE __m128i high_half(ints x) {
    return _mm256_extracti128_si256((raw)x, 1);
}
INLINE void store_low_bytes(int8_t *p, words x) {
    const __m128i halves = _mm_packs_epi32(low_half((ints)x), high_half((ints)x));
    _mm_storel_epi64((__m128i *)p, _mm_packs_epi16(halves, halves));
}
INLINE int32_t largest_lane(ints x) {
    const __m128i four = _mm_max_epi32(low_half(x), high_half(x));
    const __m128i two = _mm_max_epi32(four, _mm_shuffle_epi32(four, 0x4E));
    return _mm_cvtsi128_si32(_mm_max_epi32(two, _mm_shuffle_epi32(two, 1)));
}
INLINE __m256i eight_sums(words x) {
    return (raw)x;
}

#endif

/* The sum may wrap, and GCC's own reduction adds signed integers. */
INLINE uint32_t lane_sum(words x) {
    const __m256i eight = eight_sums(x);
    const __m128i four =
        _mm_add_epi32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
    const __m128i two = _mm_add_epi32(four, _mm_shuffle_epi32(four, 0x4E));
    return (uint32_t)_mm_cvtsi128_si32(_mm_add_epi32(two, _mm_shuffle_epi32(two, 1)));
}

#endif /* HAS_INT8 */

#endif
