#include "core/loader.h"

#include "core/arithmetic.h"
#include "core/error.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The folder of the file that holds this code: libweft.so, or the program that linked libweft.a. */
static char *own_folder(void) {
    Dl_info self;
    char *path = NULL;
    if (dladdr(&cpu_backend, &self) && self.dli_fname && strchr(self.dli_fname, '/'))
        path = realpath(self.dli_fname, NULL);
    if (!path)
        path = realpath("/proc/self/exe", NULL);
    if (path)
        *strrchr(path, '/') = '\0';
    return path;
}

/* A library beside weft belongs to the same build, so it goes before the loader's search path. */
static void *open_library(const char *file) {
    static const char *const places[] = {"%s/%s", "%s/../lib/%s"};
    char path[PATH_MAX];
    char *folder = own_folder();
    bool found = false;
    for (int32_t i = 0; folder && !found && i < COUNT_OF(places); i++)
        found = snprintf(path, sizeof path, places[i], folder, file) < PATH_MAX &&
                access(path, F_OK) == 0;
    free(folder);
    return dlopen(found ? path : file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
}

weft_status load_backend(const char *name, const backend **result) {
    char file[64];
    snprintf(file, sizeof file, "libweft_%s.so", name);
    void *library = open_library(file);
    if (!library)
        return fail(WEFT_NO_DEVICE, "the %s back end is not installed or does not load (%s)", name,
                    dlerror());
    *result = dlsym(library, "weft_backend");
    dlclose(library);
    if (!*result || (*result)->interface != BACKEND_INTERFACE)
        return fail(WEFT_NO_DEVICE, "%s is from another version of weft than %s", file,
                    WEFT_VERSION);
    return WEFT_OK;
}
