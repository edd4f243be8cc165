/* libweft_xe's table of functions, which is all that it exports. */
#include "xe/codes.h"
#include "xe/measure.h"
#include "xe/memory.h"
#include "xe/schedule.h"
#include "xe/tilings.h"

static weft_status set_up(weft_device *device, cl_device_id id, cl_command_queue queue) {
    RETURN_IF_FAILED(create_device(device, id, queue));
    const hardware *chip = &xe_of(device)->chip;
    describe_hardware(chip, device->description, sizeof device->description);
    device->kernel_count = xe_kernel_count;
    for (int32_t i = 0; i < xe_kernel_count; i++) {
        device->kernels[i] = &xe_kernels[i];
        device->unavailable[i] = obstacle_to(xe_kernels[i].traits, chip, WEFT_F32);
    }
    return WEFT_OK;
}

static weft_status require_opencl(const weft_device *device) {
    const char *failure = load_opencl();
    return failure ? device->fail(WEFT_NO_DEVICE, "%s", failure) : WEFT_OK;
}

static weft_status open_by_index(weft_device *device, int32_t index) {
    cl_device_id id;
    RETURN_IF_FAILED(require_opencl(device));
    RETURN_IF_FAILED(find_device(device, index, &id));
    return set_up(device, id, NULL);
}

static weft_status adopt_queue(weft_device *device, void *stream) {
    cl_device_id id;
    RETURN_IF_FAILED(require_opencl(device));
    if (cl.GetCommandQueueInfo(stream, CL_QUEUE_DEVICE, sizeof(cl_device_id), &id, NULL) !=
        CL_SUCCESS)
        return device->fail(WEFT_INVALID, "the stream is not a cl_command_queue");
    return set_up(device, id, stream);
}

WEFT_API const backend weft_backend = {
    .interface = BACKEND_INTERFACE,
    .has_addresses = false,
    .open = open_by_index,
    .adopt = adopt_queue,
    .close = destroy_device,
    .alloc = allocate_buffer,
    .free = free_buffer,
    .upload = upload,
    .download = download,
    .synchronize = synchronize,
    .workspace_bound = workspace_bound,
    .choose_format = choose_format,
    .pack = pack_weights,
    .packed_offset = packed_offset,
    .put_codes = put_codes,
    .get_codes = get_codes,
    .measure_peak = measure_peak,
    .measure_bandwidth = measure_bandwidth,
};
