/* Random weights in GGUF's blocks, the same for every worker. */
#ifndef WEFT_BENCH_BLOCKS_H
#define WEFT_BENCH_BLOCKS_H

#include "product.h"

typedef struct block_format {
    const char *name;      /* weft's */
    const char *ggml_name; /* as in its functions' names */
    int ggml_type;
    int weights, bytes; /* in a block */
    /* Where its f16 factors lie, and how many. With none, an exponent is the first byte. */
    int factors_at, factors;
} block_format;

/* NULL if the name is none of GGUF's. */
const block_format *find_block_format(const char *name);

static inline int64_t row_bytes(const block_format *format, const product *p) {
    return p->k / format->weights * format->bytes;
}

/* N rows of blocks, which the caller frees. NULL if the product is not one of f32 with b stored as
 * N rows of whole blocks. */
uint8_t *random_blocks(const block_format *format, const product *p);
extern const char blocks_refusal[];

#endif
