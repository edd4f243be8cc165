/* The dense narrow kernels of AVX2 and of AVX-512, compiled once for each. Their extensions add one
 * instruction each, which is spelt in assembly: so the compiler cannot use them anywhere else. */
#ifdef __AVX512F__
#include "cpu/x86/avx512.h"
#define ISA_NAME avx512
#define VNNI_ENCODING ""
typedef __m512i integers;
typedef __m256i half_integers;
#else
#include "cpu/x86/avx2.h"
#define ISA_NAME avx2
#define VNNI_ENCODING "%{vex%} "
typedef __m256i integers;
typedef __m128i half_integers;
#endif

#include "cpu/machine.h"
#include "cpu/narrow/widening.h"
#include "cpu/x86/staging.h"

/* As many sums as the f32 tile has, unless a constant needs one of 16 registers. */
INLINE int tile_rows(const word_kind kind) {
    return LANES == 8 && (kind == WIDENED_BYTES || kind == SMALL_BYTES) ? 5 : 6;
}

/* The shortest tiles are wider, to fill the pipes. */
INLINE int tile_width(const int rows) {
    return rows == 1 ? 4 * LINE_VECTORS : rows == 2 ? 4 : PANEL_VECTORS;
}

/* A product with 1 and 0 is one instruction where shifts are two. */
INLINE vec byte_part(vec words, const int64_t part) {
    return (vec)(part ? INTEGER(srai_epi16)((integers)words, 8)
                      : INTEGER(maddubs_epi16)(INTEGER(set1_epi16)(1), (integers)words));
}

INLINE vec load_terms(const char *words) {
    float word;
    memcpy(&word, words, sizeof word);
    return vec_splat(word);
}

INLINE vec load_as_shorts(const char *from, bool is_signed) {
    half_integers bytes;
    memcpy(&bytes, from, sizeof bytes);
    return (vec)(is_signed ? INTEGER(cvtepi8_epi16)(bytes) : INTEGER(cvtepu8_epi16)(bytes));
}

INLINE uint32_t sum_integers(vec x) {
    uint32_t sum = 0;
    for (int i = 0; i < LANES; i++)
        sum += ((vec_words)x)[i];
    return sum;
}

/* Without VNNI, bytes go through 16 bits: vpmaddubsw saturates unless a has only seven. */
INLINE vec add_products(const word_kind kind, vec terms, const int lane, vec weights, vec sum) {
    (void)lane;
    vec pairs;
    if (kind == BYTE_DOT)
        __asm__(VNNI_ENCODING "vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(terms), "v"(weights));
    else if (kind == BF16_DOT)
        __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(terms), "v"(weights));
    else if (kind == SMALL_BYTES)
        __asm__("vpmaddubsw %3, %2, %1; vpmaddwd %4, %1, %1; vpaddd %1, %0, %0"
                : "+v"(sum), "=&v"(pairs)
                : "v"(terms), "v"(weights), "v"(INTEGER(set1_epi16)(1)));
    else if (has_integer_sums(kind))
        __asm__("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0"
                : "+v"(sum), "=v"(pairs)
                : "v"(terms), "v"(weights));
    else
        sum = vec_accumulate(terms, weights, sum);
    return sum;
}

/* The base ISA's moves take a tenth of a product that has one tile's width of columns. */
void NAMED(stage_lines)(const input_block *strip, char *to) {
    const view a = view_from(strip->a, strip->first, strip->k);
    const int64_t size = type_size(a.type), pitch = strip->shape->strip * CACHE_LINE;
    const int64_t bytes = strip->depth * size, rows = strip->count;
    const int64_t lines = a.column_stride == 1 ? bytes / CACHE_LINE : 0;
    const uint32_t flips = strip->shape->a_bias ? 0x80808080 : 0;
    for (int64_t row = 0; row < rows; row++) {
        const char *from = a.data + row * a.row_stride * size;
        for (int64_t line = 0; line < lines; line++, from += CACHE_LINE) {
            UNROLL
            for (size_t i = 0; i < CACHE_LINE; i += sizeof(vec)) {
                vec_words words;
                memcpy(&words, from + i, sizeof words);
                words ^= flips;
                memcpy(to + line * pitch + row * CACHE_LINE + i, &words, sizeof words);
            }
        }
    }
    if (lines * CACHE_LINE < bytes)
        stage_later_lines(strip, to, lines);
}

/* ---- Bytes without VNNI ---- */

/* Frameworks quantise activations to seven bits for these CPUs. A line before each strip says
 * whether it has only so many. */
static const char *shape_bytes(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    const char *refusal = shape_words(WIDENED_BYTES, p, shape, 0.65, 0.4);
    shape->a_bytes += CACHE_LINE;
    return refusal;
}

static bool has_seven_bits(const input_block *strip) {
    const view a = view_from(strip->a, strip->first, strip->k);
    uint8_t bits = a.column_stride == 1 ? 0 : UINT8_MAX;
    for (int64_t row = 0; row < strip->count && bits <= INT8_MAX; row++)
        for (int64_t k = 0; k < strip->depth; k++)
            bits |= (uint8_t)a.data[row * a.row_stride + k];
    return bits <= INT8_MAX;
}

static void stage_bytes(const input_block *strip, char *to) {
    *to = (char)has_seven_bits(strip);
    (*to ? NAMED(stage_lines) : stage_short_lines)(strip, to + CACHE_LINE);
}

static void multiply_bytes(const strip_product *product) {
    strip_product lines = *product;
    lines.a += CACHE_LINE;
    if (*product->a)
        multiply_words(SMALL_BYTES, &lines);
    else
        multiply_words(WIDENED_BYTES, &lines);
}

static double spin_bytes(int64_t rounds) {
    return spin_words(SMALL_BYTES, rounds);
}
const narrow_kernel NAMED(int8) = {.name = ISA "_int8",
                                   .isa = ISA,
                                   .choose_shape = shape_bytes,
                                   .stores_anywhere = true,
                                   .stage_a = stage_bytes,
                                   .locate_b = locate_panels,
                                   .stage_b = stage_panels,
                                   .multiply = multiply_bytes,
                                   .spin = spin_bytes,
                                   .spin_type = WEFT_S8};

/* ---- VNNI, whose a is unsigned ---- */

static const char *shape_vnni(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    shape->a_bias = p->a.type == WEFT_S8 ? 128 : 0;
    return shape_words(BYTE_DOT, p, shape, 0.5, 0);
}
static void multiply_vnni(const strip_product *product) {
    multiply_words(BYTE_DOT, product);
}
static double spin_vnni(int64_t rounds) {
    return spin_words(BYTE_DOT, rounds);
}
const narrow_kernel NAMED(vnni_int8) = {.name = ISA "_vnni_int8",
                                        .isa = ISA "_vnni",
                                        .choose_shape = shape_vnni,
                                        .stores_anywhere = true,
                                        .stage_a = NAMED(stage_lines),
                                        .locate_b = locate_panels,
                                        .stage_b = stage_panels,
                                        .multiply = multiply_vnni,
                                        .spin = spin_vnni,
                                        .spin_type = WEFT_S8};

#ifdef __AVX512F__

/* AMD's cores issue vdpbf16ps as fast as an FMA. Intel's are slower with it than by widening. */
static const char *shape_bf16_dot(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    return shape_words(BF16_DOT, p, shape, this_machine.is_amd ? 0.5 : 2, 0);
}
static void multiply_bf16_dot(const strip_product *product) {
    multiply_words(BF16_DOT, product);
}
static double spin_bf16_dot(int64_t rounds) {
    return spin_words(BF16_DOT, rounds);
}
const narrow_kernel avx512_bf16_dot = {.name = "avx512_bf16_dot",
                                       .isa = "avx512_bf16",
                                       .choose_shape = shape_bf16_dot,
                                       .stores_anywhere = true,
                                       .stage_a = NAMED(stage_lines),
                                       .locate_b = locate_panels,
                                       .stage_b = stage_panels,
                                       .multiply = multiply_bf16_dot,
                                       .spin = spin_bf16_dot,
                                       .spin_type = WEFT_BF16};

#endif
