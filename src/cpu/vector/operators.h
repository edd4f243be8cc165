/* The part of a vocabulary that C's own operators spell. It follows the definition of `vec`. */
#ifndef WEFT_CPU_VECTOR_OPERATORS_H
#define WEFT_CPU_VECTOR_OPERATORS_H

#include "cpu/vector/real.h"

INLINE vec vec_add(vec x, vec y) {
    return x + y;
}
INLINE vec vec_sub(vec x, vec y) {
    return x - y;
}
INLINE vec vec_mul(vec x, vec y) {
    return x * y;
}
INLINE vec vec_div(vec x, vec y) {
    return x / y;
}

#endif
