#include "cpu/narrow/panels.h"

#include "core/macros.h"
#include "cpu/copy.h"
#include "cpu/narrow/row_sums.h"
#include "cpu/parallel.h"

/* One task's share of the packing: wide enough to read plain rows in long runs. */
enum { TASK_COLUMNS = 256, TASK_BYTES = 128 * 1024 };

INLINE int64_t offset_in_line(const weft_type type, int64_t term, int64_t column) {
    return type == WEFT_F16 ? term * PANEL_COLUMNS + column : column * terms_in_word(type) + term;
}

/* Inlined with constant counts and strides, this becomes a few shuffles. */
INLINE void fill_line(const weft_type type, char *restrict line, const char *restrict from,
                      int64_t row_stride, int64_t column_stride, int64_t terms, int64_t columns) {
    const int64_t size = type_size(type);
#pragma GCC unroll 1
    for (int64_t column = 0; column < columns; column++)
        for (int64_t term = 0; term < terms; term++)
            memcpy(line + offset_in_line(type, term, column) * size,
                   from + (term * row_stride + column * column_stride) * size, (size_t)size);
}

INLINE void fill_lines_of(const weft_type type, char *to, view from, int64_t depth,
                          int64_t columns) {
    const int64_t terms = terms_in_word(type), step = terms * from.row_stride * type_size(type);
    const bool is_plain = from.column_stride == 1 && columns == PANEL_COLUMNS;
    for (int64_t line = 0; line * terms < depth; line++, to += CACHE_LINE) {
        const char *first = from.data + line * step;
        const int64_t left = depth - line * terms;
        if (is_plain && left >= terms)
            fill_line(type, to, first, from.row_stride, 1, terms, PANEL_COLUMNS);
        else
            fill_line(type, to, first, from.row_stride, from.column_stride, min_i64(left, terms),
                      columns);
    }
}

static void fill_lines(char *to, view from, int64_t depth, int64_t columns) {
    if (from.type == WEFT_F16)
        fill_lines_of(WEFT_F16, to, from, depth, columns);
    else if (from.type == WEFT_BF16)
        fill_lines_of(WEFT_BF16, to, from, depth, columns);
    else
        fill_lines_of(WEFT_S8, to, from, depth, columns);
}

/* Contiguous columns already consist of the words of a line, which move as f32 would. */
static void transpose_words(const engine *e, char *to, view from, int64_t lines, int64_t columns) {
    const int64_t stride = from.column_stride * type_size(from.type);
    if (((uintptr_t)from.data | (uintptr_t)stride) % WORD == 0) {
        e->routines->transpose(
            &(block_copy){lines, columns, to, from.data, PANEL_COLUMNS, stride / WORD});
    } else {
        for (int64_t column = 0; column < columns; column++)
            for (int64_t line = 0; line < lines; line++)
                memcpy(to + line * CACHE_LINE + column * WORD,
                       from.data + column * stride + line * WORD, WORD);
    }
    for (int64_t line = 0; from.type == WEFT_F16 && line < lines; line++) {
        char pairs[CACHE_LINE];
        memcpy(pairs, to + line * CACHE_LINE, sizeof pairs);
        fill_line(WEFT_F16, to + line * CACHE_LINE, pairs, 1, 2, 2, PANEL_COLUMNS);
    }
}

/* Prepares a panel's padding, and the line that the block may fill in part. */
static void pad_panel(char *panel, weft_type type, int64_t depth, int64_t columns) {
    static const char zeros[WORD];
    const int64_t whole = depth / terms_in_word(type), lines = panel_lines(type, depth);
    if (columns == PANEL_COLUMNS) {
        memset(panel + whole * CACHE_LINE, 0, (size_t)(lines - whole) * CACHE_LINE);
        return;
    }
    memset(panel, 0xFF, (size_t)lines * CACHE_LINE);
    fill_lines(panel + whole * CACHE_LINE, (view){(char *)zeros, type, 0, 0},
               (lines - whole) * terms_in_word(type), columns);
}

panel_set fill_panels(const engine *e, char *to, view from, int64_t depth, int64_t columns) {
    const int64_t terms = terms_in_word(from.type);
    const int64_t stride = panel_lines(from.type, depth) * CACHE_LINE;
    const int64_t transposed = from.row_stride == 1 ? depth / terms : 0;
    for (int64_t column = 0; column < columns; column += PANEL_COLUMNS) {
        char *panel = to + column / PANEL_COLUMNS * stride;
        const int64_t count = min_i64(PANEL_COLUMNS, columns - column);
        pad_panel(panel, from.type, depth, count);
        if (transposed)
            transpose_words(e, panel, view_from(from, 0, column), transposed, count);
    }
    /* Rows are read a few at a time, as many as prefetchers follow. */
    for (int64_t k = transposed * terms; k < depth; k += CHUNK)
        for (int64_t column = 0; column < columns; column += PANEL_COLUMNS)
            fill_lines(to + column / PANEL_COLUMNS * stride + k / terms * CACHE_LINE,
                       view_from(from, k, column), min_i64(CHUNK, depth - k),
                       min_i64(PANEL_COLUMNS, columns - column));
    return (panel_set){to, divide_up(columns, PANEL_COLUMNS), stride, stride};
}

static int64_t panel_count(const weft_format *format) {
    return divide_up(half_columns(format), PANEL_COLUMNS);
}

static int64_t half_bytes(const weft_format *format) {
    const bool has_sums = format->type == WEFT_S8 && format->k > 0;
    return panel_count(format) * (panel_lines(format->type, format->k) + has_sums) * CACHE_LINE;
}

void choose_panel_format(weft_format *format) {
    format->matrix_elements =
        half_bytes(format) / type_size(format->type) * (format->gated ? 2 : 1);
}

/* The offset of the line that holds an element, and the distance to the next panel's. */
static int64_t line_offset(const weft_format *format, int32_t half, int64_t k, int64_t column,
                           int64_t *stride) {
    const int64_t lines = slab_lines(format->type, format->k);
    const int64_t line = k / terms_in_word(format->type), slab = round_down(line, lines);
    *stride = min_i64(lines, panel_lines(format->type, format->k) - slab) * CACHE_LINE;
    return half * half_bytes(format) + (slab * panel_count(format) + line - slab) * CACHE_LINE +
           column / PANEL_COLUMNS * *stride;
}

int64_t panel_offset(const weft_format *format, int64_t k, int64_t column) {
    const int64_t within = column % half_columns(format);
    int64_t stride;
    return line_offset(format, column > within, k, within, &stride) / type_size(format->type) +
           offset_in_line(format->type, k % terms_in_word(format->type), within % PANEL_COLUMNS);
}

panel_set packed_panels(const weft_format *format, const char *matrix, int32_t half, int64_t k,
                        int64_t column, int64_t depth, int64_t columns) {
    panel_set set = {.count = divide_up(columns, PANEL_COLUMNS),
                     .bytes = panel_lines(format->type, depth) * CACHE_LINE};
    set.data = matrix + line_offset(format, half, k, column, &set.stride);
    return set;
}

const uint32_t *packed_column_sums(const weft_format *format, const char *matrix, int32_t half) {
    return (const uint32_t *)(matrix + (half + 1) * half_bytes(format) -
                              panel_count(format) * CACHE_LINE);
}

static void pack_columns(void *argument, int64_t task, int32_t seat) {
    (void)seat;
    const pack_job *job = argument;
    const weft_format *format = job->format;
    const int64_t across = divide_up(half_columns(format), TASK_COLUMNS);
    const int64_t column = task % across * TASK_COLUMNS, batch = task / across;
    const int64_t columns = min_i64(TASK_COLUMNS, half_columns(format) - column);
    const char *matrix =
        (char *)job->destination + batch * format->matrix_elements * type_size(format->type);

    const int64_t slab = slab_depth(format->type, format->k);
    for (int32_t half = 0; half <= format->gated; half++) {
        const view from = view_from(matrix_view(&job->halves[half], &job->batch, batch), 0, column);
        uint32_t sums[TASK_COLUMNS] = {0};
        for (int64_t k = 0; k < format->k; k += slab) {
            const int64_t depth = min_i64(slab, format->k - k);
            const panel_set to = packed_panels(format, matrix, half, k, column, depth, columns);
            fill_panels(best_engine(WEFT_F32), (char *)to.data, view_from(from, k, 0), depth,
                        columns);
            if (format->type == WEFT_S8)
                add_row_sums(sums, transposed_if(true, view_from(from, k, 0)), columns, depth);
        }
        if (format->type == WEFT_S8)
            memcpy((uint32_t *)packed_column_sums(format, matrix, half) + column, sums,
                   (size_t)round_up(columns, PANEL_COLUMNS) * sizeof *sums);
    }
}

weft_status pack_panels(const pack_job *job) {
    const weft_format *format = job->format;
    const int64_t worthwhile = job->batch.count * half_bytes(format) / TASK_BYTES;
    run_tasks(&job->threading, (int32_t)min_i64(thread_limit(&job->threading), worthwhile),
              job->batch.count * divide_up(half_columns(format), TASK_COLUMNS), pack_columns,
              (void *)job);
    return WEFT_OK;
}

void widen_panel(const engine *e, view to, const weft_format *format, const char *matrix,
                 int32_t half, int64_t k, int64_t column, int64_t depth, int64_t columns) {
    const weft_type type = format->type;
    const int64_t slab = slab_depth(type, format->k);
    for (int64_t done = 0, rows; done < depth; done += rows) {
        const int64_t row = k + done;
        rows = min_i64(depth - done, slab - row % slab);
        int64_t stride;
        char *first = (char *)matrix + line_offset(format, half, row, column, &stride) +
                      offset_in_line(type, row % 2, column % PANEL_COLUMNS) * type_size(type);
        view part = view_from(to, done, 0);
        const view alternate_rows = {first, type, (int64_t)2 * PANEL_COLUMNS, 2};
        if (type == WEFT_F16) {
            copy_block(e, part, (view){first, type, PANEL_COLUMNS, 1}, rows, columns);
        } else if (row % 2 || rows == 1) {
            rows = 1;
            copy_block(e, part, alternate_rows, 1, columns);
        } else if (e->routines->split_pairs) {
            rows -= rows % 2;
            e->routines->split_pairs(
                &(block_copy){rows / 2, columns, part.data, first, to.row_stride, PANEL_COLUMNS});
        } else {
            rows -= rows % 2;
            for (int64_t term = 0; term < 2; term++) {
                view from = alternate_rows, alternate = view_from(part, term, 0);
                from.data += term * type_size(type);
                alternate.row_stride *= 2;
                copy_block(e, alternate, from, rows / 2, columns);
            }
        }
    }
}

panel_set locate_panels(const input_block *block) {
    return packed_panels(block->p->b_format, block->b.data, block->half, block->k, block->first,
                         block->depth, block->count);
}

panel_set stage_panels(const input_block *block, char *to) {
    return fill_panels(block->e, to, unpacked_block(block), block->depth, block->count);
}
