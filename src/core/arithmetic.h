/* Integer helpers for sizes and tiles. */
#ifndef WEFT_CORE_ARITHMETIC_H
#define WEFT_CORE_ARITHMETIC_H

#include <stdint.h>

#define COUNT_OF(array) ((int32_t)(sizeof(array) / sizeof((array)[0])))

static inline int64_t min_i64(int64_t x, int64_t y) {
    return x < y ? x : y;
}

static inline int64_t max_i64(int64_t x, int64_t y) {
    return x > y ? x : y;
}

static inline int64_t abs_i64(int64_t x) {
    return x < 0 ? -x : x;
}

static inline int64_t divide_up(int64_t x, int64_t divisor) {
    return (x + divisor - 1) / divisor;
}

static inline int64_t round_up(int64_t x, int64_t multiple) {
    return divide_up(x, multiple) * multiple;
}

static inline int64_t round_down(int64_t x, int64_t multiple) {
    return x / multiple * multiple;
}

#endif
