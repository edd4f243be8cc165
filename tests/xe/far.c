/* Elements more than 2^31 into a buffer. It wraps a sparse mapping, which a CPU's OpenCL works on
 * in place, so a truncated offset finds zeros or no page. */
#include <sys/mman.h>

#include "host.h"
#include "support/number.h"

enum { SIDE = 33, NEAR_PITCH = 64, NEAR_ELEMENTS = SIDE * NEAR_PITCH };

static const int64_t FAR = (int64_t)1 << 31;
static const size_t SPACE_BYTES = (((size_t)1 << 31) + 4 * NEAR_ELEMENTS) * sizeof(uint16_t);

static void transfer_rows(const host *h, const weft_tensor *x, uint16_t rows[SIDE][SIDE], bool in) {
    for (int64_t row = 0; row < SIDE; row++) {
        const size_t at = (size_t)(x->offset + row * x->stride[0]) * sizeof **rows;
        CHECK_CL(in ? cl.EnqueueWriteBuffer(h->queue, x->data, CL_TRUE, at, sizeof *rows, rows[row],
                                            0, NULL, NULL)
                    : cl.EnqueueReadBuffer(h->queue, x->data, CL_TRUE, at, sizeof *rows, rows[row],
                                           0, NULL, NULL));
    }
}

static void fill(const host *h, const weft_tensor *x, double value) {
    uint16_t rows[SIDE][SIDE];
    for (int64_t i = 0; i < (int64_t)SIDE * SIDE; i++)
        store_element(WEFT_BF16, rows, i, value);
    transfer_rows(h, x, rows, true);
}

/* Returns whether the kernel took the product. */
static bool multiply(const host *h, const weft_tensor x[3], const weft_options *options) {
    for (int32_t i = 0; i < 3; i++)
        fill(h, &x[i], i + 1);
    const weft_status status = weft_matmul(&x[0], &x[1], &x[2], options);
    if (status && (status != WEFT_UNSUPPORTED || !options->kernel))
        FAIL("%s", weft_last_error());
    uint16_t rows[SIDE][SIDE];
    transfer_rows(h, &x[2], rows, false);
    for (int64_t i = 0; i < (int64_t)SIDE * SIDE; i++)
        CHECK_EQUAL(load_element(WEFT_BF16, rows, i), status ? 3 : 2 * SIDE);
    for (int32_t i = 0; i < 3; i++)
        fill(h, &x[i], 0);
    return status == WEFT_OK;
}

TEST(offsets_and_strides_may_pass_2_to_the_31_elements) {
    const host h = open_host();
    void *space = mmap(NULL, SPACE_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    cl_mem buffer = space == MAP_FAILED
                        ? NULL
                        : cl.CreateBuffer(h.context, CL_MEM_USE_HOST_PTR, SPACE_BYTES, space, NULL);
    if (!buffer)
        skip_test("the device has no buffers of more than 4 GB");
    weft_options options = {.size = sizeof options};
    CHECK_EQUAL(weft_device_adopt("xe", h.queue, &options.device), WEFT_OK);
    for (int32_t turn = 0; turn < 6; turn++) {
        weft_tensor x[3];
        for (int32_t i = 0; i < 3; i++) {
            x[i] = weft_matrix(buffer, WEFT_BF16, SIDE, SIDE);
            x[i].offset = (int64_t)i * NEAR_ELEMENTS;
            x[i].stride[0] = NEAR_PITCH;
        }
        if (turn % 2)
            x[turn / 2].offset += FAR;
        else
            x[turn / 2].stride[0] = FAR / (SIDE - 1);
        options.kernel = NULL;
        multiply(&h, x, &options);
        options.kernel = "portable";
        CHECK(multiply(&h, x, &options));
    }
}
