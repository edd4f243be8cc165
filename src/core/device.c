#include "core/device.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/loader.h"
#include "core/memo.h"

#include <ctype.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static const char *const loadable_backends[] = {"cuda", "xe"};

static weft_device cpu = {.backend = &cpu_backend, .fail = fail};
static atomic_bool cpu_is_open; /* spares small products the call to pthread_once */

static void open_cpu(void) {
    cpu_backend.open(&cpu, 0);
    atomic_store_explicit(&cpu_is_open, true, memory_order_release);
}

weft_device *device_or_cpu(const weft_device *device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (device)
        return (weft_device *)device;
    if (!atomic_load_explicit(&cpu_is_open, memory_order_acquire))
        pthread_once(&once, open_cpu);
    return &cpu;
}

/* The index in "BACKEND" or "BACKEND:INDEX", or -1 if the name is neither. */
static int32_t index_in(const char *name, const char *backend_name) {
    const size_t length = strlen(backend_name);
    if (strncmp(name, backend_name, length) != 0)
        return -1;
    if (name[length] == '\0')
        return 0;
    if (name[length] != ':' || !isdigit((unsigned char)name[length + 1]))
        return -1;
    char *end;
    const long index = strtol(name + length + 1, &end, 10);
    return *end || index > INT32_MAX ? -1 : (int32_t)index;
}

/* The stream names the device if there is one, and otherwise the index does. */
static weft_status open_loadable(const char *backend_name, int32_t index, void *stream,
                                 weft_device **result) {
    const backend *table;
    RETURN_IF_FAILED(load_backend(backend_name, &table));
    if (stream && !table->adopt)
        return fail(WEFT_UNSUPPORTED, "%s adopts no streams: open it, and set options.stream",
                    backend_name);
    weft_device *device = calloc(1, sizeof *device);
    if (!device)
        return fail(WEFT_NO_MEMORY, "there is no memory for the device");
    device->backend = table;
    device->fail = fail;
    const weft_status status = stream ? table->adopt(device, stream) : table->open(device, index);
    if (status != WEFT_OK) {
        free(device);
        return status;
    }
    device->recent_offers = create_memo();
    *result = device;
    return WEFT_OK;
}

static weft_status open_device(const char *name, weft_device **device) {
    if (device)
        *device = NULL;
    if (!name || !device)
        return fail(WEFT_INVALID, "%s is a null pointer", name ? "device" : "name");
    if (index_in(name, "cpu") == 0) {
        *device = device_or_cpu(NULL);
        return WEFT_OK;
    }
    for (int32_t i = 0; i < COUNT_OF(loadable_backends); i++) {
        const int32_t index = index_in(name, loadable_backends[i]);
        if (index >= 0)
            return open_loadable(loadable_backends[i], index, NULL, device);
    }
    return fail(WEFT_INVALID, "\"%s\" is not a device: try cpu, cuda, cuda:1 or xe", name);
}

weft_status weft_device_open(const char *name, weft_device **device) {
    return result_of("device_open", open_device(name, device));
}

static weft_status adopt_device(const char *name, void *stream, weft_device **device) {
    if (!device)
        return fail(WEFT_INVALID, "device is a null pointer");
    *device = NULL;
    if (!name || !stream)
        return fail(WEFT_INVALID, "%s is a null pointer", name ? "stream" : "name");
    for (int32_t i = 0; i < COUNT_OF(loadable_backends); i++)
        if (strcmp(name, loadable_backends[i]) == 0)
            return open_loadable(name, 0, stream, device);
    return fail(WEFT_INVALID, "\"%s\" is not a back end with streams: try xe", name);
}

weft_status weft_device_adopt(const char *name, void *stream, weft_device **device) {
    return result_of("device_adopt", adopt_device(name, stream, device));
}

void weft_device_close(weft_device *device) {
    if (!device || device == &cpu)
        return;
    device->backend->close(device);
    free(device->recent_offers);
    free(device);
}

const char *weft_device_description(const weft_device *device) {
    return device_or_cpu(device)->description;
}

weft_status weft_device_alloc(weft_device *device, size_t bytes, void **memory) {
    if (!memory)
        return fail(WEFT_INVALID, "device_alloc: memory is a null pointer");
    *memory = NULL;
    device = device_or_cpu(device);
    return bytes ? result_of("device_alloc", device->backend->alloc(device, bytes, memory))
                 : WEFT_OK;
}

void weft_device_free(weft_device *device, void *memory) {
    device = device_or_cpu(device);
    if (memory)
        device->backend->free(device, memory);
}

static weft_status check_copy(const void *memory, const void *host) {
    if (!memory || !host)
        return fail(WEFT_INVALID, "%s is a null pointer", memory ? "host" : "memory");
    return WEFT_OK;
}

weft_status weft_device_upload(weft_device *device, void *memory, const void *host, size_t bytes,
                               void *stream) {
    if (bytes == 0)
        return WEFT_OK;
    device = device_or_cpu(device);
    RETURN_IF_FAILED(result_of("device_upload", check_copy(memory, host)));
    return result_of("device_upload", device->backend->upload(device, memory, host, bytes, stream));
}

weft_status weft_device_download(weft_device *device, void *host, const void *memory, size_t bytes,
                                 void *stream) {
    if (bytes == 0)
        return WEFT_OK;
    device = device_or_cpu(device);
    RETURN_IF_FAILED(result_of("device_download", check_copy(memory, host)));
    return result_of("device_download",
                     device->backend->download(device, host, memory, bytes, stream));
}

weft_status weft_device_synchronize(weft_device *device, void *stream) {
    device = device_or_cpu(device);
    return result_of("device_synchronize", device->backend->synchronize(device, stream));
}

int32_t weft_kernel_count(const weft_device *device) {
    return device_or_cpu(device)->kernel_count;
}

const char *weft_kernel_name(const weft_device *device, int32_t index) {
    device = device_or_cpu(device);
    return index >= 0 && index < device->kernel_count ? device->kernels[index]->name : NULL;
}

const char *weft_kernel_unavailable(const weft_device *device, int32_t index) {
    return weft_kernel_name(device, index) ? device_or_cpu(device)->unavailable[index]
                                           : "there is no such kernel";
}
