#include "xe/opencl.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

opencl_functions cl;

static char failure[256];

static void *find(void *library, const char *name) {
    void *function = dlsym(library, name);
    if (!function)
        snprintf(failure, sizeof failure, "the OpenCL loader lacks %s", name);
    return function;
}

/* The loader stays open for good, since drivers do not survive being unloaded. */
static void load(void) {
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        snprintf(failure, sizeof failure, "the OpenCL loader is not installed (%s)", dlerror());
        return;
    }
#define OPENCL_FIND(name) cl.name = (__typeof__(cl.name))find(library, "cl" #name);
    OPENCL_FUNCTIONS(OPENCL_FIND)
}

const char *load_opencl(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return failure[0] ? failure : NULL;
}
