#include "cpu/weights.h"

#include "core/arithmetic.h"
#include "cpu/copy.h"
#include "cpu/narrow/panels.h"
#include "cpu/parallel.h"
#include "cpu/quantized/layout.h"

/* One task's share: large enough to be worth a thread, and wide enough to read whole pages. */
enum { TASK_ROWS = 256, TASK_PANELS = 16 };

static const engine *engine_for(weft_type type) {
    return best_engine(type == WEFT_F64 ? WEFT_F64 : WEFT_F32);
}

void choose_weight_format(weft_format *format) {
    if (is_quantized(format)) {
        choose_code_format(format);
        return;
    }
    if (has_narrow_panels(format)) {
        choose_panel_format(format);
        return;
    }
    const int64_t panel = engine_for(format->type)->panel;
    format->layout[LAYOUT_PANEL] = panel;
    format->layout[LAYOUT_HALF_ELEMENTS] = round_up(half_columns(format), panel) * format->k;
    format->matrix_elements = format->layout[LAYOUT_HALF_ELEMENTS] * (format->gated ? 2 : 1);
}

int64_t weight_offset(const weft_format *format, int64_t k, int64_t column) {
    if (has_narrow_panels(format))
        return panel_offset(format, k, column);
    const int64_t panel = weight_panel(format), within = column % half_columns(format);
    return column / half_columns(format) * format->layout[LAYOUT_HALF_ELEMENTS] +
           within / panel * weight_panel_stride(format) + k * panel + within % panel;
}

static int64_t task_columns(const weft_format *format) {
    return TASK_PANELS * weight_panel(format);
}

static void pack_block(void *argument, int64_t task, int32_t seat) {
    (void)seat;
    const pack_job *job = argument;
    const weft_format *format = job->format;
    const int64_t down = divide_up(format->k, TASK_ROWS);
    const int64_t across = divide_up(half_columns(format), task_columns(format));
    const int64_t k = task % down * TASK_ROWS, column = task / down % across * task_columns(format);
    const int64_t batch = task / down / across;

    char *matrix =
        (char *)job->destination + batch * format->matrix_elements * type_size(format->type);
    for (int half = 0; half <= format->gated; half++)
        copy_block_to_panels(
            engine_for(format->type), weights_from(format, matrix, half, k, column),
            weight_panel_stride(format),
            view_from(matrix_view(&job->halves[half], &job->batch, batch), k, column),
            min_i64(TASK_ROWS, format->k - k),
            min_i64(task_columns(format), half_columns(format) - column));
}

weft_status pack_weights(const pack_job *job) {
    const weft_format *format = job->format;
    if (has_narrow_panels(format))
        return pack_panels(job);
    const int64_t tasks = job->batch.count * divide_up(format->k, TASK_ROWS) *
                          divide_up(half_columns(format), task_columns(format));
    const int64_t full_tasks =
        job->batch.count * format->matrix_elements / (TASK_ROWS * task_columns(format));
    run_tasks(&job->threading, (int32_t)min_i64(thread_limit(&job->threading), full_tasks), tasks,
              pack_block, (void *)job);
    return WEFT_OK;
}

void copy_weights(const engine *e, char *to, const weight_block *from) {
    const weft_format *format = from->format;
    const int64_t panel = e->panel;
    const int64_t stored = has_narrow_panels(format) ? PANEL_COLUMNS : weight_panel(format);
    const view panels = {to, e->routines->type, panel, 1};
    for (int64_t done = 0, count; done < from->columns; done += count) {
        const int64_t column = from->column + done;
        count =
            min_i64(min_i64(panel - done % panel, from->columns - done), stored - column % stored);
        const view part = view_from(panels, done / panel * from->depth, done % panel);
        if (has_narrow_panels(format))
            widen_panel(e, part, format, from->matrix, from->half, from->k, column, from->depth,
                        count);
        else
            copy_block(e, part, weights_from(format, from->matrix, from->half, from->k, column),
                       from->depth, count);
    }
}

lookahead plan_weight_lookahead(const weight_block *block, int64_t tiles) {
    const weft_format *format = block->format;
    if (has_narrow_panels(format)) {
        const int64_t slab = slab_depth(format->type, format->k);
        const panel_set runs =
            packed_panels(format, block->matrix, block->half, block->k, block->column,
                          min_i64(block->depth, slab - block->k % slab), block->columns);
        return plan_lookahead((view){(char *)runs.data, WEFT_U8, runs.stride, 1}, runs.count,
                              runs.bytes, tiles);
    }
    view panels = weights_from(format, block->matrix, block->half, block->k, block->column);
    panels.row_stride = weight_panel_stride(format);
    return plan_lookahead(panels, divide_up(block->columns, weight_panel(format)),
                          block->depth * weight_panel(format), tiles);
}
