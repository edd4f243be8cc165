#include "cpu/weights.h"

#include "core/arithmetic.h"
#include "cpu/copy.h"
#include "cpu/parallel.h"

/* One task's share: large enough to be worth a thread, and wide enough to read whole pages. */
enum { TASK_ROWS = 256, TASK_PANELS = 16 };

static const engine *engine_for(weft_type type) {
    return best_engine(type == WEFT_F64 ? WEFT_F64 : WEFT_F32);
}

void choose_weight_format(weft_format *format) {
    const int64_t panel = engine_for(format->type)->panel;
    format->layout[LAYOUT_PANEL] = panel;
    format->layout[LAYOUT_HALF_ELEMENTS] = round_up(half_columns(format), panel) * format->k;
    format->matrix_elements = format->layout[LAYOUT_HALF_ELEMENTS] * (format->gated ? 2 : 1);
}

int64_t weight_offset(const weft_format *format, int64_t k, int64_t column) {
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
    const int64_t tasks = job->batch.count * divide_up(format->k, TASK_ROWS) *
                          divide_up(half_columns(format), task_columns(format));
    const int64_t full_tasks =
        job->batch.count * format->matrix_elements / (TASK_ROWS * task_columns(format));
    run_tasks(&job->threading, (int32_t)min_i64(thread_limit(&job->threading), full_tasks), tasks,
              pack_block, (void *)job);
    return WEFT_OK;
}
