/* The 2D block messages of Intel Xe GPUs (Ponte Vecchio and Battlemage): their descriptors, their
 * message words and their limits. Header-only, for C, C++ and OpenCL C. Kernels issue the messages
 * through <weft/xe_messages.clh>.
 *
 * Everything is passed by value, so that it works in any OpenCL address space and folds away. */
#ifndef WEFT_XE_H
#define WEFT_XE_H

#ifdef __OPENCL_VERSION__
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;
#define WEFT_XE_TEXT constant char *
#define WEFT_XE_FUNCTION static inline __attribute__((always_inline))
#else
#include <stdint.h>
#define WEFT_XE_TEXT const char *
#define WEFT_XE_FUNCTION static inline
#endif

enum {
    WEFT_XE_LANES = 16, /* in a sub-group */
    WEFT_XE_REGISTER_BYTES = 64,
    WEFT_XE_SHARED_FUNCTION = 0xF, /* the unit that the messages are sent to */
    WEFT_XE_LARGEST_EXTENT = 1 << 24
};

/* ---- Descriptors ----------------------------------------------------------------------------- */

/* Rows of memory. Outside it a load gives zeros and a store does nothing. */
typedef struct weft_xe_surface {
    uint64_t base;
    int64_t width; /* in bytes */
    int64_t height;
    int64_t pitch; /* in bytes */
} weft_xe_surface;

/* `count` blocks side by side, each of `height` rows and `width` elements as they lie in memory. */
typedef struct weft_xe_block {
    int32_t height, width, count;
} weft_xe_block;

/* A surface, a place in it and a block, as the hardware reads them. */
typedef struct weft_xe_tensor {
    uint32_t dword[16];
} weft_xe_tensor;

WEFT_XE_FUNCTION weft_xe_surface weft_xe_make_surface(uint64_t base, int64_t width, int64_t height,
                                                      int64_t pitch) {
    const weft_xe_surface surface = {base, width, height, pitch};
    return surface;
}

WEFT_XE_FUNCTION weft_xe_block weft_xe_make_block(int32_t height, int32_t width, int32_t count) {
    const weft_xe_block block = {height, width, count};
    return block;
}

/* x counts the elements of the message that it is used with. In shared local memory the base has 32
 * bits, and there is no block. */
WEFT_XE_FUNCTION weft_xe_tensor weft_xe_local_tensor(weft_xe_surface surface, int32_t x,
                                                     int32_t y) {
    weft_xe_tensor t;
    t.dword[0] = (uint32_t)surface.base;
    t.dword[2] = (uint32_t)surface.width;
    t.dword[3] = (uint32_t)surface.height;
    t.dword[4] = (uint32_t)surface.pitch;
    t.dword[5] = (uint32_t)x;
    t.dword[6] = (uint32_t)y;
    /* One by one, since Intel's compiler puts what an initialiser clears into scratch memory. */
    t.dword[1] = t.dword[7] = t.dword[8] = t.dword[9] = t.dword[10] = 0;
    t.dword[11] = t.dword[12] = t.dword[13] = t.dword[14] = t.dword[15] = 0;
    return t;
}

/* The block starts as one element. */
WEFT_XE_FUNCTION weft_xe_tensor weft_xe_global_tensor(weft_xe_surface surface, int32_t x,
                                                      int32_t y) {
    weft_xe_tensor tensor = weft_xe_local_tensor(surface, x, y);
    tensor.dword[1] = (uint32_t)(surface.base >> 32);
    tensor.dword[2]--;
    tensor.dword[3]--;
    tensor.dword[4]--;
    return tensor;
}

WEFT_XE_FUNCTION weft_xe_tensor weft_xe_with_block(weft_xe_tensor tensor, weft_xe_block block) {
    tensor.dword[7] = ((uint32_t)block.width - 1) | ((uint32_t)block.height - 1) << 8 |
                      ((uint32_t)block.count - 1) << 16;
    return tensor;
}

WEFT_XE_FUNCTION weft_xe_tensor weft_xe_moved(weft_xe_tensor tensor, int32_t x, int32_t y) {
    tensor.dword[5] += (uint32_t)x;
    tensor.dword[6] += (uint32_t)y;
    return tensor;
}

WEFT_XE_FUNCTION weft_xe_surface weft_xe_global_surface(weft_xe_tensor tensor) {
    return weft_xe_make_surface(tensor.dword[0] | (uint64_t)tensor.dword[1] << 32,
                                (uint32_t)(tensor.dword[2] + 1), (uint32_t)(tensor.dword[3] + 1),
                                (uint32_t)(tensor.dword[4] + 1));
}

WEFT_XE_FUNCTION weft_xe_surface weft_xe_local_surface(weft_xe_tensor tensor) {
    return weft_xe_make_surface(tensor.dword[0], tensor.dword[2], tensor.dword[3], tensor.dword[4]);
}

WEFT_XE_FUNCTION int32_t weft_xe_x(weft_xe_tensor tensor) {
    return (int32_t)tensor.dword[5];
}

WEFT_XE_FUNCTION int32_t weft_xe_y(weft_xe_tensor tensor) {
    return (int32_t)tensor.dword[6];
}

WEFT_XE_FUNCTION weft_xe_block weft_xe_block_of(weft_xe_tensor tensor) {
    const uint32_t fields = tensor.dword[7];
    return weft_xe_make_block((int32_t)(fields >> 8 & 0xFF) + 1, (int32_t)(fields & 0xFF) + 1,
                              (int32_t)(fields >> 16) + 1);
}

/* ---- Messages -------------------------------------------------------------------------------- */

/* What L1 does, then what L2 does. For a store, "cached" means write-through in L1 and write-back
 * in L2. */
typedef enum weft_xe_cache {
    WEFT_XE_CACHE_DEFAULT = 0,
    WEFT_XE_UNCACHED_UNCACHED = 1,
    WEFT_XE_UNCACHED_CACHED = 2,
    WEFT_XE_CACHED_UNCACHED = 3,
    WEFT_XE_CACHED_CACHED = 4,
    WEFT_XE_STREAMING_UNCACHED = 5,
    WEFT_XE_STREAMING_CACHED = 6,
    WEFT_XE_INVALIDATE_CACHED = 7, /* loads: L1 drops the line once it is read */
    WEFT_XE_WRITE_BACK = 7         /* stores: in both */
} weft_xe_cache;

typedef enum weft_xe_kind {
    WEFT_XE_LOAD,
    WEFT_XE_LOAD_TRANSPOSED,
    WEFT_XE_LOAD_VNNI, /* each dword holds one column's elements from consecutive rows */
    WEFT_XE_PREFETCH,
    WEFT_XE_STORE
} weft_xe_kind;

typedef struct weft_xe_message {
    weft_xe_kind kind;
    int32_t element_bytes;
    weft_xe_cache cache;
} weft_xe_message;

typedef enum weft_xe_atomic {
    WEFT_XE_IADD = 12,
    WEFT_XE_FADD = 19,
    WEFT_XE_FMAX = 22
} weft_xe_atomic;

WEFT_XE_FUNCTION weft_xe_message weft_xe_make_message(weft_xe_kind kind, int32_t element_bytes,
                                                      weft_xe_cache cache) {
    const weft_xe_message message = {kind, element_bytes, cache};
    return message;
}

/* The exponent of the least power of two that is at least x. */
WEFT_XE_FUNCTION int32_t weft_xe_log2(int32_t x) {
    int32_t exponent = 0;
    while ((int64_t)1 << exponent < x)
        exponent++;
    return exponent;
}

WEFT_XE_FUNCTION int32_t weft_xe_registers_for(int32_t bytes) {
    return (bytes + WEFT_XE_REGISTER_BYTES - 1) / WEFT_XE_REGISTER_BYTES;
}

/* The registers that a message's data fills: rows pad to a power of two, and blocks to a register.
 */
WEFT_XE_FUNCTION int32_t weft_xe_data_registers(weft_xe_message message, weft_xe_block block) {
    const int32_t elements = message.kind == WEFT_XE_LOAD_TRANSPOSED
                                 ? block.width << weft_xe_log2(block.height)
                                 : block.height << weft_xe_log2(block.width);
    return message.kind == WEFT_XE_PREFETCH
               ? 0
               : block.count * weft_xe_registers_for(elements * message.element_bytes);
}

/* For a message that passes weft_xe_check_block. */
WEFT_XE_FUNCTION uint32_t weft_xe_block_word(weft_xe_message message, weft_xe_block block) {
    const int32_t stores = message.kind == WEFT_XE_STORE;
    const int32_t returned = stores ? 0 : weft_xe_data_registers(message, block);
    return (uint32_t)((stores ? 7 : 3) | (message.kind == WEFT_XE_LOAD_VNNI) << 7 |
                      weft_xe_log2(message.element_bytes) << 9 |
                      (message.kind == WEFT_XE_LOAD_TRANSPOSED) << 15 |
                      (int32_t)message.cache << 17 | (returned == 32 ? 31 : returned) << 20 |
                      1 << 25);
}

/* For one that passes weft_xe_check_atomic. Each lane has a 64-bit address; nothing is returned. */
WEFT_XE_FUNCTION uint32_t weft_xe_atomic_word(weft_xe_atomic operation, int32_t element_bytes,
                                              int32_t lanes, weft_xe_cache cache) {
    const int32_t size_code = element_bytes == 2 ? 5 : weft_xe_log2(element_bytes);
    return (uint32_t)((int32_t)operation | 3 << 7 | size_code << 9 | (int32_t)cache << 17 |
                      weft_xe_registers_for(8 * lanes) << 25);
}

/* ---- Limits ---------------------------------------------------------------------------------- */

/* clang-format off */
#define WEFT_XE_LIMITS(X) \
    X(WITHIN_LIMITS,     "no limit is broken") \
    X(BASE_ALIGNMENT,    "the base must be aligned to 64 bytes") \
    X(WIDTH_RANGE,       "the width must be 64 to 2^24 bytes") \
    X(WIDTH_MULTIPLE,    "the width must be a multiple of 4 bytes, or of 8 for 8-byte elements") \
    X(HEIGHT_RANGE,      "the height must be at least 1 and under 2^24") \
    X(PITCH_RANGE,       "the pitch must be at least the width and at most 2^24 bytes") \
    X(PITCH_MULTIPLE,    "the pitch must be a multiple of 16 bytes") \
    X(X_MULTIPLE,        "x must be a multiple of 4 bytes") \
    X(KIND,              "there is no such kind of message") \
    X(ELEMENT_SIZE,      "an element must have 1, 2, 4 or 8 bytes") \
    X(CACHE_CODE,        "the cache code must be 0 to 7") \
    X(PREFETCH_CACHE,    "a prefetch's cache code must be 1 to 6") \
    X(BLOCK_WIDTH,       "the block's width must be a positive multiple of 4 bytes") \
    X(BLOCK_HEIGHT,      "the block's height must be 1 to 32") \
    X(BLOCK_COUNT,       "there must be 1, 2 or 4 blocks, and at most 8 / the element size") \
    X(ROW_BYTES,         "the blocks together must be at most 64 bytes wide") \
    X(TRANSPOSE_ELEMENT, "a transposed load needs 4- or 8-byte elements") \
    X(TRANSPOSE_SHAPE,   "a transposed block must be up to 8 wide; in 64 bits 8 by 1, 2 or 4") \
    X(TRANSPOSE_COUNT,   "a transposed load takes one block") \
    X(VNNI_ELEMENT,      "a VNNI load needs 1- or 2-byte elements") \
    X(VNNI_WIDTH,        "a VNNI block must be at most 16 wide") \
    X(VNNI_HEIGHT,       "a VNNI block's height must fill whole dwords") \
    X(STORE_HEIGHT,      "a store takes at most 8 rows") \
    X(STORE_COUNT,       "a store takes one block") \
    X(ATOMIC_OPERATION,  "an atomic must be iadd, fadd or fmax") \
    X(ATOMIC_ELEMENT,    "an atomic's element must have 2, 4 or 8 bytes") \
    X(ATOMIC_LANES,      "an atomic must have 1, 2, 4, 8, 16 or 32 lanes") \
    X(ATOMIC_CACHE,      "an atomic's cache code must be 0 to 2") \
    X(ATOMIC_ALIGNMENT,  "an atomic's address must be aligned to its element") \
    X(PARTIAL_SUB_GROUP, "block messages and DPAS need a whole sub-group of 16 lanes") \
    X(LANES_DISAGREE,    "every lane of the sub-group must give the same descriptor")
/* clang-format on */

#define WEFT_XE_ENUMERATOR(name, text) WEFT_XE_##name,
typedef enum weft_xe_limit { WEFT_XE_LIMITS(WEFT_XE_ENUMERATOR) WEFT_XE_LIMIT_COUNT } weft_xe_limit;
#undef WEFT_XE_ENUMERATOR

WEFT_XE_FUNCTION WEFT_XE_TEXT weft_xe_limit_text(weft_xe_limit limit) {
    switch (limit) {
#define WEFT_XE_CASE(name, text)                                                                   \
    case WEFT_XE_##name:                                                                           \
        return text;
        WEFT_XE_LIMITS(WEFT_XE_CASE)
#undef WEFT_XE_CASE
    default:
        return "there is no such limit";
    }
}

/* Each check returns the first limit that is broken, or WEFT_XE_WITHIN_LIMITS, which is zero. */

WEFT_XE_FUNCTION weft_xe_limit weft_xe_check_surface(weft_xe_surface surface,
                                                     int32_t element_bytes) {
    if (surface.base % 64)
        return WEFT_XE_BASE_ALIGNMENT;
    if (surface.width < 64 || surface.width > WEFT_XE_LARGEST_EXTENT)
        return WEFT_XE_WIDTH_RANGE;
    if (surface.width & (element_bytes == 8 ? 7 : 3))
        return WEFT_XE_WIDTH_MULTIPLE;
    if (surface.height < 1 || surface.height >= WEFT_XE_LARGEST_EXTENT)
        return WEFT_XE_HEIGHT_RANGE;
    if (surface.pitch < surface.width || surface.pitch > WEFT_XE_LARGEST_EXTENT)
        return WEFT_XE_PITCH_RANGE;
    return surface.pitch % 16 ? WEFT_XE_PITCH_MULTIPLE : WEFT_XE_WITHIN_LIMITS;
}

WEFT_XE_FUNCTION weft_xe_limit weft_xe_check_x(int64_t x, int32_t element_bytes) {
    return x * element_bytes % 4 ? WEFT_XE_X_MULTIPLE : WEFT_XE_WITHIN_LIMITS;
}

/* The limits that only one kind of message has. */
WEFT_XE_FUNCTION weft_xe_limit weft_xe_check_kind(weft_xe_message message, weft_xe_block block) {
    const int32_t bytes = message.element_bytes;
    switch (message.kind) {
    case WEFT_XE_LOAD:
        return WEFT_XE_WITHIN_LIMITS;
    case WEFT_XE_LOAD_TRANSPOSED:
        if (bytes < 4)
            return WEFT_XE_TRANSPOSE_ELEMENT;
        if (bytes == 4 ? block.width > 8 : block.width > 4 || block.width == 3 || block.height != 8)
            return WEFT_XE_TRANSPOSE_SHAPE;
        return block.count != 1 ? WEFT_XE_TRANSPOSE_COUNT : WEFT_XE_WITHIN_LIMITS;
    case WEFT_XE_LOAD_VNNI:
        if (bytes > 2)
            return WEFT_XE_VNNI_ELEMENT;
        if (block.width > 16)
            return WEFT_XE_VNNI_WIDTH;
        return (int64_t)block.height * bytes % 4 ? WEFT_XE_VNNI_HEIGHT : WEFT_XE_WITHIN_LIMITS;
    case WEFT_XE_PREFETCH:
        return message.cache < 1 || message.cache > 6 ? WEFT_XE_PREFETCH_CACHE
                                                      : WEFT_XE_WITHIN_LIMITS;
    case WEFT_XE_STORE:
        if (block.height > 8)
            return WEFT_XE_STORE_HEIGHT;
        return block.count != 1 ? WEFT_XE_STORE_COUNT : WEFT_XE_WITHIN_LIMITS;
    }
    return WEFT_XE_KIND;
}

WEFT_XE_FUNCTION weft_xe_limit weft_xe_check_block(weft_xe_message message, weft_xe_block block) {
    const int32_t bytes = message.element_bytes;
    if (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8)
        return WEFT_XE_ELEMENT_SIZE;
    if ((uint32_t)message.cache > 7)
        return WEFT_XE_CACHE_CODE;
    const weft_xe_limit of_kind = weft_xe_check_kind(message, block);
    if (of_kind)
        return of_kind;
    const int64_t row_bytes = (int64_t)block.width * bytes;
    if (row_bytes < 1 || row_bytes % 4)
        return WEFT_XE_BLOCK_WIDTH;
    if (block.height < 1 || block.height > 32)
        return WEFT_XE_BLOCK_HEIGHT;
    if ((block.count != 1 && block.count != 2 && block.count != 4) || block.count * bytes > 8)
        return WEFT_XE_BLOCK_COUNT;
    return row_bytes * block.count > 64 ? WEFT_XE_ROW_BYTES : WEFT_XE_WITHIN_LIMITS;
}

/* All that a block message on a global tensor must keep. */
WEFT_XE_FUNCTION weft_xe_limit weft_xe_check(weft_xe_tensor tensor, weft_xe_message message) {
    weft_xe_limit broken = weft_xe_check_block(message, weft_xe_block_of(tensor));
    if (!broken)
        broken = weft_xe_check_surface(weft_xe_global_surface(tensor), message.element_bytes);
    return broken ? broken : weft_xe_check_x(weft_xe_x(tensor), message.element_bytes);
}

WEFT_XE_FUNCTION weft_xe_limit weft_xe_check_atomic(weft_xe_atomic operation, int32_t element_bytes,
                                                    int32_t lanes, weft_xe_cache cache,
                                                    uint64_t address) {
    if (operation != WEFT_XE_IADD && operation != WEFT_XE_FADD && operation != WEFT_XE_FMAX)
        return WEFT_XE_ATOMIC_OPERATION;
    if (element_bytes != 2 && element_bytes != 4 && element_bytes != 8)
        return WEFT_XE_ATOMIC_ELEMENT;
    if (lanes < 1 || lanes > 32 || (lanes & (lanes - 1)))
        return WEFT_XE_ATOMIC_LANES;
    if ((uint32_t)cache > 2)
        return WEFT_XE_ATOMIC_CACHE;
    return address & (uint64_t)(element_bytes - 1) ? WEFT_XE_ATOMIC_ALIGNMENT
                                                   : WEFT_XE_WITHIN_LIMITS;
}

#endif
