#include "core/overlap.h"

#include "core/arithmetic.h"
#include "core/types.h"

/* Both questions ask whether some sum of step * index, with each index from 0 to its `last`, falls
 * within an interval. */
typedef struct term {
    int64_t step, last;
} term;

typedef struct search {
    term terms[2 * WEFT_MAX_RANK]; /* by falling step */
    int32_t count;
    int32_t tries_left;
    int64_t reach; /* the largest sum */
} search;

/* Nested strides take two or three tries an axis; this many cost about a microsecond. */
enum { TRIES = 256 };

static void add_term(search *s, int64_t step, int64_t last) {
    if (step == 0 || last == 0)
        return;
    s->reach += step * last;
    int32_t at = 0;
    while (at < s->count && s->terms[at].step > step)
        at++;
    if (at < s->count && s->terms[at].step == step) {
        s->terms[at].last += last;
        return;
    }
    memmove(&s->terms[at + 1], &s->terms[at], (size_t)(s->count++ - at) * sizeof(term));
    s->terms[at] = (term){step, last};
}

/* NOLINTNEXTLINE(misc-no-recursion): one level an axis */
static bool can_reach(search *s, int32_t first, int64_t reach, int64_t low, int64_t high) {
    if (high < 0 || low > reach)
        return false;
    if (first == s->count)
        return true;
    const term t = s->terms[first];
    const int64_t rest = reach - t.step * t.last, last = min_i64(t.last, high / t.step);
    for (int64_t i = divide_up(max_i64(low - rest, 0), t.step); i <= last && s->tries_left > 0;
         i++) {
        s->tries_left--;
        if (can_reach(s, first + 1, rest, low - i * t.step, high - i * t.step))
            return true;
    }
    return false;
}

static void add_axes(search *s, const weft_tensor *x) {
    for (int32_t axis = 0; axis < x->rank; axis++)
        add_term(s, abs_i64(axis_stride(x, axis)) * type_size(x->type), x->shape[axis] - 1);
}

/* Walks x up from its lowest element and y down from its highest, until they meet. */
bool tensors_overlap(const weft_tensor *x, byte_range x_range, const weft_tensor *y,
                     byte_range y_range, int64_t distance) {
    search s = {.tries_left = TRIES};
    add_axes(&s, x);
    add_axes(&s, y);
    const int64_t last_byte = distance + y_range.end - 1 - x_range.begin;
    const int64_t slack = type_size(x->type) + type_size(y->type) - 2;
    return can_reach(&s, 0, s.reach, last_byte - slack, last_byte);
}

/* Whether each axis steps over all the later ones, or each over all the earlier ones. */
static bool has_nested_axes(const weft_tensor *x, bool last_is_innermost) {
    int64_t reach = 0;
    for (int32_t i = 0; i < x->rank; i++) {
        const int32_t axis = last_is_innermost ? x->rank - 1 - i : i;
        const int64_t step = abs_i64(axis_stride(x, axis));
        if (x->shape[axis] > 1 && step <= reach)
            return false;
        reach += step * (x->shape[axis] - 1);
    }
    return true;
}

/* Looks for two indices that first differ on `axis`, by 1 or more, and on each later axis by any
 * amount of either sign, and yet have the same offset. */
static bool collides_on(const weft_tensor *x, int32_t axis) {
    search s = {.tries_left = TRIES};
    int64_t target = -abs_i64(x->stride[axis]);
    add_term(&s, abs_i64(x->stride[axis]), x->shape[axis] - 2);
    for (int32_t later = axis + 1; later < x->rank; later++) {
        const int64_t last = x->shape[later] - 1, step = last ? abs_i64(x->stride[later]) : 0;
        add_term(&s, step, 2 * last);
        target += step * last;
    }
    return can_reach(&s, 0, s.reach, target, target);
}

bool overlaps_itself(const weft_tensor *x) {
    if (has_nested_axes(x, true) || has_nested_axes(x, false))
        return false;
    for (int32_t axis = 0; axis < x->rank; axis++)
        if (x->shape[axis] > 1 && collides_on(x, axis))
            return true;
    return false;
}
