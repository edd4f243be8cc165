#include "library.h"

#include <dlfcn.h>
#include <string.h>

static void *handle;
static char **given_options;

void library_open(const char *path, char **options) {
    /* Global, because MKL's layers find each other's symbols that way. */
    handle = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    if (!handle)
        fail("%s", dlerror());
    given_options = options;
}

const char *library_option(const char *name) {
    const size_t length = strlen(name);
    for (char **option = given_options; *option; option++) {
        if (strncmp(*option, name, length) != 0)
            continue;
        const char *rest = *option + length;
        if (*rest == '\0' || *rest == '=')
            return rest + (*rest == '=');
    }
    return NULL;
}

bool library_find(const char *symbol, void *function) {
    void *address = dlsym(handle, symbol);
    if (address)
        memcpy(function, (const void *)&address, sizeof address);
    return address != NULL;
}

void library_require(const char *symbol, void *function) {
    if (!library_find(symbol, function))
        fail("the library has no %s", symbol);
}
