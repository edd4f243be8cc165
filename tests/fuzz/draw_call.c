#include "draw_call.h"

#include "support/number.h"

enum { MOST_OPS = 6, SCALE_BLOCK = 128 };

static const weft_type floats[] = {WEFT_F32, WEFT_BF16, WEFT_F16, WEFT_F32, WEFT_F64};
static const weft_type integers[] = {WEFT_S8, WEFT_U8, WEFT_S32};

sizes draw_sizes(input *in) {
    const int64_t m = draw_size(in), n = draw_size(in);
    return (sizes){m, n, draw_size(in)};
}

double draw_factor(input *in) {
    static const double factors[] = {1, 0, -2, 0.5, 1e300, 1e-300, -INFINITY, NAN};
    return DRAW_CHOICE(in, factors);
}

weft_options draw_options(input *in) {
    weft_options options = {.size = sizeof options, .parallel_for = run_in_turn};
    options.reproducible = draw_byte(in) % 4 == 3;
    options.precision = (weft_precision)draw_instead_of(in, draw_byte(in) % 5);
    options.threads = (int32_t)draw_instead_of(in, 1 + draw_byte(in) % 8);
    options.reserved = (int32_t)draw_instead_of(in, 0);
    const int choice = draw_byte(in) - 128;
    options.kernel = choice == 127 ? "" : choice == 126 ? "none" : weft_kernel_name(NULL, choice);
    return options;
}

void draw_aliasing(input *in, weft_tensor *x, const weft_tensor *c) {
    const extent own = extent_of(x), output = extent_of(c);
    if (draw_rarely(in) && !x->format && own.bytes && own.bytes <= output.bytes) {
        const size_t shift = (size_t)draw_size(in) % (output.bytes - own.bytes + 1);
        x->data = output.begin + shift + ((char *)x->data - own.begin);
    }
}

static shape shape_of(const weft_tensor *x) {
    shape s = {.rank = x->rank < 0 || x->rank > WEFT_MAX_RANK ? 0 : x->rank};
    memcpy(s.size, x->shape, sizeof s.size);
    return s;
}

static void draw_ops(input *in, shape output, bool gated, call *to) {
    const int32_t count = gated + draw_byte(in) % MOST_OPS;
    const int32_t gate = gated ? draw_byte(in) % count : -1;
    for (int32_t i = 0; i < count; i++) {
        weft_op *op = &to->ops[i];
        op->kind = (weft_op_kind)draw_instead_of(in, i == gate ? WEFT_OP_GATE
                                                               : 1 + draw_byte(in) % WEFT_OP_TANH);
        op->activation = (weft_op_kind)draw_instead_of(in, WEFT_OP_GELU + draw_byte(in) % 5);
        op->value[0] = draw_factor(in);
        op->value[1] = draw_factor(in);
        if (op->kind < WEFT_OP_ADD || op->kind > WEFT_OP_MAX)
            continue;
        shape s = output;
        if (i < gate && s.rank && s.size[s.rank - 1] < INT64_MAX / 2)
            s.size[s.rank - 1] *= 2;
        op->tensor = draw_rarely(in)
                         ? &to->c
                         : draw_tensor(in, DRAW_CHOICE(in, floats), draw_broadcast(in, s), NUMBERS);
    }
    to->options.ops = to->ops;
    to->options.op_count = draw_rarely(in) ? draw_byte(in) % (WEFT_MAX_OPS + 3) - 1 : count;
}

static const weft_tensor *draw_side(input *in, const weft_tensor *x, bool is_a, bool in_blocks) {
    shape s = shape_of(x);
    if (draw_rarely(in) || s.rank == 0)
        return NULL;
    for (int32_t axis = is_a || s.rank == 1 ? s.rank - 1 : s.rank - 2; axis < s.rank; axis++) {
        s.size[axis] =
            in_blocks ? s.size[axis] / SCALE_BLOCK + (s.size[axis] % SCALE_BLOCK > 0) : 1;
        if (!in_blocks)
            break;
    }
    return draw_tensor(in, in_blocks ? WEFT_F32 : DRAW_CHOICE(in, integers), draw_broadcast(in, s),
                       NUMBERS);
}

static void draw_scaling(input *in, call *to) {
    weft_scaling *s = &to->scaling;
    const bool in_blocks = is_fp8(to->a.type) != draw_rarely(in);
    s->size = draw_struct_size(in, sizeof *s);
    *(in_blocks ? &s->a_block_scales : &s->a_zero_points) = draw_side(in, &to->a, true, in_blocks);
    *(in_blocks ? &s->b_block_scales : &s->b_zero_points) = draw_side(in, &to->b, false, in_blocks);
    to->options.scaling = s;
}

static const weft_tensor *draw_indices(input *in, int64_t count, int64_t period) {
    return draw_tensor(in, WEFT_S32, with_axis((shape){0}, count), (filling){period, 1});
}

/* Sets the heights of a and c. */
static void draw_groups(input *in, int64_t count, int64_t rows, int64_t heights[2], call *to) {
    weft_groups *g = &to->groups;
    g->size = draw_struct_size(in, sizeof *g);
    g->sizes = draw_indices(in, count, draw_size(in));
    for (int32_t side = 0; side < 2; side++) {
        if (draw_byte(in) % 2 == 0)
            continue;
        heights[side] = draw_size(in);
        *(side ? &g->c_rows : &g->a_rows) = draw_indices(in, rows, INT32_MAX);
    }
    to->options.groups = g;
}

static void draw_types(input *in, weft_type types[3]) {
    const int family = draw_byte(in) % 8;
    for (int32_t i = 0; i < 3; i++)
        types[i] = family < 3 && i ? types[0] : DRAW_CHOICE(in, floats);
    if (family == 5 || family == 6) {
        types[0] = integers[family % 2], types[1] = WEFT_S8;
        types[2] = draw_byte(in) % 2 ? DRAW_CHOICE(in, integers) : types[2];
    } else if (family == 7) {
        types[0] = WEFT_E4M3 + draw_byte(in) % 2;
        types[1] = WEFT_E4M3 + draw_byte(in) % 2;
    }
}

/* Packed weights may round K and N. */
static void draw_b(input *in, weft_type type, shape batch, bool gated, sizes *s, call *to) {
    if (draw_byte(in) % 4 == 3)
        draw_weights(in, type, batch, s->k, s->n, gated, &to->w);
    if (!to->w.packed.format) {
        to->b = *draw_tensor(in, type, with_matrix(batch, s->k, s->n), NUMBERS);
        return;
    }
    to->b = to->w.packed;
    s->k = to->b.shape[to->b.rank - 2];
    s->n = to->b.shape[to->b.rank - 1];
}

static shape common_batch(shape x, shape y) {
    shape longer = x.rank > y.rank ? x : y, shorter = x.rank > y.rank ? y : x;
    for (int32_t i = 1; i <= shorter.rank; i++)
        if (longer.size[longer.rank - i] == 1)
            longer.size[longer.rank - i] = shorter.size[shorter.rank - i];
    return longer;
}

void draw_call(input *in, sizes s, call *result) {
    *result = (call){.options = draw_options(in)};
    weft_type types[3];
    draw_types(in, types);
    const bool gated = draw_byte(in) % 8 == 7, grouped = draw_byte(in) % 4 == 3;
    const shape batch = draw_batch(in), none = {0};
    const shape of_a = grouped ? none : draw_broadcast(in, batch);
    const shape of_b = grouped ? with_axis(none, draw_size(in)) : draw_broadcast(in, batch);
    int64_t heights[2] = {s.m, s.m};
    if (grouped)
        draw_groups(in, of_b.size[0], s.m, heights, result);
    draw_b(in, types[1], of_b, gated, &s, result);

    const bool is_vector = of_a.rank == 0 && !grouped && draw_rarely(in);
    const shape rows = is_vector ? none : with_axis(of_a, heights[0]);
    result->a = *draw_tensor(in, types[0], with_axis(rows, s.k), NUMBERS);
    shape output = grouped ? none : common_batch(of_a, of_b);
    output = with_axis(is_vector ? output : with_axis(output, heights[1]), gated ? s.n / 2 : s.n);
    result->c = *draw_tensor(in, types[2], output, NUMBERS);
    draw_aliasing(in, &result->a, &result->c);
    draw_aliasing(in, &result->b, &result->c);

    draw_ops(in, grouped ? with_matrix(of_b, output.size[0], output.size[1]) : output, gated,
             result);
    if (is_int8(types[0]) || is_fp8(types[0]) ? draw_byte(in) % 2 : draw_rarely(in))
        draw_scaling(in, result);
}
