/* The parts of the AMX kernel for bf16, for kernels that differ from it only in where b's panels
 * (narrow/panels.h) come from. Its stage_a is stage_lines. */
#ifndef WEFT_CPU_X86_AMX_H
#define WEFT_CPU_X86_AMX_H

#include "cpu/narrow/kernel.h"

/* Asks the operating system for the tiles. NULL if they may be used. */
const char *amx_refusal(void);
/* All of the shape but b_bytes and b_cycles, for a bf16 a. It may refuse. */
const char *amx_bf16_shape(const problem *p, narrow_shape *shape);
void amx_enter(const narrow_shape *shape);
void amx_leave(void);
void amx_multiply_bf16(const strip_product *product);

#endif
