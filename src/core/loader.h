/* Finds a back end's library. */
#ifndef WEFT_CORE_LOADER_H
#define WEFT_CORE_LOADER_H

#include "core/backend.h"

/* Loads libweft_NAME.so for good, since drivers do not survive being unloaded. */
weft_status load_backend(const char *name, const backend **result);

#endif
