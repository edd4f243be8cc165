#include "core/settings.h"

#include "core/error.h"

#include <stdatomic.h>
#include <stdlib.h>

static bool is_switched_on(const char *variable) {
    const char *value = getenv(variable);
    return value && *value && strcmp(value, "0") != 0;
}

environment environment_settings(void) {
    enum { KNOWN = 1, VERBOSE = 2, REPRODUCIBLE = 4 };
    static atomic_int cached; /* threads that race to fill it store the same value */
    int bits = atomic_load_explicit(&cached, memory_order_relaxed);
    if (!bits) {
        bits = KNOWN | (is_switched_on("WEFT_VERBOSE") ? VERBOSE : 0) |
               (is_switched_on("WEFT_REPRODUCIBLE") ? REPRODUCIBLE : 0);
        atomic_store_explicit(&cached, bits, memory_order_relaxed);
    }
    return (environment){.verbose = bits & VERBOSE, .reproducible = bits & REPRODUCIBLE};
}

weft_status read_sized(const char *name, const void *given, void *current, size_t current_size) {
    enum { LARGEST_PLAUSIBLE_SIZE = 4096 };
    const size_t size = given ? *(const size_t *)given : 0;
    if (given && size == current_size) {
        memcpy(current, given, size);
        return WEFT_OK;
    }
    if (given && (size < sizeof size || size > LARGEST_PLAUSIBLE_SIZE))
        return fail(WEFT_INVALID, "%s.size is %zu: set it to the size of the struct", name, size);
    for (size_t byte = current_size; byte < size; byte++)
        if (((const char *)given)[byte])
            return fail(WEFT_UNSUPPORTED, "%s sets a field that is newer than weft %s", name,
                        WEFT_VERSION);
    memset(current, 0, current_size);
    if (given)
        memcpy(current, given, size < current_size ? size : current_size);
    *(size_t *)current = current_size;
    return WEFT_OK;
}
