#include "families.h"

#include <stdlib.h>

#include "support/number.h"

enum { IMPORTED_GROUP = 32 };

const family families[] = {
    {"f32", .type = WEFT_F32},
    {"packed f64", WEFT_F64, .weights = PACKED},
    {"a batch", WEFT_F32, .form = BATCH},
    {"split K", WEFT_F32, .threaded = {16, 16, 32768}},
    {"complex", WEFT_F32, .form = COMPLEX, .threaded = {64, 64, 256}},
    {"a triangle", WEFT_F32, .form = TRIANGLE},
    {"f16", .type = WEFT_F16},
    {"bf16", .type = WEFT_BF16},
    {"packed bf16", WEFT_BF16, .weights = PACKED},
    {"int8", .type = WEFT_S8},
    {"packed int8", WEFT_S8, .weights = PACKED},
    {"fp8", .type = WEFT_E4M3},
    {"mxfp4", WEFT_F32, PACKED, .encoding = WEFT_ENCODING_MXFP4},
    {"int4 by int8", WEFT_F16, PACKED, WEFT_ENCODING_INT4, .precision = WEFT_PRECISION_INT8},
    {"one row of int4", WEFT_F32, PACKED, WEFT_ENCODING_INT4, .threaded = {1, 1024, 1024}},
    {"imported int8", WEFT_F32, IMPORTED, .encoding = WEFT_ENCODING_INT8},
    {"grouped bf16", WEFT_BF16, .form = GROUPS},
    {"grouped int8", WEFT_S8, .form = GROUPS},
    {"grouped mxfp4", WEFT_BF16, PACKED, WEFT_ENCODING_MXFP4, .form = GROUPS}};

const int32_t family_count = COUNT_OF(families);

sizes sizes_for(const family *f, bool threaded) {
    if (!threaded)
        return (sizes){f->threaded.m == 1 ? 1 : 18, 40, 96};
    return f->threaded.m ? f->threaded : (sizes){100, 160, 256};
}

int64_t position_of(const weft_tensor *x, int64_t index) {
    int64_t position = 0;
    for (int32_t axis = x->rank - 1; axis >= 0; index /= x->shape[axis--])
        position += index % x->shape[axis] * x->stride[axis];
    return position;
}

static double row_value(const job *j, int64_t row) {
    return (double)(1 + (row + j->salt) % (is_fp8(j->f->type) ? 13 : 97));
}

/* Every encoding holds powers of two exactly. */
static double column_value(const job *j, int64_t column) {
    return (double)(1 << (column + j->salt) % 5);
}

static weft_tensor new_matrix(weft_type type, int64_t rows, int64_t columns) {
    void *data = calloc((size_t)(rows * columns), element_size(type));
    CHECK(data);
    return weft_matrix(data, type, rows, columns);
}

/* Fills `count` elements from `first` on with the `period` that are there already. */
static void repeat(const weft_tensor *x, int64_t first, int64_t period, int64_t count) {
    const int64_t size = (int64_t)element_size(x->type);
    char *start = (char *)x->data + first * size;
    for (int64_t done = period; done < count; done *= 2)
        memcpy(start + done * size, start,
               (size_t)((2 * done < count ? done : count - done) * size));
}

static weft_tensor new_indices(int32_t count, int32_t first, int32_t step, int32_t period) {
    int32_t *data = calloc((size_t)count, sizeof *data);
    CHECK(data);
    for (int32_t i = 0; i < count; i++)
        data[i] = (first + i * step) % period;
    return weft_vector(data, WEFT_S32, count);
}

/* Two matrices: the halves of this one, or all of it twice. */
static void stack(weft_tensor *x, bool halves) {
    const int64_t rows = x->shape[0] / (1 + halves), columns = x->shape[1];
    *x = weft_array(x->data, x->type, 3, (const int64_t[]){2, rows, columns});
    x->stride[0] *= halves;
}

/* With a gather and a scatter, which need scratch of their own. */
static void add_groups(job *j) {
    const int32_t m = j->s.m;
    j->group_sizes = new_indices(2, m / 3, m - 2 * (m / 3), INT32_MAX);
    j->rows = new_indices(m, m - 1, -1, INT32_MAX);
    j->groups = (weft_groups){sizeof j->groups, &j->group_sizes, &j->rows, &j->rows};
    j->p.options.groups = &j->groups;
}

void job_create(job *j, const family *f, sizes s, int32_t salt) {
    const int64_t parts = 1 + (f->form == COMPLEX), depth = parts * s.k, width = parts * s.n;
    const product p = {new_matrix(f->type, s.m, depth),
                       new_matrix(f->weights == IMPORTED ? WEFT_S8 : f->type, s.k, width),
                       new_matrix(f->type == WEFT_F64 ? WEFT_F64 : WEFT_F32, s.m, width),
                       {.size = sizeof(weft_options), .precision = f->precision}};
    *j = (job){.f = f, .s = s, .salt = salt, .p = p, .made = p};
    for (int64_t row = 0; row < s.m; row++) {
        store_element(p.a.type, p.a.data, row * depth, row_value(j, row));
        repeat(&p.a, row * depth, 1, depth);
    }
    for (int64_t column = 0; column < width; column++)
        store_element(p.b.type, p.b.data, column, column_value(j, column));
    repeat(&p.b, 0, width, s.k * width);
    if (f->form == BATCH || f->form == GROUPS)
        stack(&j->p.b, false);
    if (f->form == BATCH)
        stack(&j->p.a, true), stack(&j->p.c, true);
    if (f->form == GROUPS)
        add_groups(j);
    if (f->weights == IMPORTED)
        j->group_index = new_indices(s.k, 0, 1, (s.k + IMPORTED_GROUP - 1) / IMPORTED_GROUP);
}

void job_free(job *j) {
    weft_pack_free(&j->packed);
    free(j->group_sizes.data);
    free(j->rows.data);
    free(j->group_index.data);
    product_free(&j->made);
}

weft_status job_prepare(job *j) {
    weft_pack_options options = {sizeof options, .threads = j->p.options.threads,
                                 .parallel_for = j->p.options.parallel_for,
                                 .pool = j->p.options.pool};
    weft_pack_free(&j->packed);
    if (j->f->weights == IMPORTED) {
        const weft_tensor scales = weft_vector(&(const float){1}, WEFT_F32, 1);
        const weft_quantized b = {
            sizeof b,         j->f->encoding,    .group = IMPORTED_GROUP,
            .codes = &j->p.b, .scales = &scales, .group_index = &j->group_index};
        return weft_import(&b, &options, &j->packed);
    }
    options.encoding = j->f->encoding;
    return j->f->weights == PACKED ? weft_pack(&j->p.b, &options, &j->packed) : WEFT_OK;
}

const weft_tensor *job_weights(const job *j) {
    return j->f->weights == AS_GIVEN ? &j->p.b : &j->packed;
}

bool job_can_be_planned(const job *j) {
    return j->f->form != COMPLEX && j->f->form != TRIANGLE;
}

static int64_t output_count(const job *j) {
    return (int64_t)j->s.m * j->made.c.shape[1];
}

static void clear_output(const job *j) {
    for (int64_t i = 0; i < output_count(j); i++)
        store_element(j->p.c.type, j->p.c.data, position_of(&j->p.c, i), UNTOUCHED);
}

static weft_gemm_matrix as_matrix(const weft_tensor *x, bool is_complex) {
    return (weft_gemm_matrix){x->data, x->stride[0] / (1 + is_complex), x->stride[1]};
}

weft_status job_multiply(const job *j) {
    const product *p = &j->p;
    clear_output(j);
    if (job_can_be_planned(j))
        return weft_matmul(&p->a, job_weights(j), &p->c, &p->options);
    const bool is_complex = j->f->form == COMPLEX;
    const weft_gemm_call call = {sizeof call,
                                 is_complex ? WEFT_C64 : WEFT_F32,
                                 is_complex ? 0 : WEFT_GEMM_LOWER,
                                 j->s.m,
                                 j->s.n,
                                 j->s.k,
                                 as_matrix(&p->a, is_complex),
                                 as_matrix(&p->b, is_complex),
                                 as_matrix(&p->c, is_complex),
                                 .alpha = {1}};
    return weft_gemm(&call, &p->options);
}

weft_status job_run_plan(const job *j, const weft_plan *plan, const weft_run *run) {
    clear_output(j);
    return weft_plan_run(plan, &j->p.a, job_weights(j), &j->p.c, run);
}

static double expected_output(const job *j, int64_t row, int64_t column) {
    if (j->f->form == TRIANGLE && column > row)
        return UNTOUCHED;
    double weight = column_value(j, column);
    if (j->f->form == COMPLEX) /* both parts of a are the same */
        weight += column % 2 ? column_value(j, column - 1) : -column_value(j, column + 1);
    return j->s.k * row_value(j, row) * weight;
}

void check_job(const char *file, int line, const job *j) {
    /* Quantising a rounds its scale, so those sums need not be whole. */
    const double tolerance = j->f->precision == WEFT_PRECISION_INT8 ? 1e-5 : 0;
    const int64_t width = j->made.c.shape[1];
    for (int64_t i = 0; i < output_count(j); i++) {
        const double expected = expected_output(j, i / width, i % width);
        const double found = load_element(j->p.c.type, j->p.c.data, position_of(&j->p.c, i));
        if (!(fabs(found - expected) <= tolerance * fabs(expected)))
            fail_test(file, line, "%s, %dx%dx%d: output %lld is %g, not %g", j->f->name, j->s.m,
                      j->s.n, j->s.k, (long long)i, found, expected);
    }
}
