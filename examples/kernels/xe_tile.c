/* Runs xe_tile.cl on an Xe GPU, or failing that over the model on any OpenCL device.
 *
 *     weft_example_xe_tile xe_tile.cl WEFT_INCLUDE_FOLDER */
#include <weft/xe.h>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { M = 8, N = 16, K = 48, B_PITCH = 32, MOST_PLATFORMS = 8, EXIT_SKIPPED = 77 };

static char text[16384];

static void require(cl_int error, const char *step) {
    if (error != CL_SUCCESS) {
        fprintf(stderr, "%s failed with OpenCL's error %d\n", step, error);
        exit(EXIT_FAILURE);
    }
}

/* Each platform's first device is considered. NULL if there is none. */
static cl_device_id choose_device(bool *is_xe) {
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    cl_device_id chosen = NULL, device;
    clGetPlatformIDs(MOST_PLATFORMS, platforms, &count);
    *is_xe = false;
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS && !*is_xe; i++) {
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS)
            continue;
        require(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof text, text, NULL), "a query");
        *is_xe = strstr(text, "cl_intel_subgroup_2d_block_io") != NULL;
        chosen = device;
    }
    return chosen;
}

static cl_kernel build_kernel(cl_context context, cl_device_id device, const char *path,
                              const char *options) {
    FILE *file = fopen(path, "r");
    if (!file) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    const size_t length = fread(text, 1, sizeof text, file);
    fclose(file);
    const char *source = text;
    cl_int error;
    cl_program program = clCreateProgramWithSource(context, 1, &source, &length, &error);
    require(error, "creating the program");
    if (clBuildProgram(program, 1, &device, options, NULL, NULL) != CL_SUCCESS &&
        !clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL))
        fputs(text, stderr);
    cl_kernel kernel = clCreateKernel(program, "tile", &error);
    require(error, "building the kernel");
    return kernel;
}

static cl_mem pass_buffer(cl_context context, cl_kernel kernel, cl_uint place, void *values,
                          size_t bytes) {
    cl_int error;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, values, &error);
    require(error, "creating a buffer");
    require(clSetKernelArg(kernel, place, sizeof(cl_mem), &buffer), "passing a buffer");
    return buffer;
}

/* Small whole numbers, whose products are exact. */
static float value_at(int row, int column) {
    return (float)((3 * row + 5 * column) % 11 - 5);
}

static uint16_t bf16_at(int row, int column) {
    const union {
        float value;
        uint32_t bits;
    } number = {value_at(row, column)};
    return (uint16_t)(number.bits >> 16);
}

static void multiply(cl_device_id device, const char *path, const char *options, float c[M][N]) {
    uint16_t a[M][K], b[K][B_PITCH];
    for (int k = 0; k < K; k++) {
        for (int row = 0; row < M; row++)
            a[row][k] = bf16_at(row, k);
        for (int column = 0; column < B_PITCH; column++)
            b[k][column] = bf16_at(k, column);
    }

    cl_int error, depth = K;
    cl_uint fault = 0;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    require(error, "creating the context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &error);
    require(error, "creating the queue");
    cl_kernel kernel = build_kernel(context, device, path, options);
    pass_buffer(context, kernel, 0, a, sizeof a);
    pass_buffer(context, kernel, 1, b, sizeof b);
    cl_mem result = pass_buffer(context, kernel, 2, c, sizeof(float[M][N]));
    require(clSetKernelArg(kernel, 3, sizeof depth, &depth), "passing the depth");
    pass_buffer(context, kernel, 4, &fault, sizeof fault);

    const size_t lanes = WEFT_XE_LANES;
    require(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &lanes, &lanes, 0, NULL, NULL),
            "the launch");
    require(clEnqueueReadBuffer(queue, result, CL_TRUE, 0, sizeof(float[M][N]), c, 0, NULL, NULL),
            "reading the result");
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s xe_tile.cl WEFT_INCLUDE_FOLDER\n", argv[0]);
        return EXIT_FAILURE;
    }

    /* Hardware checks nothing, so the host asks whether block messages can read a. */
    const weft_xe_limit broken = weft_xe_check_surface(weft_xe_make_surface(0, 2 * K, M, 2 * K), 2);
    if (broken) {
        puts(weft_xe_limit_text(broken));
        return EXIT_FAILURE;
    }

    bool is_xe;
    cl_device_id device = choose_device(&is_xe);
    if (!device) {
        puts("skipped: OpenCL has no device");
        return EXIT_SKIPPED;
    }
    char options[4096];
    snprintf(options, sizeof options, "-I%s%s", argv[2], is_xe ? "" : " -DWEFT_XE_MODEL");
    float c[M][N] = {{0}};
    multiply(device, argv[1], options, c);

    int wrong = 0;
    for (int i = 0; i < M * N; i++) {
        float sum = 0;
        for (int k = 0; k < K; k++)
            sum += value_at(i / N, k) * value_at(k, i % N);
        wrong += c[i / N][i % N] != sum;
    }
    printf("%d of %d outputs are wrong on the %s\n", wrong, M * N, is_xe ? "GPU" : "model");
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
