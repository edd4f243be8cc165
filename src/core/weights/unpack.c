/* weft_unpack: from any back end's layout to plain values on the host. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/overlap.h"
#include "core/weights/source.h"

#include <stdlib.h>

typedef struct unpacking {
    const weft_format *format;
    batch_shape batch;
    operand packed, plain;
} unpacking;

static void decode_strip(const weft_format *format, const char *matrix, code_block *block,
                         view plain, int32_t columns) {
    const quantization *q = &format->quantization;
    const int32_t *order = q->reordered ? row_order(format, matrix) : NULL;
    for (block->row = 0; block->row < q->depth; block->row += CODE_DEPTH) {
        format->device->backend->get_codes(format, block, matrix);
        for (int32_t row = 0; row < min_i64(CODE_DEPTH, q->depth - block->row); row++) {
            const int64_t k = order ? order[block->row + row] : block->row + row;
            for (int32_t column = 0; k >= 0 && column < columns; column++)
                ((float *)plain.data)[k * plain.row_stride + column * plain.column_stride] =
                    decode_weight(q, block, row, column);
        }
    }
}

static void copy_strip(const weft_format *format, const char *matrix, int64_t first, view plain,
                       int32_t columns) {
    const int64_t size = type_size(format->type);
    for (int64_t k = 0; k < format->k; k++)
        for (int32_t column = 0; column < columns; column++)
            memcpy(view_from(plain, k, column).data,
                   matrix +
                       format->device->backend->packed_offset(format, k, first + column) * size,
                   (size_t)size);
}

static void unpack_strip(void *argument, int64_t task, int32_t seat) {
    (void)seat;
    const unpacking *work = argument;
    const weft_format *format = work->format;
    const int64_t across = divide_up(half_columns(format), CODE_WIDTH), halves = 1 + format->gated;
    const int64_t index = task / across / halves;
    code_block block = {.half = (int32_t)(task / across % halves),
                        .column = task % across * CODE_WIDTH};
    const int64_t first = block.half * half_columns(format) + block.column;
    const int32_t columns = (int32_t)min_i64(CODE_WIDTH, half_columns(format) - block.column);
    const char *matrix = matrix_view(&work->packed, &work->batch, index).data;
    const view plain = view_from(matrix_view(&work->plain, &work->batch, index), 0, first);
    if (is_quantized(format))
        decode_strip(format, matrix, &block, plain, columns);
    else
        copy_strip(format, matrix, first, plain, columns);
}

static weft_status check_tensors(const weft_tensor *packed, const weft_tensor *plain,
                                 bool *is_empty) {
    byte_range packed_range, range;
    RETURN_IF_FAILED(check_tensor("packed", packed, &packed_range));
    RETURN_IF_FAILED(check_tensor("plain", plain, &range));
    if (!packed->format || plain->format)
        return fail(WEFT_INVALID, plain->format ? "plain is packed" : "packed is plain data");
    if (!are_alike(packed, plain))
        return fail(WEFT_INVALID, "packed is %s %s but plain is %s %s: they must be alike",
                    weft_type_name(packed->type), shape_of(packed).text,
                    weft_type_name(plain->type), shape_of(plain).text);
    *is_empty = range.begin == range.end;
    if (*is_empty)
        return WEFT_OK;
    RETURN_IF_FAILED(check_data("packed", packed, packed_range));
    RETURN_IF_FAILED(check_data("plain", plain, range));
    const weft_tensor storage = packed_storage(packed);
    const int64_t distance = (int64_t)((uintptr_t)packed->data - (uintptr_t)plain->data);
    if (overlaps_itself(plain) || (packed->format->device->backend == &cpu_backend &&
                                   tensors_overlap(plain, range, &storage, packed_range, distance)))
        return fail(WEFT_INVALID, "plain overlaps itself or the packed weights");
    return WEFT_OK;
}

static weft_status unpack(const weft_tensor *packed, const weft_tensor *plain,
                          const weft_pack_options *given) {
    weft_pack_options options;
    bool is_empty = false;
    RETURN_IF_FAILED(read_pack_options(given, &options));
    RETURN_IF_FAILED(check_tensors(packed, plain, &is_empty));
    if (is_empty)
        return WEFT_OK;
    const weft_format *format = packed->format;
    weft_tensor on_host = *packed;
    void *copy;
    const weft_status status = bring_to_host(format->device, options.stream, &on_host, &copy);
    if (status == WEFT_OK) {
        unpacking work = {format, batch_of(plain->rank, plain->shape),
                          matrices_in(&on_host, plain->rank - 2),
                          matrices_in(plain, plain->rank - 2)};
        const int64_t strips = divide_up(half_columns(format), CODE_WIDTH) * (1 + format->gated);
        run_weight_tasks(&options, work.batch.count * format->k * format->n,
                         work.batch.count * strips, unpack_strip, &work);
    }
    free(copy);
    return status;
}

weft_status weft_unpack(const weft_tensor *packed, const weft_tensor *plain,
                        const weft_pack_options *options) {
    return result_of("unpack", unpack(packed, plain, options));
}
