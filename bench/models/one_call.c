/* weft_one_call M N K CALLS: multiplies f32 matrices on one thread, CALLS times, for an emulator to
 * count. Everything else that it does is the same for any CALLS, and so can be subtracted. */
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

static int multiply(int64_t m, int64_t n, int64_t k, long calls, float *memory) {
    /* Zeros cost as many instructions as any other values. The corners show that it ran. */
    float *a = memory, *b = a + m * k, *c = b + k * n;
    a[m * k - 1] = 2;
    b[k * n - 1] = 3;
    const weft_tensor x = weft_matrix(a, WEFT_F32, m, k), w = weft_matrix(b, WEFT_F32, k, n);
    const weft_tensor y = weft_matrix(c, WEFT_F32, m, n);
    const weft_options options = {.size = sizeof options, .threads = 1};
    weft_default_threads(); /* opens the CPU device, which a process does once */
    for (long call = 0; call < calls; call++) {
        if (weft_matmul(&x, &w, &y, &options) != WEFT_OK) {
            fprintf(stderr, "%s\n", weft_last_error());
            return EXIT_FAILURE;
        }
    }
    if (calls > 0 && c[m * n - 1] != 6) {
        fputs("the product is wrong\n", stderr);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    enum { LONGEST_SIDE = 1 << 16 };
    long sizes[3] = {0};
    for (int i = 0; i < 3; i++) {
        sizes[i] = argc == 5 ? strtol(argv[i + 1], NULL, 10) : 0;
        if (sizes[i] < 1 || sizes[i] > LONGEST_SIDE) {
            fprintf(stderr, "usage: weft_one_call M N K CALLS, with sizes from 1 to %d\n",
                    LONGEST_SIDE);
            return EXIT_FAILURE;
        }
    }
    const int64_t m = sizes[0], n = sizes[1], k = sizes[2];
    float *memory = calloc((size_t)(m * k + k * n + m * n), sizeof(float));
    if (!memory) {
        fputs("there is no memory for the matrices\n", stderr);
        return EXIT_FAILURE;
    }
    const int status = multiply(m, n, k, strtol(argv[4], NULL, 10), memory);
    free(memory);
    return status;
}
