/* The epilogue as a list of instructions for kernels/epilogue.clh. */
#ifndef WEFT_XE_CHAIN_H
#define WEFT_XE_CHAIN_H

#include "xe/device.h"
#include "xe/kernels/arguments.h"

/* The ops before a gate appear once for each half. */
enum { CHAIN_PAGES = (2 * WEFT_MAX_OPS + INSTRUCTIONS_PER_PAGE) / INSTRUCTIONS_PER_PAGE };

typedef struct chain {
    int32_t length;
    cl_mem buffers[OP_BUFFERS];
    instruction_page pages[CHAIN_PAGES];
} chain;

/* A value in the type that the problem's ops work in. */
uint64_t bits_of_value(const problem *p, double value);

/* Also checks the ops' tensors against their buffers. */
weft_status compile_chain(const problem *p, chain *result);
/* Writes the instructions to the start of the workspace. */
weft_status upload_chain(const submission *work, const chain *ops, cl_mem workspace);

#endif
