#include "cpu/complex.h"

#include "core/arithmetic.h"
#include "core/macros.h"
#include "cpu/cache_line.h"

/* Against fewer rows than this, expanding b takes longer than storing a transposed result. */
enum { FEW_ROWS = 32 };

static void swap(int64_t *x, int64_t *y) {
    const int64_t old_x = *x;
    *x = *y;
    *y = old_x;
}

/* The same elements, in the transpose. */
static triangle mirrored(triangle part) {
    return part == UPPER_TRIANGLE ? LOWER_TRIANGLE : part == LOWER_TRIANGLE ? UPPER_TRIANGLE : part;
}

/* Field by field, as in make_real: a wide copy of fields that were just stored would stall. */
void transpose_problem(problem *p) {
    void *const a_data = p->a.data;
    const bool conjugate_a = p->complex_parts.conjugate_a;
    p->a.data = p->b.data;
    p->b.data = a_data;
    swap(&p->a.offset, &p->b.offset);
    swap(&p->a.row_stride, &p->b.column_stride);
    swap(&p->a.column_stride, &p->b.row_stride);
    swap(&p->c.row_stride, &p->c.column_stride);
    swap(&p->m, &p->n);
    p->complex_parts.conjugate_a = p->complex_parts.conjugate_b;
    p->complex_parts.conjugate_b = conjugate_a;
    p->triangle = mirrored(p->triangle);
}

/* Turns the problem so that c's rows are contiguous, unless b is the larger operand by far and
 * could be read in place as a. */
static void orient(problem *p) {
    if (p->n == 1 || (p->m > 1 && p->c.column_stride != 1))
        transpose_problem(p);
    if (p->m < FEW_ROWS && 2 * p->m <= p->n && p->b.column_stride != 1 &&
        (p->b.row_stride == 1 || p->m == 1))
        transpose_problem(p);
}

/* With real and imaginary parts in alternate columns, or in two rows. */
static void make_real(operand *x, bool parts_are_rows) {
    x->type = part_type(x->type);
    x->offset *= 2;
    x->row_stride = parts_are_rows ? 1 : 2 * x->row_stride;
    x->column_stride = parts_are_rows ? 2 * x->column_stride : 1;
}

void become_real(problem *form) {
    /* The imaginary part's terms come in another order once the operands are exchanged. */
    const bool may_follow_storage = !form->reproducible;
    if (may_follow_storage)
        orient(form);

    if (may_follow_storage && form->m == 1 && form->b.column_stride == 1 && !form->triangle) {
        make_real(&form->a, true);
        make_real(&form->b, false);
        form->m = 2;
        form->n *= 2;
        return;
    }
    if (form->a.column_stride == 1 || form->k <= 1)
        make_real(&form->a, false);
    const complex_parts *parts = &form->complex_parts;
    if (may_follow_storage && (form->c.column_stride == 1 || form->n == 1) &&
        parts->alpha[1] == 0 && parts->beta[1] == 0) {
        make_real(&form->c, false);
        form->alpha = parts->alpha[0];
        form->beta = parts->beta[0];
    }
    form->n *= 2;
    form->k *= 2;
}

const problem *real_form(const problem *p, problem *storage) {
    if (!is_complex(p->c.type))
        return p;
    become_real(copy_without_steps(storage, p));
    return storage;
}

static view view_at(const problem *form, const operand *x, int64_t row, int64_t column) {
    return view_from(matrix_view(x, &form->batch, 0), row, column);
}

INLINE void gather_columns(const int64_t size, view to, view from, int64_t rows, int64_t first,
                           const int64_t count) {
    char *target = to.data + first * size;
    const char *source = from.data + first * from.column_stride * size;
    for (int64_t row = 0; row < rows; row++)
        for (int64_t i = 0; i < count; i++)
            memcpy(target + (row * to.row_stride + i) * size,
                   source + (row * from.row_stride + i * from.column_stride) * size, (size_t)size);
}

/* Enough columns at a time to fill whole cache lines. */
INLINE void gather(const int64_t size, view to, view from, int64_t rows, int64_t columns) {
    const int64_t at_once = CACHE_LINE / size, whole = round_down(columns, at_once);
    for (int64_t column = 0; column < whole; column += at_once)
        gather_columns(size, to, from, rows, column, at_once);
    for (int64_t column = whole; column < columns; column++)
        gather_columns(size, to, from, rows, column, 1);
}

void gather_complex(const problem *form, view to, int64_t row, int64_t k, int64_t rows,
                    int64_t depth) {
    const view from = view_at(form, &form->a, row, k / 2);
    to.row_stride /= 2;
    if (from.type == WEFT_C64)
        gather(2 * sizeof(float), to, from, rows, depth / 2);
    else
        gather(2 * sizeof(double), to, from, rows, depth / 2);
}

/* Both types travel as 16 bytes of integers, where a change of sign raises no flag. */
typedef uint32_t two_c64 __attribute__((vector_size(16)));
typedef uint64_t one_c128 __attribute__((vector_size(16)));

static two_c64 sign_bits(weft_type type, bool of_first, bool of_second) {
    const uint32_t first = (uint32_t)of_first << 31, second = (uint32_t)of_second << 31;
    return type == WEFT_C64 ? (two_c64){first, second, first, second}
                            : (two_c64)(one_c128){(uint64_t)first << 32, (uint64_t)second << 32};
}

/* Each element goes to one line as (re, im) and to the next as (im, re), with these signs. */
typedef struct expansion {
    two_c64 straight_signs, crossed_signs;
    int64_t line_bytes, step_bytes; /* between those two lines; between elements of the source */
} expansion;

INLINE void store_expanded(const bool wide, const expansion *how, char *to, two_c64 x,
                           const size_t bytes) {
    const two_c64 crossed =
        wide ? (two_c64){x[2], x[3], x[0], x[1]} : (two_c64){x[1], x[0], x[3], x[2]};
    const two_c64 first = x ^ how->straight_signs, second = crossed ^ how->crossed_signs;
    memcpy(to, &first, bytes);
    memcpy(to + how->line_bytes, &second, bytes);
}

INLINE two_c64 load_whole(const char *from) {
    two_c64 x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE two_c64 load_halves(const char *first, const char *second) {
    uint64_t low, high;
    memcpy(&low, first, sizeof low);
    memcpy(&high, second, sizeof high);
    return (two_c64)(one_c128){low, high};
}

INLINE void expand_line(const bool wide, const expansion *how, char *to, const char *from,
                        int64_t count) {
    const int64_t at_once = wide ? 1 : 2, size = (int64_t)sizeof(two_c64) / at_once;
    const int64_t step = how->step_bytes;
    int64_t i = 0;
    for (; i + at_once <= count; i += at_once) {
        const char *next = from + i * step;
        const two_c64 x = wide || step == size ? load_whole(next) : load_halves(next, next + step);
        store_expanded(wide, how, to + i * size, x, sizeof x);
    }
    if (!wide && i < count)
        store_expanded(wide, how, to + i * size, load_halves(from + i * step, from + i * step),
                       (size_t)size);
}

/* Lines are cut into panels. The source is read in a few streams: along some of its lines at a
 * time or, if it is contiguous across them, down one panel. */
INLINE void expand_lines(const bool wide, const expansion how, char *to, view from, int64_t lines,
                         int64_t length, int64_t panel) {
    enum { STREAMS = 8 };
    const int64_t at_once = from.row_stride == 1 ? lines : STREAMS;
    for (int64_t first = 0; first < lines; first += at_once) {
        const int64_t end = min_i64(first + at_once, lines);
        char *target = to;
        for (int64_t done = 0; done < length; done += panel, target += 2 * lines * how.line_bytes) {
            const char *source = from.data + done * how.step_bytes;
            for (int64_t line = first; line < end; line++)
                expand_line(wide, &how, target + 2 * line * how.line_bytes,
                            source + line * from.row_stride * type_size(from.type),
                            min_i64(panel, length - done));
        }
    }
}

void expand_complex(const problem *form, view to, int64_t k, int64_t column, int64_t depth,
                    int64_t columns) {
    const bool a = form->complex_parts.conjugate_a, b = form->complex_parts.conjugate_b;
    const bool along_k = to.row_stride == 1;
    const view from = transposed_if(along_k, view_at(form, &form->b, k / 2, column / 2));
    /* The square is ((re, b im), (-a b im, a re)), with -1 for a conjugated operand, else 1. */
    const expansion how = {.straight_signs = sign_bits(from.type, false, along_k ? a == b : b),
                           .crossed_signs = sign_bits(from.type, along_k ? b : a == b, a),
                           .line_bytes =
                               (along_k ? to.column_stride : to.row_stride) * type_size(to.type),
                           .step_bytes = from.column_stride * type_size(from.type)};
    const int64_t lines = (along_k ? columns : depth) / 2, length = (along_k ? depth : columns) / 2;
    const int64_t panel = along_k ? length : to.row_stride / 2;
    if (from.type == WEFT_C64)
        expand_lines(false, how, to.data, (view){from.data, WEFT_C64, from.row_stride, 0}, lines,
                     length, panel);
    else
        expand_lines(true, how, to.data, (view){from.data, WEFT_C128, from.row_stride, 0}, lines,
                     length, panel);
}

typedef struct number {
    double re, im;
} number;

INLINE number load(const bool wide, const void *data, int64_t index) {
    const float *narrow = data;
    const double *parts = data;
    return wide ? (number){parts[2 * index], parts[2 * index + 1]}
                : (number){narrow[2 * index], narrow[2 * index + 1]};
}

INLINE void store(const bool wide, void *data, int64_t index, number x) {
    if (wide) {
        ((double *)data)[2 * index] = x.re;
        ((double *)data)[2 * index + 1] = x.im;
    } else {
        ((float *)data)[2 * index] = (float)x.re;
        ((float *)data)[2 * index + 1] = (float)x.im;
    }
}

/* A real factor must not make NaN of an infinity by way of its zero. */
INLINE number scaled(number x, bool factor_is_real, number factor) {
    if (factor_is_real)
        return (number){factor.re * x.re, factor.re * x.im};
    return (number){factor.re * x.re - factor.im * x.im, factor.re * x.im + factor.im * x.re};
}

INLINE void finish_row(const bool wide, const bool split, const complex_parts *parts, view c,
                       view sums, int64_t count) {
    const number alpha = {parts->alpha[0], parts->alpha[1]};
    const number beta = {parts->beta[0], parts->beta[1]};
    const bool real_alpha = alpha.im == 0, real_beta = beta.im == 0;
    const bool adds = beta.re != 0 || !real_beta;
    const double a = parts->conjugate_a ? -1 : 1, b = parts->conjugate_b ? -1 : 1;
    const char *second_row = view_from(sums, split, 0).data;
    for (int64_t i = 0; i < count; i++) {
        number x = load(wide, sums.data, i);
        if (split) {
            const number of_imaginary = load(wide, second_row, i);
            x = (number){x.re - a * b * of_imaginary.im, b * x.im + a * of_imaginary.re};
        }
        x = scaled(x, real_alpha, alpha);
        if (adds) {
            const number old = scaled(load(wide, c.data, i * c.column_stride), real_beta, beta);
            x = (number){x.re + old.re, x.im + old.im};
        }
        store(wide, c.data, i * c.column_stride, x);
    }
}

void finish_complex(const problem *form, region where, view sums) {
    const bool split = !is_complex(form->b.type);
    for (int64_t row = 0; row < (split ? 1 : where.rows); row++) {
        const view c = view_at(form, &form->c, where.row + row, where.column / 2);
        const view own = view_from(sums, row, 0);
        if (c.type == WEFT_C64)
            finish_row(false, split, &form->complex_parts, c, own, where.columns / 2);
        else
            finish_row(true, split, &form->complex_parts, c, own, where.columns / 2);
    }
}
