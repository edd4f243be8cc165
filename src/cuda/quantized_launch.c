#include "cuda/quantized_launch.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "cuda/grid.h"
#include "cuda/staging.h"
#include "cuda/wgmma_launch.h"

enum { RING_BARRIER_BYTES = MAX_STAGES * 2 * 8, BARRIER_BYTES = RING_BARRIER_BYTES + 8 };
/* A tall tile takes over a microsecond for each, which is as long as memory takes to answer. */
enum { TALL_BRICKS = 3 };

decoder_kind decoder_for(const product *x) {
    const quantization *q = &x->problem->b_format->quantization;
    if (q->scheme == E2M1)
        return DECODE_E2M1;
    if (q->scheme == STEPPED || q->scheme == STEPPED_WITH_MINIMUM)
        return (decoder_kind)(DECODE_STEPPED_4 + q->bits - 4);
    if (layout_of_codes(x->problem->b_format).record_log2 == 0)
        return DECODE_SCALED;
    if (q->bits == 8)
        return DECODE_BYTES;
    if (q->bits > 4 || q->scale_type == WEFT_F32)
        return DECODE_SCALED;
    return q->scale_type == x->element ? DECODE_NIBBLES : DECODE_MIXED_NIBBLES;
}

bool decodes_by_lines(const product *x) {
    return decoder_for(x) <= DECODE_MIXED_NIBBLES && x->element != WEFT_F32 &&
           layout_of_codes(x->problem->b_format).record_log2 >= 2;
}

static coded_weights weights_of(const product *x) {
    const weft_format *format = x->problem->b_format;
    const int64_t size = type_size(format->type);
    coded_weights b = {.data = x->b.view.data,
                       .panels = panel_count(format),
                       .bricks = bricks_in_panel(format),
                       .order_offset = format->quantization.reordered && x->a.is_unfit
                                           ? format->order_offset * size
                                           : 0,
                       .layout = layout_of_codes(format),
                       .decoder = decoder_for(x),
                       .decodes_by_lines = decodes_by_lines(x)};
    for (int32_t axis = 0; axis < x->problem->batch.rank; axis++)
        b.batch_stride[axis] = x->b.view.batch_stride[axis] * size;
    return b;
}

/* ---- Reordering a ---------------------------------------------------------------------------- */

static int64_t reordered_pitch(const product *x) {
    return padded_pitch(x->k, x->matrices * x->m, type_size(x->element));
}

/* Without room for the copy, the mma family reads a through the order itself. */
int64_t reorder_bytes(const product *x) {
    const problem *p = x->problem;
    if (!decodes_weights(p) || !p->b_format->quantization.reordered || is_beyond_copying(p))
        return 0;
    const double bytes =
        (double)(x->matrices * x->m) * (double)(reordered_pitch(x) * type_size(x->element));
    if (bytes + MAX_PARTIAL_BYTES + 2 * WORKSPACE_ALIGNMENT <= scratch_limit(p))
        return round_up((int64_t)bytes, WORKSPACE_ALIGNMENT);
    return x->kernel->family == FAMILY_WGMMA ? (int64_t)scratch_limit(p) : 0;
}

weft_status reorder_activations(product *x, char *workspace) {
    if (reorder_bytes(x) == 0)
        return WEFT_OK;
    const problem *p = x->problem;
    view copy = {.type = x->element, .row_stride = reordered_pitch(x), .column_stride = 1};
    copy.data = workspace;
    int64_t stride = p->is_grouped ? 0 : x->m * copy.row_stride;
    for (int32_t axis = p->batch.rank - 1; axis >= 0; axis--) {
        copy.batch_stride[axis] = stride;
        stride *= p->batch.size[axis];
    }
    /* The copy is scheduled like a product whose output is as wide as K. */
    product as_output = *x;
    as_output.kernel = &(const kernel_traits){.code = &reorder_columns};
    as_output.n = x->k;
    const schedule s = {
        .splits = 1, .k_per_split = x->k, .band_height = 1, .columns = reorder_columns.columns};
    reorder_arguments arguments = {.grid = make_grid(&as_output, &s),
                                   .batch = make_batch_axes(&p->batch),
                                   .from = direct_input_of(x, &x->a),
                                   .routes = routes_of(p),
                                   .to = copy,
                                   .b = weights_of(x)};
    x->a = (input){.view = copy, .rows = x->m, .stored_rows = x->m};
    return launch(x->gpu, &reorder_columns.entry, (launch_shape){.blocks = arguments.grid.units},
                  &arguments, p->stream);
}

/* ---- The products ---------------------------------------------------------------------------- */

static int32_t brick_bytes(const product *x) {
    return layout_of_codes(x->problem->b_format).brick_bytes;
}

static bool is_tall(const product *x) {
    return x->kernel->code->rows == TALL_ROWS;
}

static int32_t sums_bytes(const product *x) {
    return (is_tall(x) ? TALL_PART_ROWS : x->kernel->code->rows) * SUMS_PITCH *
           (int32_t)sizeof(float);
}

int32_t mma_shared_bytes(const product *x) {
    const tile_kernel *code = x->kernel->code;
    const int32_t a_bytes = code->rows * (code->depth_bytes + VECTOR_BYTES);
    return MMA_CODE_STAGES(a_bytes) * (a_bytes + brick_bytes(x)) +
           (x->element == WEFT_F32 ? DECODED_SLICES_BYTES : 0);
}

static int32_t box_rows(const product *x) {
    return (int32_t)min_i64(x->m, x->kernel->code->rows);
}

/* With few rows, wgmma reads on into the brick, and the sums of that are dropped. */
static int32_t line_bytes(const product *x) {
    return (int32_t)max_i64(round_up((int64_t)box_rows(x) * LINE_BYTES, SWIZZLE_BYTES),
                            x->kernel->code->rows * LINE_BYTES - NIBBLE_BYTES);
}

static int32_t stage_bytes(const product *x) {
    return is_tall(x) ? TALL_ROWS * LINE_BYTES
                      : (int32_t)round_up(2 * line_bytes(x) + brick_bytes(x), SWIZZLE_BYTES);
}

static int32_t ring_bytes(const product *x, int32_t stages) {
    return stages * stage_bytes(x) + (is_tall(x) ? TALL_BRICKS * brick_bytes(x) : 0);
}

static int32_t count_stages(const product *x, int32_t bytes_apart) {
    enum { RESERVED_BYTES = 1024 }; /* by the driver, for each block */
    const int32_t all = (x->gpu->shared_bytes + RESERVED_BYTES) / residents_of(x) - RESERVED_BYTES;
    const int32_t fixed = BARRIER_BYTES + ring_bytes(x, 0) + bytes_apart;
    return (int32_t)min_i64((all - fixed) / stage_bytes(x), MAX_STAGES);
}

/* Returns the bytes that it takes: the rings, then the sums, and then the barriers. */
static int32_t lay_out_memory(const product *x, const schedule *s, hopper_coded_arguments *to) {
    /* A block with only one tile puts sums, its own and other blocks', where the stages were. */
    const bool sums_apart = s->blocks < to->grid.units && !to->stores_plainly;
    const int32_t bytes_apart = to->tail ? HALF_SUMS_BYTES : sums_apart ? sums_bytes(x) : 0;
    const int32_t stages = count_stages(x, bytes_apart);
    const int32_t rings = ring_bytes(x, stages);
    to->sums_offset = bytes_apart ? rings : 0;
    const int64_t shares = (int64_t)to->pairs_each.value * (s->sharers - 1) * SHARE_PITCH_BYTES;
    const int32_t barriers = (int32_t)max_i64(rings + bytes_apart, max_i64(shares, sums_bytes(x)));
    to->lines = (ring_shape){0, barriers, stages, stage_bytes(x)};
    to->bricks = is_tall(x)
                     ? (ring_shape){stages * stage_bytes(x), barriers + RING_BARRIER_BYTES / 2,
                                    TALL_BRICKS, brick_bytes(x)}
                     : (ring_shape){2 * line_bytes(x), barriers, stages, stage_bytes(x)};
    to->shares_barrier_offset = barriers + RING_BARRIER_BYTES;
    return barriers + BARRIER_BYTES;
}

/* Only a single wave is short enough to notice its first waits for memory. */
static void plan_prefetches(const product *x, const schedule *s, hopper_coded_arguments *to) {
    const int32_t idle = x->gpu->multiprocessors - s->blocks;
    to->prefetches_lines = idle >= 0 && s->blocks >= to->grid.units;
    if (idle > 0 && to->grid.units == to->b.panels && x->problem->batch.count == 1)
        to->early_panels = idle / s->sharers;
}

static bool stores_plainly(const epilogue *finish) {
    const view *c = &finish->c;
    int64_t ragged =
        (int64_t)((uintptr_t)c->data / (uintptr_t)type_size(c->type)) | c->row_stride | finish->n;
    for (int32_t axis = 0; axis < finish->batch.rank; axis++)
        ragged |= c->batch_stride[axis];
    return finish->step_count == 0 && finish->alpha.f32 == 1 && !finish->routed &&
           c->column_stride == 1 && ragged % 2 == 0;
}

/* See add_up_halves. One warpgroup never frees the tail's stages, so the ring must hold it all. */
static int32_t tail_bricks(const product *x, const schedule *s, const epilogue *finish) {
    const int32_t tail = decodes_by_lines(x) ? 3 : 2; /* which last as long as the sending */
    const bool fits = bricks_in_panel(x->problem->b_format) >= 2 * s->splits * tail &&
                      count_stages(x, HALF_SUMS_BYTES) >= tail;
    return x->kernel->code->rows == FULL_ROWS && s->sharers == 2 && !x->problem->is_grouped &&
                   stores_plainly(finish) && fits
               ? tail
               : 0;
}

static weft_status launch_hopper_coded(const product *x, const schedule *s,
                                       const epilogue *finish) {
    const problem *p = x->problem;
    const int32_t tail = tail_bricks(x, s, finish);
    const int32_t bricks = (int32_t)(bricks_in_panel(p->b_format) - s->splits * tail);
    const int32_t ways = (int32_t)s->splits * s->sharers;
    const int32_t pairs = (box_rows(x) + 1) / 2;
    hopper_coded_arguments arguments = {
        .grid = make_grid(x, s),
        .sharers = s->sharers,
        .share = bricks / ways,
        .larger_shares = bricks % ways,
        .tail = tail,
        .pairs = pairs,
        .pairs_each = make_divider(divide_up(pairs, s->sharers)),
        .line_bytes = line_bytes(x),
        .box_bytes = box_rows(x) * LINE_BYTES,
        .read_once = x->m <= (p->is_grouped ? p->batch.count : 1) * x->kernel->code->rows &&
                     matrix_count(&p->batch, p->b.batch_stride) == p->batch.count,
        .is_f16 = x->element == WEFT_F16,
        .stores_plainly = stores_plainly(finish),
        .b = weights_of(x),
        .finish = *finish};
    plan_prefetches(x, s, &arguments);
    const int32_t shared_bytes = lay_out_memory(x, s, &arguments);

    tma_input boxes = {.box_rows = box_rows(x)};
    const weft_status status = map_input(x, &x->a, &boxes, &arguments.a_map);
    if (status != WEFT_OK)
        return status;
    memcpy(arguments.a_batch_stride, boxes.batch_stride, sizeof boxes.batch_stride);
    const launch_shape shape = {
        .blocks = s->blocks, .cluster = s->sharers, .shared_bytes = shared_bytes};
    return launch(x->gpu, &x->kernel->code->entry, shape, &arguments, p->stream);
}

weft_status launch_quantized(const product *x, const schedule *s, const epilogue *finish) {
    if (x->kernel->family == FAMILY_WGMMA)
        return launch_hopper_coded(x, s, finish);
    mma_coded_arguments arguments = {.grid = make_grid(x, s),
                                     .a = direct_input_of(x, &x->a),
                                     .b = weights_of(x),
                                     .finish = *finish};
    const launch_shape shape = {.blocks = arguments.grid.units,
                                .shared_bytes = mma_shared_bytes(x)};
    return launch(x->gpu, &x->kernel->code->entry, shape, &arguments, x->problem->stream);
}
