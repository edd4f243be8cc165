/* Races weft against cuBLASLt, and checks every result that it times. */
#include "entrant.h"
#include "peer.h"
#include "weights.h"

#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const char usage[] =
    "usage: weft_gpu_race [options] SHAPE...\n"
    "SHAPE is a suite or a name from the shapes file, MxNxK[:kn], or random:COUNT[:SEED].\n"
    "  --shapes FILE     (bench/workloads/shapes-gpu.txt)\n"
    "  --type NAME       bf16, f16, f32, f64, or f32 multiplied as tf32 or split; s8, into s32;\n"
    "                    fp8 or fp8_fast, which are e4m3 into bf16 (bf16)\n"
    "  --fuse NAME       gelu or gelu_tanh, each after a bias, or swiglu; with fp8, also\n"
    "                    line_scales or block_scales\n"
    "  --weights NAME    weft's are quantised: int4, int8 or mxfp4, then optionally :GROUP and\n"
    "                    :zeros; or gguf_q4_0 and the like. The rival gets what they decode to\n"
    "  --kernel NAME     only weft's kernels that begin so\n"
    "  --reproducible    race weft's reproducible mode against its default\n"
    "  --host            print the host's time for a planned call instead\n"
    "  --rounds N        (10)\n"
    "A ratio is the rival's time over weft's; an error is relative to outputs of size one.\n";

enum { EXIT_USAGE = 2, NAME_CAPACITY = 64 };

typedef struct settings {
    const char *shapes;
    contest contest; /* all but the shape */
    weft_options options;
    bool host;
    int32_t rounds;
} settings;

typedef struct tally {
    int32_t count, wrong;
    double log_sum, worst;
} tally;

/* A few times the rounding of the output, or of the inputs where that is coarser. */
static double tolerance(const contest *c) {
    if (c->type == WEFT_S8)
        return 0;
    if (c->precision == WEFT_PRECISION_FAST_FP8)
        return 1e-1; /* a sum of 14 bits is cut once for every 32 terms */
    if (c->type == WEFT_F64)
        return 1e-12;
    if (c->type == WEFT_F32)
        return c->precision == WEFT_PRECISION_TF32 ? 5e-3 : 1e-4;
    return c->type == WEFT_F16 ? 4e-3 : 2e-2;
}

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

/* Bursts are short enough that the stream's queue never fills. */
static double host_seconds(entrant *e, const rotation *r, cudaStream_t stream) {
    enum { BURSTS = 256, CALLS = 32 };
    double best = INFINITY;
    for (int32_t burst = 0; burst < BURSTS; burst++) {
        require_cuda(cudaStreamSynchronize(stream));
        const double start = now();
        for (int32_t call = 0; call < CALLS; call++) {
            const operands x = operands_of(r, call);
            run_entrant(e, &x, stream);
        }
        best = fmin(best, (now() - start) / CALLS);
    }
    return best;
}

static void race_rival(const settings *s, const rotation *r, const lap *ours, tally *total) {
    const contest *c = &r->contest;
    cudaStream_t stream = s->options.stream;
    const bool right = ours->error <= tolerance(c);
    total->wrong += !right;
    weft_options plain = s->options;
    plain.reproducible = 0;
    entrant own = s->options.reproducible ? make_entrant(c, plain) : (entrant){0};
    lap rival = own.plan ? record_lap(run_entrant, &own, r, stream) : record_peer(r, stream);
    if (!rival.calls) {
        printf("%9.2f us, error %.1e%s; the rival has no kernel",
               1e6 * time_lap(ours, s->rounds, stream), ours->error, right ? "" : " WRONG");
        return;
    }
    const race_result result = race_laps(ours, &rival, s->rounds, stream);
    const double m = (double)c->m, n = (double)c->n, k = (double)c->k;
    const double b_bytes =
        c->encoding ? (double)c->packed_bytes : n * k * weft_type_bits(c->type) / 8;
    const double bytes =
        b_bytes + m * (k * weft_type_bits(c->type) + n * weft_type_bits(c->output)) / 8;
    printf("%9.2f %9.2f %6.3f %8.1f %5.2f %8.1e %8.1e%s%s", 1e6 * result.seconds[0],
           1e6 * result.seconds[1], result.ratio, 2e-12 * m * n * k / result.seconds[0],
           1e-12 * bytes / result.seconds[0], ours->error, rival.error, right ? "" : " WRONG",
           rival.error <= tolerance(c) ? "" : " (the rival is out of tolerance)");
    total->log_sum += log(result.ratio);
    total->worst = total->count++ ? fmin(total->worst, result.ratio) : result.ratio;
    free_lap(&rival);
    if (own.plan)
        free_entrant(&own, stream);
}

static void race_shape(const settings *s, const char *name, const contest *c, tally *total) {
    cudaStream_t stream = s->options.stream;
    char sizes[NAME_CAPACITY];
    snprintf(sizes, sizeof sizes, "%" PRId64 "x%" PRId64 "x%" PRId64 "%s", c->m, c->n, c->k,
             c->b_is_nk ? "" : ":kn");
    printf("%-17s %-18s", name, sizes);
    if (c->fusion == SWIGLU && (c->output != WEFT_BF16 || c->n % 16)) {
        puts(" skipped: the rival's SwiGLU needs bf16 and N a multiple of 16");
        return;
    }
    rotation r = c->encoding ? make_quantized_rotation(c, &s->options) : make_rotation(c, stream);
    entrant e = make_entrant(&r.contest, s->options);
    lap ours = record_lap(run_entrant, &e, &r, stream);
    if (s->host)
        printf("%9.2f us on the host", 1e6 * host_seconds(&e, &r, stream));
    else
        race_rival(s, &r, &ours, total);
    printf("  %s\n", e.choice);
    fflush(stdout);
    free_lap(&ours);
    free_entrant(&e, stream);
    weft_pack_free(&r.contest.packed);
    free_rotation(&r, stream);
}

/* Log-uniform. */
static int64_t random_size(unsigned short *seed, double low, double high, int64_t multiple) {
    const int64_t size = llround(low * pow(high / low, erand48(seed)));
    return (size + multiple - 1) / multiple * multiple;
}

/* A third each have N and K of any size, in multiples of 8, and in multiples of 64. */
static void race_random(const settings *s, int64_t count, int64_t seed, tally *total) {
    static const int64_t multiples[] = {1, 8, 64};
    unsigned short state[3] = {0x330E, (unsigned short)seed, (unsigned short)(seed >> 16)};
    for (int64_t i = 0; i < count; i++) {
        contest c = s->contest;
        c.m = random_size(state, 1, 8192, 1);
        c.n = random_size(state, 128, 16384, multiples[i % 3]);
        c.k = random_size(state, 128, 16384, multiples[i % 3]);
        c.b_is_nk = erand48(state) < 0.5;
        race_shape(s, "random", &c, total);
    }
}

static void fail_usage(const char *what, const char *text) {
    fprintf(stderr, "weft_gpu_race: %s: %s\n%s", what, text, usage);
    exit(EXIT_USAGE);
}

/* Reads up to `capacity` positive numbers, each followed by one separator; returns how many. */
static int32_t read_numbers(const char *text, int64_t *numbers, int32_t capacity) {
    int32_t count = 0;
    for (char *end = NULL; count < capacity; text = end + (*end != '\0')) {
        const int64_t number = strtoll(text, &end, 10);
        if (number <= 0)
            break;
        numbers[count++] = number;
    }
    return count;
}

static bool read_shape(const char *text, contest *c) {
    int64_t sizes[3];
    if (read_numbers(text, sizes, 3) != 3)
        return false;
    c->m = sizes[0], c->n = sizes[1], c->k = sizes[2];
    c->b_is_nk = !strstr(text, "kn");
    return true;
}

static void race_listed(const settings *s, const char *wanted, tally *total) {
    FILE *file = fopen(s->shapes, "r");
    if (!file)
        fail_usage("cannot read the shapes file", s->shapes);
    char line[256], suite[NAME_CAPACITY], name[NAME_CAPACITY];
    bool found = false;
    while (fgets(line, sizeof line, file)) {
        contest c = s->contest;
        int used = 0;
        if (sscanf(line, "%63s %63s%n", suite, name, &used) == 2 && read_shape(line + used, &c) &&
            (strcmp(suite, wanted) == 0 || strcmp(name, wanted) == 0)) {
            race_shape(s, name, &c, total);
            found = true;
        }
    }
    fclose(file);
    if (!found)
        fail_usage("no such shape", wanted);
}

/* Returns the number of wrong results. */
static int32_t race_argument(const settings *s, const char *text) {
    static const char random_prefix[] = "random:";
    tally total = {0};
    contest c = s->contest;
    int64_t count_and_seed[2] = {0, 1};
    if (strncmp(text, random_prefix, strlen(random_prefix)) == 0 &&
        read_numbers(text + strlen(random_prefix), count_and_seed, 2))
        race_random(s, count_and_seed[0], count_and_seed[1], &total);
    else if (read_shape(text, &c))
        race_shape(s, "", &c, &total);
    else
        race_listed(s, text, &total);
    if (total.count > 1)
        printf("%s: geometric mean %.3f, worst %.3f\n", text, exp(total.log_sum / total.count),
               total.worst);
    return total.wrong;
}

static int32_t index_of(const char *text, const char *const *names) {
    for (int32_t i = 0; names[i]; i++)
        if (strcmp(text, names[i]) == 0)
            return i;
    fail_usage("unknown name", text);
    return 0;
}

static void set_type(contest *c, const char *text) {
    static const char *const names[] = {"f32",  "tf32", "split", "f64",      "f16",
                                        "bf16", "s8",   "fp8",   "fp8_fast", NULL};
    static const struct {
        weft_type type, output;
        weft_precision precision;
    } kinds[] = {
        {WEFT_F32, WEFT_F32, WEFT_PRECISION_FULL},      {WEFT_F32, WEFT_F32, WEFT_PRECISION_TF32},
        {WEFT_F32, WEFT_F32, WEFT_PRECISION_SPLIT},     {WEFT_F64, WEFT_F64, WEFT_PRECISION_FULL},
        {WEFT_F16, WEFT_F16, WEFT_PRECISION_FULL},      {WEFT_BF16, WEFT_BF16, WEFT_PRECISION_FULL},
        {WEFT_S8, WEFT_S32, WEFT_PRECISION_FULL},       {WEFT_E4M3, WEFT_BF16, WEFT_PRECISION_FULL},
        {WEFT_E4M3, WEFT_BF16, WEFT_PRECISION_FAST_FP8}};
    const int32_t index = index_of(text, names);
    c->type = kinds[index].type;
    c->output = kinds[index].output;
    c->precision = kinds[index].precision;
}

static void set_encoding(contest *c, const char *text) {
    if (!read_encoding(text, c))
        fail_usage("unknown weights", text);
}

static settings read_settings(int argc, char **argv) {
    static const char *const fusions[] = {"none",        "gelu",         "gelu_tanh", "swiglu",
                                          "line_scales", "block_scales", NULL};
    static const struct option known[] = {{"shapes", 1, NULL, 's'},       {"type", 1, NULL, 't'},
                                          {"fuse", 1, NULL, 'f'},         {"kernel", 1, NULL, 'k'},
                                          {"rounds", 1, NULL, 'n'},       {"host", 0, NULL, 'o'},
                                          {"reproducible", 0, NULL, 'r'}, {"help", 0, NULL, 'h'},
                                          {"weights", 1, NULL, 'w'},      {0}};
    settings s = {.shapes = "bench/workloads/shapes-gpu.txt",
                  .contest = {.type = WEFT_BF16, .output = WEFT_BF16},
                  .options.size = sizeof s.options,
                  .rounds = 10};
    for (int code = 0; (code = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (code == 's')
            s.shapes = optarg;
        else if (code == 't')
            set_type(&s.contest, optarg);
        else if (code == 'f')
            s.contest.fusion = (fusion)index_of(optarg, fusions);
        else if (code == 'w')
            set_encoding(&s.contest, optarg);
        else if (code == 'k')
            s.options.kernel = optarg;
        else if (code == 'n')
            s.rounds = (int32_t)strtol(optarg, NULL, 10);
        else if (code == 'o')
            s.host = true;
        else if (code == 'r')
            s.options.reproducible = 1;
        else {
            fputs(usage, code == 'h' ? stdout : stderr);
            exit(code == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
        }
    }
    if (optind == argc || s.rounds < 1)
        fail_usage("nothing to do", "name a shape, and at least one round");
    if (s.contest.fusion >= LINE_SCALES && s.contest.type != WEFT_E4M3)
        fail_usage("--fuse", "scales go with fp8");
    return s;
}

int main(int argc, char **argv) {
    settings s = read_settings(argc, argv);
    cudaStream_t stream = NULL;
    cudaMemPool_t pool = NULL;
    uint64_t keep_all = UINT64_MAX;
    require_weft(weft_device_open("cuda", &s.options.device));
    require_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    require_cuda(cudaDeviceGetDefaultMemPool(&pool, 0));
    require_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
    s.options.stream = stream;
    puts(weft_device_description(s.options.device));
    if (!s.host)
        printf("%-36s%9s %9s %6s %8s %5s %8s %8s\n", "", "weft us", "rival us", "ratio", "TFLOP/s",
               "TB/s", "error", "rival's");
    int32_t wrong = 0;
    for (int i = optind; i < argc; i++)
        wrong += race_argument(&s, argv[i]);
    weft_device_close(s.options.device);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
