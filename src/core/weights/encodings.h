/* What is known of each encoding. */
#ifndef WEFT_CORE_WEIGHTS_ENCODINGS_H
#define WEFT_CORE_WEIGHTS_ENCODINGS_H

#include "core/codes.h"

typedef enum encoding_family {
    PLAIN_CODES, /* bytes or pairs of nibbles along K */
    GPTQ_WORDS,  /* eight nibbles along K */
    AWQ_WORDS,   /* eight nibbles along N */
    GGUF_BLOCKS
} encoding_family;

typedef struct encoding_traits {
    const char *name;
    encoding_family family;
    code_scheme scheme;
    int32_t bits;
    int32_t group; /* 0 if the user chooses it */
    /* One step along K in the codes' tensor, or one block of GGUF's, holds so many weights. */
    int32_t block_weights;
    int32_t block_bytes; /* only GGUF's */
} encoding_traits;

/* NULL for a value that is no encoding. */
const encoding_traits *traits_of(weft_encoding encoding);

#endif
