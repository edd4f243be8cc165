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

DEVICE void bulk_store(void *to, uint32_t from, uint32_t bytes) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to), "r"(from),
                 "r"(bytes)
                 : "memory");
}

/* Like cluster_sync, and makes each thread's earlier writes to its block's shared memory visible to
 * the others. A fence for all memory, which is all that older toolkits have, takes 0.3 us longer.
 */
DEVICE void cluster_publish() {
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
    asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
    cluster_sync();
    asm volatile("fence.acquire.sync_restrict::shared::cluster.cluster;" ::: "memory");
#else
    asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
#endif
}

DEVICE float4 read_from_cluster(uint32_t address) {
    float4 value;
    asm volatile("ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(value.x), "=f"(value.y), "=f"(value.z), "=f"(value.w)
                 : "r"(address)
                 : "memory");
    return value;
}

#endif
