#include "cpu/cost.h"

#include "core/arithmetic.h"
#include "cpu/cycles.h"
#include "cpu/machine.h"

static const double FMA_LATENCY = 4, LOADS_PER_CYCLE = 2;
/* Entering and leaving a tile, and then what each of its sums adds. */
static const double TILE_CYCLES = 15, OUTER_STORE_CYCLES = 1.5, DOT_REDUCE_CYCLES = 4;
static const double STRIP_CYCLES = 60;
/* For each vector copied, and for each element of a copy that cannot use vectors. */
static const double COPY_CYCLES = 1.5, TRANSPOSE_CYCLES = 4, CONVERT_CYCLES = 0.5,
                    GATHER_CYCLES = 2;
/* What converting f16 or bf16 by vectors adds to a plain copy, and to a transposing one. */
static const double WIDENING_FACTOR = 1.25, TWO_PASS_FACTOR = 2;
/* For each line of a right operand whose rows are too far apart for the prefetchers and L1. */
static const double STRIDED_LINE_CYCLES = 2;
/* The same where their distance is such that they fall into few sets of the caches. */
static const double CROWDED_LINE_CYCLES = 5;
enum { CROWDING_STRIDE = 2048 };
/* So few rows, for each line that arrives at once, never repay a copy from L2 to L2. */
enum { ROWS_IN_PLACE = 8 };

/* A dot tile loads more for each FMA than L2 delivers. */
static const double DOT_FROM_L2 = 1.3;

/* Stores to the output miss the caches, a line or two of each row at a time. */
static const double OUTPUT_COPY_FACTOR = 3;

static double larger(double x, double y) {
    return x > y ? x : y;
}

/* `width` units of columns against all the rows. */
static double tiles_cycles(const schedule *s, const problem *p, int64_t rows, int64_t width,
                           int64_t tallest) {
    const bool dot = s->method == DOT;
    const double tiles = (double)divide_up(rows, tallest), height = (double)rows / tiles;
    const double sums = height * (double)width;
    const double step = larger(larger(sums / s->e->geometry.fmas_per_cycle, FMA_LATENCY),
                               (height + (double)width) / LOADS_PER_CYCLE);
    const double steps = (double)(dot ? divide_up(p->k, s->e->geometry.lanes) : p->k);
    const double ends = TILE_CYCLES + sums * (dot ? DOT_REDUCE_CYCLES : OUTER_STORE_CYCLES);
    return tiles * (steps * step + ends * (double)max_i64(divide_up(p->k, s->run), 1));
}

static double kernel_cycles(const schedule *s, const problem *p, int64_t rows, int64_t columns) {
    const tile_family *tiles = tiles_of(s);
    const int64_t units = divide_up(columns, tiles->unit);
    if (s->sweeps) /* an addition follows each pass's FMAs */
        return (double)(units * rows) * (double)p->k * (1 + 1.0 / SWEEP_DEPTH) /
               s->e->geometry.fmas_per_cycle;
    const int64_t whole = units / tiles->width, rest = units % tiles->width;
    const int64_t tallest = tiles->rows[whole ? tiles->width : rest];
    return (whole ? (double)whole * tiles_cycles(s, p, rows, tiles->width, tallest) : 0) +
           (rest ? tiles_cycles(s, p, rows, rest, tallest) : 0);
}

static double same_type_cycles(const schedule *s, view v, int64_t rows, int64_t columns) {
    const int64_t lanes = s->e->geometry.lanes;
    const double elements = (double)rows * (double)columns;
    if (v.column_stride == 1)
        return (double)rows * (double)divide_up(columns, lanes) * COPY_CYCLES;
    if (v.row_stride == 1 && columns == 1)
        return (double)divide_up(rows, lanes) * COPY_CYCLES;
    if (v.row_stride == 1 && rows > 1)
        return (double)round_up(rows, lanes) * (double)divide_up(columns, lanes) * TRANSPOSE_CYCLES;
    return elements * GATHER_CYCLES;
}

/* Between a view and plain rows of the accumulator's type. */
static double copy_cycles(const schedule *s, view v, int64_t rows, int64_t columns) {
    if (v.type == s->e->routines->type)
        return same_type_cycles(s, v, rows, columns);
    if (!s->e->routines->convert || v.type == WEFT_F64)
        return (double)rows * (double)columns *
               (v.column_stride == 1 ? CONVERT_CYCLES : GATHER_CYCLES);
    v.column_stride = v.row_stride ? v.column_stride : 1; /* packed weights have no strides */
    return same_type_cycles(s, v, rows, columns) *
           (v.column_stride == 1 ? WIDENING_FACTOR : TWO_PASS_FACTOR);
}

/* The wait for part of an operand, if the whole is too large to have stayed in L2. */
static double far_cycles(view v, int64_t whole_length, int64_t length, int64_t k) {
    const double line_bytes = (double)k * (double)type_size(v.type);
    return (double)whole_length * line_bytes > (double)this_machine.l2
               ? (double)length * line_bytes / FAR_BYTES_PER_CYCLE
               : 0;
}

/* What reading the right operand in place adds for each line, beyond what a copy would wait. */
static double strided_line_cycles(const schedule *s, const problem *p, view right) {
    const int64_t stride = abs_i64(right.row_stride), size = s->e->element_size;
    if (has_shallow_runs(s) || stride <= 2 * s->e->panel ||
        stride * size <= this_machine.l1 / s->block_k)
        return 0;
    const bool is_in_l2 = far_cycles(right, s->n, s->n, p->k) == 0;
    /* AMD's L2 delivers the lines that follow a tile's first without further delay. */
    const int64_t lines_at_once =
        is_in_l2 && this_machine.is_amd ? divide_up(s->e->panel * size, CACHE_LINE) : 1;
    if (is_in_l2 && s->m <= ROWS_IN_PLACE * lines_at_once)
        return 0;
    if (stride * size % CROWDING_STRIDE == 0)
        return CROWDED_LINE_CYCLES;
    return STRIDED_LINE_CYCLES / (double)lines_at_once;
}

double eviction_cycles(const problem *p, int64_t columns) {
    const view b = {.type = p->b.type};
    return far_cycles(b, INT64_MAX, columns, p->k) - far_cycles(b, p->n, columns, p->k);
}

double block_cycles(const schedule *s, const problem *p, int64_t rows, int64_t columns) {
    const view left = geometry_of(s->swapped ? &p->b : &p->a, s->swapped);
    const view right = geometry_of(s->swapped ? &p->a : &p->b, s->swapped);
    const int64_t k = p->k, strips = divide_up(rows, s->strip);

    double cycles = kernel_cycles(s, p, rows, columns);
    if (s->method == DOT && columns * s->block_k * s->e->element_size > this_machine.l1)
        cycles *= DOT_FROM_L2;
    double waiting = far_cycles(left, s->m, rows, k);
    if (s->method == DIRECT)
        cycles += (double)strips * (double)k * strided_line_cycles(s, p, right) *
                  (double)divide_up(columns * s->e->element_size, CACHE_LINE);

    /* Operands that the kernel reads in place arrive while it works. A copy waits for them, but for
     * what can be prefetched while the kernel works on the block before. */
    const double right_wait = far_cycles(right, s->n, columns, k);
    if (s->copies_in_kernel)
        cycles += copy_cycles(s, right, k, columns) / 2;
    if (s->stage_right && !s->copies_in_kernel)
        cycles += (s->prefetches_right ? larger(right_wait / 2, right_wait - cycles) : right_wait) +
                  (s->method == DOT ? copy_cycles(s, transposed_if(true, right), columns, k)
                                    : copy_cycles(s, right, k, columns));
    else
        waiting += right_wait;
    /* Fetches at an even pace hold up no FMA. */
    cycles += larger(waiting - cycles, 0) + (s->copies_in_kernel ? 0 : waiting / 8);

    if (s->stage_left)
        cycles += copy_cycles(s, left, rows, k) +
                  (left.column_stride != 1 || s->is_wide ? far_cycles(left, s->m, rows, k) : 0);
    if (!s->sums_in_output)
        cycles +=
            OUTPUT_COPY_FACTOR * copy_cycles(s, geometry_of(&p->c, s->swapped), rows, columns);
    return cycles + (double)strips * (double)max_i64(divide_up(k, s->block_k), 1) * STRIP_CYCLES;
}
