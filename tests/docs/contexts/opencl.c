/* c = a @ b, in the buffers and on the queue of a program that has its own OpenCL code. */
#include "bf16.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static cl_device_id first_device(void) {
    cl_platform_id platforms[8];
    cl_uint count = 0;
    cl_device_id device = NULL;
    clGetPlatformIDs(8, platforms, &count);
    for (cl_uint i = 0; i < count && i < 8 && !device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    return device;
}

int main(void) {
    float result[m * n] = {0};
    make_bf16_inputs(0);
    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    const cl_mem_flags copied = CL_MEM_COPY_HOST_PTR;
    cl_mem a_buffer = clCreateBuffer(context, copied, sizeof host_input, host_input, NULL);
    cl_mem b_buffer = clCreateBuffer(context, copied, sizeof host_weights, host_weights, NULL);
    cl_mem c_buffer = clCreateBuffer(context, copied, sizeof result, result, NULL);
    {
#include "sample.h"
    } clEnqueueReadBuffer(queue, c_buffer, CL_TRUE, 0, sizeof result, result, 0, NULL, NULL);
    for (int i = 0; i < m * n; i++)
        expect(result[i], product_at(i / n, i % n));
}
