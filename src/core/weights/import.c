/* weft_import: checks that a checkpoint's tensors fit together, and names the one that does not. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/settings.h"
#include "core/weights/elements.h"
#include "core/weights/encodings.h"
#include "core/weights/source.h"

#include <inttypes.h>
#include <stdlib.h>

enum { CODES, SCALES, ZEROS, GROUP_INDEX, PARTS };

static const char *const part_names[2][PARTS] = {{"codes", "scales", "zero_points", "group_index"},
                                                 {"second_half.codes", "second_half.scales",
                                                  "second_half.zero_points",
                                                  "second_half.group_index"}};

typedef struct import {
    packing job;
    const encoding_traits *traits;
    int32_t half_count;
    const weft_tensor *parts[2][PARTS];
    int64_t k, n, groups; /* of one half */
    code_source source;
} import;

static weft_status read_half(import *in, int32_t half, const weft_quantized *given) {
    const weft_tensor **parts = in->parts[half];
    parts[CODES] = given->codes;
    parts[SCALES] = given->scales;
    parts[ZEROS] = given->zero_points;
    parts[GROUP_INDEX] = given->group_index;
    const encoding_family family = in->traits->family;
    const bool is_checkpoint = family == GPTQ_WORDS || family == AWQ_WORDS;
    const bool takes_zeros = family != GGUF_BLOCKS && in->traits->scheme != E2M1;
    const bool needed[PARTS] = {true, family != GGUF_BLOCKS, is_checkpoint, false};
    const bool allowed[PARTS] = {true, needed[SCALES], takes_zeros, takes_zeros};
    for (int32_t part = 0; part < PARTS; part++) {
        const char *name = part_names[half][part];
        byte_range range;
        if (parts[part] && !allowed[part])
            return fail(WEFT_INVALID, "%s is set, but %s has none", name, in->traits->name);
        if (parts[part] || needed[part])
            RETURN_IF_FAILED(check_tensor(name, parts[part], &range));
        if (parts[part] && parts[part]->format)
            return fail(WEFT_INVALID, "%s is packed already", name);
        if (half && (!parts[part] != !in->parts[0][part] ||
                     (parts[part] && !are_alike(parts[part], in->parts[0][part]))))
            return fail(WEFT_INVALID, "%s differs from %s in presence, type or shape", name,
                        part_names[0][part]);
    }
    return WEFT_OK;
}

static weft_status read_halves(const weft_quantized *b, import *in) {
    weft_quantized first, second;
    if (!b)
        return fail(WEFT_INVALID, "b is a null pointer");
    RETURN_IF_FAILED(read_sized("b", b, &first, sizeof first));
    RETURN_IF_FAILED(read_sized("second_half", first.second_half, &second, sizeof second));
    in->traits = traits_of(first.encoding);
    if (!in->traits)
        return fail(WEFT_INVALID, "b.encoding has the unknown value %d", (int)first.encoding);
    if (first.reserved || second.reserved)
        return fail(WEFT_INVALID, "b.reserved is not zero");
    if (first.k < 0 || first.group < 0)
        return fail(WEFT_INVALID, "b.%s cannot be negative", first.k < 0 ? "k" : "group");
    in->source.encoding = first.encoding;
    in->source.group = first.group;
    in->k = first.k;
    in->half_count = first.second_half ? 2 : 1;
    RETURN_IF_FAILED(read_half(in, 0, &first));
    if (!first.second_half)
        return WEFT_OK;
    if (second.encoding != first.encoding || second.k != first.k || second.group != first.group ||
        second.second_half)
        return fail(WEFT_INVALID,
                    "second_half must have b's encoding, k and group, and no half of its own");
    return read_half(in, 1, &second);
}

static weft_status check_type(const import *in, int32_t part, bool is_right, const char *wanted) {
    return is_right ? WEFT_OK
                    : fail(WEFT_INVALID, "%s is %s, but in %s it is %s", part_names[0][part],
                           weft_type_name(in->parts[0][part]->type), in->traits->name, wanted);
}

static weft_status check_types(const import *in) {
    const weft_tensor *const *parts = in->parts[0];
    const weft_type codes = parts[CODES]->type;
    const bool is_plain = in->traits->family == PLAIN_CODES, is_e2m1 = in->traits->scheme == E2M1;
    if (in->traits->family == GGUF_BLOCKS)
        return check_type(in, CODES, codes == WEFT_U8, "u8");
    const weft_type scales = parts[SCALES]->type;
    if (is_e2m1) {
        RETURN_IF_FAILED(check_type(in, CODES, codes == WEFT_U8, "u8"));
        return check_type(in, SCALES, scales == WEFT_U8, "u8");
    }
    RETURN_IF_FAILED(is_plain
                         ? check_type(in, CODES, codes == WEFT_S8 || codes == WEFT_U8, "s8 or u8")
                         : check_type(in, CODES, codes == WEFT_S32, "s32"));
    RETURN_IF_FAILED(
        check_type(in, SCALES, is_wide_float(scales) && scales != WEFT_F64, "f32, f16 or bf16"));
    if (parts[ZEROS])
        RETURN_IF_FAILED(
            is_plain ? check_type(in, ZEROS, is_integer(parts[ZEROS]->type), "s8, u8 or s32")
                     : check_type(in, ZEROS, parts[ZEROS]->type == WEFT_S32, "s32"));
    return check_type(in, GROUP_INDEX, !parts[GROUP_INDEX] || parts[GROUP_INDEX]->type == WEFT_S32,
                      "s32");
}

/* Finds K and N from the codes. */
static weft_status read_sizes(import *in) {
    const encoding_traits *traits = in->traits;
    const weft_tensor *codes = in->parts[0][CODES];
    if (codes->rank < 2)
        return fail(WEFT_INVALID, "codes is %s: it needs a rank of 2 or more",
                    shape_of(codes).text);
    const int64_t rows = codes->shape[codes->rank - 2], columns = codes->shape[codes->rank - 1];
    const bool is_gguf = traits->family == GGUF_BLOCKS;
    if (max_i64(rows, columns) > (int64_t)1 << 56)
        return fail(WEFT_INVALID, "codes is %s: its sizes overflow", shape_of(codes).text);
    if (is_gguf &&
        (columns % traits->block_bytes || (columns && codes->stride[codes->rank - 1] != 1)))
        return fail(WEFT_INVALID, "codes is %s, but a row of %s is contiguous blocks of %d bytes",
                    shape_of(codes).text, traits->name, traits->block_bytes);
    const int64_t held = (is_gguf ? columns / traits->block_bytes : rows) * traits->block_weights;
    const int64_t fewest = is_gguf ? held : held - traits->block_weights + 1;
    if (in->k && (in->k > held || in->k < fewest))
        return fail(WEFT_INVALID, "b.k is %" PRId64 ", but codes is %s, which in %s holds %" PRId64,
                    in->k, shape_of(codes).text, traits->name, held);
    in->k = in->k ? in->k : held;
    in->n = is_gguf ? rows : traits->family == AWQ_WORDS ? 8 * columns : columns;

    int64_t *group = &in->source.group;
    if (traits->group && *group && *group != traits->group)
        return fail(WEFT_INVALID, "b.group is %" PRId64 ", but %s has groups of %d", *group,
                    traits->name, traits->group);
    *group = traits->group ? traits->group : max_i64(*group ? min_i64(*group, in->k) : in->k, 1);
    in->groups = divide_up(in->k, *group);

    in->job.rank = codes->rank;
    memcpy(in->job.shape, codes->shape, sizeof codes->shape);
    in->job.shape[codes->rank - 2] = in->k;
    in->job.shape[codes->rank - 1] = in->n;
    return WEFT_OK;
}

static weft_status check_shape(const import *in, int32_t part) {
    const weft_tensor *tensor = in->parts[0][part];
    const bool is_in_words = part == ZEROS && in->traits->family != PLAIN_CODES;
    const int32_t rank = in->job.rank - (part == GROUP_INDEX);
    int64_t shape[WEFT_MAX_RANK];
    memcpy(shape, in->job.shape, sizeof shape);
    if (part != GROUP_INDEX) {
        shape[rank - 2] = in->groups;
        shape[rank - 1] = is_in_words ? divide_up(in->n, 8) : in->n;
    }
    if (!tensor ||
        (broadcasts_to(tensor, rank, shape) &&
         (part != GROUP_INDEX || (tensor->rank && tensor->shape[tensor->rank - 1] == in->k))))
        return WEFT_OK;
    return fail(WEFT_INVALID,
                "%s is %s, but %" PRId64 "x%" PRId64 " weights in groups of %" PRId64 " need %s",
                part_names[0][part], shape_of(tensor).text, in->k, in->n, in->source.group,
                format_shape(rank, shape).text);
}

/* A vector of K, as a matrix of one row. */
static operand as_rows(const weft_tensor *vectors, int32_t batch_rank) {
    weft_tensor rows = *vectors;
    rows.shape[rows.rank] = rows.shape[rows.rank - 1];
    rows.stride[rows.rank] = rows.stride[rows.rank - 1];
    rows.shape[rows.rank++ - 1] = 1;
    return matrices_in(&rows, batch_rank);
}

/* The batch without the axes that both are broadcast over. However long those are, checking the
 * values then takes time in proportion to their memory. */
static batch_shape distinct_matrices(const import *in, const operand *x, const operand *y) {
    int64_t shape[WEFT_MAX_RANK] = {0};
    for (int32_t axis = 0; axis < in->job.rank - 2; axis++)
        shape[axis] = x->batch_stride[axis] || y->batch_stride[axis] ? in->job.shape[axis] : 1;
    return batch_of(in->job.rank, shape);
}

static weft_status check_matrix_groups(const import *in, const view index[2], int64_t *counts,
                                       bool *are_consecutive) {
    memset(counts, 0, (size_t)in->groups * sizeof *counts);
    for (int64_t row = 0; row < in->k; row++) {
        const int32_t group = integer_at(view_from(index[0], 0, row));
        if (group < 0 || group >= in->groups)
            return fail(WEFT_INVALID, "group_index holds %d, but there are %" PRId64 " groups",
                        group, in->groups);
        if (++counts[group] > in->source.group)
            return fail(WEFT_INVALID,
                        "group_index gives group %d more than b.group's %" PRId64 " rows", group,
                        in->source.group);
        if (integer_at(view_from(index[1], 0, row)) != group)
            return fail(WEFT_INVALID,
                        "second_half.group_index differs from group_index at %" PRId64, row);
        *are_consecutive &= group == row / in->source.group;
    }
    return WEFT_OK;
}

static weft_status read_group_index(import *in, bool *are_consecutive) {
    operand index[2] = {0};
    for (int32_t half = 0; half < 2; half++) {
        const int32_t given = half % in->half_count;
        RETURN_IF_FAILED(check_source(&in->job, part_names[given][GROUP_INDEX],
                                      in->parts[given][GROUP_INDEX], false));
        index[half] = as_rows(in->parts[given][GROUP_INDEX], in->job.rank - 2);
    }
    const batch_shape batch = distinct_matrices(in, &index[0], &index[1]);
    int64_t *counts = calloc((size_t)in->groups + 1, sizeof *counts);
    weft_status status =
        counts ? WEFT_OK : fail(WEFT_NO_MEMORY, "there is no memory to count groups in");
    for (int64_t matrix = 0; counts && status == WEFT_OK && matrix < batch.count; matrix++) {
        const view both[2] = {matrix_view(&index[0], &batch, matrix),
                              matrix_view(&index[1], &batch, matrix)};
        status = check_matrix_groups(in, both, counts, are_consecutive);
    }
    free(counts);
    in->source.group_index = index[0];
    return status;
}

static bool has_elements(const weft_tensor *tensor) {
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] == 0)
            return false;
    return true;
}

static weft_status prepare(const weft_quantized *b, const weft_pack_options *options, import *in) {
    *in = (import){.job = {.format.type = WEFT_F32, .is_empty = true}};
    const weft_pack_options *own = &in->job.options;
    RETURN_IF_FAILED(read_pack_options(options, &in->job.options));
    if (own->second_half || own->encoding || own->zero_points || own->group)
        return fail(WEFT_INVALID, "options sets second_half, encoding, zero_points or group: for "
                                  "weights that are quantised already, b does");
    in->job.format.device = own->device;
    RETURN_IF_FAILED(read_halves(b, in));
    RETURN_IF_FAILED(check_types(in));
    RETURN_IF_FAILED(read_sizes(in));
    for (int32_t part = SCALES; part < PARTS; part++)
        RETURN_IF_FAILED(check_shape(in, part));
    const weft_tensor *const *parts = in->parts[0];
    bool are_consecutive = true;
    if (parts[GROUP_INDEX] && has_elements(parts[CODES]))
        RETURN_IF_FAILED(read_group_index(in, &are_consecutive));

    quantization *q = &in->job.format.quantization;
    *q = (quantization){.scheme = parts[ZEROS] ? ZERO_POINT : in->traits->scheme,
                        .bits = in->traits->bits,
                        .scale_type = in->traits->scheme == E2M1 ? WEFT_F32
                                      : parts[SCALES]            ? parts[SCALES]->type
                                                                 : WEFT_F16};
    arrange_groups(q, in->k, in->source.group, are_consecutive);
    q->group = in->traits->group ? in->traits->group : q->group;
    return lay_out(&in->job, in->half_count == 2);
}

weft_status weft_import_size(const weft_quantized *b, const weft_pack_options *options,
                             size_t *bytes) {
import in;
    RETURN_IF_FAILED(result_of("import_size", bytes
                                                  ? prepare(b, options, &in)
                                                  : fail(WEFT_INVALID, "bytes is a null pointer")));
    *bytes = in.job.bytes;
    return WEFT_OK;
}

static weft_status check_values(const import *in, const char *name, const operand *x,
                                int32_t lowest, int32_t highest) {
    const batch_shape batch = distinct_matrices(in, x, x);
    const int64_t rows = x->row_stride ? in->groups : 1, columns = x->column_stride ? in->n : 1;
    for (int64_t line = 0; line < batch.count * rows; line++) {
        const view values = view_from(matrix_view(x, &batch, line / rows), line % rows, 0);
        for (int64_t column = 0; column < columns; column++) {
            const int32_t value = integer_at(view_from(values, 0, column));
            if (value < lowest || value > highest)
                return fail(WEFT_INVALID, "%s holds %d, but in %s with these codes it is %d to %d",
                            name, value, in->traits->name, lowest, highest);
        }
    }
    return WEFT_OK;
}

static weft_status take_half(import *in, int32_t half) {
    source_half *to = &in->source.halves[half];
    operand *const operands[PARTS] = {&to->values, &to->scales, &to->zero_points, NULL};
    for (int32_t part = 0; part < PARTS; part++) {
        const weft_tensor *tensor = in->parts[half][part];
        if (tensor)
            RETURN_IF_FAILED(check_source(&in->job, part_names[half][part], tensor, false));
        if (tensor && operands[part])
            *operands[part] = matrices_in(tensor, in->job.rank - 2);
    }
    if (in->traits->family != PLAIN_CODES || in->job.is_empty)
        return WEFT_OK;
    if (in->traits->scheme == E2M1) /* 255 stands for NaN */
        return check_values(in, part_names[half][SCALES], &to->scales, 0, 254);
    const int32_t levels = 1 << in->traits->bits,
                  lowest = to->values.type == WEFT_S8 ? -levels / 2 : 0;
    return to->zero_points.type ? check_values(in, part_names[half][ZEROS], &to->zero_points,
                                               lowest, lowest + levels - 1)
                                : WEFT_OK;
}

static weft_status import_weights(const weft_quantized *b, const weft_pack_options *options,
                                  weft_tensor *packed) {
import in;
    RETURN_IF_FAILED(prepare(b, options, &in));
    for (int32_t half = 0; half < in.half_count; half++)
        RETURN_IF_FAILED(take_half(&in, half));
    if (in.half_count == 1) {
        in.source.halves[1] = in.source.halves[0];
        in.source.halves[1].first_column = in.n / 2;
    }
    in.source.read = in.traits->family == GGUF_BLOCKS ? read_gguf_block : read_tensor_block;
    return make_packed(&in.job, write_codes, &in.source, packed);
}

weft_status weft_import(const weft_quantized *b, const weft_pack_options *options,
                        weft_tensor *packed) {
    return result_of("import", import_weights(b, options, packed));
}
