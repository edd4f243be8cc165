/* What the tests know of each encoding: enough to make valid weights from random bytes. */
#ifndef WEFT_TESTS_ENCODING_H
#define WEFT_TESTS_ENCODING_H

#include <stdbool.h>
#include <weft/weft.h>

enum { LAST_ENCODING = WEFT_ENCODING_GGUF_MXFP4 };

typedef struct encoding_facts {
    double levels; /* weights lie within about so many times the stored scale */
    int32_t ones;  /* a byte of codes that decode to the scale, or 0 if it takes more than that */
    /* GGUF's blocks: their weights and bytes, and where their scale and their minimum lie. */
    int32_t block, block_bytes, scale_at, minimum_at;
} encoding_facts;

static inline encoding_facts facts_of(weft_encoding encoding) {
    static const encoding_facts all[LAST_ENCODING + 1] = {
        [WEFT_ENCODING_INT8] = {.levels = 128, 0x81},
        [WEFT_ENCODING_INT4] = {.levels = 8, 0x99},
        [WEFT_ENCODING_MXFP4] = {.levels = 8, 0x22},
        [WEFT_ENCODING_GPTQ_V1] = {.levels = 8},
        [WEFT_ENCODING_GPTQ_V2] = {.levels = 8},
        [WEFT_ENCODING_AWQ] = {.levels = 8},
        [WEFT_ENCODING_GGUF_Q4_0] = {.levels = 8, 0x99, 32, 18},
        [WEFT_ENCODING_GGUF_Q5_0] = {.levels = 16, 0, 32, 22},
        [WEFT_ENCODING_GGUF_Q8_0] = {.levels = 128, 0x01, 32, 34},
        [WEFT_ENCODING_GGUF_Q4_K] = {.levels = 64 * 8, 0, 256, 144, 0, 2},
        [WEFT_ENCODING_GGUF_Q5_K] = {.levels = 64 * 16, 0, 256, 176, 0, 2},
        [WEFT_ENCODING_GGUF_Q6_K] = {.levels = 128 * 32, 0, 256, 210, 208},
        [WEFT_ENCODING_GGUF_MXFP4] = {.levels = 8, 0x22, 32, 17}};
    return all[encoding];
}

static inline bool is_mxfp4(weft_encoding encoding) {
    return encoding == WEFT_ENCODING_MXFP4 || encoding == WEFT_ENCODING_GGUF_MXFP4;
}

/* GPTQ and AWQ, which keep eight codes or zero points in a word. */
static inline bool is_checkpoint(weft_encoding encoding) {
    return encoding >= WEFT_ENCODING_GPTQ_V1 && encoding <= WEFT_ENCODING_AWQ;
}

#endif
