/* AMX's instructions. They are macros because a tile's number is part of the instruction. */
#ifndef WEFT_CPU_X86_AMX_TILES_H
#define WEFT_CPU_X86_AMX_TILES_H

#include <stdint.h>

typedef struct tile_config {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
} tile_config;

#define TILES_CONFIGURE(config) __asm__ volatile("ldtilecfg %0" : : "m"(config))
#define TILES_RELEASE() __asm__ volatile("tilerelease")
#define TILE_ZERO(tile) __asm__ volatile("tilezero %%tmm" #tile : :)

/* NOLINTBEGIN(bugprone-macro-parentheses): an instruction must be a bare literal */
#define TILE_MOVE(instruction, address, stride)                                                    \
    __asm__ volatile(instruction : : "r"(address), "r"((int64_t)(stride)) : "memory")
/* NOLINTEND(bugprone-macro-parentheses) */
#define TILE_LOAD(tile, from, stride) TILE_MOVE("tileloadd (%0,%1,1), %%tmm" #tile, from, stride)
/* For data that is read once, and should not push the rest out of L1. */
#define TILE_STREAM(tile, from, stride)                                                            \
    TILE_MOVE("tileloaddt1 (%0,%1,1), %%tmm" #tile, from, stride)
#define TILE_STORE(tile, to, stride) TILE_MOVE("tilestored %%tmm" #tile ", (%0,%1,1)", to, stride)

/* `kind` is bf16ps, bssd or busd. */
#define TILE_DOT(kind, sums, a, b)                                                                 \
    __asm__ volatile("tdp" #kind " %%tmm" #b ", %%tmm" #a ", %%tmm" #sums : :)

#endif
