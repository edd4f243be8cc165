/* Bulk copies without a tensor map, and the shared memory of a cluster's other blocks. */
#ifndef WEFT_CUDA_CLUSTER_CUH
#define WEFT_CUDA_CLUSTER_CUH

#include "cuda/kernels/hopper.cuh"

#define SPECIAL_REGISTER(function, name)                                                           \
    DEVICE int function() {                                                                        \
        int value;                                                                                 \
        asm("mov.u32 %0, %%" name ";" : "=r"(value));                                              \
        return value;                                                                              \
    }

/* In a launch without clusters, each block is one. */
SPECIAL_REGISTER(cluster_rank, "cluster_ctarank")
SPECIAL_REGISTER(cluster_index, "clusterid.x")
SPECIAL_REGISTER(cluster_count, "nclusterid.x")

#define BULK_LOAD(form, operands)                                                                  \
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes" form          \
                 " [%0], [%1], %2, [%3]" operands ";" ::"r"(to),                                   \
                 "l"(from), "r"(bytes), "r"(barrier), "l"(policy)                                  \
                 : "memory")

/* Once is as for tma_load. */
template <bool Once>
DEVICE void bulk_load(uint32_t to, const void *from, uint32_t bytes, uint32_t barrier) {
    uint64_t policy = 0;
    if constexpr (Once) {
        asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
        BULK_LOAD(".L2::cache_hint", ", %4");
    } else {
        BULK_LOAD("", "");
    }
}

/* The halves of cluster_sync. */
DEVICE void cluster_arrive() {
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}

DEVICE void cluster_wait() {
    asm volatile("barrier.cluster.wait;" ::: "memory");
}

DEVICE void bulk_prefetch(const void *from, uint32_t bytes) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes) : "memory");
}

/* Stores four floats at `address` in another block, and counts them on its `barrier`. */
DEVICE void send_to_block(uint32_t block, uint32_t address, const float *values, uint32_t barrier) {
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32"
                 " [%0], {%1, %2, %3, %4}, [%5];" ::"r"(address_in_block(address, block)),
                 "f"(values[0]), "f"(values[1]), "f"(values[2]), "f"(values[3]),
                 "r"(address_in_block(barrier, block))
                 : "memory");
}

#endif
