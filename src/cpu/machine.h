/* Facts about the CPU that blocking and threading rest on. */
#ifndef WEFT_CPU_MACHINE_H
#define WEFT_CPU_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_THREADS = 512, LARGEST_L2 = 4 * 1024 * 1024, HUGE_PAGE = 2 * 1024 * 1024 };

typedef struct machine {
    int64_t l1, l2;         /* bytes of data cache that one core has to itself */
    int64_t l3;             /* of the last cache, whole; 0 if there is no third */
    int32_t threads;        /* the default count */
    int32_t prefetch_burst; /* lines that can be prefetched at once without stalling the core */
    bool is_amd;
    /* Whether L3 feeds the FMAs with ease, as AMD's did until Zen 5 doubled their rate. */
    bool l3_keeps_pace;
    /* Whether memory is read fastest in a few long streams side by side, as on Zen. On a Xeon,
     * short neighbouring ones are up to a fifth faster. */
    bool follows_long_streams;
} machine;

/* Filled by probe_machine, which runs once, when the CPU device opens. */
extern machine this_machine;

void probe_machine(void);
void describe_machine(const char *isa_name, char *text, size_t capacity);

#endif
