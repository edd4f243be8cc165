#include "submit.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

_Atomic(const weft_options *) known_options;

/* OMP_NUM_THREADS may be a list, of which the first number is for the outermost level. */
static int32_t threads_named_by(const char *variable) {
    const char *text = getenv(variable);
    const long count = text ? strtol(text, NULL, 10) : 0;
    return count > 0 && count <= INT32_MAX ? (int32_t)count : 0;
}

/* `weft run` names an empty file, and looks afterwards whether it still is. */
static void tell_weft_run(void) {
    const char *path = secure_getenv("WEFT_RUN_RECEIPT");
    const int file = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW) : -1;
    if (file < 0)
        return;
    dprintf(file, "%d\n", (int)getpid());
    close(file);
}

static void read_environment(void) {
    static weft_options options = {.size = sizeof options};
    if (!threads_named_by("WEFT_NUM_THREADS"))
        options.threads = threads_named_by("OMP_NUM_THREADS");
    tell_weft_run();
    known_options = &options;
}

const weft_options *start_up(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return known_options;
}

static char *element(weft_gemm_matrix x, int64_t row, int64_t column, int64_t size) {
    return (char *)x.data + (row * x.row_stride + column * x.column_stride) * size;
}

/* If the flags name a triangle, the rest is neither read nor written. */
static void copy(weft_gemm_matrix to, weft_gemm_matrix from, int64_t rows, int64_t columns,
                 int64_t size, uint32_t flags) {
    for (int64_t row = 0; row < rows; row++) {
        const int64_t end = flags & WEFT_GEMM_LOWER ? row + 1 : columns;
        for (int64_t column = flags & WEFT_GEMM_UPPER ? row : 0; column < end; column++)
            memcpy(element(to, row, column, size), element(from, row, column, size), (size_t)size);
    }
}

/* Replaces x by a dense copy, for the caller to free, or by NULL. */
static void take_copy(weft_gemm_matrix *x, int64_t rows, int64_t columns, int64_t size,
                      uint32_t flags) {
    const weft_gemm_matrix original = *x;
    int64_t count;
    const bool exists = original.data && !__builtin_mul_overflow(rows, columns, &count);
    *x = (weft_gemm_matrix){exists ? calloc((size_t)count + 1, (size_t)size) : NULL, columns, 1};
    if (x->data)
        copy(*x, original, rows, columns, size, flags);
}

/* Other libraries check neither that operands are aligned nor that they are apart, and some
 * programs have come to rely on that. A triangle's matrix is square. */
void multiply_copies(const weft_gemm_call *call) {
    const int64_t size = weft_type_bits(call->type) / 8;
    const int64_t k = call->alpha[0] == 0 && call->alpha[1] == 0 ? 0 : call->k;
    weft_gemm_call copies = *call;
    take_copy(&copies.a, call->m, k, size, 0);
    take_copy(&copies.b, k, call->n, size, 0);
    take_copy(&copies.c, call->m, call->n, size, call->flags);
    const bool copied = copies.c.data && (k == 0 || (copies.a.data && copies.b.data));
    const bool exist = call->c.data && (k == 0 || (call->a.data && call->b.data));
    if (copied && weft_gemm(&copies, blas_options()) == WEFT_OK)
        copy(call->c, copies.c, call->m, call->n, size, call->flags);
    else
        fprintf(stderr, "weft: a BLAS product was not computed: %s\n",
                exist && !copied ? "there is no memory to copy its operands" : weft_last_error());
    free(copies.a.data);
    free(copies.b.data);
    free(copies.c.data);
}

static weft_tensor stack_of(weft_gemm_matrix x, weft_type type, int64_t count, int64_t stride,
                            int64_t rows, int64_t columns) {
    return (weft_tensor){.data = x.data,
                         .type = type,
                         .rank = 3,
                         .shape = {count, rows, columns},
                         .stride = {stride, x.row_stride, x.column_stride}};
}

static weft_status multiply_stacks(const weft_gemm_call *g, batch rest) {
    const weft_tensor a = stack_of(g->a, g->type, rest.count, rest.a_stride, g->m, g->k);
    const weft_tensor b = stack_of(g->b, g->type, rest.count, rest.b_stride, g->k, g->n);
    const weft_tensor c = stack_of(g->c, g->type, rest.count, rest.c_stride, g->m, g->n);
    const weft_op ops[] = {weft_scale(g->alpha[0]), weft_add_output(g->beta[0])};
    weft_options options = *blas_options();
    options.ops = ops;
    options.op_count = 2;
    return weft_matmul(&a, &b, &c, &options);
}

/* As one call, threads share out the batch. What weft_matmul refuses goes one by one. */
void submit_batch(const weft_gemm_call *first, batch rest) {
    if (multiply_stacks(first, rest) == WEFT_OK)
        return;
    const int64_t size = weft_type_bits(first->type) / 8;
    for (int64_t i = 0; i < rest.count; i++) {
        weft_gemm_call call = *first;
        call.a.data = (char *)first->a.data + i * rest.a_stride * size;
        call.b.data = (char *)first->b.data + i * rest.b_stride * size;
        call.c.data = (char *)first->c.data + i * rest.c_stride * size;
        submit(&call);
    }
}
