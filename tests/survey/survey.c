/* weft_survey DEVICE: the device's cells of the table in docs/support.md. It asks weft_explain
 * about a large product of each type, with each feature in turn. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

#include "support/count_of.h"

/* Large enough for matrix units to win, with weights that an emulator packs in a moment. */
enum { M = 4096, N = 512, K = 512, MATRICES = 2, SCALE_BLOCK = 128 };

typedef struct inputs {
    weft_type a, b, c;
    weft_type scaling; /* of zero points or block scales, if there are any */
    weft_encoding encoding;
} inputs;

static const inputs columns[] = {
    {WEFT_F32, WEFT_F32, WEFT_F32, 0, 0},
    {WEFT_F64, WEFT_F64, WEFT_F64, 0, 0},
    {WEFT_F16, WEFT_F16, WEFT_F16, 0, 0},
    {WEFT_BF16, WEFT_BF16, WEFT_BF16, 0, 0},
    {WEFT_S8, WEFT_S8, WEFT_F32, 0, 0},
    {WEFT_U8, WEFT_S8, WEFT_S8, WEFT_S32, 0},
    {WEFT_E4M3, WEFT_E4M3, WEFT_BF16, WEFT_F32, 0},
    {WEFT_BF16, WEFT_BF16, WEFT_BF16, 0, WEFT_ENCODING_INT4},
};

typedef enum feature {
    PLAIN,
    BATCHES,
    STRIDES,
    EPILOGUE,
    GATES,
    PACKED,
    GROUPS,
    REPRODUCIBLE,
    FEATURES
} feature;

static const char *const feature_names[FEATURES] = {"plain", "batches", "strides", "epilogue",
                                                    "gates", "packed",  "groups",  "reproducible"};

typedef enum verdict { TUNED, GENERIC, REFUSED, VERDICTS } verdict;

static const char *const verdict_names[VERDICTS] = {"tuned", "generic", "refused"};

static weft_device *device;
static void *zero; /* on the device: one element that stands for all the weights */

static void require(weft_status status) {
    if (status) {
        fprintf(stderr, "weft_survey: %s\n", weft_last_error());
        exit(EXIT_FAILURE);
    }
}

static weft_tensor matrices(weft_type type, bool several, int64_t rows, int64_t length) {
    return several ? weft_array(NULL, type, 3, (int64_t[]){MATRICES, rows, length})
                   : weft_matrix(NULL, type, rows, length);
}

static weft_tensor every_other_element(weft_tensor x) {
    for (int32_t axis = 0; axis < x.rank; axis++)
        x.stride[axis] *= 2;
    return x;
}

static weft_status pack(weft_tensor *b, weft_encoding encoding, bool gated) {
    weft_tensor zeros = *b;
    zeros.data = zero;
    memset(zeros.stride, 0, sizeof zeros.stride);
    const weft_pack_options options = {
        .size = sizeof options, .device = device, .gated = gated, .encoding = encoding};
    return weft_pack(&zeros, &options, b);
}

static weft_status explain(const inputs *types, feature f, char *text) {
    weft_tensor a = matrices(types->a, f == BATCHES, M, K);
    weft_tensor b = matrices(types->b, f == BATCHES || f == GROUPS, K, N);
    weft_tensor c = matrices(types->c, f == BATCHES, M, f == GATES ? N / 2 : N);
    if (f == STRIDES) {
        a = every_other_element(a);
        b = every_other_element(b);
        c = every_other_element(c);
    }
    const weft_tensor bias = weft_vector(NULL, WEFT_F32, N);
    const weft_op ops[] = {weft_add(&bias), f == GATES ? weft_swiglu() : weft_gelu()};
    const weft_tensor sizes = weft_vector(NULL, WEFT_S32, MATRICES),
                      rows = weft_vector(NULL, WEFT_S32, M);
    const weft_groups groups = {sizeof groups, &sizes, &rows, &rows};
    const weft_tensor zero_point = weft_vector(NULL, WEFT_S32, 1);
    const weft_tensor a_scales = weft_matrix(NULL, WEFT_F32, M, K / SCALE_BLOCK);
    const weft_tensor b_scales = weft_matrix(NULL, WEFT_F32, K / SCALE_BLOCK, N / SCALE_BLOCK);
    const weft_scaling zero_points = {sizeof zero_points, &zero_point, &zero_point, NULL, NULL};
    const weft_scaling block_scales = {sizeof block_scales, NULL, NULL, &a_scales, &b_scales};
    const weft_options options = {.size = sizeof options,
                                  .device = device,
                                  .ops = ops,
                                  .op_count = f == EPILOGUE || f == GATES ? COUNT_OF(ops) : 0,
                                  .reproducible = f == REPRODUCIBLE,
                                  .groups = f == GROUPS ? &groups : NULL,
                                  .scaling = !types->scaling              ? NULL
                                             : types->scaling == WEFT_F32 ? &block_scales
                                                                          : &zero_points};
    weft_status status =
        f == PACKED || types->encoding ? pack(&b, types->encoding, f == GATES) : WEFT_OK;
    if (status == WEFT_OK)
        status = weft_explain(&a, &b, &c, &options, text, WEFT_EXPLAIN_CAPACITY);
    weft_pack_free(&b);
    return status;
}

/* Leaves in `text` the ISA or unit with which the kernel's name begins. */
static verdict judge(const inputs *types, feature f, char *text) {
    const weft_status status = explain(types, f, text);
    if (status == WEFT_UNSUPPORTED)
        return REFUSED;
    require(status);
    text[strcspn(text, "\n")] = '\0';
    const bool is_generic = strstr(text, "a generic fallback");
    text[strcspn(text, "_:")] = '\0';
    return is_generic ? GENERIC : TUNED;
}

/* The plain product's verdict, and then the features that get another. */
static void print_cell(const inputs *types) {
    static char text[WEFT_EXPLAIN_CAPACITY];
    verdict verdicts[FEATURES] = {judge(types, PLAIN, text)};
    printf(" %s", verdict_names[verdicts[PLAIN]]);
    if (verdicts[PLAIN] == TUNED)
        printf(" `%s`", text);
    for (feature f = BATCHES; f < FEATURES; f++)
        verdicts[f] = judge(types, f, text);
    for (verdict v = TUNED; v < VERDICTS; v++) {
        int32_t listed = 0;
        for (feature f = BATCHES; f < FEATURES && v != verdicts[PLAIN]; f++) {
            if (verdicts[f] != v)
                continue;
            if (listed++ == 0)
                printf("; %s with", verdict_names[v]);
            printf("%s %s", listed > 1 ? "," : "", feature_names[f]);
        }
    }
    printf(" |");
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: weft_survey DEVICE\n", stderr);
        return EXIT_FAILURE;
    }
    const double nothing = 0;
    require(weft_device_open(argv[1], &device));
    require(weft_device_alloc(device, sizeof nothing, &zero));
    require(weft_device_upload(device, zero, &nothing, sizeof nothing, NULL));
    for (int32_t i = 0; i < COUNT_OF(columns); i++)
        print_cell(&columns[i]);
    printf("\n");
    weft_device_free(device, zero);
    weft_device_close(device);
    return EXIT_SUCCESS;
}
