/* stage_lines (narrow/lines.h) in wider vectors. */
#ifndef WEFT_CPU_X86_STAGING_H
#define WEFT_CPU_X86_STAGING_H

#include "cpu/narrow/kernel.h"

void avx2_stage_lines(const input_block *strip, char *to);
void avx512_stage_lines(const input_block *strip, char *to);

#endif
