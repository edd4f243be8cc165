#include "xe/hardware.h"

#include "core/arithmetic.h"
#include "core/error.h"

#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/xe.h>

enum {
    MOST_PLATFORMS = 16,
    MOST_DEVICES = 64,
    NAME_CAPACITY = 96,
    LIST_CAPACITY = 16,
    INTEL = 0x8086
};

/* The model stands in for an Arc B580, so that it meets the tiles and splits that a card would. */
enum { MODELLED_CORES = 20, MODELLED_MEGAHERTZ = 2670 };

static bool model_is_wanted(void) {
    const char *value = getenv("WEFT_XE_MODEL");
    return value && *value && strcmp(value, "0") != 0;
}

/* Any property that is an integer of up to 64 bits, or 0 if the driver does not know it. */
static int64_t property(cl_device_id id, cl_device_info name) {
    union {
        cl_uint narrow;
        cl_ulong wide;
    } value = {.wide = 0};
    size_t size = 0;
    cl.GetDeviceInfo(id, name, sizeof value, &value, &size);
    return size == sizeof value.narrow ? value.narrow : (int64_t)value.wide;
}

/* 0 if the driver does not say. */
static int64_t smallest_sub_group(cl_device_id id) {
    size_t sizes[LIST_CAPACITY] = {0}, bytes = 0;
    if (cl.GetDeviceInfo(id, CL_DEVICE_SUB_GROUP_SIZES_INTEL, sizeof sizes, sizes, &bytes) !=
        CL_SUCCESS)
        return 0;
    size_t least = sizes[0];
    for (size_t i = 1; i < bytes / sizeof *sizes; i++)
        least = sizes[i] < least ? sizes[i] : least;
    return (int64_t)least;
}

typedef struct extensions {
    bool dpas, f64;
} extensions;

static weft_status read_extensions(weft_device *device, cl_device_id id, extensions *found) {
    *found = (extensions){0};
    size_t size = 0;
    cl_int error = cl.GetDeviceInfo(id, CL_DEVICE_EXTENSIONS, 0, NULL, &size);
    char *list = calloc(size + 1, 1), *rest = NULL;
    if (list && !error)
        error = cl.GetDeviceInfo(id, CL_DEVICE_EXTENSIONS, size, list, NULL);
    if (!list || error == CL_OUT_OF_HOST_MEMORY || error == CL_OUT_OF_RESOURCES) {
        free(list);
        return device->fail(WEFT_NO_MEMORY, "there is no memory to list a device's extensions");
    }
    bool blocks = false, matrices = false;
    for (char *word = strtok_r(list, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        blocks |= strcmp(word, "cl_intel_subgroup_2d_block_io") == 0;
        matrices |= strcmp(word, "cl_intel_subgroup_matrix_multiply_accumulate") == 0;
        found->f64 |= strcmp(word, "cl_khr_fp64") == 0;
    }
    free(list);
    /* The functions that weft calls are defined only where no sub-group is smaller than theirs. */
    found->dpas = blocks && matrices && smallest_sub_group(id) == WEFT_XE_LANES;
    return WEFT_OK;
}

static bool is_gpu(cl_device_id id) {
    return property(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
}

/* "DEVICE (PLATFORM)" */
static void full_name(cl_device_id id, char *text, size_t capacity) {
    char device[DESCRIPTION_CAPACITY] = "", platform[DESCRIPTION_CAPACITY] = "";
    cl_platform_id platform_id = NULL;
    cl.GetDeviceInfo(id, CL_DEVICE_NAME, sizeof device, device, NULL);
    cl.GetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform_id, NULL);
    cl.GetPlatformInfo(platform_id, CL_PLATFORM_NAME, sizeof platform, platform, NULL);
    snprintf(text, capacity, "%.60s (%.32s)", device, platform);
}

enum { RANKS = 4, NOT_ADMITTED = RANKS };

static int32_t rank_of(cl_device_id id, extensions has, const char *wanted) {
    char name[NAME_CAPACITY];
    full_name(id, name, sizeof name);
    if (wanted ? !strcasestr(name, wanted) : !is_gpu(id) && !model_is_wanted())
        return NOT_ADMITTED;
    if (!is_gpu(id))
        return model_is_wanted() ? 0 : 3;
    if (has.dpas)
        return 1;
    return property(id, CL_DEVICE_HOST_UNIFIED_MEMORY) ? 3 : 2; /* cards before integrated GPUs */
}

static int32_t list_devices(cl_device_id ids[MOST_DEVICES]) {
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    if (cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    int32_t count = 0;
    for (int32_t i = 0; i < min_i64(platform_count, MOST_PLATFORMS) && count < MOST_DEVICES; i++) {
        cl_uint more = 0;
        if (cl.GetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MOST_DEVICES - count, ids + count,
                            &more) == CL_SUCCESS)
            count = (int32_t)min_i64(count + more, MOST_DEVICES);
    }
    return count;
}

weft_status find_device(weft_device *device, int32_t index, cl_device_id *found) {
    const char *wanted = getenv("WEFT_XE_DEVICE");
    wanted = wanted && *wanted ? wanted : NULL;
    cl_device_id ids[MOST_DEVICES];
    const int32_t count = list_devices(ids);
    int32_t ranks[MOST_DEVICES], admitted = 0;
    for (int32_t i = 0; i < count; i++) {
        extensions has;
        RETURN_IF_FAILED(read_extensions(device, ids[i], &has));
        ranks[i] = rank_of(ids[i], has, wanted);
    }
    for (int32_t rank = 0; rank < RANKS; rank++) {
        for (int32_t i = 0; i < count; i++) {
            if (ranks[i] == rank && admitted++ == index) {
                *found = ids[i];
                return WEFT_OK;
            }
        }
    }
    if (admitted)
        return device->fail(WEFT_NO_DEVICE, "there is no xe:%d: the last is xe:%d", index,
                            admitted - 1);
    if (count == 0)
        return device->fail(WEFT_NO_DEVICE, "OpenCL has no devices: a driver is missing");
    char name[NAME_CAPACITY];
    full_name(ids[0], name, sizeof name);
    if (wanted)
        return device->fail(WEFT_NO_DEVICE,
                            "no OpenCL device has \"%s\" (WEFT_XE_DEVICE) in its name; one is %s",
                            wanted, name);
    return device->fail(WEFT_NO_DEVICE,
                        "OpenCL has no GPU; to use %s, set WEFT_XE_DEVICE to a part of that name",
                        name);
}

/* weft's work-groups have one dimension, which has a limit of its own. */
static int64_t largest_group(cl_device_id id) {
    size_t sides[LIST_CAPACITY] = {0};
    cl.GetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sides, sides, NULL);
    return min_i64(property(id, CL_DEVICE_MAX_WORK_GROUP_SIZE), (int64_t)sides[0]);
}

weft_status examine_device(weft_device *device, cl_device_id id, hardware *found) {
    enum { VECTOR_ENGINES_PER_CORE = 8, UNKNOWN_MEGAHERTZ = 1000 };
    extensions has;
    RETURN_IF_FAILED(read_extensions(device, id, &has));
    hardware chip = {.id = id,
                     .dpas = model_is_wanted() ? MODELLED_DPAS
                             : has.dpas        ? REAL_DPAS
                                               : NO_DPAS,
                     .is_cpu = property(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU,
                     .is_intel_gpu = is_gpu(id) && property(id, CL_DEVICE_VENDOR_ID) == INTEL,
                     .has_f64 = has.f64,
                     .local_bytes = property(id, CL_DEVICE_LOCAL_MEM_SIZE),
                     .largest_group = largest_group(id),
                     .largest_buffer = property(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE)};
    const int64_t units = property(id, CL_DEVICE_MAX_COMPUTE_UNITS);
    const int64_t megahertz = property(id, CL_DEVICE_MAX_CLOCK_FREQUENCY);
    chip.cores = max_i64(1, chip.is_intel_gpu ? units / VECTOR_ENGINES_PER_CORE : units);
    chip.hertz = 1e6 * (double)(megahertz ? megahertz : UNKNOWN_MEGAHERTZ);
    if (chip.dpas == MODELLED_DPAS) {
        chip.is_cpu = false;
        chip.cores = MODELLED_CORES;
        chip.hertz = 1e6 * MODELLED_MEGAHERTZ;
    }
    *found = chip;
    return WEFT_OK;
}

void describe_hardware(const hardware *chip, char *text, size_t capacity) {
    static const char *const units[] = {[NO_DPAS] = "without DPAS and 2D block messages",
                                        [REAL_DPAS] = "with DPAS and 2D block messages",
                                        [MODELLED_DPAS] = "with DPAS on the software model"};
    char name[NAME_CAPACITY];
    full_name(chip->id, name, sizeof name);
    snprintf(text, capacity, "%s, %d compute units, %s", name,
             (int)property(chip->id, CL_DEVICE_MAX_COMPUTE_UNITS), units[chip->dpas]);
}
