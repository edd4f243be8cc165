/* Hands checked products to libweft. BLAS has no way to return a failure, so neither has this. */
#ifndef WEFT_BLAS_SUBMIT_H
#define WEFT_BLAS_SUBMIT_H

#include <stdatomic.h>
#include <weft/weft.h>

/* Hidden even in the declaration, so that it is read without a detour through a table. */
extern __attribute__((visibility("hidden"))) _Atomic(const weft_options *) known_options;

const weft_options *start_up(void) __attribute__((cold));

/* Takes a product that libweft has refused. */
void multiply_copies(const weft_gemm_call *call) __attribute__((cold));

static inline const weft_options *blas_options(void) {
    const weft_options *known = atomic_load_explicit(&known_options, memory_order_acquire);
    return known ? known : start_up();
}

static inline void submit(const weft_gemm_call *call) {
    if (weft_gemm(call, blas_options()) != WEFT_OK)
        multiply_copies(call);
}

/* `count` products like the first, with each operand so many elements further on. */
typedef struct batch {
    int64_t count, a_stride, b_stride, c_stride;
} batch;

void submit_batch(const weft_gemm_call *first, batch rest);

#endif
