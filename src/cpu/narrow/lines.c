#include "cpu/narrow/lines.h"

#include "core/macros.h"
#include "cpu/copy.h"
#include "cpu/narrow/panels.h"

/* For each byte that is staged: from contiguous runs, by transposing, and element by element. */
static const double COPY_CYCLES = 0.05, TRANSPOSE_CYCLES = 0.15, GATHER_CYCLES = 1;

/* With few rows, time goes into reading b. Shallow, wide blocks read its rows in long runs. */
enum { FEW_ROWS = 24, LONG_ROW_BYTES = 2048, STREAMED_DEPTH = 32 };

typedef enum line_form { AS_GIVEN, FLIPPED, SIGNED_SHORTS, UNSIGNED_SHORTS } line_form;

typedef uint16_t unsigned_shorts __attribute__((vector_size(16)));
typedef int16_t signed_shorts __attribute__((vector_size(16)));

INLINE int64_t source_bytes(const line_form form) {
    return form >= SIGNED_SHORTS ? CACHE_LINE / 2 : CACHE_LINE;
}

INLINE unsigned_shorts high_bytes(const line_form form, unsigned_shorts x) {
    return form == SIGNED_SHORTS ? (unsigned_shorts)((signed_shorts)x >> 8) : x >> 8;
}

INLINE void write_line(const line_form form, char *restrict to, const char *restrict from) {
    for (int64_t i = 0; i < source_bytes(form); i += (int64_t)sizeof(unsigned_shorts)) {
        unsigned_shorts x;
        memcpy(&x, from + i, sizeof x);
        if (form >= SIGNED_SHORTS) {
            const unsigned_shorts odd = high_bytes(form, x);
            memcpy(to + CACHE_LINE / 2 + i, &odd, sizeof odd);
            x = high_bytes(form, x << 8);
        }
        x ^= (uint16_t)(form == FLIPPED ? 0x8080 : 0);
        memcpy(to + i, &x, sizeof x);
    }
}

static void gather(char *restrict to, view from, int64_t count) {
    if (from.column_stride == 1)
        memcpy(to, from.data, (size_t)(count * type_size(from.type)));
    else if (type_size(from.type) == 1)
        for (int64_t i = 0; i < count; i++)
            to[i] = from.data[i * from.column_stride];
    else
        for (int64_t i = 0; i < count; i++)
            memcpy(to + 2 * i, from.data + 2 * i * from.column_stride, 2);
}

/* All but the first `done` lines of each row. */
INLINE void stage_as(const line_form form, const input_block *strip, char *to, int64_t done) {
    const view a = view_from(strip->a, strip->first, strip->k);
    const int64_t terms = source_bytes(form) / type_size(a.type), depth = strip->depth;
    const int64_t pitch = strip->shape->strip * CACHE_LINE;
    const int64_t whole = a.column_stride == 1 ? depth / terms : 0;
    for (int64_t row = 0; row < strip->count; row++) {
        const char *from = view_from(a, row, 0).data;
        for (int64_t line = done; line < whole; line++)
            write_line(form, to + line * pitch + row * CACHE_LINE,
                       from + line * source_bytes(form));
    }
    for (int64_t line = whole; line * terms < depth; line++) {
        for (int64_t row = 0; row < strip->count; row++) {
            char gathered[CACHE_LINE] = {0};
            gather(gathered, view_from(a, row, line * terms), min_i64(terms, depth - line * terms));
            write_line(form, to + line * pitch + row * CACHE_LINE, gathered);
        }
    }
}

void stage_later_lines(const input_block *strip, char *to, int64_t done) {
    if (strip->shape->a_bias)
        stage_as(FLIPPED, strip, to, done);
    else
        stage_as(AS_GIVEN, strip, to, done);
}

void stage_lines(const input_block *strip, char *to) {
    stage_later_lines(strip, to, 0);
}

void stage_short_lines(const input_block *strip, char *to) {
    if (strip->a.type == WEFT_S8)
        stage_as(SIGNED_SHORTS, strip, to, 0);
    else
        stage_as(UNSIGNED_SHORTS, strip, to, 0);
}

void stage_float_lines(const input_block *strip, char *to) {
    enum { TERMS = CACHE_LINE / sizeof(float) };
    const view a = view_from(strip->a, strip->first, strip->k);
    const int64_t whole = strip->depth / TERMS, rest = strip->depth % TERMS;
    const int64_t pitch = strip->shape->strip * TERMS;
    for (int64_t row = 0; row < strip->count; row++) {
        const view lines = {to + row * CACHE_LINE, WEFT_F32, pitch, 1};
        const view from = {view_from(a, row, 0).data, a.type, TERMS * a.column_stride,
                           a.column_stride};
        if (whole)
            copy_block(strip->e, lines, from, whole, TERMS);
        if (!rest)
            continue;
        const view last = view_from(lines, whole, 0);
        for (int64_t i = 0; i < TERMS; i++)
            ((float *)last.data)[i] = -0.0F; /* adding it changes not even the sign of a zero */
        copy_block(strip->e, last, view_from(from, whole, 0), 1, rest);
    }
}

const char *dense_type_refusal(const problem *p, weft_type type, bool needs_a_alike) {
    if (p->b.type != type)
        return type == WEFT_S8    ? "it needs integers"
               : type == WEFT_F16 ? "it needs b to be f16"
                                  : "it needs b to be bf16";
    return needs_a_alike && p->a.type != type ? "it needs a to have b's type" : NULL;
}

void fit_lines(const problem *p, weft_type type, int64_t staged_size, narrow_shape *shape) {
    const bool streams_rows = !p->b_format && p->b.column_stride == 1 && !p->reproducible &&
                              p->m <= FEW_ROWS && p->n * type_size(type) >= LONG_ROW_BYTES;
    const int64_t depth =
        min_i64(streams_rows ? STREAMED_DEPTH : shape->block_k, max_i64(shape->depth, 1));
    shape->block_k = panel_lines(type, depth) * terms_in_word(type);
    shape->a_bytes = shape->strip * shape->block_k * staged_size;
    shape->a_cycles = p->a.column_stride == 1 ? COPY_CYCLES * (double)staged_size : GATHER_CYCLES;
}

void fit_panels(const problem *p, narrow_shape *shape) {
    if (p->b_format)
        return;
    const int64_t size = type_size(p->b.type);
    const bool has_runs = p->b.row_stride == 1 || p->b.column_stride == 1;
    shape->b_bytes = shape->column_step * shape->block_k * size;
    shape->b_cycles = has_runs ? TRANSPOSE_CYCLES * (double)size : GATHER_CYCLES;
}
