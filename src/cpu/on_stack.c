#include "cpu/on_stack.h"

#include "core/arithmetic.h"
#include "cpu/complex.h"
#include "cpu/complex_dot.h"
#include "cpu/copy.h"

/* Real multiply-adds for some 5 us of work. Beyond them, blocks and threads begin to pay. */
enum { LARGEST_VOLUME = 1 << 16, STACK_BYTES = 32 * 1024 };

/* Where the copies begin on the stack, and where the last ends. */
typedef struct stack_layout {
    int64_t a, sums, end; /* b comes first, and so is aligned */
} stack_layout;

static bool may_fit(const engine *e, const problem *p) {
    const bool complex = is_complex(p->c.type);
    if (!(complex || (p->triangle && p->c.type == e->routines->type)) || p->k == 0 ||
        p->reproducible)
        return false;
    return is_complex_dot(p) || ((p->m | p->n | p->k) < 2 * LARGEST_VOLUME &&
                                 p->m * p->n * p->k * (complex ? 4 : 1) <= LARGEST_VOLUME);
}

static void take_form(problem *p) {
    if (is_complex(p->c.type))
        become_real(p);
    else if (p->c.column_stride != 1)
        transpose_problem(p);
}

static bool uses_dot(const problem *form) {
    return form->n == 2 && is_complex(form->b.type);
}

static bool is_plain(const operand *x) {
    return !is_complex(x->type) && x->column_stride == 1;
}

static stack_layout lay_out(const engine *e, const problem *form) {
    const int64_t b_columns = uses_dot(form) ? form->n : round_up(form->n, e->panel);
    const bool stages_c = is_complex(form->c.type) || form->triangle;
    stack_layout at;
    at.a = is_plain(&form->b) ? 0 : form->k * b_columns * e->element_size;
    at.sums = at.a + (is_plain(&form->a) ? 0 : form->m * form->k * e->element_size);
    at.end = at.sums + (stages_c ? form->m * form->n * e->element_size : 0);
    return at;
}

static bool suits(const problem *form, stack_layout at) {
    return at.end <= STACK_BYTES &&
           (!form->triangle || is_complex(form->c.type) || is_plain(&form->c));
}

static view stage_a(const engine *e, const problem *form, char *memory) {
    const view a = matrix_view(&form->a, &form->batch, 0);
    const view copy = {memory, form->accumulator, form->k, 1};
    if (is_plain(&form->a))
        return a;
    if (is_complex(a.type))
        gather_complex(form, copy, 0, 0, form->m, form->k);
    else
        copy_block(e, copy, a, form->m, form->k);
    return copy;
}

static void stage_b(const engine *e, const problem *form, char *memory, block_product *block) {
    view b = matrix_view(&form->b, &form->batch, 0);
    block->b_panel_stride = e->panel;
    if (is_complex(b.type)) {
        b = uses_dot(form) ? (view){memory, form->accumulator, 1, form->k}
                           : (view){memory, form->accumulator, e->panel, 1};
        expand_complex(form, b, 0, 0, form->k, form->n);
        block->b_panel_stride = form->k * e->panel;
    } else if (!is_plain(&form->b)) {
        const view copy = {memory, form->accumulator, round_up(form->n, e->panel), 1};
        copy_block(e, copy, b, form->k, form->n);
        b = copy;
    }
    block->b = b.data;
    block->b_stride = uses_dot(form) ? b.column_stride : b.row_stride;
}

/* The part of a row that is wanted. */
static region wanted_of(const problem *form, int64_t row) {
    const int64_t width = is_complex(form->b.type) ? 2 : 1;
    const int64_t first = form->triangle == UPPER_TRIANGLE ? min_i64(row * width, form->n) : 0;
    const int64_t end =
        form->triangle == LOWER_TRIANGLE ? min_i64((row + 1) * width, form->n) : form->n;
    return (region){.row = row, .column = first, .rows = 1, .columns = end - first};
}

static void copy_triangle(const engine *e, const problem *form, view to, view from) {
    const int64_t size = e->element_size;
    for (int64_t row = 0; row < form->m; row++) {
        const region part = wanted_of(form, row);
        if (part.columns)
            memcpy(to.data + (row * to.row_stride + part.column) * size,
                   from.data + (row * from.row_stride + part.column) * size,
                   (size_t)(part.columns * size));
    }
}

static void finish_complex_sums(const problem *form, view sums) {
    if (!form->triangle) {
        finish_complex(form, (region){.rows = form->m, .columns = form->n}, sums);
        return;
    }
    for (int64_t row = 0; row < form->m; row++) {
        const region part = wanted_of(form, row);
        if (part.columns)
            finish_complex(form, part, view_from(sums, row, part.column));
    }
}

/* A triangle is cut from the whole product, which at this size is faster than following it. */
static void multiply_form(const engine *e, const problem *form, stack_layout at) {
    _Alignas(CACHE_LINE) char stack[STACK_BYTES];
    const view a = stage_a(e, form, stack + at.a), c = matrix_view(&form->c, &form->batch, 0);
    const view sums = at.end > at.sums ? (view){stack + at.sums, form->accumulator, form->n, 1} : c;
    block_product block;
    block.m = form->m;
    block.n = form->n;
    block.k = form->k;
    block.a = a.data;
    block.c = sums.data;
    block.a_stride = a.row_stride;
    block.c_stride = sums.row_stride;
    block.ahead = NULL;
    stage_b(e, form, stack, &block);
    set_blend(&block.blend, form->accumulator, form->alpha, form->beta);
    if (form->triangle && form->beta != 0) {
        memset(sums.data, 0, (size_t)(at.end - at.sums));
        copy_triangle(e, form, sums, c);
    }

    if (uses_dot(form))
        e->routines->dot(&block);
    else if (form->m <= 2 && !is_complex(form->b.type))
        e->routines->vector_matrix(&block);
    else
        e->routines->outer(&block);

    if (is_complex(c.type))
        finish_complex_sums(form, sums);
    else if (form->triangle)
        copy_triangle(e, form, c, sums);
}

bool try_on_stack(const engine *e, problem *p) {
    if (!may_fit(e, p))
        return false;
    if (is_complex_dot(p)) {
        multiply_complex_dot(e, p);
        return true;
    }
    take_form(p);
    const stack_layout at = lay_out(e, p);
    if (!suits(p, at))
        return false;
    multiply_form(e, p, at);
    return true;
}

bool fits_on_stack(const engine *e, const problem *p) {
    if (!may_fit(e, p))
        return false;
    problem form;
    take_form(copy_without_steps(&form, p));
    return is_complex_dot(p) || suits(&form, lay_out(e, &form));
}

void multiply_on_stack(const engine *e, const problem *p) {
    problem copy;
    try_on_stack(e, copy_without_steps(&copy, p));
}
