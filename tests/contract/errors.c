/* Bad input gets a status and a sentence that names the operand and the cause, and the output stays
 * as it was. */
#include <math.h>
#include <pthread.h>

#include "fixtures.h"

static float a_data[64], b_data[64], c_data[64], other_data[64];

/* A valid 4x3 by 3x2 product, for a test to spoil. */
static product valid(void) {
    const weft_tensor all_of_c = weft_vector(c_data, WEFT_F32, COUNT_OF(c_data));
    set_all(&all_of_c, UNTOUCHED);
    return (product){weft_matrix(a_data, WEFT_F32, 4, 3),
                     weft_matrix(b_data, WEFT_F32, 3, 2),
                     weft_matrix(c_data, WEFT_F32, 4, 2),
                     {.size = sizeof(weft_options)}};
}

static weft_status leaving_c_untouched(weft_status status) {
    const weft_tensor all_of_c = weft_vector(c_data, WEFT_F32, COUNT_OF(c_data));
    CHECK(status == WEFT_OK || all_equal(&all_of_c, UNTOUCHED));
    return status;
}

#define CHECK_INVALID(call, ...) CHECK_ERROR(leaving_c_untouched(call), WEFT_INVALID, __VA_ARGS__)

static weft_tensor batch_of(const weft_tensor *x, int64_t count) {
    return weft_array(x->data, x->type, 3, (const int64_t[]){count, x->shape[0], x->shape[1]});
}

TEST(sizes_must_match) {
    CHECK_SPOILED(p.b = weft_matrix(b_data, WEFT_F32, 5, 2),
                  "matmul: a is 4x3 but b is 5x2: the inner sizes must match");
    CHECK_SPOILED(p.b = weft_vector(b_data, WEFT_F32, 5), "b is 5", "inner");
    CHECK_SPOILED(p.c.shape[0] = 3, "c is 3x2", "4x2");
    CHECK_SPOILED(p.c = batch_of(&p.c, 1), "c is 1x4x2");
    CHECK_SPOILED(p.a = batch_of(&p.a, 2), "c is 4x2", "2x4x2");
    CHECK_SPOILED((p.a = batch_of(&p.a, 2), p.b = batch_of(&p.b, 3), p.c = batch_of(&p.c, 3)),
                  "2x4x3", "3x3x2", "broadcast");
}

TEST(tensors_must_make_sense) {
    CHECK_SPOILED(p.a.data = NULL, "a is", "null");
    CHECK_SPOILED(p.b.data = NULL, "b is", "null");
    CHECK_SPOILED(p.c.data = NULL, "c is", "null");
    CHECK_SPOILED(p.b.data = (char *)b_data + 1, "b's", "aligned");
    CHECK_SPOILED(p.a.type = 0, "a has", "type");
    CHECK_SPOILED(p.c.type = 1000, "c has", "type");
    CHECK_SPOILED(p.a.rank = 0, "a is", "scalar");
    CHECK_SPOILED(p.b.rank = WEFT_MAX_RANK + 1, "b has", "rank");
    CHECK_SPOILED(p.c.rank = -1, "c has", "rank");
    CHECK_SPOILED(p.a.shape[0] = p.c.shape[0] = -4, "a is", "negative");

    const product p = valid();
    CHECK_INVALID(weft_matmul(NULL, &p.b, &p.c, NULL), "a is", "null");
    CHECK_INVALID(weft_matmul(&p.a, NULL, &p.c, NULL), "b is", "null");
    CHECK_INVALID(weft_matmul(&p.a, &p.b, NULL, NULL), "c is", "null");
}

TEST(sizes_must_not_overflow) {
    CHECK_SPOILED(p.a.shape[0] = p.c.shape[0] = INT64_MAX, "a is", "overflow");
    CHECK_SPOILED(p.a.shape[1] = p.b.shape[0] = INT64_C(1) << 62, "a is", "overflow");
    CHECK_SPOILED(p.b.stride[0] = INT64_MAX, "b is", "overflow");
    CHECK_SPOILED(p.b.stride[1] = INT64_MIN, "b is", "overflow");
    CHECK_SPOILED(p.c.offset = INT64_MAX, "c is", "overflow");
    CHECK_SPOILED(p.a.offset = INT64_MIN, "a is", "overflow");
}

TEST(data_that_is_never_touched_may_be_null) {
    product p = valid();
    p.a = weft_matrix(NULL, WEFT_F32, 4, 0);
    p.b = weft_matrix(NULL, WEFT_F32, 0, 2);
    CHECK_OK(product_run(&p));
    CHECK(all_equal(&p.c, 0));

    p = valid();
    p.a = weft_matrix(NULL, WEFT_F32, 0, 3);
    p.c = weft_matrix(NULL, WEFT_F32, 0, 2);
    CHECK_OK(product_run(&p));
}

/* UBSan sees any arithmetic on them. */
TEST(the_strides_of_an_empty_input_mean_nothing) {
    product p = valid();
    p.a = weft_array(NULL, WEFT_F32, 3, (const int64_t[]){2, 4, 0});
    p.b = weft_matrix(NULL, WEFT_F32, 0, 2);
    p.c = batch_of(&p.c, 2);
    p.a.stride[0] = p.a.stride[1] = p.a.offset = INT64_MAX;
    p.b.stride[1] = INT64_MIN;
    CHECK_OK(product_run(&p));
    CHECK(all_equal(&p.c, 0));
}

TEST(options_must_make_sense) {
    CHECK_SPOILED(p.options.size = 0, "options.size");
    CHECK_SPOILED(p.options.threads = -1, "threads");
    CHECK_SPOILED(p.options.precision = 1000, "precision");
    CHECK_SPOILED(p.options.op_count = -1, "op_count");
    CHECK_SPOILED(p.options.op_count = WEFT_MAX_OPS + 1, "op_count");
    CHECK_SPOILED(p.options.op_count = 1, "ops", "null");
    CHECK_SPOILED(p.options.kernel = "abacus", "abacus");
}

static weft_status run_with_ops(int64_t columns, weft_op first, weft_op second) {
    const weft_op ops[] = {first, second};
    product p = valid();
    p.c = weft_matrix(c_data, WEFT_F32, 4, columns);
    p.options.ops = ops;
    p.options.op_count = COUNT_OF(ops);
    return product_run(&p);
}

TEST(ops_must_make_sense) {
    const weft_op relu = weft_relu();
    const weft_tensor three = weft_vector(other_data, WEFT_F32, 3);
    const weft_tensor no_data = weft_vector(NULL, WEFT_F32, 2);
    const weft_tensor matrix = weft_matrix(other_data, WEFT_F32, 4, 2), deep = batch_of(&matrix, 2);
    weft_op future = relu;
    future.reserved[3] = 1;

    CHECK_INVALID(run_with_ops(2, relu, weft_make_op(0, NULL, 0, 0)), "ops[1]", "kind");
    CHECK_INVALID(run_with_ops(2, weft_make_op(1000, NULL, 0, 0), relu), "ops[0]", "kind");
    CHECK_INVALID(run_with_ops(2, relu, future), "ops[1]", "reserved");
    CHECK_INVALID(run_with_ops(2, relu, weft_add(NULL)), "ops[1]", "null");
    CHECK_INVALID(run_with_ops(2, relu, weft_mul(&no_data)), "ops[1]", "null");
    CHECK_INVALID(run_with_ops(2, weft_add(&three), relu), "ops[0] is 3", "broadcast", "4x2");
    CHECK_INVALID(run_with_ops(2, weft_max(&deep), relu), "ops[0] is 2x4x2", "broadcast");
    CHECK_INVALID(run_with_ops(2, weft_clamp(1, -1), relu), "ops[0]", "clamp");
    CHECK_INVALID(run_with_ops(2, weft_clamp(NAN, 1), relu), "ops[0]", "clamp");
}

TEST(gates_must_make_sense) {
    const weft_op gate = weft_swiglu(), relu = weft_relu();
    const weft_tensor two = weft_vector(other_data, WEFT_F32, 2);
    CHECK_OK(run_with_ops(1, weft_add(&two), gate));
    CHECK_INVALID(run_with_ops(1, gate, weft_add(&two)), "ops[1]", "broadcast");
    CHECK_INVALID(run_with_ops(2, gate, relu), "c is 4x2", "4x1");
    CHECK_INVALID(run_with_ops(1, weft_add_output(1), gate), "ops[0]", "before a gate");
    CHECK_INVALID(run_with_ops(1, gate, gate), "ops[0]", "at most one");
    CHECK_INVALID(run_with_ops(1, relu, weft_gate(WEFT_OP_ADD)), "ops[1]", "activation");
    CHECK_SPOILED((p.options.ops = &gate, p.options.op_count = 1, p.b.shape[1] = 3), "b is",
                  "even");
}

TEST(runs_must_fit_their_plan) {
    product p = valid();
    const weft_op relu = weft_relu(), gelu = weft_gelu();
    p.options.ops = &relu;
    p.options.op_count = 1;
    weft_plan *plan = NULL;
    CHECK_INVALID(weft_plan_create(&p.a, &p.a, &p.c, NULL, &plan), "plan_create", "inner");
    CHECK(!plan);
    CHECK_INVALID(weft_plan_create(&p.a, &p.b, &p.c, NULL, NULL), "plan", "null");
    CHECK_OK(weft_plan_create(&p.a, &p.b, &p.c, &p.options, &plan));

    const weft_tensor tall_a = weft_matrix(a_data, WEFT_F32, 5, 3);
    const weft_tensor tall_c = weft_matrix(c_data, WEFT_F32, 5, 2);
    const weft_tensor half_b = weft_matrix(b_data, WEFT_F16, 3, 2);
    const weft_tensor no_a = weft_matrix(NULL, WEFT_F32, 4, 3);
    const weft_run other_ops = {.size = sizeof other_ops, .ops = &gelu}, no_size = {0};
    CHECK_INVALID(weft_plan_run(plan, &tall_a, &p.b, &tall_c, NULL), "a is 5x3", "at most 4x3");
    CHECK_INVALID(weft_plan_run(plan, &p.a, &half_b, &p.c, NULL), "b has", "f16", "f32");
    CHECK_INVALID(weft_plan_run(plan, &no_a, &p.b, &p.c, NULL), "a is", "null");
    CHECK_INVALID(weft_plan_run(plan, &p.a, &p.b, &p.c, &other_ops), "ops[0]", "kind");
    CHECK_INVALID(weft_plan_run(plan, &p.a, &p.b, &p.c, &no_size), "run.size");
    CHECK_INVALID(weft_plan_run(NULL, &p.a, &p.b, &p.c, NULL), "plan", "null");
    weft_plan_free(plan);
    weft_plan_free(NULL);
}

TEST(a_small_workspace_is_refused) {
    product p = product_create(WEFT_BF16, 200, 200, 600); /* converting it takes scratch */
    p.options.workspace = other_data;
    p.options.workspace_size = 1;
    CHECK_ERROR(product_run(&p), WEFT_INVALID, "workspace");
    CHECK(all_equal(&p.c, UNTOUCHED));
    product_free(&p);
}

TEST(packing_checks_its_input) {
    _Alignas(256) static float memory[1 << 16];
    const product p = valid();
    const weft_tensor vector = weft_vector(b_data, WEFT_F32, 3);
    const weft_tensor no_data = weft_matrix(NULL, WEFT_F32, 3, 2);
    const weft_tensor in_place = weft_matrix(memory, WEFT_F32, 3, 2);
    const size_t size = sizeof(weft_pack_options);
    const weft_pack_options gated = {size, .gated = 1}, unlike = {size, .second_half = &p.a};
    const weft_pack_options small = {size, .memory = memory, .memory_size = 4};
    const weft_pack_options askew = {size, .memory = memory + 1, .memory_size = sizeof memory - 4};
    const weft_pack_options ample = {size, .memory = memory, .memory_size = sizeof memory};
    weft_tensor packed;
    CHECK_INVALID(weft_pack(&vector, NULL, &packed), "pack: b is 3", "rank");
    CHECK_INVALID(weft_pack(&no_data, NULL, &packed), "b is", "null");
    CHECK_INVALID(weft_pack(&p.b, NULL, NULL), "packed", "null");
    CHECK_INVALID(weft_pack(&p.a, &gated, &packed), "b is 4x3", "even");
    CHECK_INVALID(weft_pack(&p.b, &unlike, &packed), "second_half", "4x3");
    CHECK_INVALID(weft_pack(&p.b, &small, &packed), "memory", "bytes");
    CHECK_INVALID(weft_pack(&p.b, &askew, &packed), "memory", "aligned");
    CHECK_INVALID(weft_pack(&in_place, &ample, &packed), "memory", "overlaps");
}

TEST(packed_weights_go_only_where_they_fit) {
    const weft_tensor b = valid().b;
    const weft_op gate = weft_swiglu();
    weft_tensor packed, packed_gate, again;
    CHECK_OK(weft_pack(&b, NULL, &packed));
    CHECK_OK(
        weft_pack(&b, &(weft_pack_options){sizeof(weft_pack_options), .gated = 1}, &packed_gate));

    CHECK_INVALID(weft_pack(&packed, NULL, &again), "b is packed");
    CHECK_SPOILED(p.a = packed, "a is packed");
    CHECK_SPOILED(p.b = weft_transposed(packed), "b is", "transposed");
    CHECK_SPOILED(p.b = packed_gate, "b was packed", "gate");
    CHECK_SPOILED((p.b = packed, p.options.ops = &gate, p.options.op_count = 1, p.c.shape[1] = 1),
                  "b was packed", "gate");
    CHECK_INVALID(run_with_ops(2, weft_relu(), weft_add(&packed)), "ops[1] is packed");

    weft_pack_free(&packed_gate);
    weft_pack_free(&packed);
    CHECK(!packed.data && !packed.format);
    weft_pack_free(&packed);
}

TEST(absent_devices_say_so) {
    weft_device *device = NULL;
    CHECK_ERROR(weft_device_open("abacus", &device), WEFT_INVALID, "abacus");
    CHECK_ERROR(weft_device_open("cuda:x", &device), WEFT_INVALID, "cuda:x");
    CHECK_ERROR(weft_device_open(NULL, &device), WEFT_INVALID, "null");
    CHECK_ERROR(weft_device_open("cuda:9999", &device), WEFT_NO_DEVICE, "device_open: ");
    CHECK(!device);

    product p = product_create(WEFT_F32, 4, 4, 4);
    CHECK_OK(weft_device_open("cpu", &p.options.device));
    CHECK_PRODUCT(&p);
    weft_device_close(p.options.device);
    product_free(&p);
}

static void *fail_on_rank(void *unused) {
    CHECK_SPOILED(p.b.rank = 99, "rank");
    return unused;
}

TEST(each_thread_has_its_own_error) {
    CHECK_SPOILED(p.options.threads = -1, "threads");
    pthread_t other;
    CHECK_EQUAL(pthread_create(&other, NULL, fail_on_rank, NULL), 0);
    pthread_join(other, NULL);
    const product p = valid();
    CHECK_OK(product_run(&p));
    CHECK(strstr(weft_last_error(), "threads"));
}
