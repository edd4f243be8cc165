/* Hopper's barriers, clusters and tensor memory accelerator (TMA), one instruction a function.
 * Shared memory is named by its 32-bit address. */
#ifndef WEFT_CUDA_HOPPER_CUH
#define WEFT_CUDA_HOPPER_CUH

#include "cuda/kernels/common.cuh"

constexpr int WARPGROUP = 4 * WARP;

/* ---- Barriers -------------------------------------------------------------------------------- */

DEVICE void barrier_init(uint32_t barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals));
}

DEVICE void publish_barriers() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

/* Returns once the phase with this parity is complete. */
DEVICE void barrier_wait(uint32_t barrier, uint32_t parity) {
    asm volatile("{\n"
                 ".reg .pred done;\n"
                 "retry:\n"
                 "mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
                 "@!done bra retry;\n"
                 "}" ::"r"(barrier),
                 "r"(parity)
                 : "memory");
}

DEVICE void barrier_expect(uint32_t barrier, uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

/* The same place in the shared memory of one of the cluster's blocks. */
DEVICE uint32_t address_in_block(uint32_t address, uint32_t block) {
    asm volatile("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
    return address;
}

DEVICE void barrier_arrive_if(bool condition, uint32_t cluster_barrier) {
    asm volatile("{\n"
                 ".reg .pred arrives;\n"
                 "setp.ne.b32 arrives, %1, 0;\n"
                 "@arrives mbarrier.arrive.shared::cluster.b64 _, [%0];\n"
                 "}" ::"r"(cluster_barrier),
                 "r"(int{condition})
                 : "memory");
}

DEVICE void cluster_sync() {
    asm volatile("barrier.cluster.arrive.relaxed;\nbarrier.cluster.wait;" ::: "memory");
}

/* Two warpgroups hand each other the turn through hardware barriers 1 and 2. */
DEVICE void await_turn(int group) {
    asm volatile("bar.sync %0, %1;" ::"r"(1 + group), "n"(2 * WARPGROUP) : "memory");
}

DEVICE void give_turn(int group) {
    asm volatile("bar.arrive %0, %1;" ::"r"(1 + group), "n"(2 * WARPGROUP) : "memory");
}

/* True in one lane of the warp, always the same, and known to the compiler to be only one. */
DEVICE bool elect_lane() {
    uint32_t elected;
    asm volatile("{\n"
                 ".reg .pred chosen;\n"
                 "elect.sync _|chosen, 0xFFFFFFFF;\n"
                 "selp.u32 %0, 1, 0, chosen;\n"
                 "}"
                 : "=r"(elected));
    return elected;
}

template <int Count>
DEVICE void shrink_registers() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

template <int Count>
DEVICE void grow_registers() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

/* ---- TMA ------------------------------------------------------------------------------------- */

DEVICE void prefetch_map(const CUtensorMap &map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

DEVICE void tma_prefetch(const CUtensorMap &map, int3 at) {
    asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(&map),
                 "r"(at.x), "r"(at.y), "r"(at.z)
                 : "memory");
}

#define TMA_LOAD(form, operands)                                                                   \
    asm volatile(                                                                                  \
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes" form         \
        " [%0], [%1, {%2, %3, %4}], [%5]" operands ";" ::"r"(to),                                  \
        "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(barrier), "h"(both_blocks), "l"(policy)    \
        : "memory")

/* If Shared, to the same address and the same barrier in both blocks of the cluster.
 *
 * Once marks data as the first to leave L2. Other loads carry no policy at all: even the default
 * one makes a load that many blocks share markedly slower. */
template <bool Shared, bool Once>
DEVICE void tma_load(uint32_t to, const CUtensorMap &map, int3 at, uint32_t barrier) {
    constexpr uint16_t both_blocks = 3;
    uint64_t policy = 0;
    if constexpr (Once)
        asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    if constexpr (Shared && Once)
        TMA_LOAD(".multicast::cluster.L2::cache_hint", ", %6, %7");
    else if constexpr (Shared)
        TMA_LOAD(".multicast::cluster", ", %6");
    else if constexpr (Once)
        TMA_LOAD(".L2::cache_hint", ", %7");
    else
        TMA_LOAD("", "");
}

DEVICE void tma_store(const CUtensorMap &map, int3 at, uint32_t from) {
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group"
                 " [%0, {%1, %2, %3}], [%4];" ::"l"(&map),
                 "r"(at.x), "r"(at.y), "r"(at.z), "r"(from)
                 : "memory");
}

DEVICE void tma_commit() {
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

/* Returns once this thread's stores have read their shared memory. */
DEVICE void tma_await_reads() {
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

/* Makes this thread's writes to shared memory visible to TMA and wgmma. */
DEVICE void publish_shared_writes() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

template <typename Element>
DEVICE uint32_t pack_pair(float low, float high) {
    uint32_t word;
    if constexpr (std::is_same_v<Element, half>)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    else
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
}

/* Four 8x8 matrices of 16-bit elements; each lane names one of their 32 rows. */
DEVICE void store_matrices(uint32_t row, const uint32_t *words) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
                 "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
}

#endif
