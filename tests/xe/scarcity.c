/* Each of weft's own allocations fails in turn, from opening a device to closing it. The back end
 * is loaded at run time, so this program replaces glibc's allocator and looks at who is asking. */
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "host.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's names */
__typeof__(malloc) __libc_malloc;
__typeof__(calloc) __libc_calloc;
__typeof__(free) __libc_free;
/* NOLINTEND(bugprone-reserved-identifier) */

enum { MOST_SEGMENTS = 4, MOST_BLOCKS = 64, SIDE = 20 };

static struct { uintptr_t start, length; } wefts_code[MOST_SEGMENTS];
static int32_t segment_count, requests, refused_request = -1;
static void *_Atomic live[MOST_BLOCKS];

static int note_code(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    for (int32_t i = 0; strstr(library->dlpi_name, "libweft") && i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        CHECK(segment_count < MOST_SEGMENTS);
        wefts_code[segment_count].start = library->dlpi_addr + segment->p_vaddr;
        wefts_code[segment_count++].length = segment->p_memsz;
    }
    return 0;
}

static void *watch(void *block, const void *caller) {
    bool is_wefts = false;
    for (int32_t i = 0; i < MOST_SEGMENTS; i++)
        is_wefts |= (uintptr_t)caller - wefts_code[i].start < wefts_code[i].length;
    if (!is_wefts)
        return block;
    if (requests == refused_request) {
        __libc_free(block);
        block = NULL;
    }
    CHECK(requests < MOST_BLOCKS);
    live[requests++] = block;
    return block;
}

#define EXPORTED __attribute__((visibility("default")))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
EXPORTED void *malloc(size_t size) {
    return watch(__libc_malloc(size), __builtin_return_address(0));
}

EXPORTED void *calloc(size_t count, size_t size) {
    return watch(__libc_calloc(count, size), __builtin_return_address(0));
}

EXPORTED void free(void *block) {
    for (int32_t i = 0; i < MOST_BLOCKS; i++)
        if (block && live[i] == block)
            live[i] = NULL;
    __libc_free(block);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static bool takes_f64(const weft_options *options) {
    const weft_tensor x = weft_matrix(NULL, WEFT_F64, 1, 1);
    char text[WEFT_EXPLAIN_CAPACITY];
    return weft_explain(&x, &x, &x, options, text, sizeof text) == WEFT_OK;
}

static void open_pack_plan_and_run(const host *h, const weft_tensor *ones, const weft_tensor *c) {
    weft_options options = {.size = sizeof options};
    weft_tensor packed = {0};
    weft_plan *plan = NULL;
    float sums[SIDE * SIDE] = {0};
    CHECK_CL(
        cl.EnqueueWriteBuffer(h->queue, c->data, CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL));
    weft_status status = weft_device_adopt("xe", h->queue, &options.device);
    if (!status) /* a device that opens has lost none of its extensions */
        CHECK_EQUAL(takes_f64(&options), h->chip.has_f64);
    const weft_pack_options packing = {sizeof packing, .device = options.device};
    status = status ? status : weft_pack(ones, &packing, &packed);
    status = status ? status : weft_plan_create(ones, &packed, c, &options, &plan);
    status = status ? status : weft_plan_run(plan, ones, &packed, c, NULL);
    if (status && (status != WEFT_NO_MEMORY || requests <= refused_request))
        FAIL("request %d: %s", refused_request, weft_last_error());
    read_buffer(h, c->data, sums, sizeof sums);
    for (int32_t i = 0; i < SIDE * SIDE; i++)
        CHECK_EQUAL(sums[i], status ? 0 : SIDE);
    weft_plan_free(plan);
    weft_pack_free(&packed);
    weft_device_close(options.device);
}

TEST(each_allocation_may_fail_on_a_device) {
    const host h = open_host();
    float values[SIDE * SIDE];
    for (int32_t i = 0; i < SIDE * SIDE; i++)
        values[i] = 1;
    const weft_tensor ones =
        weft_matrix(make_buffer(&h, values, sizeof values), WEFT_F32, SIDE, SIDE);
    const weft_tensor c = weft_matrix(make_buffer(&h, values, sizeof values), WEFT_F32, SIDE, SIDE);
    weft_device *device = NULL;
    CHECK_EQUAL(weft_device_adopt("xe", h.queue, &device), WEFT_OK); /* loads the back end */
    weft_device_close(device);
    dl_iterate_phdr(note_code, NULL);
    do {
        refused_request++;
        requests = 0;
        open_pack_plan_and_run(&h, &ones, &c);
        for (int32_t i = 0; i < MOST_BLOCKS; i++)
            CHECK(!live[i]);
    } while (requests > refused_request);
    CHECK(requests >= 6);
}
