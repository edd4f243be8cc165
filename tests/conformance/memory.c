#include "memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "report.h"

/* Enough to cover counters and first tiles without paying for a large upload in every case. */
enum { DIRTY_BYTES = 1 << 20 };

const target host = {.name = "cpu", .is_cpu = true, .has_addresses = true};

void *host_allocate(int64_t count, size_t size) {
    void *memory = calloc(count ? (size_t)count : 1, size);
    if (!memory)
        give_up("out of host memory");
    return memory;
}

static void map_between_guards(buffer *b, size_t bytes, bool ends_at_guard) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), usable = (bytes + page - 1) / page * page;
    b->mapping_size = usable + 2 * page;
    b->mapping = mmap(NULL, b->mapping_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (b->mapping == MAP_FAILED)
        give_up("cannot map host memory");
    char *start = (char *)b->mapping + page;
    if (usable && mprotect(start, usable, PROT_READ | PROT_WRITE))
        give_up("cannot map host memory");
    b->data = ends_at_guard ? start + usable - bytes : start;
}

buffer buffer_create(const target *device, size_t bytes, bool ends_at_guard) {
    buffer b = {.device = device};
    if (device->is_cpu)
        map_between_guards(&b, bytes, ends_at_guard);
    else if (weft_device_alloc(device->handle, bytes ? bytes : 1, &b.data))
        give_up(weft_last_error());
    return b;
}

buffer buffer_create_dirty(const target *device, size_t bytes, bool ends_at_guard) {
    static unsigned char dirt[DIRTY_BYTES];
    if (!dirt[0])
        memset(dirt, 0xFF, sizeof dirt); /* NaN in every type */
    const buffer b = buffer_create(device, bytes, ends_at_guard);
    buffer_write(&b, dirt, bytes < sizeof dirt ? bytes : sizeof dirt);
    return b;
}

void buffer_write(const buffer *to, const void *from, size_t bytes) {
    if (bytes && weft_device_upload(to->device->handle, to->data, from, bytes, NULL))
        give_up(weft_last_error());
}

void buffer_read(void *to, const buffer *from, size_t bytes) {
    if (bytes && weft_device_download(from->device->handle, to, from->data, bytes, NULL))
        give_up(weft_last_error());
}

void buffer_free(buffer *b) {
    if (b->mapping)
        munmap(b->mapping, b->mapping_size);
    else if (b->data)
        weft_device_free(b->device->handle, b->data);
    *b = (buffer){0};
}
