#include "blocks.h"

#include "library.h"

#include <stdlib.h>
#include <string.h>

const char blocks_refusal[] = "GGUF's weights need f32, nk and a K of whole blocks";

const block_format *find_block_format(const char *name) {
    static const block_format formats[] = {
        {"gguf_q4_0", "q4_0", 2, 32, 18, 0, 1},    {"gguf_q5_0", "q5_0", 6, 32, 22, 0, 1},
        {"gguf_q8_0", "q8_0", 8, 32, 34, 0, 1},    {"gguf_q4_k", "q4_K", 12, 256, 144, 0, 2},
        {"gguf_q5_k", "q5_K", 13, 256, 176, 0, 2}, {"gguf_q6_k", "q6_K", 14, 256, 210, 208, 1},
        {"gguf_mxfp4", "mxfp4", 39, 32, 17, 0, 0}, {0}};
    for (const block_format *format = formats; format->name; format++)
        if (strcmp(format->name, name) == 0)
            return format;
    return NULL;
}

uint8_t *random_blocks(const block_format *format, const product *p) {
    if (p->f64 || !p->b_transposed || p->k % format->weights)
        return NULL;
    const int64_t bytes = p->n * row_bytes(format, p);
    uint8_t *blocks = malloc((size_t)bytes);
    if (!blocks)
        fail("the weights do not fit in memory");
    uint64_t seed = 5;
    for (int64_t i = 0; i < bytes; i++)
        blocks[i] = (uint8_t)(next_random(&seed) >> 56);
    /* Factors near 2^-7, since random bytes would hold NaN and subnormals. */
    for (uint8_t *block = blocks; block < blocks + bytes; block += format->bytes) {
        for (int i = 0; i < format->factors; i++)
            block[format->factors_at + 2 * i + 1] = 0x20 | (block[format->factors_at] & 3);
        if (format->factors == 0)
            block[0] = 120 | (block[0] & 1);
    }
    return blocks;
}
