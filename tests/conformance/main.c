/* weft_conformance: holds every kernel of every device present to the contract. */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "checks.h"
#include "encoding.h"

static const char usage[] =
    "usage: weft_conformance [options]\n"
    "  --device NAME   only this device (cpu, cuda, cuda:1, xe), which must be present\n"
    "  --kernel NAME   only this kernel, or else those that begin so; \"default\" is dispatch\n"
    "  --feature NAME  only those that begin so, of floats, int8, requantized, fp8, quantized\n"
    "                  and the same with grouped- in front\n"
    "  --encoding NAME of quantised weights, only those that begin so: int4, gptq, gguf_q4_k...\n"
    "  --seed N        of the random cases (1)\n"
    "  --cases N       random cases for each kernel, and four times that for dispatch (120);\n"
    "                  without --feature, a kernel's features share them\n"
    "  --scale X       of the larger sizes: 0.2 suits emulators and sanitizers (1)\n"
    "  --only CHECK[:N]  random, order, rows, repeat, hard, guest or sweep, or one case of it\n"
    "  --part I/N      only every Nth kernel, so that N processes share the work\n"
    "  --verbose       describe each case before it runs\n"
    "  --digests       print hashes of reproducible results instead, on the CPU by default\n";

/* Past this many failures a kernel has made its point. */
enum { MOST_FAILURES = 3, EXIT_USAGE = 2 };

enum { FEATURES = 2 * FAMILIES };

static const char *const feature_names[FEATURES] = {
    "floats",         "int8",         "requantized",         "fp8",         "quantized",
    "grouped-floats", "grouped-int8", "grouped-requantized", "grouped-fp8", "grouped-quantized"};

typedef struct settings {
    const char *program, *device, *kernel, *feature, *encoding, *only;
    uint64_t seed;
    int32_t cases, part, parts;
    double scale;
    bool verbose, digests;
} settings;

typedef struct tally {
    int32_t passed, failed, skipped; /* kernels' features, and devices */
} tally;

typedef struct check {
    const char *name;
    check_function *run;
    int32_t count;
    bool must_run; /* no kernel may refuse most of its cases */
} check;

static bool begins_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The cases of a check that --only selects. */
static void select_cases(const char *only, const check *c, int32_t *first, int32_t *end) {
    *first = 0;
    *end = !only || strcmp(only, c->name) == 0 ? c->count : 0;
    if (only && begins_with(only, c->name) && only[strlen(c->name)] == ':') {
        *first = (int32_t)strtol(only + strlen(c->name) + 1, NULL, 10);
        const bool is_table =
            c->run == check_hard_case || c->run == check_guest || c->run == check_sweep;
        *end = *first < 0 || (is_table && *first >= c->count) ? *first : *first + 1;
    }
}

static uint64_t hash_text(uint64_t seed, const char *text) {
    for (; *text; text++)
        seed = mix(seed, (unsigned char)*text);
    return seed;
}

static const char *name_of(feature f) {
    return feature_names[f.family + f.grouped * FAMILIES];
}

/* Returns the number of cases that passed, and adds to `failures`. */
static int32_t run_check(const settings *set, const generator *g, const check *c,
                         int32_t *failures) {
    const char *kernel = g->subject.kernel ? g->subject.kernel : "default";
    const char *name = name_of(g->feature);
    int32_t first, end, passed = 0, refused = 0;
    select_cases(set->only, c, &first, &end);
    for (int32_t i = first; i < end && *failures < MOST_FAILURES; i++) {
        set_replay_command("%s --device %s --kernel %s --feature %s%s%s --seed %" PRIu64
                           " --scale %g --only %s:%d",
                           set->program, g->subject.device->name, kernel, name,
                           *set->encoding ? " --encoding " : "", set->encoding, set->seed,
                           set->scale, c->name, i);
        if (set->verbose)
            printf("%s %s %s:%d\n", kernel, name, c->name, i);
        rng r = {mix(hash_text(hash_text(hash_text(set->seed, kernel), name), c->name), i)};
        const outcome result = c->run(g, &r, i);
        passed += result == PASSED;
        refused += result == REFUSED;
        *failures += result == FAILED;
    }
    if (c->must_run && 2 * refused > end - first) {
        failure("%s refused %d of %d %s cases", kernel, refused, end - first, c->name);
        ++*failures;
    }
    return passed;
}

static void test_feature(const settings *set, const generator *g, int32_t cases, tally *totals) {
    const int32_t few = (cases + 7) / 8;
    const check checks[] = {
        {"hard", check_hard_case, hard_case_count, false},
        {"random", check_random, cases, true},
        {"order", check_order, few, false},
        {"rows", check_rows, few, false},
        {"repeat", check_repeat, few, true},
        {"guest", check_guest, guest_case_count, false},
        {"sweep", check_sweep, sweep_count, false},
    };
    int32_t failures = 0, passed[COUNT_OF(checks)] = {0}, all_passed = 0;
    for (int32_t i = 0; i < COUNT_OF(checks); i++)
        all_passed += passed[i] = run_check(set, g, &checks[i], &failures);

    printf("%-7s %s %-28s %-19s",
           failures     ? "FAILED"
           : all_passed ? "ok"
                        : "skipped",
           g->subject.device->name, g->subject.kernel ? g->subject.kernel : "default",
           name_of(g->feature));
    for (int32_t i = 0; i < COUNT_OF(checks); i++)
        if (passed[i])
            printf(" %s %d", checks[i].name, passed[i]);
    printf("\n");
    ++*(failures ? &totals->failed : all_passed ? &totals->passed : &totals->skipped);
}

static uint32_t select_encodings(const char *prefix) {
    uint32_t encodings = 0;
    for (int32_t i = 1; i <= LAST_ENCODING; i++)
        encodings |= (uint32_t)begins_with(weft_encoding_name((weft_encoding)i), prefix) << i;
    return encodings;
}

/* Groups and requantising are mostly the work of code that kernels share. */
static int32_t weight_of(feature f) {
    return (f.family == REQUANTIZED ? 2 : 4) / (f.grouped ? 2 : 1);
}

static void test_kernel(const settings *set, const target *device, const char *kernel,
                        tally *totals) {
    const char *name = kernel ? kernel : "default";
    const subject s = {device, kernel, set->verbose};
    generator taken[FEATURES];
    int32_t count = 0, weights = 0;
    set_replay_command("%s --device %s --kernel %s", set->program, device->name, name);
    for (int32_t i = 0; i < FEATURES; i++) {
        if (set->feature && !begins_with(feature_names[i], set->feature))
            continue;
        const feature f = {(family)(i % FAMILIES), i >= FAMILIES};
        taken[count] = generator_create(s, f, select_encodings(set->encoding), set->scale);
        if (taken[count].type_count) {
            weights += weight_of(f);
            count++;
        } else if (!kernel) { /* every device has every feature */
            failure("%s refuses %s: %s", device->name, feature_names[i], weft_last_error());
            totals->failed++;
        }
    }
    if (count == 0 && !set->feature && !*set->encoding) {
        failure("%s takes none of the problems that were offered to it", name);
        totals->failed++;
    }
    const int64_t cases = (int64_t)set->cases * (kernel ? 1 : 4);
    for (int32_t i = 0; i < count; i++) {
        const int64_t share = (cases * weight_of(taken[i].feature) + weights - 1) / weights;
        test_feature(set, &taken[i], (int32_t)(set->feature ? cases : share), totals);
    }
}

static void test_kernels(const settings *set, const target *device, tally *totals) {
    const int32_t count = weft_kernel_count(device->handle);
    bool exact = false;
    for (int32_t i = 0; set->kernel && i < count; i++)
        exact |= strcmp(weft_kernel_name(device->handle, i), set->kernel) == 0;

    printf("%s: %s\n", device->name, weft_device_description(device->handle));
    for (int32_t i = 0, turn = 0; i < count; i++) {
        const char *name = weft_kernel_name(device->handle, i);
        const char *reason = weft_kernel_unavailable(device->handle, i);
        if (set->kernel &&
            (exact ? strcmp(name, set->kernel) != 0 : !begins_with(name, set->kernel)))
            continue;
        turn += !reason;
        if (turn % set->parts != set->part - 1)
            continue;
        if (reason) {
            printf("skipped %s %-28s %s\n", device->name, name, reason);
            totals->skipped++;
        } else {
            test_kernel(set, device, name, totals);
        }
    }
    if (set->part == 1 && (!set->kernel || strcmp(set->kernel, "default") == 0))
        test_kernel(set, device, NULL, totals);
}

static void test_device(const settings *set, const char *name, tally *totals) {
    target device = {.name = name, .is_cpu = begins_with(name, "cpu")};
    device.has_addresses = device.is_cpu || begins_with(name, "cuda");
    set_replay_command("%s --device %s%s", set->program, name, set->digests ? " --digests" : "");
    const weft_status status = weft_device_open(name, &device.handle);
    if (status) {
        const bool may_skip = status == WEFT_NO_DEVICE && !set->device;
        printf("%-7s %s: %s\n", may_skip ? "skipped" : "FAILED", name, weft_last_error());
        ++*(may_skip ? &totals->skipped : &totals->failed);
        return;
    }
    if (set->digests) {
        const subject s = {&device, set->kernel, set->verbose};
        ++*(print_digests(&s) == PASSED ? &totals->passed : &totals->failed);
    } else {
        test_kernels(set, &device, totals);
    }
    weft_device_close(device.handle);
}

static _Noreturn void exit_with_usage(const char *complaint) {
    fprintf(stderr, "%s%s", complaint, usage);
    exit(EXIT_USAGE);
}

static double parse_number(const char *text, double least, double most) {
    char *end = NULL;
    const double value = strtod(text, &end);
    if (end == text || *end || !(value >= least && value <= most)) {
        fprintf(stderr, "\"%s\" is not a number from %g to %g\n", text, least, most);
        exit_with_usage("");
    }
    return value;
}

static void parse_part(char *text, settings *set) {
    char *slash = strchr(text, '/');
    if (!slash)
        exit_with_usage("a part is written like 1/4\n");
    *slash = 0;
    set->parts = (int32_t)parse_number(slash + 1, 1, 1000);
    set->part = (int32_t)parse_number(text, 1, set->parts);
}

static settings parse_settings(int argc, char **argv) {
    static const struct option options[] = {{"device", required_argument, NULL, 'd'},
                                            {"kernel", required_argument, NULL, 'k'},
                                            {"seed", required_argument, NULL, 's'},
                                            {"cases", required_argument, NULL, 'c'},
                                            {"scale", required_argument, NULL, 'x'},
                                            {"only", required_argument, NULL, 'o'},
                                            {"verbose", no_argument, NULL, 'v'},
                                            {"digests", no_argument, NULL, 'g'},
                                            {"feature", required_argument, NULL, 'f'},
                                            {"encoding", required_argument, NULL, 'e'},
                                            {"part", required_argument, NULL, 'p'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    settings set = {.program = argv[0],
                    .encoding = "",
                    .seed = 1,
                    .cases = 120,
                    .part = 1,
                    .parts = 1,
                    .scale = 1};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        switch (option) {
        case 'd':
            set.device = optarg;
            break;
        case 'k':
            set.kernel = optarg;
            break;
        case 'f':
            set.feature = optarg;
            break;
        case 'e':
            set.encoding = optarg;
            break;
        case 's':
            set.seed = (uint64_t)parse_number(optarg, 0, 1e15);
            break;
        case 'c':
            set.cases = (int32_t)parse_number(optarg, 0, 1e8);
            break;
        case 'x':
            set.scale = parse_number(optarg, 0.01, 10);
            break;
        case 'o':
            set.only = optarg;
            break;
        case 'p':
            parse_part(optarg, &set);
            break;
        case 'v':
            set.verbose = true;
            break;
        case 'g':
            set.digests = true;
            break;
        case 'h':
            fputs(usage, stdout);
            exit(EXIT_SUCCESS);
        default:
            exit_with_usage("");
        }
    }
    if (optind < argc)
        exit_with_usage("only options are expected\n");
    if (!select_encodings(set.encoding))
        exit_with_usage("no encoding's name begins so\n");
    return set;
}

int main(int argc, char **argv) {
    static const char *const devices[] = {"cpu", "cuda", "xe"};
    const settings set = parse_settings(argc, argv);
    setvbuf(stdout, NULL, _IOLBF, 0);
    report_crashes();

    tally totals = {0};
    const int32_t device_count = set.device || set.digests ? 1 : COUNT_OF(devices);
    for (int32_t i = 0; i < device_count; i++)
        test_device(&set, set.device ? set.device : devices[i], &totals);
    if (!set.digests)
        printf("%d passed, %d failed, %d skipped%s\n", totals.passed, totals.failed, totals.skipped,
               totals.passed + totals.failed ? "" : ": nothing ran, which counts as a failure");
    return totals.failed || !totals.passed ? EXIT_FAILURE : EXIT_SUCCESS;
}
