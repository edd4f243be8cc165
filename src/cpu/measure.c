#include "cpu/measure.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "cpu/clock.h"
#include "cpu/engine.h"
#include "cpu/narrow/list.h"
#include "cpu/parallel.h"

#include <math.h>
#include <stdlib.h>

/* A limit is the best that the machine does, so noise is met by taking the fastest trial. */
enum { TRIALS = 5 };

/* A millisecond or two of FMAs, in tasks small enough that a thread waking late costs little. */
enum { SPIN_ROUNDS = 1 << 15, SPIN_TASKS_PER_THREAD = 24 };

/* Memory is read as a matrix-vector product reads it. */
enum { ROW_FLOATS = 4096, ROWS_PER_TASK = 96, TASK_BYTES = ROWS_PER_TASK * ROW_FLOATS * 4 };

static double fastest_trial(const weft_options *options, int64_t tasks, task_function *run,
                            void *argument) {
    const cpu_threading threading = threading_of(options);
    double fastest = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const double start = seconds_now();
        run_tasks(&threading, thread_limit(&threading), tasks, run, argument);
        const double elapsed = seconds_now() - start;
        fastest = trial == 0 || elapsed < fastest ? elapsed : fastest;
    }
    return fastest;
}

typedef struct spinner {
    double (*spin)(int64_t rounds);
} spinner;

static void spin(void *unit, int64_t task, int32_t seat) {
    (void)task, (void)seat;
    ((const spinner *)unit)->spin(SPIN_ROUNDS);
}

static double rate_of(spinner unit, const weft_options *options) {
    const int64_t tasks = (int64_t)SPIN_TASKS_PER_THREAD *
                          thread_limit(&(cpu_threading){.threads = options->threads});
    const double operations = unit.spin(SPIN_ROUNDS);
    return operations > 0 ? operations * (double)tasks / fastest_trial(options, tasks, spin, &unit)
                          : 0;
}

/* That of the best unit for the type that may be used. Floats can also be widened, which on some
 * cores is faster than their own instruction. */
weft_status measure_cpu_peak(weft_device *device, weft_type type, const weft_options *options,
                             double *flops) {
    const weft_type spun = is_integer(type) ? WEFT_S8 : type;
    *flops = 0;
    for (int32_t i = 0; i < device->kernel_count && *flops == 0; i++) {
        const narrow_kernel *unit = as_narrow(device->kernels[i]);
        if (unit && unit->spin && unit->spin_type == spun && !device->unavailable[i])
            *flops = rate_of((spinner){unit->spin}, options);
    }
    if (!is_integer(type)) {
        const engine *e = best_engine(type == WEFT_F64 ? WEFT_F64 : WEFT_F32);
        *flops = fmax(*flops, rate_of((spinner){e->routines->spin}, options));
    }
    return WEFT_OK;
}

static void read_rows(void *memory, int64_t task, int32_t seat) {
    (void)seat;
    const char *rows = (const char *)memory + task * TASK_BYTES;
    float sums[ROWS_PER_TASK];
    best_engine(WEFT_F32)->routines->dot(
        &(block_product){.m = ROWS_PER_TASK,
                         .n = 1,
                         .k = ROW_FLOATS,
                         .a = rows,
                         .b = rows,
                         .c = sums,
                         .a_stride = ROW_FLOATS,
                         .c_stride = 1,
                         .blend = {STORED, {.f32 = 1}, {.f32 = 0}}});
}

weft_status measure_cpu_bandwidth(weft_device *device, const weft_options *options,
                                  double *bytes_per_second) {
    (void)device;
    /* Several times the last cache, within reason. */
    const int64_t wanted = min_i64(max_i64(4 * this_machine.l3, 128 << 20), 1 << 30);
    const int64_t tasks = wanted / TASK_BYTES;
    const size_t bytes = (size_t)(tasks * TASK_BYTES);
    void *memory = aligned_alloc(CACHE_LINE, bytes);
    if (!memory)
        return fail(WEFT_NO_MEMORY, "there is no memory for %zu bytes to read", bytes);
    memset(memory, 0x3F, bytes); /* untouched pages would all be the one page of zeros */
    *bytes_per_second = (double)bytes / fastest_trial(options, tasks, read_rows, memory);
    free(memory);
    return WEFT_OK;
}
