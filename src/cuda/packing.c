#include "cuda/packing.h"

#include "core/types.h"
#include "cuda/code_layout.h"
#include "cuda/staging.h"

#include <weft/layout.h>

/* The rows that a gate's half takes, or the whole matrix if there is no gate. */
static int64_t stored_half(const weft_format *format) {
    const int64_t half = half_columns(format);
    return format->layout[PACKED_REORDERED_BY] ? weft_reordered_width(half, INTERLEAVE) : half;
}

void choose_packed_format(weft_format *format) {
    if (is_quantized(format)) {
        choose_code_format(format);
        return;
    }
    const bool reorders = format->type == WEFT_S8 && gpu_of(format->device)->architecture != HOPPER;
    format->layout[PACKED_PITCH] = padded_pitch(format->k, 1, type_size(format->type));
    format->layout[PACKED_REORDERED_BY] = reorders ? half_columns(format) : 0;
    format->matrix_elements =
        (format->gated ? 2 : 1) * stored_half(format) * format->layout[PACKED_PITCH];
}

int64_t packed_offset(const weft_format *format, int64_t k, int64_t column) {
    return packed_row(column, format->layout[PACKED_REORDERED_BY]) * format->layout[PACKED_PITCH] +
           k;
}

weft_status pack_weights(const pack_job *job) {
    const weft_format *format = job->format;
    const int64_t size = type_size(format->type), pitch = format->layout[PACKED_PITCH];
    const int32_t halves = format->gated ? 2 : 1;
    copy_arguments copies = {0};
    for (int32_t half = 0; half < halves; half++) {
        const operand *source = &job->halves[half];
        copy_job *copy = &copies.jobs[half];
        *copy =
            (copy_job){.from = {.data = (char *)source->data + source->offset * size,
                                .type = source->type,
                                .row_stride = source->column_stride,
                                .column_stride = source->row_stride},
                       .batch = make_batch_axes(&job->batch),
                       .to = (char *)job->destination + half * stored_half(format) * pitch * size,
                       .type = format->type,
                       .rows = format->n / halves,
                       .columns = format->k,
                       .pitch = pitch,
                       .matrix_stride = format->matrix_elements,
                       .reorders = format->layout[PACKED_REORDERED_BY] != 0};
        memcpy(copy->from.batch_stride, source->batch_stride, sizeof source->batch_stride);
        divide_into_pieces(copy, job->batch.count);
    }
    const gpu *g = gpu_of(format->device);
    const visit previous = enter_gpu(g);
    const weft_status status = launch_copies(g, &copies, format->type, job->stream);
    leave_gpu(g, previous);
    return status;
}
