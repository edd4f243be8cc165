/* A block of one matrix of the output. */
#ifndef WEFT_CPU_REGION_H
#define WEFT_CPU_REGION_H

#include <stdint.h>

typedef struct region {
    int64_t batch, row, column, rows, columns;
} region;

#endif
