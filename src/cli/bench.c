#include "array.h"
#include "check.h"
#include "commands.h"
#include "synthetic.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

/* The time is the median of several samples, so that one interruption does not count. */
enum { FEWEST_SAMPLES = 3, MOST_SAMPLES = 15 };
/* The reference takes a few hundredths of a second over this many. */
enum { MOST_CHECKED_TERMS = 1 << 22 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool time_calls(const product *p, int64_t calls, double *seconds) {
    const double start = now();
    const bool ok = product_run(p, calls);
    *seconds = now() - start;
    return ok;
}

static int compare_doubles(const void *left, const void *right) {
    const double x = *(const double *)left, y = *(const double *)right;
    return (x > y) - (x < y);
}

static bool measure(const product *p, double budget, double *seconds_per_call) {
    /* The first call starts threads and loads kernels. Finding how many calls fill a sample then
     * warms up the caches and the clock rate. */
    int64_t calls = 1;
    double seconds;
    if (!product_run(p, 1))
        return false;
    for (;; calls *= 2) {
        if (!time_calls(p, calls, &seconds))
            return false;
        if (seconds >= budget / MOST_SAMPLES / 2)
            break;
    }

    double samples[MOST_SAMPLES], spent = 0;
    size_t count = 0;
    while (count < FEWEST_SAMPLES || (count < MOST_SAMPLES && spent < budget)) {
        if (!time_calls(p, calls, &samples[count]))
            return false;
        spent += samples[count++];
    }
    qsort(samples, count, sizeof *samples, compare_doubles);
    *seconds_per_call = samples[count / 2] / (double)calls;
    return true;
}

static void print_product(const product *p, const arguments *given) {
    printf("product  ");
    if (given->batch > 1)
        printf("%" PRId64 " of ", given->batch);
    printf("%" PRId64 "x%" PRId64 "x%" PRId64 " %s", given->sizes[0], given->sizes[1],
           given->sizes[2], weft_type_name(given->type));
    if (p->host.c.type != given->type)
        printf(" into %s", weft_type_name(p->host.c.type));
    if (given->groups)
        printf(", in %" PRId64 " groups of rows", given->groups);
    if (given->weights)
        printf(", %s weights of %.2f bits", weft_encoding_name(given->weights),
               8 * (double)p->quantized_bytes / (double)array_count(&p->host.b));
    if (given->precision)
        printf(", precision %s", given->precision_name);
    printf("%s%s%s%s", given->packed && !given->weights ? ", packed" : "",
           given->block_scales ? ", block scales" : "", given->reproducible ? ", reproducible" : "",
           given->bias ? ", bias" : "");
    if (given->activation_name)
        printf(", %s", given->activation_name);
    printf("\ndevice   %s\n", weft_device_description(p->options.device));
    printf("kernel   %.*s\n", product_kernel_length(p), p->explanation);
    fflush(stdout);
}

static void print_time(double seconds) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    size_t unit = 0;
    for (; seconds < 1 && unit + 1 < sizeof units / sizeof *units; unit++)
        seconds *= 1000;
    printf("time     %.4g %s\n", seconds, units[unit]);
}

static double bytes_moved(const product *p, const arguments *given) {
    const operands *host = &p->host;
    double of_b = (double)(given->weights ? p->quantized_bytes : array_bytes(&host->b));
    if (given->groups > given->sizes[0]) /* the others are empty */
        of_b *= (double)given->sizes[0] / (double)given->groups;
    return of_b + (double)(array_bytes(&host->a) + array_bytes(&host->c));
}

static bool print_rates(const product *p, const arguments *given, double seconds) {
    const operands *host = &p->host;
    const bool quantizes_a = given->weights && given->precision == WEFT_PRECISION_INT8;
    const weft_type arithmetic = host->c.type == WEFT_F64 ? WEFT_F64
                                 : quantizes_a            ? WEFT_S8
                                                          : given->type;
    const char *unit = is_integer(arithmetic) ? "GOP/s" : "GFLOP/s";
    double peak, bandwidth;
    if (!succeeded(weft_measure_peak(arithmetic, &p->options, &peak)) ||
        !succeeded(weft_measure_bandwidth(&p->options, &bandwidth)))
        return false;

    const double flops = 2 * (double)array_count(&host->a) * (double)given->sizes[1] / seconds;
    const double traffic = bytes_moved(p, given) / seconds;
    printf("speed    %.1f %s, %.0f%% of the measured peak (%.1f %s)\n", flops / 1e9, unit,
           100 * flops / peak, peak / 1e9, unit);
    printf("traffic  %.1f GB/s, %.0f%% of the measured memory bandwidth (%.1f GB/s)%s\n",
           traffic / 1e9, 100 * traffic / bandwidth, bandwidth / 1e9,
           traffic > bandwidth ? ", helped by the caches" : "");
    return true;
}

static bool bench(product *p, const arguments *given) {
    double seconds;
    reason verdict;
    print_product(p, given);
    if (!measure(p, given->seconds, &seconds) || !product_download(p))
        return false;
    if (!check_product(p, MOST_CHECKED_TERMS, &verdict))
        return COMPLAIN("the result is wrong: %s", verdict.text);
    printf("check    %s\n", verdict.text);
    print_time(seconds);
    return print_rates(p, given, seconds);
}

bool run_bench(const arguments *given) {
    product p;
    const bool ok = synthetic_open(&p, given) && synthetic_load(&p, given) && bench(&p, given);
    product_close(&p);
    return ok;
}
