#include "random_blocks.h"

#include "array.h"
#include "message.h"

#include <inttypes.h>
#include <math.h>

static const struct block_layout {
    int32_t weights, bytes;
    int32_t largest;  /* weight, in units of the scale */
    int32_t scale_at; /* in bytes */
    bool has_minimum; /* after the scale */
} layouts[] = {[WEFT_ENCODING_GGUF_Q4_0] = {32, 18, 8, 0, false},
               [WEFT_ENCODING_GGUF_Q5_0] = {32, 22, 16, 0, false},
               [WEFT_ENCODING_GGUF_Q8_0] = {32, 34, 128, 0, false},
               [WEFT_ENCODING_GGUF_Q4_K] = {256, 144, 64 * 8, 0, true},
               [WEFT_ENCODING_GGUF_Q5_K] = {256, 176, 64 * 16, 0, true},
               [WEFT_ENCODING_GGUF_Q6_K] = {256, 210, 64 * 32, 208, false},
               [WEFT_ENCODING_GGUF_MXFP4] = {32, 17, 6, 0, false}};

bool is_gguf(weft_encoding encoding) {
    return encoding >= WEFT_ENCODING_GGUF_Q4_0 && encoding <= WEFT_ENCODING_GGUF_MXFP4;
}

bool make_random_blocks(weft_encoding encoding, const weft_tensor *b, double limit,
                        weft_tensor *codes) {
    const struct block_layout *layout = &layouts[encoding];
    const int64_t k = b->shape[b->rank - 2];
    if (k % layout->weights)
        return COMPLAIN("K is %" PRId64 ", but %s has blocks of %d", k,
                        weft_encoding_name(encoding), layout->weights);
    weft_tensor rows = weft_transposed(*b);
    rows.shape[b->rank - 1] = k / layout->weights * layout->bytes;
    *codes = weft_array(NULL, WEFT_U8, rows.rank, rows.shape);
    if (!array_allocate_random(codes, "B", 256, 2))
        return false;

    const double scale = limit / layout->largest;
    uint16_t factors[2];
    const weft_tensor halves = weft_vector(factors, WEFT_F16, 2);
    array_set(&halves, 0, scale);
    array_set(&halves, 1, limit / 64); /* the minimum centres the codes */
    uint8_t *bytes = codes->data;
    for (int64_t at = 0, end = array_count(codes); at < end; at += layout->bytes) {
        if (encoding == WEFT_ENCODING_GGUF_MXFP4)
            bytes[at] = (uint8_t)(127 + ilogb(scale));
        else
            memcpy(bytes + at + layout->scale_at, factors, layout->has_minimum ? 4 : 2);
    }
    return true;
}
