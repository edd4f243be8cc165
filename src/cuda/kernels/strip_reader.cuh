/* Reads 16-bit lines at any alignment into registers. A warp takes a strip of 32 elements from
 * each of 8 Count lines: lane 4 g + t gets elements 8 t to 8 t + 7 of lines g, g + 8 and so on.
 * Lines that are 8 apart are aligned alike, so one shift serves all its vectors. */
#ifndef WEFT_CUDA_STRIP_READER_CUH
#define WEFT_CUDA_STRIP_READER_CUH

#include "cuda/kernels/common.cuh"

constexpr int STRIP_LENGTH = 32, LANE_ELEMENTS = 8, LINE_GROUP = 8;

/* Whether the aligned vectors around a strip that begins at `start` lie inside lines of `length`.
 */
DEVICE bool is_clear_of_ends(int64_t start, int64_t length) {
    return start > 0 && start + STRIP_LENGTH + LANE_ELEMENTS <= length;
}

template <int Count>
class strip_reader {
  public:
    /* Starts the loads. `lines` and `length` are what exists from the strip's corner on. If the
     * vectors around it may be read, missing lines come out as anything. Otherwise it goes by
     * halfwords, and all that is missing is zero. */
    DEVICE void read(const uint16_t *corner, int64_t pitch, int lines, int length,
                     bool by_vectors) {
        const int line = lane_index() / 4, position = lane_index() % 4 * LANE_ELEMENTS;
        const uint16_t *from = corner + line * pitch + position;
        by_vectors_ = by_vectors;
        shift_ = reinterpret_cast<uintptr_t>(from) % VECTOR_BYTES;
        if (by_vectors) {
            from -= shift_ / 2;
            UNROLL
            for (int i = 0; i < 2 * Count; i++)
                load_vector_if(line + i / 2 * LINE_GROUP < lines && (i % 2 == 0 || shift_),
                               &words_[i / 2][i % 2 * 4],
                               from + i / 2 * LINE_GROUP * pitch + i % 2 * LANE_ELEMENTS);
            return;
        }
        UNROLL
        for (int i = 0; i < Count; i++) {
            const int left = line + i * LINE_GROUP < lines ? length - position : 0;
            UNROLL
            for (int j = 0; j < LANE_ELEMENTS; j++)
                words_[i][j] = load_halfword_if(j < left, from + i * LINE_GROUP * pitch + j);
        }
    }

    /* Waits for the loads. */
    DEVICE void take(uint32_t (&vectors)[Count][4]) const {
        with_flag(by_vectors_, [&](auto by_vectors) {
            UNROLL
            for (int i = 0; i < Count; i++) {
                const uint32_t *w = words_[i];
                const uint4 v =
                    decltype(by_vectors)::value
                        ? shifted_vector({w[0], w[1], w[2], w[3]}, {w[4], w[5], w[6], w[7]}, shift_)
                        : uint4{w[0] | w[1] << 16, w[2] | w[3] << 16, w[4] | w[5] << 16,
                                w[6] | w[7] << 16};
                vectors[i][0] = v.x, vectors[i][1] = v.y, vectors[i][2] = v.z, vectors[i][3] = v.w;
            }
        });
    }

  private:
    /* The hint brings in what the next strips of the line will need. */
    DEVICE static void load_vector_if(bool condition, uint32_t *words, const void *from) {
        asm volatile("{\n"
                     ".reg .pred loads;\n"
                     "setp.ne.b32 loads, %5, 0;\n"
                     "@loads ld.global.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];\n"
                     "}"
                     : "+r"(words[0]), "+r"(words[1]), "+r"(words[2]), "+r"(words[3])
                     : "l"(from), "r"(int{condition}));
    }

    DEVICE static uint32_t load_halfword_if(bool condition, const void *from) {
        uint32_t word = 0;
        asm volatile("{\n"
                     ".reg .pred loads;\n"
                     "setp.ne.b32 loads, %2, 0;\n"
                     "@loads ld.global.u16 %0, [%1];\n"
                     "}"
                     : "+r"(word)
                     : "l"(from), "r"(int{condition}));
        return word;
    }

    uint32_t words_[Count][LANE_ELEMENTS] = {};
    uint32_t shift_;
    bool by_vectors_;
};

#endif
