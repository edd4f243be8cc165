#include "array.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/number.h"
#include "support/random.h"

/* Innermost first. */
static void order_axes(const storage *s, int32_t order[AXES]) {
    for (int32_t i = 0; i < AXES; i++)
        order[i] = AXES - 1 - i;
    if (s->transposed) {
        order[0] = ROW;
        order[1] = COLUMN;
    }
    for (int32_t i = 1; s->shuffle && i < AXES; i++) {
        const uint64_t other = mix(s->shuffle, i) % (i + 1);
        const int32_t axis = order[i];
        order[i] = order[other];
        order[other] = axis;
    }
}

static void choose_strides(array *x) {
    const storage *s = &x->storage;
    const int64_t multiple = s->pitch_multiple ? s->pitch_multiple : 1;
    int32_t order[AXES];
    order_axes(s, order);

    int64_t step = 1 + s->gap, span = 1;
    x->view.offset = s->lead;
    for (int32_t i = 0; i < AXES; i++) {
        const int32_t axis = order[i];
        if (s->shares_repeats && has_axis(x->repeated, axis)) {
            x->stride[axis] = 0;
            continue;
        }
        x->stride[axis] = has_axis(s->reversed, axis) ? -step : step;
        if (x->size[axis] <= 1)
            continue;
        const int64_t reach = (x->size[axis] - 1) * step;
        span += reach;
        if (has_axis(s->reversed, axis))
            x->view.offset += reach;
        step = (x->size[axis] * step + s->padding + multiple - 1) / multiple * multiple;
    }
    x->capacity = s->lead + span + s->tail;
}

void array_lay_out(array *x, int64_t rows, int64_t columns, const int64_t batch[BATCH_AXES]) {
    x->count = 1;
    for (int32_t axis = 0; axis < AXES; axis++) {
        const int64_t full = axis == ROW ? rows : axis == COLUMN ? columns : batch[axis];
        x->size[axis] = has_axis(x->hidden | x->broadcast, axis) ? 1 : full;
        x->count *= x->size[axis];
    }
    x->view = (weft_tensor){.type = x->type};
    choose_strides(x);
    for (int32_t axis = 0; axis < AXES; axis++) {
        if (has_axis(x->hidden, axis))
            continue;
        const bool junk = x->size[axis] == 1 && x->storage.unit_stride;
        x->view.shape[x->view.rank] = x->size[axis];
        x->view.stride[x->view.rank++] = junk ? x->storage.unit_stride : x->stride[axis];
    }
}

void hide_leading_broadcasts(array *x) {
    for (int32_t axis = 0; axis < AXES && has_axis(x->hidden | x->broadcast, axis); axis++)
        x->hidden |= 1U << axis;
}

int64_t line_start(const int64_t size[AXES], const int64_t stride[AXES], int64_t line) {
    int64_t position = 0;
    for (int32_t axis = ROW; line > 0; axis--) {
        position += line % size[axis] * stride[axis];
        line /= size[axis];
    }
    return position;
}

void value_strides(const array *x, axis_set fixed, int64_t stride[AXES]) {
    int64_t step = 1;
    for (int32_t axis = COLUMN; axis >= 0; axis--) {
        stride[axis] = x->size[axis] == 1 || has_axis(fixed, axis) ? 0 : step;
        step *= x->size[axis];
    }
}

static size_t byte_count(const array *x) {
    return (size_t)x->capacity * element_size(x->type);
}

/* Signalling NaNs: they poison a sum that reads them, and no arithmetic can write them back. */
static void fill_with_canaries(const array *x) {
    const size_t width = element_size(x->type), bytes = byte_count(x);
    if (x->type == WEFT_F64)
        *(uint64_t *)x->image = 0x7FF5A5A5A5A5A5A5U;
    else if (width == 4)
        *(uint32_t *)x->image = 0x7FA5A5A5U;
    else if (width == 2)
        *(uint16_t *)x->image = x->type == WEFT_F16 ? 0x7D5A : 0x7FA5;
    else
        *(uint8_t *)x->image = is_fp8(x->type) ? 0x7F : 0x5A;
    for (size_t done = width; done < bytes; done *= 2)
        memcpy((char *)x->image + done, x->image, 2 * done < bytes ? done : bytes - done);
}

void array_upload(array *x, const target *device) {
    x->image = host_allocate(x->capacity, element_size(x->type));
    fill_with_canaries(x);
    for (int64_t i = 0, line = 0; x->values && i < x->count; line++) {
        const int64_t start = x->view.offset + line_start(x->size, x->stride, line);
        for (int64_t column = 0; column < x->size[COLUMN]; column++)
            store_element(x->type, x->image, start + column * x->stride[COLUMN], x->values[i++]);
    }
    x->memory = buffer_create(device, byte_count(x), x->storage.tail == 0);
    buffer_write(&x->memory, x->image, byte_count(x));
    x->view.data = x->memory.data;
}

bool array_is_intact(const array *x) {
    if (!x->image)
        return true;
    void *now = host_allocate(x->capacity, element_size(x->type));
    buffer_read(now, &x->memory, byte_count(x));
    const bool intact = memcmp(now, x->image, byte_count(x)) == 0;
    free(now);
    return intact;
}

bool array_download(array *x, const bool *kept, double *values) {
    const int64_t width = (int64_t)element_size(x->type);
    unsigned char *now = host_allocate(x->capacity, width), *image = x->image;
    buffer_read(now, &x->memory, byte_count(x));
    for (int64_t i = 0, line = 0; i < x->count; line++) {
        int64_t at = x->view.offset + line_start(x->size, x->stride, line);
        for (int64_t column = 0; column < x->size[COLUMN]; column++, at += x->stride[COLUMN]) {
            values[i++] = load_element(x->type, now, at);
            if (!kept || !kept[line])
                memcpy(image + at * width, now + at * width, width);
        }
    }
    const bool intact = memcmp(now, image, byte_count(x)) == 0;
    free(now);
    return intact;
}

void array_unload(array *x) {
    free(x->image);
    x->image = x->view.data = NULL;
    buffer_free(&x->memory);
}

void array_free(array *x) {
    array_unload(x);
    free(x->values);
    x->values = NULL;
}

static void print_list(const char *name, const int64_t *items, int32_t count) {
    printf(" %s (", name);
    for (int32_t i = 0; i < count; i++)
        printf("%s%" PRId64, i ? ", " : "", items[i]);
    printf(")");
}

void array_print(const char *name, const array *x) {
    printf("  %s: %s", name, weft_type_name(x->type));
    print_list("shape", x->view.shape, x->view.rank);
    print_list("strides", x->view.stride, x->view.rank);
    printf(" offset %" PRId64 " of %" PRId64 "\n", x->view.offset, x->capacity);
}
