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

/* Like cluster_sync, and makes each thread's earlier writes visible to the others. */
DEVICE void cluster_publish() {
    asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
}

DEVICE float2 read_from_cluster(uint32_t address) {
    float2 value;
    asm volatile("ld.shared::cluster.v2.f32 {%0, %1}, [%2];"
                 : "=f"(value.x), "=f"(value.y)
                 : "r"(address)
                 : "memory");
    return value;
}

/* A barrier for the block's first Threads threads. */
template <int Threads>
DEVICE void sync_first_threads() {
    asm volatile("bar.sync 1, %0;" ::"n"(Threads) : "memory");
}

#endif
