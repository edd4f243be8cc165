/* Where code blocks come from: floats, a checkpoint's tensors, or GGUF's bytes. All lie in host
 * memory. */
#ifndef WEFT_CORE_WEIGHTS_SOURCE_H
#define WEFT_CORE_WEIGHTS_SOURCE_H

#include "core/view.h"
#include "core/weights/packing.h"

/* The tensors of one half of a gate, or of all the weights. An absent one has the type 0. */
typedef struct source_half {
    operand values, scales, zero_points;
    int64_t first_column;
} source_half;

/* Up to CODE_WIDTH columns of one matrix. */
typedef struct code_strip {
    const quantization *q;
    weft_encoding encoding;
    int64_t k, group;                 /* in the source's rows */
    view values, scales, zero_points; /* the whole matrices */
    int64_t first_column;
    int32_t columns;
    const int32_t *order; /* NULL unless reordered */
} code_strip;

/* Fills in the codes and factors of the block at block->row. A strip's blocks are read in order
 * into one struct. Returns false if a weight cannot be quantised. */
typedef bool block_reader(const code_strip *strip, code_block *block);

block_reader quantize_block, read_tensor_block, read_gguf_block;

typedef struct code_source {
    block_reader *read;
    weft_encoding encoding;
    int64_t group;
    source_half halves[2];
    operand group_index; /* with K along its columns; the type 0 if groups are consecutive */
} code_source;

/* Sets the stored group and depth, given those of the source. */
void arrange_groups(quantization *q, int64_t k, int64_t group, bool are_consecutive);

/* A weight_writer for a code_source. */
weft_status write_codes(const packing *job, const void *source, void *memory);

/* Runs tasks that handle this many weights together, on threads if that is worth it. */
void run_weight_tasks(const weft_pack_options *options, int64_t weights, int64_t count,
                      void (*run)(void *argument, int64_t task, int32_t seat), void *argument);

static inline uint32_t load_word(const void *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* The low four bits of each byte. */
enum { LOW_NIBBLES = 0x0F0F0F0F };

#endif
