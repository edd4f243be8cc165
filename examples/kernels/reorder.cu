/* The interleaved column reorder: one warp multiplies 16 x 32 by 32 x 32 in int8 with mma.sync, and
 * each thread stores eight adjacent outputs of a row as two vectors. */
#include <weft/layout.h>

#include "cuda_host.cuh"

constexpr int M = 16, N = 32, K = 32, INTERLEAVE = 32;
constexpr int WORDS = K / 4; // in a row of a, or a column of b

/* Adds 16 x 32 times 32 x 8. A thread's sums are two adjacent columns, in two rows 8 apart. */
__device__ void mma(int (&sums)[4], const int (&a)[4], int b_low, int b_high) {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_low), "r"(b_high));
}

__global__ void multiply(const int *a, const int *reordered_b, int *c) {
    const int quad = threadIdx.x / 4, thread = threadIdx.x % 4;
    const int *upper = a + quad * WORDS + thread, *lower = upper + 8 * WORDS;
    const int a_part[] = {upper[0], lower[0], upper[4], lower[4]};
    int sums[N / 8][4] = {};
    for (int i = 0; i < N / 8; i++) {
        const int *column = reordered_b + (8 * i + quad) * WORDS + thread;
        mma(sums[i], a_part, column[0], column[4]);
    }

    for (int i = 0; i < 4; i += 2) { // the upper row, and then the lower
        int4 *eight = reinterpret_cast<int4 *>(c + (quad + 4 * i) * N + 8 * thread);
        eight[0] = {sums[0][i], sums[0][i + 1], sums[1][i], sums[1][i + 1]};
        eight[1] = {sums[2][i], sums[2][i + 1], sums[3][i], sums[3][i + 1]};
    }
}

int main() {
    skip_without_gpu();
    const int8_t *a = whole_numbers<int8_t>(M * K), *b = whole_numbers<int8_t>(N * K);
    int *c = whole_numbers<int>(M * N);

    int8_t *reordered = whole_numbers<int8_t>(weft_reordered_width(N, INTERLEAVE) * K);
    weft_reorder_columns(reordered, weft_column_major(K), b, weft_column_major(K), K, N, 8,
                         INTERLEAVE);

    multiply<<<1, 32>>>(reinterpret_cast<const int *>(a), reinterpret_cast<int *>(reordered), c);
    return check_product(a, b, c, M, N, K);
}
