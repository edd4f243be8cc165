/* The ring of stages in shared memory through which a wgmma kernel's producers feed its consumers.
 * Each stage has a barrier that says it is full, and one that says it is free. Every thread keeps
 * its own position. */
#ifndef WEFT_CUDA_RING_CUH
#define WEFT_CUDA_RING_CUH

#include "cuda/kernels/wgmma.cuh"

constexpr int PRODUCERS = 2;

class stage_ring {
  public:
    /* `paired` if the other block of the cluster writes into these stages too. */
    DEVICE stage_ring(uint32_t memory, uint32_t barriers, int stages, int stage_bytes, bool paired)
        : memory_(memory), barriers_(barriers), stages_(stages), stage_bytes_(stage_bytes),
          paired_(paired) {}

    /* By the whole block, before any other use. */
    DEVICE void initialize(int reading_warps, int producers = PRODUCERS) const {
        if (threadIdx.x < stages_) {
            barrier_init(full(threadIdx.x), producers);
            barrier_init(free(threadIdx.x), paired_ ? 2 * reading_warps : reading_warps);
            publish_barriers();
        }
        __syncthreads();
        if (paired_)
            cluster_sync();
    }

    DEVICE uint32_t address() const {
        return memory_ + stage_ * stage_bytes_;
    }
    /* Of the current stage, from `offset` bytes on, for wgmma. */
    DEVICE uint64_t descriptor(uint32_t offset = 0) const {
        return tile_descriptor(memory_, stage_ * (stage_bytes_ >> 4) + (offset >> 4));
    }
    DEVICE void advance() {
        if (++stage_ == stages_) {
            stage_ = 0;
            lap_ ^= 1;
        }
    }
    DEVICE void skip(uint32_t steps) {
        lap_ ^= (stage_ + steps) / stages_ & 1;
        stage_ = (stage_ + steps) % stages_;
    }

    /* A producer's: returns the barrier on which the stage's loads complete. */
    DEVICE uint32_t begin_filling(int bytes) const {
        barrier_wait(free(stage_), lap_ ^ 1);
        barrier_expect(full(stage_), bytes);
        return full(stage_);
    }

    /* A producer's: a block must stay until its partner has stopped signalling to it. */
    DEVICE void close() {
        for (int i = 0; paired_ && i < stages_; i++, advance())
            barrier_wait(free(stage_), lap_ ^ 1);
    }

    DEVICE void await_full() const {
        barrier_wait(full(stage_), lap_);
    }

    /* One lane of each reading warp tells each block that writes a stage when it is free. This is
     * worked out for each tile, since a value kept across the epilogue would be spilled. */
    DEVICE void prepare_to_read(int first_block = 0) {
        const unsigned lane = lane_here();
        first_free_ = lane <= paired_ ? address_in_block(free(0), first_block + lane) : 0;
    }

    /* What `release` needs to free the current stage later; zero does nothing. */
    DEVICE uint32_t release_signal() const {
        return first_free_ ? first_free_ + stage_ * 2 * sizeof(uint64_t) : 0;
    }

    DEVICE static void release(uint32_t signal) {
        barrier_arrive_if(signal != 0, signal);
    }

  private:
    DEVICE uint32_t full(int stage) const {
        return barriers_ + stage * 2 * sizeof(uint64_t);
    }
    DEVICE uint32_t free(int stage) const {
        return full(stage) + sizeof(uint64_t);
    }

    uint32_t memory_, barriers_;
    int stages_, stage_bytes_;
    bool paired_;
    uint32_t first_free_ = 0;
    int stage_ = 0;
    uint32_t lap_ = 0;
};

#endif
