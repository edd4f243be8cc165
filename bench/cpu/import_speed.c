/* How fast one thread imports 4-bit weights, in gigabytes of the file's codes a second, beside a
 * copy of the same bytes. Each is the best of a few tries, taken in turn. */
#include "cpu/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

enum { N = 4096, K = 14336, GROUP = 128, TRIES = 5, SOURCE_BYTES = N * K / 32 * 18 };

typedef struct source {
    weft_encoding encoding;
    weft_tensor codes;
} source;

/* Into `memory`, or into pages that weft allocates and the system has yet to clear. */
static double import_seconds(const weft_quantized *b, void *memory) {
    const weft_pack_options options = {
        .size = sizeof options, .threads = 1, .memory = memory, .memory_size = SOURCE_BYTES};
    weft_tensor packed;
    const double start = seconds_now();
    if (weft_import(b, &options, &packed)) {
        fprintf(stderr, "%s\n", weft_last_error());
        exit(EXIT_FAILURE);
    }
    const double seconds = seconds_now() - start;
    weft_pack_free(&packed);
    return seconds;
}

static void measure(const source *from, const weft_tensor *scales, const weft_tensor *zero_points,
                    void *target) {
    weft_quantized b = {.size = sizeof b, .encoding = from->encoding, .codes = &from->codes};
    if (from->encoding < WEFT_ENCODING_GGUF_Q4_0) {
        b.group = GROUP;
        b.scales = scales;
        b.zero_points = from->encoding == WEFT_ENCODING_INT4 ? NULL : zero_points;
    }
    const weft_tensor *codes = &from->codes;
    const int64_t bytes = codes->shape[0] * codes->shape[1] * weft_type_bits(codes->type) / 8;
    double best[3] = {0};
    for (int i = 0; i < TRIES; i++) {
        const double start = seconds_now();
        memcpy(target, codes->data, (size_t)bytes);
        const double copy = seconds_now() - start;
        const double seconds[3] = {import_seconds(&b, NULL), import_seconds(&b, target), copy};
        for (int way = 0; way < 3; way++)
            best[way] = i == 0 || seconds[way] < best[way] ? seconds[way] : best[way];
    }
    printf("%-12s", weft_encoding_name(from->encoding));
    for (int way = 0; way < 3; way++)
        printf(" %12.2f", 1e-9 * (double)bytes / best[way]);
    puts("");
}

int main(void) {
    uint8_t *data = aligned_alloc(256, SOURCE_BYTES), *target = aligned_alloc(256, SOURCE_BYTES);
    if (!data || !target) {
        free(data);
        free(target);
        fputs("the weights do not fit in memory\n", stderr);
        return EXIT_FAILURE;
    }
    /* Any two of these bytes are a normal f16. */
    for (uint32_t i = 0; i < SOURCE_BYTES; i++)
        data[i] = target[i] = (uint8_t)(0x20 | (i * 0x9E3779B1U >> 24 & 0x9F));

    const weft_tensor scales = weft_matrix(data, WEFT_F16, K / GROUP, N);
    const weft_tensor zero_points = weft_matrix(data, WEFT_S32, K / GROUP, N / 8);
    const source sources[] = {
        {WEFT_ENCODING_GGUF_Q4_0, weft_matrix(data, WEFT_U8, N, K / 32 * 18)},
        {WEFT_ENCODING_GGUF_Q4_K, weft_matrix(data, WEFT_U8, N, K / 256 * 144)},
        {WEFT_ENCODING_GGUF_MXFP4, weft_matrix(data, WEFT_U8, N, K / 32 * 17)},
        {WEFT_ENCODING_GPTQ_V2, weft_matrix(data, WEFT_S32, K / 8, N)},
        {WEFT_ENCODING_AWQ, weft_matrix(data, WEFT_S32, K, N / 8)},
        {WEFT_ENCODING_INT4, weft_transposed(weft_matrix(data, WEFT_U8, N, K / 2))}};
    printf("%-12s %12s %12s %12s\n", "GB/s", "new memory", "used memory", "memcpy");
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++)
        measure(&sources[i], &scales, &zero_points, target);
    free(data);
    free(target);
    return EXIT_SUCCESS;
}
