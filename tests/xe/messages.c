/* <weft/xe_messages.clh> against the layouts that Intel's extensions specify, on the model or on a
 * card; and the model against every limit. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "broken_messages.h"
#include "host.h"
#include "support/number.h"
#include "support/random.h"

extern const char messages_source[];

enum { LANES = WEFT_XE_LANES, MEMORY_BYTES = 8192 };

typedef struct state {
    union {
        uint8_t bytes[MEMORY_BYTES];
        uint32_t words[MEMORY_BYTES / 4];
        float reals[MEMORY_BYTES / 4];
    } memory;
    uint32_t values[LANES][64];
    uint32_t fault;
} state;

typedef struct bench {
    host h;
    cl_program program;
    state before, after;
} bench;

static bench *open_bench(bool needs_model) {
    static bench b;
    b.h = open_host();
    const bool modelled = b.h.chip.dpas == MODELLED_DPAS;
    if (!b.h.chip.dpas || (needs_model && !modelled))
        skip_test(needs_model ? "it needs WEFT_XE_MODEL=1" : "the device has no block messages");
    b.program =
        cl.CreateProgramWithSource(b.h.context, 1, &(const char *){messages_source}, NULL, NULL);
    if (cl.BuildProgram(b.program, 0, NULL, modelled ? "-DWEFT_XE_MODEL" : "", NULL, NULL)) {
        static char log[1 << 16];
        cl.GetProgramBuildInfo(b.program, b.h.chip.id, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        FAIL("%s", log);
    }
    rng r = {1};
    for (int32_t i = 0; i < MEMORY_BYTES; i++)
        b.before.memory.bytes[i] = (uint8_t)random_between(&r, 1, 254);
    for (int32_t i = 0; i < LANES * 64; i++)
        b.before.values[i / 64][i % 64] = (uint32_t)random_bits(&r);
    return &b;
}

static void run(bench *b, const char *name, weft_xe_tensor tensor, int32_t which, size_t lanes) {
    cl_int error;
    cl_kernel handle = cl.CreateKernel(b->program, name, &error);
    CHECK_CL(error);
    state *s = &b->after;
    *s = b->before;
    const struct {
        cl_uint parameter;
        void *contents;
        size_t bytes;
    } parts[] = {{0, &s->memory, sizeof s->memory},
                 {3, s->values, sizeof s->values},
                 {4, &s->fault, sizeof s->fault}};
    cl_mem buffers[COUNT_OF(parts)];
    for (int32_t i = 0; i < COUNT_OF(parts); i++) {
        buffers[i] = make_buffer(&b->h, parts[i].contents, parts[i].bytes);
        CHECK_CL(cl.SetKernelArg(handle, parts[i].parameter, sizeof(cl_mem), &buffers[i]));
    }
    CHECK_CL(cl.SetKernelArg(handle, 1, sizeof tensor, &tensor));
    CHECK_CL(cl.SetKernelArg(handle, 2, sizeof which, &which));
    CHECK_CL(cl.EnqueueNDRangeKernel(b->h.queue, handle, 1, NULL, &lanes, &lanes, 0, NULL, NULL));
    for (int32_t i = 0; i < COUNT_OF(parts); i++) {
        read_buffer(&b->h, buffers[i], parts[i].contents, parts[i].bytes);
        cl.ReleaseMemObject(buffers[i]);
    }
    cl.ReleaseKernel(handle);
}

static bool memory_is_unchanged(const bench *b) {
    return memcmp(b->before.memory.bytes, b->after.memory.bytes, MEMORY_BYTES) == 0;
}

/* ---- What the messages do -------------------------------------------------------------------- */

/* Blocks at these places hang over each of the surface's four edges. */
static const weft_xe_surface surface = {128, 72, 35, 96};
static const int32_t places[][2] = {{0, 0}, {-4, -3}, {12, 30}, {64, 1}};

/* The index in memory of a byte of the surface, or -1 outside it. */
static int64_t byte_at(int64_t x, int64_t y) {
    return x >= 0 && x < surface.width && y >= 0 && y < surface.height
               ? (int64_t)surface.base + y * surface.pitch + x
               : -1;
}

typedef struct shape {
    const char *kind;
    int32_t bytes, rows, columns, blocks;
} shape;

static void run_shape(bench *b, shape s, const int32_t place[2]) {
    char name[64];
    snprintf(name, sizeof name, "test_%s_%db_%dx%dx%d", s.kind, 8 * s.bytes, s.rows, s.columns,
             s.blocks);
    run(b, name, weft_xe_global_tensor(surface, place[0], place[1]), 0, LANES);
    CHECK_EQUAL(b->after.fault, 0);
}

/* Where a byte of a lane's value comes from, counted from the block's corner. */
static void find_source(shape s, int32_t lane, int32_t value, int32_t byte, int64_t *x,
                        int64_t *y) {
    const int32_t row_bytes = s.columns * s.bytes;
    if (strcmp(s.kind, "load_vnni") == 0) {
        const int32_t packed = 4 / s.bytes, per_block = s.rows / packed;
        *x = value / per_block * row_bytes + lane * s.bytes + byte % s.bytes;
        *y = value % per_block * packed + byte / s.bytes;
    } else if (strcmp(s.kind, "load_transposed") == 0) {
        *x = 4 * value + byte;
        *y = lane;
    } else {
        *x = value / s.rows * row_bytes + lane * (row_bytes / LANES) + byte;
        *y = value % s.rows;
    }
}

static void check_load(bench *b, shape s, const int32_t place[2]) {
    run_shape(b, s, place);
    const int32_t value_bytes = strcmp(s.kind, "load") == 0 ? s.columns * s.bytes / LANES : 4;
    for (int32_t i = 0; i < s.rows * s.columns * s.blocks * s.bytes; i++) {
        const int32_t lane = i % LANES, value = i / LANES / value_bytes,
                      byte = i / LANES % value_bytes;
        int64_t x, y;
        find_source(s, lane, value, byte, &x, &y);
        const int64_t index = byte_at(place[0] * s.bytes + x, place[1] + y);
        CHECK_EQUAL(b->after.values[lane][value] >> 8 * byte & 0xFF,
                    index < 0 ? 0 : b->before.memory.bytes[index]);
    }
}

TEST(loads_give_each_lane_its_part_and_zeros_outside) {
    static const shape shapes[] = {{"load", 1, 8, 32, 2},       {"load", 2, 32, 16, 2},
                                   {"load", 4, 8, 16, 1},       {"load_vnni", 1, 32, 16, 4},
                                   {"load_vnni", 2, 32, 16, 2}, {"load_transposed", 4, 16, 8, 1}};
    bench *b = open_bench(false);
    for (int32_t i = 0; i < COUNT_OF(shapes); i++)
        for (int32_t p = 0; p < COUNT_OF(places); p++)
            check_load(b, shapes[i], places[p]);
}

static void check_store(bench *b, shape s, const int32_t place[2]) {
    run_shape(b, s, place);
    state expected = b->before;
    for (int32_t i = 0; i < s.rows * LANES * s.bytes; i++) {
        const int32_t lane = i % LANES, row = i / LANES / s.bytes, byte = i / LANES % s.bytes;
        const int64_t index = byte_at((place[0] + lane) * s.bytes + byte, place[1] + row);
        if (index >= 0)
            expected.memory.bytes[index] = (uint8_t)(expected.values[lane][row] >> 8 * byte);
    }
    CHECK(memcmp(expected.memory.bytes, b->after.memory.bytes, MEMORY_BYTES) == 0);
}

TEST(stores_stay_inside_the_surface_and_prefetches_change_nothing) {
    bench *b = open_bench(false);
    for (int32_t p = 0; p < COUNT_OF(places); p++) {
        for (int32_t bytes = 1; bytes <= 4; bytes *= 2)
            check_store(b, (shape){"store", bytes, 8, 16, 1}, places[p]);
        run_shape(b, (shape){"prefetch", 2, 8, 16, 2}, places[p]);
        CHECK(memory_is_unchanged(b));
    }
}

TEST(atomics_skip_inactive_lanes_and_the_outside) {
    enum { ACTIVE = 0x5A5F, X = -2, WIDTH = 13 };
    bench *b = open_bench(false);
    for (int32_t i = 0; i < LANES; i++) {
        b->before.values[i][0] = i;
        b->before.memory.reals[WIDTH + i] = b->before.memory.reals[2 * WIDTH + i] = 7;
    }
    run(b, "test_atomics",
        weft_xe_global_tensor(weft_xe_make_surface(0, 4 * WIDTH, 3, 4 * WIDTH), X, 0),
        ACTIVE | 1 << 15, LANES);
    for (int32_t x = 0; x < WIDTH; x++) {
        const int32_t lane = x - X;
        if (ACTIVE >> lane & 1) {
            b->before.memory.words[x] += lane;
            b->before.memory.reals[WIDTH + x] += (float)lane;
            b->before.memory.reals[2 * WIDTH + x] = lane > 7 ? (float)lane : 7;
        }
    }
    CHECK(memory_is_unchanged(b) && !b->after.fault);
}

TEST(local_tensors_are_stored_and_loaded_inside_their_surface) {
    bench *b = open_bench(false);
    run(b, "test_local", weft_xe_local_tensor(weft_xe_make_surface(40, 48, 4, 80), 3, 2), 0, LANES);
    for (int32_t x = 0; x < LANES; x++) {
        const uint32_t initial = 1000 + (40 + 2 * 80) / 4 + x;
        CHECK_EQUAL(b->after.values[x][0], x >= 12 ? 0
                                           : x < 3 ? initial
                                                   : b->before.values[x - 3][0]);
    }
}

/* a's rows are spread over the lanes, two bytes each, and a lane holds a column of b. */
static double expected_sum(const state *s, weft_type a_type, weft_type b_type, int32_t row,
                           int32_t column) {
    uint16_t a[LANES], b[LANES];
    for (int32_t lane = 0; lane < LANES; lane++)
        a[lane] = (uint16_t)s->values[lane][row];
    memcpy(b, &s->values[column][8], sizeof b);
    double sum = (int32_t)s->values[column][16 + row];
    for (size_t k = 0; k < sizeof a / element_size(a_type); k++)
        sum += load_element(a_type, a, (int64_t)k) * load_element(b_type, b, (int64_t)k);
    return sum;
}

TEST(dpas_multiplies_in_every_type) {
    static const weft_type types[][2] = {
        {WEFT_F16, WEFT_F16}, {WEFT_BF16, WEFT_BF16}, {WEFT_S8, WEFT_S8}, {WEFT_U8, WEFT_S8}};
    bench *b = open_bench(false);
    rng r = {2};
    for (int32_t t = 0; t < COUNT_OF(types); t++) {
        /* Small integers, so that any rounding gives the same sums. */
        for (int32_t i = 0; i < LANES * 16; i++) {
            uint16_t pair[2] = {(uint16_t)random_bits(&r), (uint16_t)random_bits(&r)};
            for (int32_t half = 0; half < 2 && !is_int8(types[t][0]); half++)
                pair[half] = encode_float(types[t][0], (double)random_between(&r, -30, 30));
            memcpy(&b->before.values[i / 16][i % 16], pair, sizeof pair);
            b->before.values[i / 16][16 + i % 8] = (uint32_t)random_between(&r, -999, 999);
        }
        run(b, "test_dpas", (weft_xe_tensor){{0}}, 0, LANES);
        for (int32_t i = 0; i < 8 * LANES; i++) {
            union {
                float real;
                int32_t integer;
            } sum;
            memcpy(&sum, &b->after.values[i / 8][24 + 8 * t + i % 8], sizeof sum);
            CHECK((is_int8(types[t][0]) ? (double)sum.integer : sum.real) ==
                  expected_sum(&b->before, types[t][0], types[t][1], i % 8, i / 8));
        }
    }
}

/* ---- What the model refuses ------------------------------------------------------------------ */

/* Runs a kernel with the standard output diverted, and checks the fault and what was printed. */
static void expect_fault(bench *b, const char *name, weft_xe_tensor tensor, int32_t which,
                         size_t lanes, weft_xe_limit broken) {
    FILE *printed = tmpfile();
    const int terminal = dup(STDOUT_FILENO);
    CHECK(printed && dup2(fileno(printed), STDOUT_FILENO) >= 0);
    run(b, name, tensor, which, lanes);
    fflush(stdout);
    dup2(terminal, STDOUT_FILENO);
    close(terminal);
    char text[256] = "";
    CHECK(pread(fileno(printed), text, sizeof text - 1, 0) >= 0);
    fclose(printed);

    if (b->after.fault != broken)
        FAIL("\"%s\", not \"%s\"", weft_xe_limit_text(b->after.fault), weft_xe_limit_text(broken));
    CHECK(broken ? strstr(text, weft_xe_limit_text(broken)) && memory_is_unchanged(b) : !text[0]);
}

TEST(the_model_refuses_each_broken_limit) {
    bench *b = open_bench(true);
    for (const attempt *a = attempts; a < attempts + COUNT_OF(attempts); a++) {
        const weft_xe_message m = a->message;
        const weft_xe_tensor tensor =
            weft_xe_with_block(weft_xe_global_tensor(a->surface, a->x, 0), a->block);
        expect_fault(b, "test_any_message", tensor,
                     (int32_t)(m.kind | m.element_bytes << 8 | m.cache << 16), LANES, a->broken);
        if (a->broken && m.kind != WEFT_XE_STORE)
            CHECK_EQUAL(b->after.values[LANES - 1][31], UINT32_MAX);
    }
}

TEST(the_model_refuses_bad_sub_groups_and_atomics) {
    bench *b = open_bench(true);
    const weft_xe_tensor tensor =
        weft_xe_with_block(weft_xe_global_tensor(surface, 0, 0), weft_xe_make_block(8, 16, 1));
    const int32_t store = WEFT_XE_STORE | 4 << 8;
    expect_fault(b, "test_any_message", tensor, store | 0x20 << 24, LANES, WEFT_XE_LANES_DISAGREE);
    expect_fault(b, "test_any_message", tensor, store, LANES / 2, WEFT_XE_PARTIAL_SUB_GROUP);
    expect_fault(b, "test_dpas", tensor, 0, LANES / 2, WEFT_XE_PARTIAL_SUB_GROUP);
    expect_fault(b, "test_atomic_cache", tensor, 3, LANES, WEFT_XE_ATOMIC_CACHE);
    expect_fault(b, "test_atomic_cache", tensor, 2, LANES, WEFT_XE_WITHIN_LIMITS);

    const weft_xe_tensor odd = weft_xe_global_tensor(weft_xe_make_surface(2, 64, 1, 64), 0, 0);
    expect_fault(b, "test_atomic_cache", odd, 0, LANES, WEFT_XE_ATOMIC_ALIGNMENT);
    expect_fault(b, "test_load_16b_32x16x2", odd, 0, LANES, WEFT_XE_BASE_ALIGNMENT);
}
