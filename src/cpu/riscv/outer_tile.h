/* The outer kernel's tile for groups of LMUL registers, included once for each LMUL. A row of the
 * tile is one group, cut to `columns` by the vector length, so an edge needs no code of its own. */
#define ROW GROUP(LMUL)
#define NAMED(name) PASTE(name, _, LMUL)

/* Multiplies by step `step` of a round of `steps`, and returns b's next row. An in-order core
 * issues a load and an addition in the shadow of each FMA, if neither needs the other. So operands
 * are loaded a step before their use, and pointers move after a load, not before it. */
INLINE ROW NAMED(outer_step)(const int rows, size_t columns, ROW *const *sums, term_stream *s,
                             ROW b_row, const int step, const int steps) {
    ROW next;
    UNROLL
    for (int i = 0; i < rows; i++) {
        *sums[i] = __riscv_vfmacc(*sums[i], s->a_terms[i], b_row, columns);
        s->a_terms[i] = s->next_of_a[i][step];
        if (i == 0)
            next = LOAD(LMUL)(s->next_b_row, columns);
        if (i == rows / 2)
            s->next_b_row = row_after(s->next_b_row, s->b_stride);
        if (step == steps - 1 && i > 0)
            s->next_of_a[i] += steps;
    }
    if (step == steps - 1) /* not earlier, where it would queue behind the load of b */
        s->next_of_a[0] += steps;
    return next;
}

INLINE void NAMED(outer_terms)(const int rows, size_t columns, ROW *const *sums,
                               const block_product *block, const real *a, const real *b) {
    term_stream s = {.next_b_row = row_after(b, block->b_stride), .b_stride = block->b_stride};
    ROW b_row = LOAD(LMUL)(b, columns);
    UNROLL
    for (int i = 0; i < rows; i++) {
        s.a_terms[i] = a[i * block->a_stride];
        s.next_of_a[i] = a + i * block->a_stride + 1;
    }
    const int64_t steps = block->k - 1;
    const real *const end = s.next_of_a[0] + round_down(steps, OUTER_UNROLL);
    while (s.next_of_a[0] != end) {
        UNROLL
        for (int step = 0; step < OUTER_UNROLL; step++) {
            b_row = NAMED(outer_step)(rows, columns, sums, &s, b_row, step, OUTER_UNROLL);
        }
    }
    for (int64_t left = steps % OUTER_UNROLL; left > 0; left--)
        b_row = NAMED(outer_step)(rows, columns, sums, &s, b_row, 0, 1);
    UNROLL
    for (int i = 0; i < rows; i++) {
        *sums[i] = __riscv_vfmacc(*sums[i], s.a_terms[i], b_row, columns);
    }
}

INLINE void NAMED(outer_store)(const int rows, size_t columns, ROW *const *sums,
                               const block_product *block, real *c) {
    const real alpha = real_of(block->blend.alpha), beta = real_of(block->blend.beta);
    const int64_t stride = block->c_stride;
    if (block->blend.mode & SCALED) {
        UNROLL
        for (int i = 0; i < rows; i++) {
            *sums[i] = __riscv_vfmul(*sums[i], alpha, columns);
        }
    }
    if (!(block->blend.mode & ADDED)) {
        UNROLL
        for (int i = 0; i < rows; i++) {
            STORE(c + i * stride, *sums[i], columns);
        }
        return;
    }
    ROW next = LOAD(LMUL)(c, columns);
    UNROLL
    for (int i = 0; i < rows; i++) {
        const ROW old = next;
        if (i + 1 < rows)
            next = LOAD(LMUL)(c + (i + 1) * stride, columns);
        STORE(c + i * stride, __riscv_vfmacc(*sums[i], beta, old, columns), columns);
    }
}

INLINE void NAMED(outer_tile)(const int rows, size_t columns, const block_product *block,
                              const real *a, const real *b, real *c) {
    const ROW zero = SPLAT(LMUL)(0, columns);
    ROW s0 = zero, s1 = zero, s2 = zero, s3 = zero, s4 = zero, s5 = zero, s6 = zero, s7 = zero;
    /* Vectors form no arrays, but pointers to them do, and vanish when loops are unrolled. */
    ROW *const sums[TALLEST_TILE] = {&s0, &s1, &s2, &s3, &s4, &s5, &s6, &s7};
    if (block->k > 0)
        NAMED(outer_terms)(rows, columns, sums, block, a, b);
    NAMED(outer_store)(rows, columns, sums, block, c);
}

#undef ROW
#undef NAMED
#undef LMUL
