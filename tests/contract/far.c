/* Elements that lie more than 2^31 and 2^32 apart, on every kernel. The mapping is sparse, so a
 * truncated offset finds zeros or no page. huge.c has operands that fill such a space. */
#include <sys/mman.h>

#include "families.h"
#include "support/number.h"

enum { LONGEST_AXIS = 80 };

/* One stride overflows 32 bits only when it is multiplied, and the other by itself. */
static const int64_t far_strides[] = {((int64_t)1 << 27) + 64, ((int64_t)1 << 32) + 64};
static const size_t SPACE = (size_t)LONGEST_AXIS * sizeof(double) << 32;

/* A copy in `space`, with this stride on one axis and the others contiguous. */
static weft_tensor spread(const weft_tensor *x, int32_t far_axis, int64_t stride, void *space) {
    weft_tensor far = *x;
    int64_t count = 1;
    far.data = space;
    for (int32_t axis = x->rank - 1; axis >= 0; axis--) {
        far.stride[axis] = axis == far_axis ? stride : count;
        count *= axis == far_axis ? 1 : x->shape[axis];
    }
    for (int64_t i = 0; i < count * x->shape[far_axis]; i++)
        store_element(x->type, space, position_of(&far, i),
                      load_element(x->type, x->data, position_of(x, i)));
    return far;
}

static void multiply_on_every_kernel(job *j) {
    CHECK_OK(job_prepare(j));
    for (int32_t i = -1; i < weft_kernel_count(NULL); i++) {
        j->p.options.kernel = weft_kernel_name(NULL, i);
        if (i >= 0 && weft_kernel_unavailable(NULL, i))
            continue;
        const weft_status status = job_multiply(j);
        if (status == WEFT_UNSUPPORTED && i >= 0)
            continue;
        CHECK_OK(status);
        CHECK_JOB(j);
    }
}

static void spread_each_axis(job *j, weft_tensor *x, int64_t stride, void *space) {
    const weft_tensor near = *x;
    /* The parts of a complex number stay side by side. */
    for (int32_t axis = 0; axis < near.rank - (j->f->form == COMPLEX); axis++) {
        *x = spread(&near, axis, stride, space);
        multiply_on_every_kernel(j);
        for (int64_t line = 0; line < near.shape[axis]; line++)
            memset((char *)space + line * stride * (int64_t)element_size(x->type), 0, 256);
    }
    *x = near;
}

TEST(strides_may_pass_32_bits_in_every_operand) {
    if (!RUNS_NATIVELY)
        skip_test("sanitizers and emulators lack the addresses");
    void *space = mmap(NULL, SPACE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (space == MAP_FAILED)
        skip_test("the system refuses a sparse mapping of some terabytes");
    madvise(space, SPACE, MADV_NOHUGEPAGE);
    for (const family *f = families; f < families + family_count; f++) {
        job j;
        job_create(&j, f, (sizes){f->threaded.m == 1 ? 1 : 36, 35, 70}, 0);
        weft_tensor *const operands[] = {&j.p.a, &j.p.b, &j.p.c};
        for (int32_t i = 0; i < COUNT_OF(operands) * COUNT_OF(far_strides); i++)
            spread_each_axis(&j, operands[i / 2], far_strides[i % 2], space);
        job_free(&j);
    }
    munmap(space, SPACE);
}
