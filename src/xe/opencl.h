/* The OpenCL loader, opened at run time so that the library loads on a machine without it. */
#ifndef WEFT_XE_OPENCL_H
#define WEFT_XE_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

/* clang-format off */
#define OPENCL_FUNCTIONS(X) \
    X(GetPlatformIDs) X(GetPlatformInfo) X(GetDeviceIDs) X(GetDeviceInfo) \
    X(CreateContext) X(RetainContext) X(ReleaseContext) \
    X(CreateCommandQueue) X(RetainCommandQueue) X(ReleaseCommandQueue) X(GetCommandQueueInfo) \
    X(CreateBuffer) X(ReleaseMemObject) X(GetMemObjectInfo) \
    X(CreateProgramWithSource) X(BuildProgram) X(GetProgramBuildInfo) X(ReleaseProgram) \
    X(CreateKernel) X(GetKernelWorkGroupInfo) X(SetKernelArg) X(ReleaseKernel) \
    X(EnqueueNDRangeKernel) X(EnqueueReadBuffer) X(EnqueueWriteBuffer) X(EnqueueFillBuffer) \
    X(EnqueueBarrierWithWaitList) X(Flush) X(Finish)
/* clang-format on */

#define OPENCL_MEMBER(name) __typeof__(cl##name) *(name);
typedef struct opencl_functions {
    OPENCL_FUNCTIONS(OPENCL_MEMBER)
} opencl_functions;

/* cl.Finish is clFinish, and so on, once load_opencl has succeeded. */
extern opencl_functions cl;

/* Returns NULL, or why there is no OpenCL. */
const char *load_opencl(void);

#endif
