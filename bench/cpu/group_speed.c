/* Grouped products against the same products made one call at a time, on packed weights and the
 * default threads. The two take turns, and each figure is the median of the rounds' ratios. */
#include "cpu/clock.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

enum { MOST_EXPERTS = 64, ROUNDS = 9 };

typedef struct mixture {
    const char *name;
    int64_t experts, rows, n, k;
    bool is_skewed; /* each expert takes a quarter of the rows that are left */
} mixture;

static const mixture mixtures[] = {{"even", 16, 512, 768, 1024, false},
                                   {"skewed", 32, 512, 768, 1024, true},
                                   {"decode", 64, 8, 768, 1024, false},
                                   {"many small", 64, 256, 128, 256, false}};

typedef struct contest {
    weft_tensor a, b, c;
    int32_t sizes[MOST_EXPERTS];
} contest;

static void require(bool condition, const char *failure) {
    if (!condition) {
        fprintf(stderr, "%s\n", failure);
        exit(EXIT_FAILURE);
    }
}

static void check(weft_status status) {
    require(status == WEFT_OK, weft_last_error());
}

static float *random_floats(int64_t count) {
    float *data = malloc((size_t)count * sizeof *data);
    require(data != NULL, "the operands do not fit in memory");
    for (uint32_t i = 0; i < count; i++)
        data[i] = (float)(i * 0x9E3779B1U >> 8) * 0x1p-23F - 1;
    return data;
}

static void multiply_grouped(const contest *x) {
    const weft_tensor sizes = weft_vector(x->sizes, WEFT_S32, x->b.shape[0]);
    const weft_groups groups = {.size = sizeof groups, .sizes = &sizes};
    const weft_options options = {.size = sizeof options, .groups = &groups};
    check(weft_matmul(&x->a, &x->b, &x->c, &options));
}

static void multiply_singly(const contest *x) {
    weft_tensor a = x->a, c = x->c, b = x->b;
    b.rank = 2, b.shape[0] = x->b.shape[1], b.shape[1] = x->b.shape[2];
    for (int64_t expert = 0; expert < x->b.shape[0]; expert++, b.offset += x->b.stride[0]) {
        a.shape[0] = c.shape[0] = x->sizes[expert];
        if (x->sizes[expert])
            check(weft_matmul(&a, &b, &c, NULL));
        a.offset += a.shape[0] * a.stride[0];
        c.offset += c.shape[0] * c.stride[0];
    }
}

static double seconds_of(void (*multiply)(const contest *), const contest *x) {
    const double start = seconds_now();
    multiply(x);
    return seconds_now() - start;
}

static int ascending(const void *x, const void *y) {
    const double first = *(const double *)x, second = *(const double *)y;
    return (first > second) - (first < second);
}

static double race(const mixture *shape, weft_encoding encoding) {
    contest x = {
        .a = weft_matrix(random_floats(shape->rows * shape->k), WEFT_F32, shape->rows, shape->k),
        .c = weft_matrix(random_floats(shape->rows * shape->n), WEFT_F32, shape->rows, shape->n)};
    for (int64_t expert = 0, left = shape->rows; expert < shape->experts; left -= x.sizes[expert++])
        x.sizes[expert] =
            (int32_t)(shape->is_skewed ? (left + 3) / 4 : left / (shape->experts - expert));
    const weft_tensor weights =
        weft_array(random_floats(shape->experts * shape->k * shape->n), WEFT_F32, 3,
                   (int64_t[]){shape->experts, shape->k, shape->n});
    check(weft_pack(&weights,
                    &(weft_pack_options){.size = sizeof(weft_pack_options), .encoding = encoding},
                    &x.b));
    free(weights.data);

    double ratios[ROUNDS];
    for (int32_t round = 0; round < ROUNDS; round++) {
        const double before = seconds_of(multiply_singly, &x);
        const double grouped = seconds_of(multiply_grouped, &x) + seconds_of(multiply_grouped, &x);
        ratios[round] = (before + seconds_of(multiply_singly, &x)) / grouped;
    }
    qsort(ratios, ROUNDS, sizeof *ratios, ascending);
    weft_pack_free(&x.b);
    free(x.a.data);
    free(x.c.data);
    return ratios[ROUNDS / 2];
}

int main(void) {
    const size_t count = sizeof mixtures / sizeof *mixtures;
    double product = 1;
    printf("%s\n%-12s %8s %8s\n", weft_device_description(NULL), "", "f32", "int4");
    for (size_t i = 0; i < count; i++) {
        const double dense = race(&mixtures[i], 0), int4 = race(&mixtures[i], WEFT_ENCODING_INT4);
        printf("%-12s %8.2f %8.2f\n", mixtures[i].name, dense, int4);
        product *= dense * int4;
    }
    printf("geometric mean %.2f\n", pow(product, 0.5 / (double)count));
    return EXIT_SUCCESS;
}
