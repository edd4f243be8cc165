/* An engine is one ISA's routines for one accumulator type, with what is known of them here. */
#ifndef WEFT_CPU_ENGINE_H
#define WEFT_CPU_ENGINE_H

#include "cpu/isa.h"

typedef struct engine {
    const char *isa_name;
    const isa_routines *routines;
    /* Those of an ISA with vectors half as long, whose outer gives the same bits, or its own. */
    const isa_routines *half_routines;
    const char *unavailable; /* why it cannot run here, or NULL; the rest is set only if it can */
    isa_geometry geometry;
    int64_t element_size;
    int64_t panel; /* columns in the outer kernel's main tile */
    /* Whether no better engine can stand in for it: ordinarily, and under `reproducible`. */
    bool is_best[2];
    bool is_portable;
} engine;

enum { MAX_ENGINES = 16 };

/* Lists the engines, best first, and returns how many. It runs once, when the CPU device opens. */
int32_t find_engines(const engine **list);

const engine *best_engine(weft_type accumulator);
const engine *best_fused_engine(weft_type accumulator);

/* Why the ISA of this name cannot run here, or NULL. */
const char *isa_unavailable(const char *name);

#endif
