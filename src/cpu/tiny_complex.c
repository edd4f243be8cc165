#include "cpu/tiny_complex.h"

#include "core/arithmetic.h"
#include "cpu/complex.h"
#include "cpu/copy.h"

#define INLINE static inline __attribute__((always_inline))

/* The volume is some 5 us of work, and beyond it blocks and threads begin to pay. */
enum { LARGEST_VOLUME = 1 << 14, STACK_BYTES = 32 * 1024 };

/* Where the copies of a real form begin on the stack, and where the last ends. */
typedef struct stack_layout {
    int64_t a, sums, end; /* b comes first, and so is aligned */
} stack_layout;

static bool uses_dot(const problem *form) {
    return form->n == 2 && is_complex(form->b.type);
}

static stack_layout lay_out(const engine *e, const problem *form) {
    const bool a_is_plain = !is_complex(form->a.type) && form->a.column_stride == 1;
    const int64_t b_columns = uses_dot(form) ? form->n : round_up(form->n, e->panel);
    stack_layout at;
    at.a = is_complex(form->b.type) ? form->k * b_columns * e->element_size : 0;
    at.sums = at.a + (a_is_plain ? 0 : form->m * form->k * e->element_size);
    at.end = at.sums + (is_complex(form->c.type) ? form->m * form->n * e->element_size : 0);
    return at;
}

static bool is_dot_product(const problem *p) {
    return p->m == 1 && p->n == 1;
}

bool is_tiny_complex(const engine *e, const problem *p) {
    if (!is_complex(p->c.type) || p->k == 0 || p->reproducible || p->triangle)
        return false;
    if (is_dot_product(p))
        return true;
    problem storage;
    return (double)p->m * (double)p->n * (double)p->k <= LARGEST_VOLUME &&
           lay_out(e, real_form(p, &storage)).end <= STACK_BYTES;
}

static void multiply_on_stack(const engine *e, const problem *form) {
    _Alignas(CACHE_LINE) char stack[STACK_BYTES];
    const weft_type type = form->accumulator;
    const stack_layout at = lay_out(e, form);
    view a = matrix_view(&form->a, &form->batch, 0), b = matrix_view(&form->b, &form->batch, 0);
    if (at.sums > at.a) {
        const view copy = {stack + at.a, type, form->k, 1};
        if (is_complex(a.type))
            gather_complex(form, copy, 0, 0, form->m, form->k);
        else
            copy_block(e, copy, a, form->m, form->k);
        a = copy;
    }
    if (at.a > 0) {
        b = uses_dot(form) ? (view){stack, type, 1, form->k} : (view){stack, type, e->panel, 1};
        expand_complex(form, b, 0, 0, form->k, form->n);
    }
    const view sums = at.end > at.sums ? (view){stack + at.sums, type, form->n, 1}
                                       : matrix_view(&form->c, &form->batch, 0);
    block_product block = {.m = form->m,
                           .n = form->n,
                           .k = form->k,
                           .a = a.data,
                           .b = b.data,
                           .c = sums.data,
                           .a_stride = a.row_stride,
                           .c_stride = sums.row_stride,
                           .b_stride = uses_dot(form) ? b.column_stride : b.row_stride,
                           .b_panel_stride = at.a > 0 ? form->k * e->panel : e->panel};
    set_blend(&block.blend, type, form->alpha, form->beta);
    (uses_dot(form) ? e->routines->dot : e->routines->outer)(&block);
    if (at.end > at.sums)
        finish_complex(form, (region){.rows = form->m, .columns = form->n}, sums);
}

/* One element of either type. Even the baseline vectors hold it, and keep up with L2. */
typedef double pair __attribute__((vector_size(2 * sizeof(double))));

INLINE pair load_pair(const bool wide, const char *from) {
    const float *narrow = (const float *)from;
    const double *parts = (const double *)from;
    return wide ? (pair){parts[0], parts[1]} : (pair){narrow[0], narrow[1]};
}

/* Sums (re re, im im) in `straight` and (re im, im re) in `crossed`. */
INLINE void add_terms(const bool wide, const char *x, const char *y, pair *straight,
                      pair *crossed) {
    const pair u = load_pair(wide, x), v = load_pair(wide, y);
    *straight += u * v;
    *crossed += u * (pair){v[1], v[0]};
}

INLINE void dot_product(const bool wide, const problem *p) {
    enum { CHAINS = 4 }; /* additions in flight */
    const char *x = matrix_view(&p->a, &p->batch, 0).data;
    const char *y = matrix_view(&p->b, &p->batch, 0).data;
    const int64_t x_step = p->a.column_stride * type_size(p->a.type);
    const int64_t y_step = p->b.row_stride * type_size(p->b.type);
    pair straight[CHAINS] = {0}, crossed[CHAINS] = {0};
    int64_t k = 0;
    for (; k + CHAINS <= p->k; k += CHAINS)
        for (int i = 0; i < CHAINS; i++)
            add_terms(wide, x + (k + i) * x_step, y + (k + i) * y_step, straight + i, crossed + i);
    for (; k < p->k; k++)
        add_terms(wide, x + k * x_step, y + k * y_step, straight, crossed);
    for (int i = 1; i < CHAINS; i++) {
        straight[0] += straight[i];
        crossed[0] += crossed[i];
    }
    const double a = p->complex_parts.conjugate_a ? -1 : 1;
    const double b = p->complex_parts.conjugate_b ? -1 : 1;
    double sum[] = {straight[0][0] - a * b * straight[0][1], b * crossed[0][0] + a * crossed[0][1]};
    float narrow[] = {wide ? 0 : (float)sum[0], wide ? 0 : (float)sum[1]};
    finish_complex(p, (region){.rows = 1, .columns = 2},
                   (view){wide ? (char *)sum : (char *)narrow, p->accumulator, 2, 1});
}

void multiply_tiny_complex(const engine *e, const problem *p) {
    problem storage;
    if (!is_dot_product(p))
        multiply_on_stack(e, real_form(p, &storage));
    else if (p->c.type == WEFT_C128)
        dot_product(true, p);
    else
        dot_product(false, p);
}
