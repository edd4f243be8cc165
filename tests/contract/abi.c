/* Programs built against older or newer headers keep working. */
#include "fixtures.h"

/* The first `size` bytes of a struct, followed by bytes that would be invalid if they were read. */
static void *shortened(void *whole, size_t whole_size, size_t size) {
    memset((char *)whole + size, 0xFF, whole_size - size);
    memcpy(whole, &size, sizeof size);
    return whole;
}

TEST(shorter_structs_take_defaults) {
    product p = product_create(WEFT_F32, 3, 4, 5);
    const weft_op twice = weft_scale(2);
    weft_options options = {.ops = &twice, .op_count = 1};
    shortened(&options, sizeof options, offsetof(weft_options, precision));
    CHECK_OK(weft_matmul(&p.a, &p.b, &p.c, &options));
    CHECK(all_equal(&p.c, 10));

    weft_pack_options pack_options;
    weft_tensor packed;
    CHECK_OK(
        weft_pack(&p.b, shortened(&pack_options, sizeof pack_options, sizeof(size_t)), &packed));
    weft_plan *plan = NULL;
    weft_run run;
    CHECK_OK(weft_plan_create(&p.a, &packed, &p.c, &options, &plan));
    set_all(&p.c, UNTOUCHED);
    CHECK_OK(weft_plan_run(plan, &p.a, &packed, &p.c, shortened(&run, sizeof run, sizeof(size_t))));
    CHECK(all_equal(&p.c, 10));
    weft_plan_free(plan);
    weft_pack_free(&packed);
    product_free(&p);
}

TEST(longer_structs_work_until_a_new_field_is_set) {
    product p = product_create(WEFT_F32, 3, 4, 5);
    struct {
        weft_options known;
        uint64_t added[2];
    } options = {{.size = sizeof options}, {0, 1}};
    CHECK_ERROR(weft_matmul(&p.a, &p.b, &p.c, &options.known), WEFT_UNSUPPORTED, "options",
                "newer");
    CHECK(all_equal(&p.c, UNTOUCHED));
    options.added[1] = 0;
    CHECK_OK(weft_matmul(&p.a, &p.b, &p.c, &options.known));
    CHECK(all_equal(&p.c, 5));
    product_free(&p);
}

TEST(a_plan_keeps_copies_of_its_arguments) {
    product p = product_create(WEFT_F32, 3, 4, 5);
    const float one = 1;
    struct {
        product p;
        weft_tensor bias;
        weft_op op;
        char kernel[16];
    } given = {p, weft_vector(&one, WEFT_F32, 1), weft_add(&given.bias), "generic"};
    given.p.options.ops = &given.op;
    given.p.options.op_count = 1;
    given.p.options.kernel = given.kernel;
    weft_plan *plan = NULL;
    CHECK_OK(weft_plan_create(&given.p.a, &given.p.b, &given.p.c, &given.p.options, &plan));
    explicit_bzero(&given, sizeof given);

    p.a.shape[0] = p.c.shape[0] = 2;
    CHECK_OK(weft_plan_run(plan, &p.a, &p.b, &p.c, NULL));
    CHECK(all_equal(&p.c, 6));
    weft_plan_free(plan);
    product_free(&p);
}

TEST(the_library_names_its_version_and_types) {
    CHECK(strcmp(weft_version(), WEFT_VERSION) == 0);
    CHECK(strcmp(weft_type_name(WEFT_BF16), "bf16") == 0);
    CHECK_EQUAL(weft_type_bits(WEFT_F64), 64);
    CHECK(!weft_type_name(0) && !weft_type_name(1000) && !weft_type_bits(1000));
}
