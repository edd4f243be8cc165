/* The targets of the linker's --wrap options: they count requests, and refuse some on demand. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "fixtures.h"

supply memory_supply, thread_supply;
atomic_int live_blocks;

void refuse_requests(supply *s, int first, int end) {
    s->requests = 0;
    s->first_refused = first;
    s->end_refused = end;
}

static bool refuses(supply *s) {
    const int request = s->requests++;
    const bool refused = request >= s->first_refused && request < s->end_refused;
    if (refused)
        errno = ENOMEM;
    return refused;
}

static void *counted(void *block) {
    live_blocks += block != NULL;
    return block;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker dictates these names */
#define WRAPPED(function) __typeof__(function) __real_##function, __wrap_##function

WRAPPED(malloc);
void *__wrap_malloc(size_t size) {
    return refuses(&memory_supply) ? NULL : counted(__real_malloc(size));
}

WRAPPED(calloc);
void *__wrap_calloc(size_t count, size_t size) {
    return refuses(&memory_supply) ? NULL : counted(__real_calloc(count, size));
}

WRAPPED(realloc);
void *__wrap_realloc(void *old, size_t size) {
    void *block = refuses(&memory_supply) ? NULL : __real_realloc(old, size);
    return old ? block : counted(block);
}

WRAPPED(aligned_alloc);
void *__wrap_aligned_alloc(size_t alignment, size_t size) {
    return refuses(&memory_supply) ? NULL : counted(__real_aligned_alloc(alignment, size));
}

WRAPPED(posix_memalign);
int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
    const int error =
        refuses(&memory_supply) ? ENOMEM : __real_posix_memalign(memory, alignment, size);
    live_blocks += !error;
    return error;
}

WRAPPED(free);
void __wrap_free(void *block) {
    live_blocks -= block != NULL;
    __real_free(block);
}

WRAPPED(pthread_atfork);
int __wrap_pthread_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    return refuses(&memory_supply) ? ENOMEM : __real_pthread_atfork(before, in_parent, in_child);
}

WRAPPED(mmap);
void *__wrap_mmap(void *at, size_t size, int protection, int flags, int file, off_t offset) {
    return refuses(&memory_supply) ? MAP_FAILED
                                   : __real_mmap(at, size, protection, flags, file, offset);
}

WRAPPED(pthread_create);
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *argument) {
    return refuses(&thread_supply) ? EAGAIN
                                   : __real_pthread_create(thread, attributes, start, argument);
}
/* NOLINTEND(bugprone-reserved-identifier) */
