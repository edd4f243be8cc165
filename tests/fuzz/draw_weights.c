#include "draw_weights.h"

#include "weights/samples.h"

enum { LAST_ENCODING = WEFT_ENCODING_GGUF_MXFP4, MOST_PACKED_BYTES = 2 << 20, ALIGNMENT = 256 };

static int64_t parts(int64_t total, int64_t size) {
    return total / size + (total % size > 0);
}

static void draw_blocks(input *in, shape batch, int64_t k, int64_t n, weft_quantized *q) {
    const gguf_block block = gguf_block_of(q->encoding);
    const int64_t blocks = parts(k, block.weights) % (INT64_MAX / block.bytes);
    q->codes = draw_tensor(in, WEFT_U8, with_matrix(batch, n, blocks * block.bytes), NUMBERS);
    q->k = draw_instead_of(in, 0);
    q->group = draw_instead_of(in, 0);
}

static void draw_tensors(input *in, shape batch, int64_t k, int64_t n, weft_quantized *q) {
    static const weft_type floats[] = {WEFT_F16, WEFT_BF16, WEFT_F32};
    static const weft_type integers[] = {WEFT_U8, WEFT_S8, WEFT_S32};
    const bool is_mxfp4 = q->encoding == WEFT_ENCODING_MXFP4;
    const bool is_awq = q->encoding == WEFT_ENCODING_AWQ;
    const bool is_checkpoint = q->encoding >= WEFT_ENCODING_GPTQ_V1;
    const int64_t in_one = is_awq || q->encoding == WEFT_ENCODING_INT8 ? 1 : is_checkpoint ? 8 : 2;
    n = is_awq && n < INT64_MAX - 8 ? parts(n, 8) * 8 : n;
    q->k = draw_instead_of(in, k);
    q->group = draw_instead_of(in, is_mxfp4 ? 32 : draw_size(in));
    const int64_t group = q->group > 0 ? q->group : INT64_MAX, groups = parts(k, group);

    const weft_type codes = is_checkpoint ? WEFT_S32 : integers[!is_mxfp4 && draw_byte(in) % 2];
    q->codes =
        draw_tensor(in, codes, with_matrix(batch, parts(k, in_one), is_awq ? n / 8 : n), NUMBERS);
    q->scales = draw_tensor(in, is_mxfp4 ? WEFT_U8 : DRAW_CHOICE(in, floats),
                            draw_broadcast(in, with_matrix(batch, groups, n)), NUMBERS);
    if (is_checkpoint)
        q->zero_points = draw_tensor(
            in, WEFT_S32, draw_broadcast(in, with_matrix(batch, groups, parts(n, 8))), NUMBERS);
    else if (draw_byte(in) % 2)
        q->zero_points =
            draw_tensor(in, DRAW_CHOICE(in, integers),
                        draw_broadcast(in, with_matrix(batch, groups, n)), (filling){7, 1});
    if (draw_byte(in) % 4 == 3)
        q->group_index = draw_tensor(in, WEFT_S32, with_axis(draw_broadcast(in, batch), k),
                                     (filling){groups, draw_byte(in) % 2 ? group : 1});
}

static void draw_quantized(input *in, weft_encoding encoding, shape batch, int64_t k, int64_t n,
                           weft_quantized *q) {
    *q = (weft_quantized){.size = sizeof *q, .encoding = encoding};
    (gguf_block_of(encoding).weights ? draw_blocks : draw_tensors)(in, batch, k, n, q);
    q->encoding = (weft_encoding)draw_instead_of(in, encoding);
    q->reserved = (int32_t)draw_instead_of(in, 0);
}

/* The second half mostly comes from the same bytes as the first, so that the two are alike. */
static void draw_source(input *in, weft_type type, shape batch, int64_t k, int64_t n, weights *w) {
    const bool has_halves = w->options.gated && draw_byte(in) % 2;
    const bool are_alike = !draw_rarely(in);
    const int32_t choice = draw_byte(in) % (LAST_ENCODING + 5) - 4;
    const uint8_t *start = in->next;
    for (int32_t half = 0; half <= has_halves; half++) {
        const int64_t columns = has_halves ? n / 2 : n;
        in->next = are_alike ? start : in->next;
        if (choice > 0)
            draw_quantized(in, (weft_encoding)choice, batch, k, columns, &w->halves[half]);
        else
            *(half ? &w->options.second_half : &w->values) =
                draw_tensor(in, type, with_matrix(batch, k, columns), NUMBERS);
    }
    w->halves[0].second_half = has_halves ? &w->halves[1] : NULL;

    const weft_encoding encoding = choice > 0 ? 0 : (weft_encoding)((choice + 4) % 4);
    const bool has_options = encoding && encoding != WEFT_ENCODING_MXFP4;
    w->options.encoding = (weft_encoding)draw_instead_of(in, encoding);
    w->options.zero_points = (int32_t)draw_instead_of(in, has_options && draw_byte(in) % 2);
    w->options.group = draw_instead_of(in, has_options && draw_byte(in) % 2 ? draw_size(in) : 0);
}

static weft_status find_size(const weights *w, size_t *bytes) {
    return w->values ? check_status("pack_size", weft_pack_size(w->values, &w->options, bytes))
                     : check_status("import_size", weft_import_size(w->halves, &w->options, bytes));
}

static weft_status pack(weights *w) {
    return w->values ? check_status("pack", weft_pack(w->values, &w->options, &w->packed))
                     : check_status("import", weft_import(w->halves, &w->options, &w->packed));
}

void draw_weights(input *in, weft_type type, shape batch, int64_t k, int64_t n, bool gated,
                  weights *w) {
    *w = (weights){.options = {.size = sizeof w->options, .gated = gated}};
    w->options.threads = (int32_t)draw_instead_of(in, 3);
    w->options.parallel_for = run_in_turn;
    /* Even the size reads a group index, so a tensor without memory must say so. */
    void *stand_in = in->stand_in;
    in->stand_in = NULL;
    draw_source(in, type, batch, k, n, w);
    in->stand_in = stand_in;

    size_t bytes = 0;
    const weft_status status = find_size(w, &bytes);
    if (status) {
        REQUIRE(pack(w) == status);
    } else if (in->all_exist && bytes <= MOST_PACKED_BYTES) {
        if (draw_byte(in) % 4 < 3) {
            w->options.memory_size = bytes - (bytes && draw_rarely(in));
            w->options.memory = take_guarded((bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
            memset(w->options.memory, 0xFF, bytes);
        }
        const bool is_packed = pack(w) == WEFT_OK;
        REQUIRE(is_packed == (w->packed.format != NULL));
    }
}
