/* ScaLAPACK's pdgemm over any number of MPI processes. Nothing here names weft: each process's
 * local products reach it through the preloaded libweft_blas.so.
 *
 *     cc -O2 examples/scalapack.c -lscalapack-openmpi -o pdgemm
 *     mpirun -n 2 -x WEFT_NUM_THREADS=1 weft run -- ./pdgemm 2000 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* ScaLAPACK ships no header. */
void Cblacs_pinfo(int *rank, int *count);
void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridinfo(int context, int *rows, int *columns, int *row, int *column);
void Cblacs_abort(int context, int status);
void Cblacs_exit(int keep_mpi);
int numroc_(const int *size, const int *block, const int *place, const int *first,
            const int *places);
void descinit_(int *descriptor, const int *m, const int *n, const int *block_m, const int *block_n,
               const int *first_row, const int *first_column, const int *context, const int *pitch,
               int *status);
void pdgemm_(const char *transpose_a, const char *transpose_b, const int *m, const int *n,
             const int *k, const double *alpha, const double *a, const int *a_row,
             const int *a_column, const int *a_descriptor, const double *b, const int *b_row,
             const int *b_column, const int *b_descriptor, const double *beta, double *c,
             const int *c_row, const int *c_column, const int *c_descriptor);

enum { LARGEST_SIZE = 100000 }; /* up to which every sum below is exact */
static const int block = 128, zero = 0, one = 1;

/* This process's share of one axis, whose blocks are dealt out in turn. */
typedef struct share {
    int place, places, count;
} share;

static double global_index(share axis, size_t local) {
    const size_t blocks_before = local / block * axis.places + axis.place;
    return (double)(blocks_before * block + local % block);
}

/* The sum over k < n of (i + k) * (k - j). */
static double expected(double n, double i, double j) {
    return (n - 1) * n * (2 * n - 1) / 6 + (i - j) * (n - 1) * n / 2 - n * i * j;
}

static double now(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int create_grid(int processes, int n, share *rows, share *columns) {
    int context, height = 1;
    for (int divisor = 1; divisor * divisor <= processes; divisor++)
        height = processes % divisor ? height : divisor;
    Cblacs_get(0, 0, &context);
    Cblacs_gridinit(&context, "Row", height, processes / height);
    Cblacs_gridinfo(context, &rows->places, &columns->places, &rows->place, &columns->place);
    rows->count = numroc_(&n, &block, &rows->place, &zero, &rows->places);
    columns->count = numroc_(&n, &block, &columns->place, &zero, &columns->places);
    return context;
}

int main(int argc, char **argv) {
    const long size = argc > 1 ? strtol(argv[1], NULL, 10) : 2000;
    if (size < 1 || size > LARGEST_SIZE) {
        fprintf(stderr, "usage: pdgemm [a size from 1 to %d]\n", LARGEST_SIZE);
        return 2;
    }
    int rank, processes, descriptor[9], status;
    share rows, columns;
    Cblacs_pinfo(&rank, &processes);
    const int n = (int)size, context = create_grid(processes, n, &rows, &columns);
    const int pitch = rows.count > 0 ? rows.count : 1;
    descinit_(descriptor, &n, &n, &block, &block, &zero, &zero, &context, &pitch, &status);

    const size_t count = (size_t)rows.count * columns.count;
    double *a = calloc(3 * count + 1, sizeof *a);
    if (!a) {
        fprintf(stderr, "process %d has no memory for its share\n", rank);
        Cblacs_abort(context, 1);
        return 1;
    }
    double *b = a + count, *c = b + count;
    for (size_t at = 0; at < count; at++) {
        const double i = global_index(rows, at % pitch), j = global_index(columns, at / pitch);
        a[at] = i + j;
        b[at] = i - j;
    }

    const double alpha = 1, beta = 0, start = now();
    pdgemm_("N", "N", &n, &n, &n, &alpha, a, &one, &one, descriptor, b, &one, &one, descriptor,
            &beta, c, &one, &one, descriptor);
    const double seconds = now() - start;

    size_t wrong = 0;
    for (size_t at = 0; at < count; at++)
        wrong +=
            c[at] != expected(n, global_index(rows, at % pitch), global_index(columns, at / pitch));
    printf("process %d of %d: %zu of %zu elements are wrong, after %.3f s\n", rank, processes,
           wrong, count, seconds);
    free(a);
    Cblacs_exit(0);
    return wrong != 0;
}
