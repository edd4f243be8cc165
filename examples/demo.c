/* A transformer's feed-forward layer, y = gelu(x @ w^T + bias), in one call. The same code runs,
 * checks and times it on the CPU and on a GPU if there is one. This file is both C11 and C++17. */
#include <weft/weft.h>

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { TOKENS = 384, INPUTS = 768, OUTPUTS = 3072 }; /* the sizes of BERT-base */

static float host_x[TOKENS * INPUTS];
static float host_w[OUTPUTS * INPUTS]; /* a row for each output, as frameworks store it */
static float host_bias[OUTPUTS];
static float host_y[TOKENS * OUTPUTS];

/* A failed call returns a status, and leaves a sentence that names the cause. */
static void require(weft_status status) {
    if (status != WEFT_OK) {
        fprintf(stderr, "%s\n", weft_last_error());
        exit(EXIT_FAILURE);
    }
}

static void fill_randomly(float *values, int count, float limit) {
    static uint32_t state = 1;
    for (int i = 0; i < count; i++) {
        state = state * 1664525U + 1013904223U;
        values[i] = limit * ((float)state / 2147483648.0F - 1);
    }
}

/* A program that only uses the CPU can skip this, and pass its own pointers. */
static void *copy_to(weft_device *device, const void *host, size_t bytes) {
    void *memory;
    require(weft_device_alloc(device, bytes, &memory));
    require(weft_device_upload(device, memory, host, bytes, NULL));
    return memory;
}

/* Compares a sample of y, some of every row and column, with the formula in double precision. */
static bool check(weft_device *device, const weft_tensor *y) {
    const int step = 101; /* shares no factor with the row length */
    const double tolerance = 1e-4;
    int checked = 0, wrong = 0;
    require(weft_device_download(device, host_y, y->data, sizeof host_y, NULL));
    for (int i = 0; i < TOKENS * OUTPUTS; i += step, checked++) {
        const int token = i / OUTPUTS, output = i % OUTPUTS;
        double sum = host_bias[output];
        for (int k = 0; k < INPUTS; k++)
            sum += (double)host_x[token * INPUTS + k] * host_w[output * INPUTS + k];
        const double gelu = sum * (1 + erf(sum / sqrt(2))) / 2;
        wrong += !(fabs(host_y[i] - gelu) <= tolerance);
    }
    printf("    check   %s: %d of %d sampled outputs are within %g\n", wrong ? "FAILED" : "passed",
           checked - wrong, checked, tolerance);

    /* Clear y, so that the next run cannot pass on this one's result. */
    memset(host_y, 0, sizeof host_y);
    require(weft_device_upload(device, y->data, host_y, sizeof host_y, NULL));
    return wrong == 0;
}

static double now(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool run_check_and_time(const weft_tensor *x, const weft_tensor *w, const weft_tensor *y,
                               const weft_options *options) {
    static char explanation[WEFT_EXPLAIN_CAPACITY];
    require(weft_explain(x, w, y, options, explanation, sizeof explanation));
    printf("    kernel  %.*s\n", (int)strcspn(explanation, "\n"), explanation);

    double best = INFINITY;
    for (const double deadline = now() + 0.3; now() < deadline;) {
        const double start = now();
        require(weft_matmul(x, w, y, options));
        require(weft_device_synchronize(options->device, NULL)); /* a GPU's call only starts it */
        best = fmin(best, now() - start);
    }
    printf("    time    %.3f ms at best, %.0f GFLOP/s\n", best * 1e3,
           2e-9 * TOKENS * OUTPUTS * INPUTS / best);
    return check(options->device, y);
}

static bool run_layer(weft_device *device) {
    printf("\n%s\n", weft_device_description(device));

    /* Tensors are views: they own nothing, and transposing one moves no data. */
    const weft_tensor x =
        weft_matrix(copy_to(device, host_x, sizeof host_x), WEFT_F32, TOKENS, INPUTS);
    const weft_tensor w = weft_transposed(
        weft_matrix(copy_to(device, host_w, sizeof host_w), WEFT_F32, OUTPUTS, INPUTS));
    const weft_tensor bias =
        weft_vector(copy_to(device, host_bias, sizeof host_bias), WEFT_F32, OUTPUTS);
    const weft_tensor y =
        weft_matrix(copy_to(device, host_y, sizeof host_y), WEFT_F32, TOKENS, OUTPUTS);

    /* The ops are applied to each tile of sums while it is still hot. */
    const weft_op ops[] = {weft_add(&bias), weft_gelu()};
    weft_options options;
    memset(&options, 0, sizeof options); /* zero is every option's default */
    options.size = sizeof options;
    options.ops = ops;
    options.op_count = 2;
    options.device = device;

    puts("  with the weights as they are stored");
    bool right = run_check_and_time(&x, &w, &y, &options);

    /* Weights that serve many calls can be laid out once, and then go where w went. */
    weft_pack_options packing;
    memset(&packing, 0, sizeof packing);
    packing.size = sizeof packing;
    packing.device = device;
    weft_tensor packed;
    require(weft_pack(&w, &packing, &packed));

    puts("  with the weights packed");
    right &= run_check_and_time(&x, &packed, &y, &options);

    weft_pack_free(&packed);
    weft_device_free(device, x.data);
    weft_device_free(device, w.data);
    weft_device_free(device, bias.data);
    weft_device_free(device, y.data);
    return right;
}

int main(void) {
    printf("weft %s: y = gelu(x @ w^T + bias) in f32, for %d tokens, %d inputs and %d outputs\n",
           weft_version(), TOKENS, INPUTS, OUTPUTS);
    fill_randomly(host_x, TOKENS * INPUTS, 1);
    fill_randomly(host_w, OUTPUTS * INPUTS, 0.1F);
    fill_randomly(host_bias, OUTPUTS, 1);

    bool right = run_layer(NULL); /* the CPU */

    weft_device *gpu;
    if (weft_device_open("cuda", &gpu) == WEFT_OK) {
        right &= run_layer(gpu);
        weft_device_close(gpu);
    } else {
        printf("\nNo GPU was used (%s).\n", weft_last_error());
    }
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
