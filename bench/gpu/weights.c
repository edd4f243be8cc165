#include "weights.h"

#include "entrant.h"

#include <stdio.h>
#include <stdlib.h>

/* The GGUF formats that have their f16s at even addresses. weft has no quantiser for them. */
typedef struct gguf_blocks {
    weft_encoding encoding;
    int64_t weights, bytes;
} gguf_blocks;

static const gguf_blocks gguf_formats[] = {
    {WEFT_ENCODING_GGUF_Q4_0, 32, 18},   {WEFT_ENCODING_GGUF_Q5_0, 32, 22},
    {WEFT_ENCODING_GGUF_Q8_0, 32, 34},   {WEFT_ENCODING_GGUF_Q4_K, 256, 144},
    {WEFT_ENCODING_GGUF_Q5_K, 256, 176}, {WEFT_ENCODING_GGUF_Q6_K, 256, 210}};

static const gguf_blocks *blocks_of(weft_encoding encoding) {
    for (size_t i = 0; i < sizeof gguf_formats / sizeof *gguf_formats; i++)
        if (gguf_formats[i].encoding == encoding)
            return &gguf_formats[i];
    return NULL;
}

bool read_encoding(const char *text, contest *c) {
    const size_t length = strcspn(text, ":");
    c->group = text[length] ? strtoll(text + length + 1, NULL, 10) : 0;
    c->zero_points = strstr(text, ":zeros") != NULL;
    for (c->encoding = WEFT_ENCODING_INT8; weft_encoding_name(c->encoding); c->encoding++) {
        const char *name = weft_encoding_name(c->encoding);
        if (strlen(name) == length && strncmp(name, text, length) == 0)
            return c->encoding <= WEFT_ENCODING_MXFP4 || blocks_of(c->encoding);
    }
    return false;
}

static void *require_memory(size_t bytes) {
    void *memory = malloc(bytes);
    if (!memory) {
        fprintf(stderr, "there is no room for %zu bytes of weights\n", bytes);
        exit(EXIT_FAILURE);
    }
    return memory;
}

/* Random bytes, in which every pair is an f16 below 2^-12. */
static weft_tensor random_blocks(const contest *c, const gguf_blocks *blocks) {
    const int64_t row_bytes = (c->k + blocks->weights - 1) / blocks->weights * blocks->bytes;
    uint16_t *pairs = require_memory((size_t)(c->n * row_bytes));
    uint64_t state = 1;
    for (int64_t i = 0; i < c->n * row_bytes / 2; i++) {
        state = state * 6364136223846793005U + 1;
        pairs[i] = state >> 48 & 0x8BFF;
    }
    return weft_matrix(pairs, WEFT_U8, c->n, row_bytes);
}

static weft_tensor dense_weights(const contest *c, void *data, weft_type type) {
    return c->b_is_nk ? weft_transposed(weft_matrix(data, type, c->n, c->k))
                      : weft_matrix(data, type, c->k, c->n);
}

static void share_out(const rotation *r, const weft_pack_options *options) {
    const contest *c = &r->contest;
    const size_t bytes = (size_t)(c->k * c->n) * sizeof(float);
    const weft_tensor decoded = dense_weights(c, require_memory(bytes), WEFT_F32);
    require_weft(weft_unpack(&c->packed, &decoded, options));
    set_weights(r, decoded.data, options->stream);
    free(decoded.data);
    for (int32_t set = 0; set < r->sets; set++)
        require_cuda(cudaMemcpyAsync(operands_of(r, set).packed, c->packed.data, c->packed_bytes,
                                     cudaMemcpyDeviceToDevice, options->stream));
}

rotation make_quantized_rotation(const contest *c, const weft_options *options) {
    weft_pack_options packing = {.size = sizeof packing,
                                 .device = options->device,
                                 .stream = options->stream,
                                 .gated = c->fusion == SWIGLU};
    const gguf_blocks *blocks = blocks_of(c->encoding);
    contest sized = *c;
    rotation r;
    if (blocks) {
        const weft_tensor codes = random_blocks(c, blocks);
        const weft_quantized b = {sizeof b, c->encoding, .k = c->k, .codes = &codes};
        require_weft(weft_import_size(&b, &packing, &sized.packed_bytes));
        r = make_rotation(&sized, options->stream);
        require_weft(weft_import(&b, &packing, &r.contest.packed));
        free(codes.data);
    } else {
        weft_tensor b = dense_weights(c, NULL, c->type);
        packing.encoding = c->encoding;
        packing.group = c->group;
        packing.zero_points = c->zero_points;
        require_weft(weft_pack_size(&b, &packing, &sized.packed_bytes));
        r = make_rotation(&sized, options->stream);
        b.data = operands_of(&r, 0).b;
        require_weft(weft_pack(&b, &packing, &r.contest.packed));
    }
    share_out(&r, &packing);
    return r;
}
