/* Loops that find the device's limits. Each ends in a store that the compiler cannot rule out. */
#define STRIP 8
#include "strips.clh"

#ifdef USES_DPAS
#include "dpas_input.clh"

WEFT_XE_KERNEL void spin(uint first_group, long rounds, global uint *memory) {
    WEFT_XE_BEGIN(xe, 0);
    const ushort8 a = get_local_id(0) + 0x3C00;
    const uint8 b = get_local_id(0) + 0x3C003C00;
    dpas_sums chains[MEASURE_CHAINS];
    for (int i = 0; i < MEASURE_CHAINS; i++)
        chains[i] = i;
    for (int round = 0; round < (int)rounds; round++) {
        WEFT_XE_UNROLL
        for (int i = 0; i < MEASURE_CHAINS; i++)
            chains[i] = dpas(xe, a, b, chains[i]);
    }
    for (int i = 0; i < MEASURE_CHAINS; i++)
        if (all(chains[i] == 1))
            *memory = i;
}
#else
kernel void spin(uint first_group, long rounds, global uint *memory) {
    const sum factor = get_local_id(0) & 1;
    sums chains[MEASURE_CHAINS];
    UNROLL
    for (int i = 0; i < MEASURE_CHAINS; i++)
        chains[i] = (sums)(0, 1, 2, 3, 4, 5, 6, 7) + STRIP * i;
    for (int round = 0; round < (int)rounds; round++) {
        UNROLL
        for (int i = 0; i < MEASURE_CHAINS; i++)
#ifdef ACCUMULATOR_S32
            chains[i] = chains[i] * chains[i] + factor;
#else
            chains[i] = fma(chains[i], factor, factor);
#endif
    }
    UNROLL
    for (int i = 0; i < MEASURE_CHAINS; i++)
        if (all(chains[i] == 2))
            *memory = i;
}

/* A work-group reads MEASURE_CHAINS adjacent vectors for each of its items. */
kernel void stream(uint first_group, global uint4 *memory) {
    const long first =
        (first_group + get_group_id(0)) * MEASURE_GROUP * MEASURE_CHAINS + get_local_id(0);
    uint4 total = 0;
    UNROLL
    for (int i = 0; i < MEASURE_CHAINS; i++)
        total += memory[first + i * MEASURE_GROUP];
    if (all(total == 1))
        *memory = 0;
}
#endif
