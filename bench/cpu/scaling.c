/* Whether time grows with the arithmetic and scratch memory stays bounded: each kind of product at
 * a usual size, then with M, N, K and all three ten times as large, on the default threads.
 *
 * Time is the best of a few calls. Scratch is what the calls add to the peak resident memory of a
 * fresh process, so it includes the threads' stacks and the kernels' code. */
#include "cpu/clock.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/weft.h>

enum { GROWTH = 10, LEAST_CALLS = 2, MIB = 1 << 20 };
static const double LEAST_SECONDS = 0.2;

typedef struct kind {
    const char *name;
    weft_type input, output;
    weft_encoding encoding;
    int64_t sizes[3];
} kind;

static const kind kinds[] = {{"f32", WEFT_F32, WEFT_F32, 0, {512, 512, 512}},
                             {"bf16", WEFT_BF16, WEFT_BF16, 0, {512, 512, 512}},
                             {"int8", WEFT_S8, WEFT_S32, 0, {512, 512, 512}},
                             {"int4", WEFT_F32, WEFT_F32, WEFT_ENCODING_INT4, {512, 512, 512}},
                             {"deep f32", WEFT_F32, WEFT_F32, 0, {16, 16, 65536}}};

typedef struct figures {
    double seconds, scratch, bound;
} figures;

static void require(bool condition, const char *failure) {
    if (!condition) {
        fprintf(stderr, "%s\n", failure);
        exit(EXIT_FAILURE);
    }
}

/* These bytes make normal numbers of every type. */
static weft_tensor make_matrix(weft_type type, int64_t rows, int64_t columns) {
    const size_t bytes = (size_t)(rows * columns * weft_type_bits(type) / 8);
    uint8_t *data = aligned_alloc(64, bytes);
    require(data, "the operands do not fit in memory");
    for (size_t i = 0; i < bytes; i++)
        data[i] = (uint8_t)(0x3C | ((uint32_t)i * 0x9E3779B1U >> 24 & 0x83));
    return weft_matrix(data, type, rows, columns);
}

static double peak_bytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return 1024 * (double)usage.ru_maxrss;
}

/* As the manual states it: 18 times a core's L2 for each thread, and 16 MB. */
static double scratch_bound(void) {
    static const char before_l2[] = "L1 and ";
    const char *words = strstr(weft_device_description(NULL), before_l2);
    require(words, "the CPU's description names no L2");
    return 18 * 1024 * strtod(words + strlen(before_l2), NULL) * weft_default_threads() + 16 * MIB;
}

static figures measure(const kind *k, const int64_t sizes[3]) {
    const weft_tensor a = make_matrix(k->input, sizes[0], sizes[2]);
    const weft_tensor plain = make_matrix(k->input, sizes[2], sizes[1]);
    const weft_tensor c = make_matrix(k->output, sizes[0], sizes[1]);
    const weft_pack_options packing = {.size = sizeof packing, .encoding = k->encoding};
    weft_tensor b = plain;
    if (k->encoding && weft_pack(&plain, &packing, &b))
        require(false, weft_last_error());

    figures found = {.bound = scratch_bound()};
    const double before = peak_bytes(), first_start = seconds_now();
    for (int call = 0; call < LEAST_CALLS || seconds_now() - first_start < LEAST_SECONDS; call++) {
        const double start = seconds_now();
        if (weft_matmul(&a, &b, &c, NULL))
            require(false, weft_last_error());
        const double seconds = seconds_now() - start;
        found.seconds = call == 0 || seconds < found.seconds ? seconds : found.seconds;
    }
    found.scratch = peak_bytes() - before;
    weft_pack_free(&b);
    free(a.data);
    free(plain.data);
    free(c.data);
    return found;
}

static figures measure_in_child(const kind *k, const int64_t sizes[3]) {
    figures *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(shared != MAP_FAILED, "there is no memory");
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        *shared = measure(k, sizes);
        _exit(EXIT_SUCCESS);
    }
    int status = -1;
    require(child > 0 && waitpid(child, &status, 0) == child && status == 0,
            "a measurement failed");
    const figures found = *shared;
    munmap(shared, sizeof *shared);
    return found;
}

/* Returns whether scratch stayed within its bound. */
static bool measure_kind(const kind *k) {
    static const int grown_axes[] = {0, 1, 2, 4, 7};
    bool is_bounded = true;
    double usual_seconds = 0;
    for (size_t i = 0; i < sizeof grown_axes / sizeof *grown_axes; i++) {
        int64_t sizes[3], arithmetic = 1;
        for (int axis = 0; axis < 3; axis++) {
            const int factor = grown_axes[i] >> axis & 1 ? GROWTH : 1;
            sizes[axis] = k->sizes[axis] * factor;
            arithmetic *= factor;
        }
        const figures found = measure_in_child(k, sizes);
        usual_seconds = i ? usual_seconds : found.seconds;
        printf("%-9s %6lld %6lld %7lld %10.3f %10lld %8.1f %10.1f %8.1f\n", k->name,
               (long long)sizes[0], (long long)sizes[1], (long long)sizes[2], 1e3 * found.seconds,
               (long long)arithmetic, found.seconds / usual_seconds, found.scratch / MIB,
               found.bound / MIB);
        is_bounded &= found.scratch <= found.bound;
    }
    return is_bounded;
}

int main(void) {
    printf("%-9s %6s %6s %7s %10s %10s %8s %10s %8s\n", "", "M", "N", "K", "ms", "arithmetic",
           "time", "scratch MB", "bound");
    bool is_bounded = true;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        is_bounded &= measure_kind(&kinds[i]);
    require(is_bounded, "scratch memory passed its bound");
    return EXIT_SUCCESS;
}
