#ifndef WEFT_TESTS_COUNT_OF_H
#define WEFT_TESTS_COUNT_OF_H

#include <stdint.h>

#define COUNT_OF(array) ((int32_t)(sizeof(array) / sizeof((array)[0])))

#endif
