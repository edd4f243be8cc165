/* For disassembly.py: the programs exactly as libweft_xe would hand them to an Xe driver, and the
 * words that <weft/xe.h> encodes. Built as a library that Python loads. */
#include <weft/xe.h>

#include "xe/measure.h"
#include "xe/tilings.h"

extern const char messages_source[];

WEFT_API const char *test_kernel_name(int32_t index);
WEFT_API const char *test_program(int32_t index, weft_type type, bool b_transposed, char *options);
WEFT_API const char *test_messages(void);
WEFT_API uint32_t test_block_word(int32_t kind, int32_t bytes, int32_t cache, int32_t height,
                                  int32_t width, int32_t count);
WEFT_API uint32_t test_dword_7(int32_t height, int32_t width, int32_t count);
WEFT_API uint32_t test_atomic_word(int32_t operation, int32_t cache);

const char *test_kernel_name(int32_t index) {
    return index < xe_kernel_count ? xe_kernels[index].name : NULL;
}

/* A negative index is the program that measures the peak. Returns the source. */
const char *test_program(int32_t index, weft_type type, bool b_transposed, char *options) {
    const hardware card = {.dpas = REAL_DPAS, .is_intel_gpu = true};
    const weft_type accumulator = type == WEFT_S8 || type == WEFT_U8 ? WEFT_S32 : WEFT_F32;
    const program code = index < 0 ? measuring_program(&card, type)
                                   : tiling_program(xe_kernels[index].traits, &card, accumulator,
                                                    type, b_transposed);
    memcpy(options, code.options, sizeof code.options);
    return code.source;
}

const char *test_messages(void) {
    return messages_source;
}

/* 0 for a message that breaks a limit. */
uint32_t test_block_word(int32_t kind, int32_t bytes, int32_t cache, int32_t height, int32_t width,
                         int32_t count) {
    const weft_xe_message message = {kind, bytes, cache};
    const weft_xe_block block = {height, width, count};
    return weft_xe_check_block(message, block) ? 0 : weft_xe_block_word(message, block);
}

uint32_t test_dword_7(int32_t height, int32_t width, int32_t count) {
    return weft_xe_with_block((weft_xe_tensor){{0}}, weft_xe_make_block(height, width, count))
        .dword[7];
}

uint32_t test_atomic_word(int32_t operation, int32_t cache) {
    return weft_xe_atomic_word(operation, 4, WEFT_XE_LANES, cache);
}
