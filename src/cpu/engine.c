#include "cpu/engine.h"

#include "core/types.h"

#include <stdlib.h>
#include <strings.h>

static engine engines[MAX_ENGINES];
static int32_t engine_count;
/* Why each of vector_isas cannot run. Asking the CPU is slow in a virtual machine. */
static const char *obstacles[MAX_VECTOR_ISAS];

/* WEFT_MAX_ISA rules out the ISAs listed before the one that it names. A name from another
 * architecture, or a later release, rules out none. */
static bool is_above_limit(const isa *candidate) {
    const char *limit = getenv("WEFT_MAX_ISA");
    if (!limit)
        return false;
    while ((++candidate)->name)
        if (strcasecmp(candidate->name, limit) == 0)
            return true;
    return strcasecmp(limit, generic_isas[0].name) == 0;
}

static const engine *first_usable(weft_type type, bool must_fuse) {
    for (int32_t i = 0; i < engine_count; i++) {
        const engine *e = &engines[i];
        if (!e->unavailable && e->routines->type == type && (e->routines->fused || !must_fuse))
            return e;
    }
    return NULL;
}

static void offer_as_half(const engine *half) {
    for (engine *e = engines; e < half; e++)
        if (!half->is_portable && e->routines->type == half->routines->type &&
            e->geometry.lanes == 2 * half->geometry.lanes)
            e->half_routines = half->routines;
}

static void add_isa(const isa *added, bool is_portable, const char *unavailable) {
    for (int32_t type = 0; type < ACCUMULATOR_TYPES && engine_count < MAX_ENGINES; type++) {
        const isa_routines *routines = added->routines[type];
        if (!routines)
            continue;
        engine *e = &engines[engine_count];
        *e = (engine){.isa_name = added->name,
                      .routines = routines,
                      .half_routines = routines,
                      .is_portable = is_portable,
                      .unavailable = unavailable};
        if (!unavailable) {
            e->geometry = routines->geometry();
            e->element_size = type_size(routines->type);
            e->panel = (int64_t)e->geometry.outer.unit * e->geometry.outer.width;
            e->is_best[false] = !first_usable(routines->type, false);
            e->is_best[true] = !first_usable(routines->type, true);
            offer_as_half(e);
        }
        engine_count++;
    }
}

int32_t find_engines(const engine **list) {
    engine_count = 0; /* a child that was forked halfway through starts again */
    for (int32_t i = 0; vector_isas[i].name; i++) {
        const isa *each = &vector_isas[i];
        const char *missing = each->missing ? each->missing() : NULL;
        obstacles[i] = !missing && is_above_limit(each) ? "WEFT_MAX_ISA rules it out" : missing;
        add_isa(each, false, obstacles[i]);
    }
    for (const isa *each = generic_isas; each->name; each++)
        add_isa(each, true, NULL);
    *list = engines;
    return engine_count;
}

const engine *best_engine(weft_type accumulator) {
    return first_usable(accumulator, false);
}

const engine *best_fused_engine(weft_type accumulator) {
    return first_usable(accumulator, true);
}

const char *isa_unavailable(const char *name) {
    for (int32_t i = 0; vector_isas[i].name; i++)
        if (strcmp(vector_isas[i].name, name) == 0)
            return obstacles[i];
    return NULL;
}
