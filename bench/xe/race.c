/* Races weft's f32 product against CLBlast's, untuned, on one OpenCL queue and the same buffers.
 *
 *     weft_xe_race [MxNxK[:nk]]...      1024x1024x1024 by default; ":nk" stores b transposed
 *
 * The device is "xe". CLBlast is libclblast.so.1, or the file that WEFT_CLBLAST names. After a
 * warm-up the two take turns in ABBA order, and the figure is the median of the paired ratios. */
#include <dlfcn.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "xe/hardware.h"

enum { ROUNDS = 9, CHECKED_OUTPUTS = 4096 };
enum { ROW_MAJOR = 101, NOT_TRANSPOSED = 111, TRANSPOSED = 112 }; /* CLBlast's codes */
static const double TURN_SECONDS = 0.02;

typedef int clblast_sgemm(int layout, int a_order, int b_order, size_t m, size_t n, size_t k,
                          float alpha, cl_mem a, size_t a_offset, size_t a_pitch, cl_mem b,
                          size_t b_offset, size_t b_pitch, float beta, cl_mem c, size_t c_offset,
                          size_t c_pitch, cl_command_queue *queue, cl_event *event);

typedef struct race {
    weft_device *device;
    cl_command_queue queue;
    clblast_sgemm *sgemm;
    int64_t m, n, k;
    bool b_transposed;
    float *a_values, *b_values;
    weft_tensor a, b, c;
} race;

typedef void contestant(race *r);

__attribute__((format(printf, 2, 3))) static _Noreturn weft_status
give_up(weft_status status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputc('\n', stderr);
    exit((int)status);
}

static void require(weft_status status) {
    if (status)
        give_up(status, "%s", weft_last_error());
}

static void run_weft(race *r) {
    require(weft_matmul(&r->a, &r->b, &r->c,
                        &(weft_options){sizeof(weft_options), .device = r->device}));
}

static void run_clblast(race *r) {
    const int error =
        r->sgemm(ROW_MAJOR, NOT_TRANSPOSED, r->b_transposed ? TRANSPOSED : NOT_TRANSPOSED, r->m,
                 r->n, r->k, 1, r->a.data, 0, r->k, r->b.data, 0, r->b_transposed ? r->k : r->n, 0,
                 r->c.data, 0, r->n, &r->queue, NULL);
    if (error)
        give_up(WEFT_DEVICE_ERROR, "CLBlast failed with %d", error);
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double seconds_per_call(race *r, contestant *run, int64_t calls) {
    const double start = seconds_now();
    for (int64_t i = 0; i < calls; i++)
        run(r);
    require(weft_device_synchronize(r->device, NULL));
    return (seconds_now() - start) / (double)calls;
}

static uint32_t next_random(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32);
}

static float *upload_random(const race *r, const weft_tensor *x) {
    const size_t count = (size_t)(x->shape[0] * x->shape[1]);
    float *values = malloc(count * sizeof *values);
    if (!values)
        give_up(WEFT_NO_MEMORY, "there is no memory for the operands");
    for (size_t i = 0; i < count; i++)
        values[i] = (float)next_random() * 0x1p-31F - 1;
    require(weft_device_upload(r->device, x->data, values, count * sizeof *values, NULL));
    return values;
}

/* Also the warm-up. The output starts as noise, so that the other's result cannot pass for this
 * one's. */
static void check(race *r, contestant *run, const char *name) {
    float *c = upload_random(r, &r->c);
    run(r);
    require(weft_device_download(r->device, c, r->c.data, (size_t)(r->m * r->n) * sizeof *c, NULL));
    for (int32_t sample = 0; sample < CHECKED_OUTPUTS; sample++) {
        const int64_t i = sample ? next_random() % r->m : r->m - 1,
                      j = sample ? next_random() % r->n : r->n - 1;
        double sum = 0, magnitude = 0;
        for (int64_t p = 0; p < r->k; p++) {
            const double term = (double)r->a_values[i * r->k + p] *
                                r->b_values[p * r->b.stride[0] + j * r->b.stride[1]];
            sum += term;
            magnitude += fabs(term);
        }
        if (!(fabs(c[i * r->n + j] - sum) <= 0x1p-24 * (double)r->k * magnitude))
            give_up(WEFT_DEVICE_ERROR, "%s gives %g for %g", name, c[i * r->n + j], sum);
    }
    free(c);
}

static int compare(const void *x, const void *y) {
    return (*(const double *)x > *(const double *)y) - (*(const double *)x < *(const double *)y);
}

static double median(double values[ROUNDS]) {
    qsort(values, ROUNDS, sizeof *values, compare);
    return values[ROUNDS / 2];
}

static weft_tensor make_matrix(const race *r, int64_t rows, int64_t columns) {
    weft_tensor x = weft_matrix(NULL, WEFT_F32, rows, columns);
    require(weft_device_alloc(r->device, (size_t)(rows * columns) * sizeof(float), &x.data));
    return x;
}

static void read_shape(race *r, const char *shape) {
    int64_t *const sizes[] = {&r->m, &r->n, &r->k};
    char *end = (char *)shape;
    for (int32_t i = 0; i < 3; i++) {
        *sizes[i] = i == 0 || *end == 'x' ? strtoll(end + (i > 0), &end, 10) : 0;
        if (*sizes[i] < 1 || *sizes[i] > INT32_MAX || (i == 2 && *end && strcmp(end, ":nk") != 0))
            give_up(WEFT_INVALID, "\"%s\" is not a shape such as 512x512x64 or 512x512x64:nk",
                    shape);
    }
    r->b_transposed = *end;
}

static void race_shape(race r, const char *shape) {
    read_shape(&r, shape);
    r.a = make_matrix(&r, r.m, r.k);
    r.b = r.b_transposed ? weft_transposed(make_matrix(&r, r.n, r.k)) : make_matrix(&r, r.k, r.n);
    r.c = make_matrix(&r, r.m, r.n);
    r.a_values = upload_random(&r, &r.a);
    r.b_values = upload_random(&r, &r.b);
    check(&r, run_weft, "weft");
    check(&r, run_clblast, "CLBlast");

    const int64_t calls = (int64_t)ceil(TURN_SECONDS / seconds_per_call(&r, run_clblast, 1));
    double ours[ROUNDS], theirs[ROUNDS], ratios[ROUNDS];
    for (int32_t round = 0; round < ROUNDS; round++) {
        ours[round] = seconds_per_call(&r, run_weft, calls) / 2;
        theirs[round] = seconds_per_call(&r, run_clblast, 2 * calls);
        ours[round] += seconds_per_call(&r, run_weft, calls) / 2;
        ratios[round] = theirs[round] / ours[round];
    }
    char choice[DESCRIPTION_CAPACITY];
    require(weft_explain(&r.a, &r.b, &r.c,
                         &(weft_options){sizeof(weft_options), .device = r.device}, choice,
                         sizeof choice));
    const double work = 2e-9 * (double)(r.m * r.n) * (double)r.k;
    printf("%-20s %9.1f %9.1f %6.2fx  %.*s\n", shape, work / median(ours), work / median(theirs),
           median(ratios), (int)strcspn(choice, "\n"), choice);
    free(r.a_values);
    free(r.b_values);
    weft_device_free(r.device, r.a.data);
    weft_device_free(r.device, r.b.data);
    weft_device_free(r.device, r.c.data);
}

int main(int argc, char **argv) {
    const char *named = getenv("WEFT_CLBLAST"), *no_opencl = load_opencl();
    if (no_opencl)
        give_up(WEFT_NO_DEVICE, "%s", no_opencl);
    void *peer = dlopen(named ? named : "libclblast.so.1", RTLD_NOW);
    race r = {.sgemm = peer ? (clblast_sgemm *)dlsym(peer, "CLBlastSgemm") : NULL};
    if (!r.sgemm)
        give_up(WEFT_NO_DEVICE, "CLBlast does not load: %s", dlerror());

    cl_device_id id = NULL;
    find_device(&(weft_device){.fail = give_up}, 0, &id);
    r.queue = cl.CreateCommandQueue(cl.CreateContext(NULL, 1, &id, NULL, NULL, NULL), id, 0, NULL);
    require(weft_device_adopt("xe", r.queue, &r.device));
    printf("%s\n%-20s %9s %9s %7s\n", weft_device_description(r.device), "GFLOP/s", "weft",
           "CLBlast", "ratio");
    if (argc == 1)
        race_shape(r, "1024x1024x1024");
    for (int i = 1; i < argc; i++)
        race_shape(r, argv[i]);
    weft_device_close(r.device);
    return EXIT_SUCCESS;
}
