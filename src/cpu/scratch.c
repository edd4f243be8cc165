#include "cpu/scratch.h"

#include "core/arithmetic.h"
#include "cpu/cache_line.h"
#include "cpu/machine.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

typedef struct buffer {
    size_t capacity;
    _Alignas(CACHE_LINE) char memory[];
} buffer;

enum { KEPT_BUFFERS = 16, SMALL_STEP = 32 * 1024 };

static _Atomic(buffer *) kept[KEPT_BUFFERS];

/* L2 is indexed by physical address: a block on scattered small pages crowds some of its sets and
 * evicts itself, while one on a huge page fills them evenly. */
static buffer *allocate(size_t bytes) {
    const int64_t needed = (int64_t)(sizeof(buffer) + bytes);
    const bool huge = needed > (int64_t)4 * SMALL_STEP;
    const size_t size = (size_t)round_up(needed, huge ? HUGE_PAGE : SMALL_STEP);
    buffer *fresh = aligned_alloc(huge ? HUGE_PAGE : CACHE_LINE, size);
    if (!fresh)
        return NULL;
    if (huge)
        madvise(fresh, size, MADV_HUGEPAGE);
    fresh->capacity = size - sizeof(buffer);
    return fresh;
}

void *take_scratch(size_t bytes) {
    buffer *found = NULL;
    for (int i = 0; !found && i < KEPT_BUFFERS; i++)
        if (atomic_load_explicit(&kept[i], memory_order_relaxed))
            found = atomic_exchange(&kept[i], NULL);
    if (!found || found->capacity < bytes) {
        free(found);
        found = allocate(bytes);
    }
    return found ? found->memory : NULL;
}

void return_scratch(void *memory) {
    buffer *used = (buffer *)((char *)memory - offsetof(buffer, memory));
    for (int i = 0; i < KEPT_BUFFERS; i++) {
        buffer *vacant = NULL;
        if (atomic_compare_exchange_strong(&kept[i], &vacant, used))
            return;
    }
    free(used);
}

__attribute__((destructor)) static void free_kept_buffers(void) {
    for (int i = 0; i < KEPT_BUFFERS; i++)
        free(atomic_exchange(&kept[i], NULL));
}
