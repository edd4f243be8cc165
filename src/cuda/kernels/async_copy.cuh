/* cp.async: copies from global to shared memory that bypass the registers. */
#ifndef WEFT_CUDA_ASYNC_COPY_CUH
#define WEFT_CUDA_ASYNC_COPY_CUH

#include "cuda/kernels/common.cuh"

/* Reads `bytes`, from 0 to 16, and fills the rest of the vector with zeros. */
DEVICE void copy_vector_async(uint32_t to, const void *from, int bytes) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                 "r"(bytes)
                 : "memory");
}

template <typename T>
DEVICE void copy_element_async(T *to, const void *from) {
    asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], %2;" ::"r"(shared_address(to)),
                 "l"(from), "n"(sizeof(T))
                 : "memory");
}

DEVICE void commit_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int Pending>
DEVICE void await_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

/* The main loop of every family without TMA. `fetch(step, stage)` starts a step's copies and
 * `multiply(step, stage)` uses them, Stages - 1 steps later. The stages are free on return. */
template <int Stages, typename Fetch, typename Multiply>
DEVICE void run_pipeline(int64_t steps, Fetch fetch, Multiply multiply) {
    int stage = 0;
    NO_UNROLL
    for (int64_t step = 1 - Stages; step < steps; step++) {
        await_copies<Stages - 2>();
        __syncthreads(); /* this step has arrived, and no warp still reads the one before */
        if (step + Stages - 1 < steps)
            fetch(step + Stages - 1, stage);
        commit_copies();
        stage = stage == Stages - 1 ? 0 : stage + 1;
        if (step >= 0)
            multiply(step, stage);
    }
    __syncthreads();
}

#endif
