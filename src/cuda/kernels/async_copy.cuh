/* cp.async: copies from global to shared memory that bypass the registers. */
#ifndef WEFT_CUDA_ASYNC_COPY_CUH
#define WEFT_CUDA_ASYNC_COPY_CUH

#include "cuda/kernels/common.cuh"

/* Or, without reading anything, a vector of zeros. It does nothing unless `wanted`: a branch would
 * keep the compiler from spreading the copies among the multiplications. */
DEVICE void copy_vector_async(uint32_t to, const void *from, bool is_inside, bool wanted = true) {
    asm volatile("{\n"
                 ".reg .pred outside, wanted;\n"
                 "setp.eq.b32 outside, %2, 0;\n"
                 "setp.ne.b32 wanted, %3, 0;\n"
                 "@wanted cp.async.cg.shared.global.L2::128B [%0], [%1], 16, outside;\n"
                 "}" ::"r"(to),
                 "l"(from), "r"(int{is_inside}), "r"(int{wanted})
                 : "memory");
}

/* Half a vector, and zeros for the rest. */
DEVICE void copy_half_vector_async(uint32_t to, const void *from, bool wanted) {
    asm volatile("{\n"
                 ".reg .pred wanted;\n"
                 "setp.ne.b32 wanted, %2, 0;\n"
                 "@wanted cp.async.ca.shared.global [%0], [%1], 8;\n"
                 "@wanted st.shared.b64 [%0 + 8], 0;\n"
                 "}" ::"r"(to),
                 "l"(from), "r"(int{wanted})
                 : "memory");
}

template <typename T>
DEVICE void copy_element_async(uint32_t to, const void *from) {
    asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], %2;" ::"r"(to), "l"(from),
                 "n"(sizeof(T))
                 : "memory");
}

DEVICE void commit_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int Pending>
DEVICE void await_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

/* The main loop of every family without TMA. A step is one stage of K, in Parts parts.
 *
 *   fetch(stage, depth)            starts the next step's copies; `depth` of K is left, or none
 *   load(operands, stage, part)    reads one part from shared memory into registers
 *   multiply(operands)             adds its product to the sums
 *   end_step()                     follows each step
 *
 * Each part is loaded while the one before is multiplied, across the barrier between stages too.
 * The stages are free on return. */
template <int Stages, int Depth, int Parts, typename Operands, typename Fetch, typename Load,
          typename Multiply, typename EndStep>
DEVICE void run_pipeline(int64_t k, Fetch fetch, Load load, Multiply multiply, EndStep end_step) {
    static_assert(Parts % 2 == 0, "the two sets of operands take turns");
    NO_UNROLL
    for (int stage = 0; stage < Stages - 1; stage++) {
        fetch(stage, k - stage * Depth);
        commit_copies();
    }
    await_copies<Stages - 2>();
    __syncthreads();
    Operands operands[2];
    load(operands[0], 0, 0);
    NO_UNROLL
    for (int stage = 0, spent = Stages - 1; k > 0; k -= Depth) {
        UNROLL
        for (int part = 0; part < Parts; part++) {
            if (part == Parts - 1) {
                spent = stage;
                stage = stage == Stages - 1 ? 0 : stage + 1;
                await_copies<Stages - 2>();
                __syncthreads(); /* the next stage has arrived, and all have read the spent one */
            }
            load(operands[(part + 1) % 2], stage, (part + 1) % Parts);
            if (part == 0) {
                fetch(spent, k - (Stages - 1) * Depth);
                commit_copies();
            }
            multiply(operands[part % 2]);
        }
        end_step();
    }
    await_copies<0>();
    __syncthreads();
}

#endif
