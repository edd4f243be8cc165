/* Made-up weights in GGUF's encodings, for which the library has no quantiser. */
#ifndef WEFT_CLI_RANDOM_BLOCKS_H
#define WEFT_CLI_RANDOM_BLOCKS_H

#include <stdbool.h>
#include <weft/weft.h>

bool is_gguf(weft_encoding encoding);
/* Allocates `codes`, for weights in b's shape that reach about `limit`, or complains. */
bool make_random_blocks(weft_encoding encoding, const weft_tensor *b, double limit,
                        weft_tensor *codes);

#endif
