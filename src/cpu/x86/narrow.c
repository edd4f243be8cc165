/* The dense narrow kernels of AVX2 and of AVX-512, compiled once for each. Their extensions add one
 * instruction each, which is spelt in assembly: so the compiler cannot use them anywhere else. */
#ifdef __AVX512F__
#include "cpu/x86/avx512.h"
#define NAMED(suffix) avx512_##suffix
#define ISA "avx512"
#define INTEGER(name) _mm512_##name
#define VNNI_ENCODING ""
typedef __m512i integers;
#else
#include "cpu/x86/avx2.h"
#define NAMED(suffix) avx2_##suffix
#define ISA "avx2"
#define INTEGER(name) _mm256_##name
#define VNNI_ENCODING "%{vex%} "
typedef __m256i integers;
#endif

enum { TILE_ROWS = 6 };

#include "cpu/machine.h"
#include "cpu/narrow/words.h"

/* As many sums as the f32 tile has. The shortest tiles are wider, to fill the pipes. */
INLINE int tile_width(const int rows) {
    return rows <= 2 ? 4 : PANEL_VECTORS;
}

INLINE vec byte_part(vec words, const int64_t part) {
    const integers high = part ? (integers)words : INTEGER(slli_epi16)((integers)words, 8);
    return (vec)INTEGER(srai_epi16)(high, 8);
}

INLINE vec load_weights(const word_kind kind, const char *line, const int64_t vector,
                        const int64_t part) {
    if (kind == WIDENED_F16)
        return vec_widen_f16((const uint16_t *)line + part * PANEL_COLUMNS + vector * LANES);
    if (part && kind != SHORTS) /* loading again is cheaper than a register */
        __asm__("" : "+r"(line));
    const vec words = vec_load((const float *)line + (kind == SHORTS ? part * PANEL_COLUMNS : 0) +
                               vector * LANES);
    if (kind == WIDENED_BF16)
        return part ? vec_high_bf16(words) : vec_low_bf16(words);
    return kind == WIDENED_BYTES ? byte_part(words, part) : words;
}

INLINE vec load_terms(const char *words) {
    float word;
    memcpy(&word, words, sizeof word);
    return vec_splat(word);
}

INLINE vec add_integers(vec x, vec y) {
    return (vec)INTEGER(add_epi32)((integers)x, (integers)y);
}

/* Without VNNI, bytes go through 16 bits: vpmaddubsw would saturate. */
INLINE vec add_products(const word_kind kind, vec terms, const int lane, vec weights, vec sum) {
    (void)lane;
    vec pairs;
    if (kind == BYTE_DOT)
        __asm__(VNNI_ENCODING "vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(terms), "v"(weights));
    else if (kind == BF16_DOT)
        __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(terms), "v"(weights));
    else if (has_integer_sums(kind))
        __asm__("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0"
                : "+v"(sum), "=v"(pairs)
                : "v"(terms), "v"(weights));
    else
        sum = vec_accumulate(terms, weights, sum);
    return sum;
}

/* ---- f16 and bf16, widened in registers ---- */

static const char *shape_f16(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    return shape_words(WIDENED_F16, p, shape, 0.5, 0.5);
}
static void multiply_f16(const strip_product *product) {
    multiply_words(WIDENED_F16, product);
}
const narrow_kernel NAMED(f16) = {.name = ISA "_f16",
                                  .isa = ISA,
                                  .choose_shape = shape_f16,
                                  .stage_a = stage_float_lines,
                                  .locate_b = locate_panels,
                                  .stage_b = stage_panels,
                                  .multiply = multiply_f16};

static const char *shape_bf16(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    return shape_words(WIDENED_BF16, p, shape, 0.5, 0.4);
}
static void multiply_bf16(const strip_product *product) {
    multiply_words(WIDENED_BF16, product);
}
const narrow_kernel NAMED(bf16) = {.name = ISA "_bf16",
                                   .isa = ISA,
                                   .choose_shape = shape_bf16,
                                   .stage_a = stage_float_lines,
                                   .locate_b = locate_panels,
                                   .stage_b = stage_panels,
                                   .multiply = multiply_bf16};

/* ---- Bytes as 16-bit integers: widened in registers, or for many rows once a block ---- */

static const char *shape_bytes(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    return shape_words(WIDENED_BYTES, p, shape, 0.6, 0.5);
}
static void multiply_bytes(const strip_product *product) {
    multiply_words(WIDENED_BYTES, product);
}
static double spin_bytes(int64_t rounds) {
    return spin_words(WIDENED_BYTES, rounds);
}
const narrow_kernel NAMED(int8) = {.name = ISA "_int8",
                                   .isa = ISA,
                                   .choose_shape = shape_bytes,
                                   .stage_a = stage_short_lines,
                                   .locate_b = locate_panels,
                                   .stage_b = stage_panels,
                                   .multiply = multiply_bytes,
                                   .spin = spin_bytes,
                                   .spin_type = WEFT_S8};

static const char *shape_shorts(const problem *p, const engine *e, narrow_shape *shape) {
    (void)e;
    const char *refusal = shape_words(SHORTS, p, shape, 0.6, 0);
    shape->b_bytes = 2 * shape->column_step * shape->block_k;
    shape->b_cycles += 4.0 / sizeof(vec);
    return refusal;
}

/* Unpacked weights become panels in the second half of the memory, which is read ahead of what is
 * written. */
static panel_set stage_shorts(const input_block *block, char *to) {
    const int64_t bytes = panel_lines(WEFT_S8, block->depth) * CACHE_LINE;
    const int64_t count = divide_up(block->count, PANEL_COLUMNS);
    const panel_set from =
        block->p->b_format ? locate_panels(block) : stage_panels(block, to + count * bytes);
    float *next = (float *)to;
    for (int64_t panel = 0; panel < count; panel++) {
        const char *line = from.data + panel * from.stride;
        for (const char *end = line + bytes; line < end; line += CACHE_LINE) {
            vec words[LINE_VECTORS];
            memcpy(words, line, sizeof words);
            UNROLL
            for (int i = 0; i < 2 * LINE_VECTORS; i++, next += LANES) {
                vec_store(next, byte_part(words[i % LINE_VECTORS], i / LINE_VECTORS));
            }
        }
    }
    return (panel_set){to, count, 2 * bytes, 2 * bytes};
}
static void multiply_shorts(const strip_product *product) {
    multiply_words(SHORTS, product);
}
const narrow_kernel NAMED(int8_widened) = {.name = ISA "_int8_widened",
                                           .isa = ISA,
                                           .choose_shape = shape_shorts,
                                           .stage_a = stage_short_lines,
                                           .locate_b = locate_panels,
                                           .stage_b = stage_shorts,
                                           .multiply = multiply_shorts};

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
                                        .stage_a = stage_lines,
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
                                       .stage_a = stage_lines,
                                       .locate_b = locate_panels,
                                       .stage_b = stage_panels,
                                       .multiply = multiply_bf16_dot,
                                       .spin = spin_bf16_dot,
                                       .spin_type = WEFT_BF16};

#endif
