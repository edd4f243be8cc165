/* The outer kernel's tile for groups of LMUL registers, included once for each LMUL. A row of the
 * tile is one group, cut to `columns` by the vector length, so an edge needs no code of its own. */
#define ROW GROUP(LMUL)
#define NAMED(name) PASTE(name, _, LMUL)

/* Multiplies by one term, while loading the next, which is at a[ahead] and b: an in-order core
 * would otherwise wait for each load. */
INLINE ROW NAMED(outer_step)(const int rows, size_t columns, ROW *const *sums, real *a_terms,
                             ROW b_row, const real *const *a, const int ahead, const real *b) {
    const ROW next = LOAD(LMUL)(b, columns);
    UNROLL
    for (int i = 0; i < rows; i++) {
        *sums[i] = __riscv_vfmacc(*sums[i], a_terms[i], b_row, columns);
        a_terms[i] = a[i][ahead];
    }
    return next;
}

INLINE void NAMED(outer_terms)(const int rows, size_t columns, ROW *const *sums,
                               const block_product *block, const real *a_rows, const real *b) {
    const real *a[TALLEST_TILE];
    real a_terms[TALLEST_TILE];
    ROW b_row = LOAD(LMUL)(b, columns);
    UNROLL
    for (int i = 0; i < rows; i++) {
        a[i] = a_rows + i * block->a_stride;
        a_terms[i] = *a[i];
    }
    const int64_t b_stride = block->b_stride;
    int64_t left = block->k - 1;
    for (; left >= OUTER_UNROLL; left -= OUTER_UNROLL) {
        UNROLL
        for (int ahead = 1; ahead <= OUTER_UNROLL; ahead++) {
            b += b_stride;
            b_row = NAMED(outer_step)(rows, columns, sums, a_terms, b_row, a, ahead, b);
        }
        advance_each(a, rows, OUTER_UNROLL);
    }
    for (; left > 0; left--) {
        b += b_stride;
        b_row = NAMED(outer_step)(rows, columns, sums, a_terms, b_row, a, 1, b);
        advance_each(a, rows, 1);
    }
    UNROLL
    for (int i = 0; i < rows; i++) {
        *sums[i] = __riscv_vfmacc(*sums[i], a_terms[i], b_row, columns);
    }
}

INLINE void NAMED(outer_store)(const int rows, size_t columns, ROW *const *sums,
                               const block_product *block, real *c) {
    const real alpha = real_of(block->blend.alpha), beta = real_of(block->blend.beta);
    const int64_t stride = block->c_stride;
    if (!(block->blend.mode & ADDED)) {
        UNROLL
        for (int i = 0; i < rows; i++) {
            STORE(c + i * stride, __riscv_vfmul(*sums[i], alpha, columns), columns);
        }
        return;
    }
    ROW next = LOAD(LMUL)(c, columns);
    UNROLL
    for (int i = 0; i < rows; i++) {
        const ROW old = next, scaled = __riscv_vfmul(*sums[i], alpha, columns);
        if (i + 1 < rows)
            next = LOAD(LMUL)(c + (i + 1) * stride, columns);
        STORE(c + i * stride, __riscv_vfmacc(scaled, beta, old, columns), columns);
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
