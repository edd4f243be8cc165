/* One contestant of race.py: weft_race_worker INTERFACE LIBRARY [OPTION...]
 *
 * It says "ok VERSION", then answers each line of its input with one line:
 *
 *     load TYPE M N K kn|nk ROUTINE    ok KERNEL, or skip REASON
 *     time SECONDS                     ok SECONDS_PER_CALL
 *     peak TYPE                        ok OPERATIONS_PER_SECOND
 *
 * After anything goes wrong, a wrong result included, it says "fail REASON" and exits. */
#include "factor.h"
#include "library.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* The clock takes some 30 ns to read, which is under 0.1% of this. */
static const double shortest_batch_seconds = 50e-6;

static FILE *driver;
static const interface *library;

static product current;
static bool prepared;
static double seconds_per_call; /* the latest measure */
static int64_t calls_per_batch;

static void reply(const char *word, const char *text) {
    fprintf(driver, "%s %.*s\n", word, (int)strcspn(text, "\n"), text);
    fflush(driver);
}

static void reply_number(double value) {
    char text[32];
    snprintf(text, sizeof text, "%.9g", value);
    reply("ok", text);
}

void fail(const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    reply("fail", text);
    _exit(EXIT_FAILURE);
}

static void insist(const char *complaint) {
    if (complaint)
        fail("wrong result: %s", complaint);
}

static void check_samples(void) {
    insist(is_factorisation(&current) ? check_factors(&current) : product_check_samples(&current));
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static const char *next_word(void) {
    const char *word = strtok(NULL, " \n");
    if (!word)
        fail("a request is cut short");
    return word;
}

static bool next_word_is(const char *word) {
    return strcmp(next_word(), word) == 0;
}

static int64_t next_size(void) {
    const int64_t size = strtoll(next_word(), NULL, 10);
    if (size < 1 || size >= 1 << 30)
        fail("sizes must be from 1 to 2^30 - 1");
    return size;
}

static routine next_routine(void) {
    const char *word = next_word();
    for (routine each = GEMM; each < ROUTINES; each++)
        if (strcmp(word, routine_name(each)) == 0)
            return each;
    fail("there is no routine named %s", word);
}

static input_type find_inputs(const char *name) {
    for (input_type each = F16; name && each < INPUT_TYPES; each++)
        if (strcmp(name, input_type_name(each)) == 0)
            return each;
    return WIDE;
}

static void read_type(product *p) {
    const char *type = next_word(), *own = library_option("type");
    type = own ? own : type;
    p->f64 = strcmp(type, "f64") == 0 || strcmp(type, "c128") == 0;
    p->is_complex = type[0] == 'c';
    p->inputs = find_inputs(type);
}

static double measure_peak(void) {
    product typed;
    read_type(&typed);
    return library->measure_peak(&typed);
}

static const char *why_not_raced(const product *p) {
    if (!is_real_gemm(p) && library != &blas_interface)
        return "it is raced on real gemm only";
    if (p->inputs && (!library->takes_narrow_inputs || library_option("weights")))
        return "it is not raced on narrow inputs";
    return has_integers(p) && p->bias_gelu ? "an s32 output takes no ops" : NULL;
}

static void load(void) {
    if (prepared && library->release)
        library->release();
    product_free(&current);
    read_type(&current);
    current.m = next_size();
    current.n = next_size();
    current.k = next_size();
    current.b_transposed = next_word_is("nk");
    current.routine = next_routine();
    if (!product_create(&current))
        fail("the operands do not fit in memory");

    char note[NOTE_CAPACITY] = "";
    const char *refusal = why_not_raced(&current);
    if (refusal)
        snprintf(note, sizeof note, "%s", refusal);
    prepared = !refusal && library->prepare(&current, note);
    if (prepared) {
        /* The first call starts threads, generates code and touches buffers: it never counts. */
        const double start = now();
        library->multiply(&current, 1);
        seconds_per_call = now() - start;
        calls_per_batch = 1;
        insist(product_check_all_written(&current));
        check_samples();
    }
    reply(prepared ? "ok" : "skip", note);
}

static void time_slice(double seconds) {
    if (!prepared)
        fail("no product is loaded");
    /* The others have had the caches since this one's last turn. A long call does not notice. */
    if (seconds_per_call < seconds)
        library->multiply(&current, calls_per_batch);
    product_spoil(&current);

    int64_t calls = 0;
    const double start = now();
    double end = start;
    do {
        const double batch_start = end;
        library->multiply(&current, calls_per_batch);
        calls += calls_per_batch;
        end = now();
        if (end - batch_start < shortest_batch_seconds)
            calls_per_batch *= 2;
    } while (end - start < seconds);
    seconds_per_call = (end - start) / (double)calls;

    check_samples();
    reply_number(seconds_per_call);
}

static const interface *find_interface(const char *name) {
    const interface *const all[] = {&blas_interface,
                                    &libxsmm_interface,
                                    &onednn_gemm_interface,
                                    &onednn_matmul_interface,
                                    &ggml_interface,
                                    &weft_interface,
                                    NULL};
    for (int i = 0; all[i]; i++)
        if (strcmp(all[i]->name, name) == 0)
            return all[i];
    fail("there is no interface named %s", name);
}

int main(int argc, char **argv) {
    /* A stopped worker would never notice that its driver has gone. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Whatever a library prints must not be taken for a reply. */
    driver = fdopen(dup(STDOUT_FILENO), "w");
    if (!driver || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return EXIT_FAILURE;
    if (argc < 3)
        fail("this is a part of bench/cpu/race.py: run that instead");

    library = find_interface(argv[1]);
    library_open(argv[2], argv + 3);
    current.bias_gelu = library_option("gelu") != NULL;
    current.huge_pages = library_option("huge-pages") != NULL;
    const char *rotated = library_option("rotate");
    current.rotated_bytes = rotated ? strtoll(rotated, NULL, 10) << 20 : 0;
    char version[NOTE_CAPACITY] = "";
    library->open(version);
    reply("ok", version);

    char line[256];
    while (fgets(line, sizeof line, stdin)) {
        const char *request = strtok(line, " ");
        if (strcmp(request, "load") == 0)
            load();
        else if (strcmp(request, "time") == 0)
            time_slice(strtod(next_word(), NULL));
        else if (strcmp(request, "peak") == 0 && library->measure_peak)
            reply_number(measure_peak());
        else
            fail("there is no request named %s", request);
    }
    return EXIT_SUCCESS;
}
