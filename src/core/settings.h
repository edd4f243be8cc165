/* What the caller and the environment ask for. */
#ifndef WEFT_CORE_SETTINGS_H
#define WEFT_CORE_SETTINGS_H

#include <stdbool.h>
#include <weft/weft.h>

typedef struct environment {
    bool verbose, reproducible;
} environment;

/* Read once, at the first call. */
environment environment_settings(void);

/* Copies a struct that begins with its size, as built against an older or newer header, into
 * today's. NULL gives all defaults. */
weft_status read_sized(const char *name, const void *given, void *current, size_t current_size);

#endif
