#include "cuda/wgmma_launch.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "cuda/grid.h"
#include "cuda/staging.h"

enum { BARRIER_BYTES = MAX_STAGES * 2 * 8, TRANSPOSED_BOX_ROWS = LINE_BYTES / 2 };

/* Rows of a that a stage holds. With few rows, wgmma reads on into whatever follows them and the
 * sums of that are dropped, which leaves more of the stages to b. */
static int32_t loaded_rows(const product *x, sharing shared) {
    const int32_t rows = x->kernel->code->rows;
    if (x->a.transposed || shared == SHARE_A)
        return rows;
    /* The rows that are skipped must lie inside shared memory, for which 64 is safe. */
    return (int32_t)min_i64(rows, max_i64(round_up(x->m, SWIZZLE_BYTES / LINE_BYTES), rows - 64));
}

int32_t wgmma_loaded_columns(const product *x, const schedule *s) {
    return x->b.transposed ? (int32_t)round_up(s->columns, TRANSPOSED_BOX_ROWS) : s->columns;
}

/* A narrowed gate leaves a gap after its first half, since the second must meet the same sums. */
static int32_t gate_gap(const product *x, const schedule *s) {
    return x->gated && s->splits == 1 ? (x->kernel->code->columns - s->columns) / 2 : 0;
}

static int32_t held_columns(const product *x, const schedule *s) {
    return wgmma_loaded_columns(x, s) + gate_gap(x, s);
}

static int32_t stage_bytes(const product *x, const schedule *s) {
    return (loaded_rows(x, s->shared) + held_columns(x, s)) * x->kernel->code->depth_bytes;
}

static int32_t fixed_bytes(const product *x) {
    return 4 * x->kernel->code->consumers * STORE_BUFFER_BYTES + BARRIER_BYTES;
}

int32_t wgmma_stages(const product *x, const schedule *s, int32_t bytes) {
    return (int32_t)min_i64((bytes - fixed_bytes(x)) / stage_bytes(x, s), MAX_STAGES);
}

/* A batch of matrices for TMA, in elements: lines of `length`, and boxes one cache line wide. */
typedef struct map_shape {
    void *data;
    CUtensorMapDataType type;
    int64_t size;
    int64_t length, lines, pitch;
    int64_t matrices, matrix_stride;
    int32_t box_lines;
} map_shape;

static weft_status encode(const gpu *g, const map_shape *shape, CUtensorMap *map) {
    const cuuint64_t extents[] = {shape->length, shape->lines, shape->matrices};
    const cuuint64_t strides[] = {shape->pitch * shape->size,
                                  (shape->matrices > 1 ? shape->matrix_stride : shape->pitch) *
                                      shape->size};
    const cuuint32_t box[] = {LINE_BYTES / shape->size, shape->box_lines, 1}, dense[] = {1, 1, 1};
    const CUresult result =
        g->encode_map(map, shape->type, 3, shape->data, extents, strides, box, dense,
                      CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                      CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    if (result == CUDA_SUCCESS)
        return WEFT_OK;
    return g->device->fail(WEFT_DEVICE_ERROR, "CUDA failed while encoding a tensor map: error %d",
                           (int)result);
}

/* TMA only moves elements, so their width is all that matters. */
static CUtensorMapDataType bits_type(weft_type type) {
    const int64_t size = type_size(type);
    return size == 4   ? CU_TENSOR_MAP_DATA_TYPE_UINT32
           : size == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                       : CU_TENSOR_MAP_DATA_TYPE_UINT8;
}

static bool has_one_reader(const product *x, const schedule *s, bool is_b) {
    if (!is_b)
        return tiles_across(x, s) == 1;
    if (x->problem->is_grouped)
        return x->m <= x->problem->batch.count * x->kernel->code->rows;
    return tiles_down(x, s) == 1;
}

/* Whether an input is read once, and is large enough to push the others out of L2. */
static bool is_streamed(const product *x, const input *in, bool one_reader) {
    const int64_t matrices = matrix_count(&x->problem->batch, in->view.batch_stride);
    return one_reader && matrices == x->problem->batch.count &&
           matrices * in->rows * x->k * type_size(x->element) >= x->gpu->l2_bytes / 4;
}

/* A box may neither span the halves of a gate nor be fetched by both blocks of a cluster. */
static tma_input cut_into_boxes(const product *x, const schedule *s, bool is_b, bool gated) {
    const tile_kernel *code = x->kernel->code;
    const input *in = is_b ? &x->b : &x->a;
    tma_input tiles = {.rows = (int32_t)in->rows,
                       .tile_rows = is_b ? held_columns(x, s) : loaded_rows(x, s->shared),
                       .transposed = in->transposed,
                       .shared = s->shared == (is_b ? SHARE_B : SHARE_A),
                       .read_once = is_streamed(x, in, has_one_reader(x, s, is_b))};
    tiles.box_rows = in->transposed ? TRANSPOSED_BOX_ROWS
                     : gated        ? code->gate_columns / 2 - gate_gap(x, s)
                                    : tiles.tile_rows >> tiles.shared;
    tiles.edge_rows = in->transposed ? 0 : (tiles.rows >> gated) % tiles.box_rows;
    /* More than half a ring only delays the loads proper. */
    tiles.prefetch_steps = tiles.read_once ? s->stages / 2 : 0;
    return tiles;
}

weft_status map_input(const product *x, const input *in, tma_input *tiles, CUtensorMap *maps) {
    const batch_shape *batch = &x->problem->batch;
    const view *v = &in->view;
    /* As tf32, TMA rounds each element to nearest, where wgmma would cut it. */
    map_shape shape = {.data = v->data,
                       .type = x->math == MATH_TF32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                                                    : bits_type(v->type),
                       .size = type_size(v->type),
                       .length = in->transposed ? in->rows : x->k,
                       .lines = in->transposed ? x->k : in->rows,
                       .pitch = in->transposed ? v->column_stride : v->row_stride,
                       .box_lines = tiles->box_rows};
    shape.matrix_stride = common_batch_stride(batch, v->batch_stride, &shape.matrices);
    for (int32_t axis = 0; axis < batch->rank; axis++)
        tiles->batch_stride[axis] = v->batch_stride[axis] / max_i64(shape.matrix_stride, 1);
    tiles->plane_stride = (int32_t)shape.matrices;
    if (x->math == MATH_SPLIT) {
        shape.matrix_stride = plane_stride(x, in) / shape.matrices;
        shape.matrices *= SPLIT_PLANES;
    }
    const weft_status status = encode(x->gpu, &shape, &maps[0]);
    shape.box_lines = tiles->edge_rows;
    return status == WEFT_OK && tiles->edge_rows ? encode(x->gpu, &shape, &maps[1]) : status;
}

/* Leaves `stores_by_tma` false for an output that TMA cannot address. */
static weft_status map_output(const product *x, const schedule *s, wgmma_arguments *arguments) {
    const epilogue *finish = &arguments->finish;
    const batch_shape *batch = &x->problem->batch;
    const view *c = &finish->c;
    map_shape shape = {.data = c->data,
                       .type = bits_type(c->type),
                       .size = type_size(c->type),
                       .length = finish->n,
                       .lines = finish->m,
                       .pitch = finish->m == 1 ? round_up(finish->n, VECTOR_BYTES) : c->row_stride,
                       .matrices = x->matrices * s->splits,
                       .matrix_stride = finish->split_stride,
                       .box_lines = STORE_ROWS};
    if (s->splits == 1)
        shape.matrix_stride = common_batch_stride(batch, c->batch_stride, &shape.matrices);
    bool addressable = !finish->routed && c->column_stride == 1 && shape.pitch >= shape.length &&
                       shape.matrices <= INT32_MAX && (uintptr_t)c->data % VECTOR_BYTES == 0 &&
                       is_vector_stride((shape.pitch | shape.matrix_stride) * shape.size);
    for (int32_t axis = 0; axis < batch->rank; axis++) {
        addressable &= c->batch_stride[axis] >= 0;
        arguments->c_batch_stride[axis] = c->batch_stride[axis] / max_i64(shape.matrix_stride, 1);
    }
    arguments->stores_by_tma = addressable;
    return addressable ? encode(x->gpu, &shape, &arguments->c_map) : WEFT_OK;
}

static early_steps find_early_steps(const product *x, const epilogue *finish) {
    early_steps early = {0, NO_STEP, NO_STEP, NO_STEP};
    for (; early.count < finish->step_count && early.bias == NO_STEP; early.count++) {
        const chain_step *step = &finish->steps[early.count];
        const bool scales = step->kind == WEFT_OP_MUL && (x->math & MATH_BYTES);
        const bool one_row = step->tensor.row_stride == 0;
        if (scales && step->tensor.column_stride == 0 && early.row_scales == NO_STEP &&
            (one_row || !finish->routed))
            early.row_scales = early.count;
        else if (scales && one_row && early.column_scales == NO_STEP)
            early.column_scales = early.count;
        else if (step->kind == WEFT_OP_ADD && one_row)
            early.bias = early.count;
        else
            break;
    }
    return early;
}

static wgmma_input input_kind(const product *x) {
    const weft_type a = x->a.view.type, b = x->b.view.type;
    if (x->math == MATH_INT8)
        return a == WEFT_U8 ? INPUT_U8_S8 : b == WEFT_U8 ? INPUT_S8_U8 : INPUT_S8_S8;
    if (x->math == MATH_FP8)
        return (wgmma_input)(INPUT_E4M3_E4M3 + 2 * (a == WEFT_E5M2) + (b == WEFT_E5M2));
    return x->math == MATH_TF32 ? INPUT_TF32 : x->math == MATH_F16 ? INPUT_F16 : INPUT_BF16;
}

weft_status launch_wgmma(const product *x, const schedule *s, wgmma_arguments *arguments) {
    const epilogue *finish = &arguments->finish;
    const problem *p = x->problem;
    arguments->input = input_kind(x);
    arguments->depth_log2 = __builtin_ctzll(LINE_BYTES / type_size(x->element));
    arguments->promotes = promotes_fp8(p);
    arguments->shared = s->shared;
    arguments->columns = s->columns;
    arguments->stages = s->stages;
    arguments->has_chain = finish->step_count > 0 || finish->alpha.f32 != 1 ||
                           finish->has_zero_points ||
                           (finish->integer_sums && finish->c.type != WEFT_S32);
    arguments->early = find_early_steps(x, finish);
    weft_status status = map_output(x, s, arguments);
    for (int32_t is_b = 0; is_b < 2 && status == WEFT_OK; is_b++) {
        arguments->inputs[is_b] = cut_into_boxes(x, s, is_b, is_b && finish->gated);
        status =
            map_input(x, is_b ? &x->b : &x->a, &arguments->inputs[is_b], arguments->maps[is_b]);
    }
    if (status != WEFT_OK)
        return status;
    const launch_shape shape = {.blocks = s->blocks,
                                .cluster = s->shared == SHARE_NONE ? 1 : 2,
                                .shared_bytes = s->stages * stage_bytes(x, s) + fixed_bytes(x)};
    return launch(x->gpu, &x->kernel->code->entry, shape, arguments, p->stream);
}
