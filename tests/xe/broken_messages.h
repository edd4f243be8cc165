/* For each limit of a block message, a message that breaks it alone, and the nearest that does not.
 * The checks and the model are both held to this table. */
#ifndef WEFT_TESTS_XE_BROKEN_MESSAGES_H
#define WEFT_TESTS_XE_BROKEN_MESSAGES_H

#include <weft/xe.h>

typedef struct attempt {
    weft_xe_surface surface; /* the base counts from an aligned buffer */
    weft_xe_limit broken;
    int32_t x;
    weft_xe_message message;
    weft_xe_block block;
} attempt;

/* clang-format off */
#define SURFACE(limit, base, width, height, pitch, bytes) \
    {{base, width, height, pitch}, WEFT_XE_##limit, 0, {WEFT_XE_LOAD, bytes, 0}, {1, 8, 1}}, \
    {{base, width, height, pitch}, WEFT_XE_##limit, 0, {WEFT_XE_STORE, bytes, 0}, {1, 8, 1}}, \
    {{base, width, height, pitch}, WEFT_XE_##limit, 0, {WEFT_XE_PREFETCH, bytes, 4}, {1, 8, 1}}
#define BLOCK(limit, kind, bytes, cache, height, width, count) \
    {{0, 128, 32, 128}, WEFT_XE_##limit, 0, {WEFT_XE_##kind, bytes, cache}, {height, width, count}}
#define AT_X(limit, x, bytes) \
    {{0, 128, 32, 128}, WEFT_XE_##limit, x, {WEFT_XE_LOAD, bytes, 0}, {1, 8, 1}}

static const attempt attempts[] = {
    SURFACE(BASE_ALIGNMENT, 32, 64, 8, 64, 2),        SURFACE(WITHIN_LIMITS, 64, 64, 8, 64, 2),
    SURFACE(WIDTH_RANGE, 0, 60, 8, 64, 4),            SURFACE(WIDTH_RANGE, 0, 52, 7, 52, 4),
    SURFACE(WIDTH_RANGE, 0, (1 << 24) + 16, 1, (1 << 24) + 16, 4),
    SURFACE(WITHIN_LIMITS, 0, 1 << 24, 1, 1 << 24, 4),
    SURFACE(WIDTH_MULTIPLE, 0, 66, 8, 80, 2),         SURFACE(WITHIN_LIMITS, 0, 68, 8, 80, 2),
    SURFACE(WIDTH_MULTIPLE, 0, 68, 8, 80, 8),         SURFACE(WITHIN_LIMITS, 0, 72, 8, 80, 8),
    SURFACE(HEIGHT_RANGE, 0, 64, 0, 64, 2),           SURFACE(HEIGHT_RANGE, 0, 64, 1 << 24, 64, 2),
    SURFACE(WITHIN_LIMITS, 0, 64, (1 << 24) - 1, 64, 2),
    SURFACE(PITCH_RANGE, 0, 84, 8, 80, 2),
    SURFACE(PITCH_RANGE, 0, 64, 1, (1 << 24) + 16, 2),
    SURFACE(PITCH_MULTIPLE, 0, 64, 8, 72, 2),
    AT_X(X_MULTIPLE, 1, 2), AT_X(X_MULTIPLE, -2, 1),
    AT_X(WITHIN_LIMITS, 2, 2), AT_X(WITHIN_LIMITS, -1, 4),
    {{0, 128, 32, 128}, WEFT_XE_KIND, 0, {WEFT_XE_STORE + 1, 2, 0}, {1, 8, 1}},
    BLOCK(ELEMENT_SIZE, LOAD, 3, 0, 1, 8, 1),         BLOCK(ELEMENT_SIZE, LOAD, 16, 0, 1, 4, 1),
    BLOCK(CACHE_CODE, LOAD, 2, 8, 8, 16, 1),          BLOCK(WITHIN_LIMITS, LOAD, 2, 7, 8, 16, 1),
    BLOCK(PREFETCH_CACHE, PREFETCH, 2, 0, 8, 16, 1),
    BLOCK(WITHIN_LIMITS, PREFETCH, 2, 1, 8, 16, 1),
    BLOCK(PREFETCH_CACHE, PREFETCH, 2, 7, 8, 16, 1),
    BLOCK(WITHIN_LIMITS, PREFETCH, 2, 6, 8, 16, 1),
    BLOCK(BLOCK_WIDTH, LOAD, 2, 0, 8, 3, 1),          BLOCK(WITHIN_LIMITS, LOAD, 2, 0, 8, 6, 1),
    BLOCK(BLOCK_HEIGHT, LOAD, 2, 0, 33, 16, 1),       BLOCK(WITHIN_LIMITS, LOAD, 2, 0, 32, 16, 1),
    BLOCK(BLOCK_COUNT, LOAD, 1, 0, 8, 16, 3),         BLOCK(WITHIN_LIMITS, LOAD, 1, 0, 8, 16, 4),
    BLOCK(BLOCK_COUNT, LOAD, 4, 0, 8, 4, 4),          BLOCK(WITHIN_LIMITS, LOAD, 4, 0, 8, 8, 2),
    BLOCK(BLOCK_COUNT, LOAD, 8, 0, 8, 4, 2),          BLOCK(WITHIN_LIMITS, LOAD, 8, 0, 8, 8, 1),
    BLOCK(ROW_BYTES, LOAD, 2, 0, 8, 16, 4),           BLOCK(WITHIN_LIMITS, LOAD, 2, 0, 8, 8, 4),
    BLOCK(ROW_BYTES, STORE, 4, 0, 8, 17, 1),          BLOCK(WITHIN_LIMITS, STORE, 4, 7, 8, 16, 1),
    BLOCK(TRANSPOSE_ELEMENT, LOAD_TRANSPOSED, 2, 0, 16, 8, 1),
    BLOCK(TRANSPOSE_SHAPE, LOAD_TRANSPOSED, 4, 0, 16, 9, 1),
    BLOCK(WITHIN_LIMITS, LOAD_TRANSPOSED, 4, 0, 32, 8, 1),
    BLOCK(TRANSPOSE_SHAPE, LOAD_TRANSPOSED, 8, 0, 8, 3, 1),
    BLOCK(TRANSPOSE_SHAPE, LOAD_TRANSPOSED, 8, 0, 8, 8, 1),
    BLOCK(TRANSPOSE_SHAPE, LOAD_TRANSPOSED, 8, 0, 16, 4, 1),
    BLOCK(WITHIN_LIMITS, LOAD_TRANSPOSED, 8, 0, 8, 4, 1),
    BLOCK(TRANSPOSE_COUNT, LOAD_TRANSPOSED, 4, 0, 16, 8, 2),
    BLOCK(VNNI_ELEMENT, LOAD_VNNI, 4, 0, 16, 16, 1),
    BLOCK(VNNI_WIDTH, LOAD_VNNI, 1, 0, 32, 32, 1),
    BLOCK(WITHIN_LIMITS, LOAD_VNNI, 1, 0, 32, 16, 1),
    BLOCK(VNNI_HEIGHT, LOAD_VNNI, 1, 0, 6, 16, 1),
    BLOCK(WITHIN_LIMITS, LOAD_VNNI, 2, 0, 6, 16, 1),
    BLOCK(STORE_HEIGHT, STORE, 2, 0, 9, 16, 1),       BLOCK(STORE_COUNT, STORE, 2, 0, 8, 16, 2),
};
/* clang-format on */

#endif
