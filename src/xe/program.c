#include "xe/program.h"

#include "core/arithmetic.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/xe.h>

/* Some drivers count a launch's work-items in 32 bits. */
static const int64_t MOST_ITEMS_AT_ONCE = (int64_t)1 << 30;

typedef struct built_kernel {
    struct built_kernel *next;
    program code;
    const char *name;
    cl_program built; /* shared by the kernels of one program, and owned by the first */
    bool owns_program;
    cl_kernel handle;
    size_t largest_group;
} built_kernel;

program make_program(const char *source) {
    return (program){source, "-cl-std=CL1.2 -w"}; /* some compilers print their warnings */
}

void add_option(program *code, const char *format, ...) {
    const size_t length = strlen(code->options);
    va_list values;
    va_start(values, format);
    code->options[length] = ' ';
    vsnprintf(code->options + length + 1, sizeof code->options - length - 1, format, values);
    va_end(values);
}

static const char *macro_suffix(weft_type type) {
    static const char *const suffixes[] = {
        [WEFT_F32] = "F32", [WEFT_F64] = "F64", [WEFT_F16] = "F16", [WEFT_BF16] = "BF16",
        [WEFT_S8] = "S8",   [WEFT_U8] = "U8",   [WEFT_S32] = "S32"};
    return suffixes[type];
}

void add_accumulator(program *code, weft_type accumulator) {
    add_option(code, "-DACCUMULATOR_%s", macro_suffix(accumulator));
}

void add_dpas_input(program *code, const hardware *chip, weft_type type) {
    add_option(code, "-DUSES_DPAS -DINPUT_%s", macro_suffix(type));
    if (chip->dpas == MODELLED_DPAS)
        add_option(code, "-DWEFT_XE_MODEL");
}

static weft_status fail_to_build(const weft_device *device, cl_program failed) {
    cl_device_id id = xe_of(device)->chip.id;
    size_t size = 0;
    cl.GetProgramBuildInfo(failed, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        cl.GetProgramBuildInfo(failed, id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    const weft_status status = device->fail(
        WEFT_DEVICE_ERROR, "the OpenCL driver does not build weft's kernel: %s", log ? log : "");
    free(log);
    return status;
}

static weft_status build(const weft_device *device, program code, cl_program *result) {
    const xe_device *xe = xe_of(device);
    cl_int error;
    cl_program built = cl.CreateProgramWithSource(xe->context, 1, &code.source, NULL, &error);
    RETURN_IF_FAILED(check_cl(device, error, "creating a program"));
    error = cl.BuildProgram(built, 1, &xe->chip.id, code.options, NULL, NULL);
    if (error == CL_BUILD_PROGRAM_FAILURE && xe->chip.dpas == REAL_DPAS) {
        add_option(&code, "-DWEFT_XE_NO_HINTS"); /* see <weft/xe_hardware.clh> */
        error = cl.BuildProgram(built, 1, &xe->chip.id, code.options, NULL, NULL);
    }
    const weft_status status = error == CL_BUILD_PROGRAM_FAILURE
                                   ? fail_to_build(device, built)
                                   : check_cl(device, error, "building a program");
    if (status)
        cl.ReleaseProgram(built);
    else
        *result = built;
    return status;
}

static void release_kernel(built_kernel *entry) {
    if (entry->handle)
        cl.ReleaseKernel(entry->handle);
    if (entry->owns_program && entry->built)
        cl.ReleaseProgram(entry->built);
    free(entry);
}

static weft_status complete_kernel(const weft_device *device, built_kernel *entry) {
    if (entry->owns_program)
        RETURN_IF_FAILED(build(device, entry->code, &entry->built));
    cl_int error;
    entry->handle = cl.CreateKernel(entry->built, entry->name, &error);
    if (!error)
        error = cl.GetKernelWorkGroupInfo(entry->handle, xe_of(device)->chip.id,
                                          CL_KERNEL_WORK_GROUP_SIZE, sizeof entry->largest_group,
                                          &entry->largest_group, NULL);
    return check_cl(device, error, "creating a kernel");
}

/* Returns NULL, with the reason in `status`, if it cannot be built. */
static const built_kernel *find_kernel(const weft_device *device, const program *code,
                                       const char *name, weft_status *status) {
    xe_device *xe = xe_of(device);
    cl_program built = NULL;
    for (const built_kernel *entry = xe->kernels; entry; entry = entry->next) {
        if (entry->code.source != code->source || strcmp(entry->code.options, code->options) != 0)
            continue;
        if (strcmp(entry->name, name) == 0)
            return entry;
        built = entry->built;
    }
    built_kernel *entry = malloc(sizeof *entry);
    if (!entry) {
        *status = device->fail(WEFT_NO_MEMORY, "there is no memory for a kernel");
        return NULL;
    }
    *entry = (built_kernel){xe->kernels, *code, name, built, .owns_program = !built};
    *status = complete_kernel(device, entry);
    if (*status == WEFT_OK)
        return xe->kernels = entry;
    release_kernel(entry);
    return NULL;
}

void release_kernels(xe_device *xe) {
    while (xe->kernels) {
        built_kernel *entry = xe->kernels;
        xe->kernels = entry->next;
        release_kernel(entry);
    }
}

static weft_status check_model(const submission *work) {
    cl_mem fault = xe_of(work->device)->fault;
    cl_uint broken = 0;
    RETURN_IF_FAILED(keep_order(work));
    cl_int error =
        cl.EnqueueReadBuffer(work->queue, fault, CL_TRUE, 0, sizeof broken, &broken, 0, NULL, NULL);
    if (error || !broken)
        return check_cl(work->device, error, "running the model");
    const cl_uint none = 0;
    cl.EnqueueWriteBuffer(work->queue, fault, CL_TRUE, 0, sizeof none, &none, 0, NULL, NULL);
    return work->device->fail(WEFT_DEVICE_ERROR, "the model refused a message: %s",
                              weft_xe_limit_text(broken));
}

weft_status launch_kernel(const submission *work, const program *code, const launch *call) {
    weft_status status = WEFT_OK;
    const built_kernel *entry = find_kernel(work->device, code, call->name, &status);
    if (!entry)
        return status;

    /* The model's sub-groups meet at work-group barriers, so it takes them one at a time. */
    const bool modelled = call->may_divide_groups && xe_of(work->device)->fault;
    const int64_t largest =
        modelled ? WEFT_XE_LANES
                 : min_i64((int64_t)entry->largest_group, xe_of(work->device)->chip.largest_group);
    int64_t groups = call->groups, group_size = call->group_size;
    for (; call->may_divide_groups && group_size > max_i64(largest, WEFT_XE_LANES); groups *= 2)
        group_size /= 2;
    if (groups > UINT32_MAX)
        return work->device->fail(WEFT_UNSUPPORTED, "it would take 2^32 work-groups or more");

    cl_int error = CL_SUCCESS;
    for (int32_t i = 0; !error && i < call->argument_count; i++)
        error = cl.SetKernelArg(entry->handle, i + 1, call->arguments[i].size,
                                call->arguments[i].value);
    RETURN_IF_FAILED(keep_order(work));
    const int64_t at_once = MOST_ITEMS_AT_ONCE / group_size;
    for (int64_t first = 0; !error && first < groups; first += at_once) {
        const cl_uint first_group = (cl_uint)first;
        const size_t local = (size_t)group_size;
        const size_t global = (size_t)min_i64(groups - first, at_once) * local;
        error = cl.SetKernelArg(entry->handle, 0, sizeof first_group, &first_group);
        if (!error)
            error = cl.EnqueueNDRangeKernel(work->queue, entry->handle, 1, NULL, &global, &local, 0,
                                            NULL, NULL);
    }
    RETURN_IF_FAILED(check_cl(work->device, error, "launching a kernel"));
    return modelled ? check_model(work) : WEFT_OK;
}
