#include "cpu/driver.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "cpu/complex.h"
#include "cpu/copy.h"
#include "cpu/epilogue.h"
#include "cpu/parallel.h"
#include "cpu/reserve.h"
#include "cpu/scheduler.h"
#include "cpu/scratch.h"
#include "cpu/sweep.h"
#include "cpu/tiny.h"
#include "cpu/triangle.h"
#include "cpu/weights.h"

#include <stdatomic.h>

/* Short rows are fetched this far ahead: a page or two, which outlasts a wait for memory. */
enum { LEADING_ROWS = 64 };

typedef struct job {
    const problem *p;
    const schedule *s;
    /* Scratch memory. */
    char *pieces, *seats;
    atomic_int *pieces_done; /* of each block */
} job;

/* One task: a block of sums, in the schedule's orientation, over one piece of k. */
typedef struct block {
    const problem *p;
    const schedule *s;
    int64_t batch, piece, row, column, rows, columns;
    char *right_buffer, *left_buffer;
    view sums[2];
    const void *following; /* for the kernels that fetch the next panel */
    bool sums_are_a_strip; /* every strip reuses the same rows */
} block;

static block locate_block(const job *work, int64_t task) {
    const schedule *s = work->s;
    const int64_t pieces = s->pieces;
    const int64_t down = divide_up(s->m, s->block_m), across = divide_up(s->n, s->block_n);
    block b = {.p = work->p, .s = s};
    b.piece = task % pieces;
    b.column = task / pieces % across * s->block_n;
    b.row = task / pieces / across % down * s->block_m;
    b.batch = task / pieces / across / down;
    b.rows = min_i64(s->block_m, s->m - b.row);
    b.columns = min_i64(s->block_n, s->n - b.column);
    if (b.p->triangle) {
        const region met = block_in_triangle(s, b.p, b.row, b.column);
        b.row = met.row, b.column = met.column, b.rows = met.rows, b.columns = met.columns;
    }
    return b;
}

static view piece_sums(const job *work, const block *b, int64_t piece, int half) {
    const schedule *s = b->s;
    const view all = {work->pieces, b->p->accumulator, s->n, 1};
    return view_from(all, (piece * s->halves + half) * s->m + b->row, b->column);
}

static view output_view(const problem *p, const schedule *s, int64_t batch) {
    return transposed_if(s->swapped, matrix_view(&p->c, &p->batch, batch));
}

/* Packed weights come back as the start of their matrix. */
static view input_view(const block *b, bool left, int half) {
    const problem *p = b->p;
    if (left != b->s->swapped)
        return transposed_if(b->s->swapped, matrix_view(&p->a, &p->batch, b->batch));
    const view whole = matrix_view(&p->b, &p->batch, b->batch);
    return transposed_if(b->s->swapped, view_from(whole, 0, half * (p->n / 2)));
}

/* Points the product at `depth` rows of the right operand, copying them if the schedule says so. */
static void prepare_right(const block *b, view right, int half, int64_t k, int64_t depth,
                          block_product *product) {
    const schedule *s = b->s;
    const weft_format *format = format_read(b->p);
    const int64_t panel = s->e->panel;
    view source = format && !s->stage_right ? weights_from(format, right.data, half, k, b->column)
                                            : view_from(right, k, b->column);
    product->b_panel_stride = format ? weight_panel_stride(format) : panel;
    if (s->stage_right && s->method == DOT) {
        const view rows = {b->right_buffer, b->p->accumulator, 1, padded_stride(s, depth)};
        if (is_complex(source.type))
            expand_complex(b->p, rows, k, b->column, depth, b->columns);
        else
            copy_block(s->e, rows, source, depth, b->columns);
        source = rows;
    } else if (s->stage_right && !s->copies_in_kernel) {
        const view panels = {b->right_buffer, b->p->accumulator, panel, 1};
        product->b_panel_stride = depth * panel;
        if (format)
            copy_weights(
                s->e, b->right_buffer,
                &(weight_block){format, right.data, half, k, b->column, depth, b->columns});
        else if (is_complex(source.type))
            expand_complex(b->p, panels, k, b->column, depth, b->columns);
        else
            copy_block_to_panels(s->e, panels, depth * panel, source, depth, b->columns);
        source = panels;
    }
    product->b = source.data;
    product->b_stride = s->method == DOT ? source.column_stride : source.row_stride;
}

static view prepare_left(const block *b, view left, int64_t row, int64_t k, int64_t rows,
                         int64_t depth) {
    const view strip = view_from(left, row, k);
    if (!b->s->stage_left)
        return strip;
    const view staged = {b->left_buffer, b->p->accumulator, padded_stride(b->s, depth), 1};
    if (is_complex(strip.type))
        gather_complex(b->p, staged, b->row + row, k, rows, depth);
    else
        copy_block(b->s->e, staged, strip, rows, depth);
    return staged;
}

static void finish_rows(const block *b, int64_t row, int64_t rows, int64_t first_sum_row) {
    const schedule *s = b->s;
    finished_sums sums = {.scaled = s->kernel_scales};
    for (int half = 0; half < s->halves; half++)
        sums.halves[half] = transposed_if(s->swapped, view_from(b->sums[half], first_sum_row, 0));
    const region where = s->swapped ? (region){b->batch, b->column, b->row + row, b->columns, rows}
                                    : (region){b->batch, b->row + row, b->column, rows, b->columns};
    if (b->p->triangle)
        finish_triangle(s, b->p, where, &sums);
    else
        finish_region(s->e, b->p, where, &sums);
}

static void call_kernel(const block *b, int64_t row, const block_product *product) {
    const schedule *s = b->s;
    if (b->p->triangle)
        multiply_in_triangle(s, b->p, b->row + row, b->column, product);
    else if (s->by_panel)
        s->e->routines->outer_by_panel(product, b->following);
    else if (s->copies_in_kernel && product->m >= COPYING_ROWS)
        s->e->routines->outer_copying(product, b->right_buffer, b->following, s->right_is_far);
    else if (s->method != DOT)
        s->e->routines->outer(product);
    else if (s->m > 1 || s->n > 1)
        s->e->routines->dot(product);
    else
        s->e->routines->inner(product);
}

/* The first run of a task starts the sums, and each later one is added to them. */
static void multiply_runs(const block *b, int64_t row, block_product *product, bool is_first) {
    const schedule *s = b->s;
    const weft_type type = b->p->accumulator;
    set_blend(&product->blend, type, s->kernel_scales ? b->p->alpha : 1,
              s->kernel_scales ? b->p->beta : !is_first);
    if (product->k <= s->run) {
        call_kernel(b, row, product);
        return;
    }
    if (s->sweeps) {
        sweep_block(s->e, product);
        return;
    }
    block_product part = *product;
    const int64_t size = s->e->element_size;
    for (int64_t done = 0; done < product->k; done += part.k) {
        part.k = min_i64(s->run, product->k - done);
        part.a = (const char *)product->a + done * size;
        part.b = (const char *)product->b + done * part.b_stride * size;
        call_kernel(b, row, &part);
        set_blend(&part.blend, type, 1, 1);
    }
}

static int64_t tiles_in(const block *b, int64_t rows) {
    const tile_family *tiles = tiles_of(b->s);
    const int64_t width = min_i64(divide_up(b->columns, tiles->unit), tiles->width);
    return divide_up(b->columns, b->s->e->panel) * divide_up(rows, tiles->rows[width]);
}

/* The block of the right operand that this thread will most likely need after the one before k:
 * tasks are dealt in order, through the pieces of k and then across. */
static lookahead plan_next_block(const block *b, view right, int half, int64_t k, int64_t tiles) {
    const schedule *s = b->s;
    const weft_format *format = format_read(b->p);
    const int64_t column = k < b->p->k ? b->column : b->column + b->columns;
    if (column >= s->n)
        return (lookahead){0};
    k %= b->p->k;
    const int64_t depth = min_i64(s->block_k, b->p->k - k);
    const int64_t columns = min_i64(s->block_n, s->n - column);
    if (is_complex(right.type))
        return plan_lookahead(view_from(right, k / 2, column / 2), depth / 2, columns / 2, tiles);
    if (!format)
        return plan_lookahead(view_from(right, k, column), depth, columns, tiles);
    return plan_weight_lookahead(
        &(weight_block){format, right.data, half, k, column, depth, columns}, tiles);
}

/* Likewise the first panel of that block, if the kernel reads it where it lies. */
static const void *next_panel(const block *b, view right, int half, int64_t k) {
    const int64_t column = k < b->p->k ? b->column : b->column + b->columns;
    if (column >= b->s->n)
        return NULL;
    k %= b->p->k;
    return b->s->by_panel ? weights_from(b->p->b_format, right.data, half, k, column).data
                          : view_from(right, k, column).data;
}

/* The strip after the one that ends at `row`, which may be the first of the next block of k. */
static lookahead plan_next_strip(const block *b, view left, int64_t row, int64_t k, int64_t depth,
                                 int64_t tiles) {
    if (row == b->rows) {
        row = 0;
        k += depth;
        depth = min_i64(b->s->block_k, b->p->k - k);
    }
    if (is_complex(left.type))
        k /= 2, depth /= 2;
    return plan_lookahead(view_from(left, row, k), min_i64(b->s->strip, b->rows - row), depth,
                          tiles);
}

static void sum_half(block *b, int half) {
    const schedule *s = b->s;
    const problem *p = b->p;
    const int64_t first_k = b->piece * s->piece_k, end_k = min_i64(first_k + s->piece_k, p->k);
    const view left = view_from(input_view(b, true, half), b->row, 0);
    const view right = input_view(b, false, half);
    const bool needs_finish = s->pieces == 1 && half == s->halves - 1 && !is_done_by_kernel(s, p);

    lookahead ahead[LOOKAHEAD_STREAMS] = {0};
    block_product product = {.n = b->columns, .c_stride = b->sums[half].row_stride};
    product.ahead = s->prefetches_left || s->prefetches_right || s->leads_left ? ahead : NULL;
    product.lead = s->leads_left ? LEADING_ROWS : 0;
    for (int64_t k = first_k; k < end_k; k += s->block_k) {
        product.k = min_i64(s->block_k, end_k - k);
        prepare_right(b, right, half, k, product.k, &product);
        /* The next task may go to another thread, and its operands should not be pulled here. */
        const bool next_is_ours = s->threads == 1 || k + product.k < end_k;
        bool next_block_is_due = s->prefetches_right && next_is_ours;
        for (int64_t row = 0; row < b->rows; row += product.m) {
            const int64_t rows_left = b->rows - row;
            product.m = rows_left < tallest_strip(s) ? rows_left : s->strip;
            if (s->prefetches_left && (product.m < rows_left || k + product.k < end_k))
                ahead[NEXT_STRIP] =
                    plan_next_strip(b, left, row + product.m, k, product.k, tiles_in(b, product.m));
            if (next_block_is_due && rows_left <= ROWS_BEFORE_NEXT_BLOCK) {
                ahead[NEXT_BLOCK] =
                    plan_next_block(b, right, half, k + product.k, tiles_in(b, rows_left));
                next_block_is_due = false;
            }
            if (s->by_panel || s->copies_in_kernel)
                b->following = product.m < rows_left ? product.b
                               : next_is_ours        ? next_panel(b, right, half, k + product.k)
                                                     : NULL;
            const view strip = prepare_left(b, left, row, k, product.m, product.k);
            const int64_t sum_row = b->sums_are_a_strip ? 0 : row;
            product.a = strip.data;
            product.a_stride = strip.row_stride;
            product.c = view_from(b->sums[half], sum_row, 0).data;
            multiply_runs(b, row, &product, k == first_k);
            if (needs_finish && k + product.k == end_k)
                finish_rows(b, row, product.m, sum_row);
        }
    }
}

/* With no terms, the inputs may not even exist. */
static void sum_nothing(const block *b) {
    const schedule *s = b->s;
    for (int64_t row = 0; row < b->rows; row += s->strip) {
        block_product product = {.m = min_i64(s->strip, b->rows - row), .n = b->columns};
        const int64_t sum_row = b->sums_are_a_strip ? 0 : row;
        for (int half = 0; half < s->halves; half++) {
            product.a = product.b = product.c = view_from(b->sums[half], sum_row, 0).data;
            product.c_stride = b->sums[half].row_stride;
            multiply_runs(b, row, &product, true);
        }
        finish_rows(b, row, product.m, sum_row);
    }
}

static void add_pieces(const job *work, block *b) {
    const schedule *s = work->s;
    for (int half = 0; half < s->halves; half++) {
        b->sums[half] = piece_sums(work, b, 0, half);
        for (int64_t piece = 1; piece < s->pieces; piece++)
            s->e->routines->apply(&(block_pass){.kind = WEFT_OP_ADD,
                                                .rows = b->rows,
                                                .columns = b->columns,
                                                .x = b->sums[half].data,
                                                .y = piece_sums(work, b, piece, half).data,
                                                .x_stride = s->n,
                                                .y_stride = s->n});
    }
    finish_rows(b, 0, b->rows, 0);
}

static void sum_block(void *argument, int64_t task, int32_t seat) {
    const job *work = argument;
    const schedule *s = work->s;
    block b = locate_block(work, task);
    if (b.rows == 0)
        return;
    b.right_buffer = work->seats + seat * seat_bytes(s);
    b.left_buffer = b.right_buffer + s->right_bytes;
    const view own_sums = {b.left_buffer + s->left_bytes, b.p->accumulator, sums_stride(s), 1};
    for (int half = 0; half < s->halves; half++)
        b.sums[half] = s->pieces > 1 ? piece_sums(work, &b, b.piece, half)
                       : s->sums_in_output
                           ? view_from(output_view(b.p, s, b.batch), b.row, b.column)
                           : view_from(own_sums, half * s->block_m, 0);
    b.sums_are_a_strip = s->sums_bytes && !keeps_block_of_sums(s, b.p);
    if (b.p->k == 0)
        sum_nothing(&b);
    for (int half = 0; b.p->k && half < s->halves; half++)
        sum_half(&b, half);
    /* Whoever ends a block's last piece adds them all, so the threads need not meet again. */
    if (s->pieces > 1 && ++work->pieces_done[task / s->pieces] == s->pieces)
        add_pieces(work, &b);
}

/* Each task takes an equal share of the batch. */
static void multiply_tiny_share(void *argument, int64_t task, int32_t seat) {
    (void)seat;
    const job *work = argument;
    const int64_t count = work->p->batch.count, share = divide_up(count, work->s->threads);
    for (int64_t batch = task * share; batch < min_i64((task + 1) * share, count); batch++)
        multiply_tiny(work->s->e, work->p, batch);
}

static void run_blocks(const problem *p, const schedule *s, char *scratch, int32_t threads) {
    job work = {p, s, scratch, scratch + shared_bytes(s),
                (atomic_int *)(scratch + s->pieces_bytes)};
    const int64_t blocks = block_count(s);
    for (int64_t i = 0; s->pieces > 1 && i < blocks; i++)
        atomic_init(&work.pieces_done[i], 0);
    run_tasks(&p->threading, threads, p->batch.count * s->pieces * blocks, sum_block, &work);
}

static weft_status run_in_reserve(const problem *p, schedule s) {
    if (!shrink_schedule(&s, p, RESERVE_BYTES))
        return fail(WEFT_NO_MEMORY, "there is no memory for scratch");
    run_blocks(p, &s, take_reserve(), 1);
    return_reserve();
    return WEFT_OK;
}

weft_status run_schedule(const problem *p, const offer *chosen) {
    const schedule *s = (const schedule *)&chosen->schedule;
    if (s->single_call && p->batch.count == 1) {
        multiply_tiny(s->e, p, 0);
    } else if (s->single_call) {
        run_tasks(&p->threading, s->threads, s->threads, multiply_tiny_share,
                  &(job){.p = p, .s = s});
    } else if (chosen->workspace == 0) {
        static _Alignas(CACHE_LINE) char nothing[1];
        run_blocks(p, s, nothing, s->threads);
    } else if (p->workspace) {
        run_blocks(p, s, first_whole_line(p->workspace), s->threads);
    } else {
        char *scratch = take_scratch(chosen->workspace);
        if (!scratch)
            return run_in_reserve(p, *s);
        run_blocks(p, s, scratch, s->threads);
        return_scratch(scratch);
    }
    return WEFT_OK;
}
