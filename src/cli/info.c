#include "commands.h"
#include "message.h"

static void print_kernels(const weft_device *device) {
    const int32_t count = weft_kernel_count(device);
    for (int32_t i = 0; i < count; i++) {
        const char *obstacle = weft_kernel_unavailable(device, i);
        if (obstacle)
            printf("  %-24s unavailable: %s\n", weft_kernel_name(device, i), obstacle);
        else
            printf("  %s\n", weft_kernel_name(device, i));
    }
}

static weft_status print_device(const char *name) {
    weft_device *device;
    const weft_status status = weft_device_open(name, &device);
    if (status != WEFT_OK)
        return status;
    printf("\n%s: %s\n", name, weft_device_description(device));
    print_kernels(device);
    weft_device_close(device);
    return WEFT_OK;
}

static void print_back_end(const char *back_end) {
    if (print_device(back_end) != WEFT_OK) {
        printf("\n%s: unavailable: %s\n", back_end, library_error());
        return;
    }
    char name[32];
    int index = 1;
    do
        snprintf(name, sizeof name, "%s:%d", back_end, index++);
    while (print_device(name) == WEFT_OK);
}

bool run_info(const arguments *given) {
    printf("weft %s\ndefault threads: %d\n", weft_version(), weft_default_threads());
    if (!succeeded(print_device(given->device ? given->device : "cpu")))
        return false;
    if (!given->device) {
        print_back_end("cuda");
        print_back_end("xe");
    }
    if (!given->device || strncmp(given->device, "xe", 2) == 0)
        puts("\nThe Xe DPAS kernels are compiled and modelled but have not run on Xe hardware.\n"
             "To run the conformance suite on a card, in weft's source folder: make test-xe");
    return true;
}
