#include "cpu/machine.h"

#include "core/arithmetic.h"
#include "cpu/cgroup.h"
#include "cpu/small_file.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

enum { KIB = 1024, MIB = 1024 * KIB, ZEN5_FAMILY = 26 };

machine this_machine;

/* Counts the CPUs of a list such as "0-3,8-11". */
static int64_t count_cpus(char *list) {
    int64_t count = 0;
    do {
        const long first = strtol(list, &list, 10);
        count += *list == '-' ? strtol(list + 1, &list, 10) - first + 1 : 1;
    } while (*list++ == ',');
    return max_i64(count, 1);
}

static void probe_caches(void) {
    int64_t size[4] = {0}, sharers[4] = {1, 1, 1, 1};
#ifdef _SC_LEVEL1_DCACHE_SIZE
    size[1] = sysconf(_SC_LEVEL1_DCACHE_SIZE);
    size[2] = sysconf(_SC_LEVEL2_CACHE_SIZE);
    size[3] = sysconf(_SC_LEVEL3_CACHE_SIZE);
#endif
    char folder[64], text[256], *unit;
    for (int index = 0;; index++) {
        snprintf(folder, sizeof folder, "/sys/devices/system/cpu/cpu0/cache/index%d", index);
        if (!read_small_file(folder, "level", text, sizeof text))
            break;
        const long level = strtol(text, NULL, 10);
        if (level < 1 || level > 3 || !read_small_file(folder, "type", text, sizeof text) ||
            text[0] == 'I' || !read_small_file(folder, "size", text, sizeof text))
            continue;
        size[level] = strtol(text, &unit, 10);
        size[level] *= *unit == 'M' ? MIB : *unit == 'K' ? KIB : 1;
        if (read_small_file(folder, "shared_cpu_list", text, sizeof text))
            sharers[level] = count_cpus(text);
    }
    /* CPUs that share L1 are threads of one core. Unknown or odd sizes become usual ones. */
    const int64_t l2 = size[2] > 0 ? size[2] * sharers[1] / sharers[2] : (int64_t)512 * KIB;
    this_machine.l1 = size[1] >= (int64_t)16 * KIB ? size[1] : (int64_t)32 * KIB;
    this_machine.l2 = min_i64(max_i64(l2, (int64_t)256 * KIB), LARGEST_L2);
    this_machine.l3 = max_i64(size[3], 0);
}

static int64_t default_threads(void) {
    const char *named = getenv("WEFT_NUM_THREADS");
    const long wanted = named ? strtol(named, NULL, 10) : 0;
    if (wanted > 0)
        return wanted;
    /* The main thread's mask, as the first caller may be a worker that is pinned to one core. */
    cpu_set_t cpus;
    const int64_t allowed = sched_getaffinity(getpid(), sizeof cpus, &cpus) == 0
                                ? CPU_COUNT(&cpus)
                                : sysconf(_SC_NPROCESSORS_ONLN);
    const int32_t quota = cgroup_cpu_limit("");
    return max_i64(quota ? min_i64(allowed, quota) : allowed, 1);
}

static bool is_amd(void) {
#ifdef __x86_64__
    unsigned vendor = 0;
    __get_cpuid_max(0, &vendor);
    return vendor == signature_AMD_ebx;
#else
    return false;
#endif
}

/* 0 on other architectures. */
static unsigned x86_family(void) {
    unsigned signature = 0;
#ifdef __x86_64__
    unsigned unused = 0;
    __get_cpuid(1, &signature, &unused, &unused, &unused);
#endif
    return (signature >> 8 & 0xF) + (signature >> 20 & 0xFF);
}

void probe_machine(void) {
    this_machine.is_amd = is_amd();
    this_machine.l3_keeps_pace = this_machine.is_amd && x86_family() < ZEN5_FAMILY;
    /* AMD's cores keep 24 or more misses of L1 in flight; most others keep 8 to 16. */
    this_machine.prefetch_burst = this_machine.is_amd ? 32 : 12;
    this_machine.follows_long_streams = this_machine.is_amd;
    probe_caches();
    this_machine.threads = (int32_t)min_i64(default_threads(), MAX_THREADS);
}

void describe_machine(const char *isa_name, char *text, size_t capacity) {
    char info[1024];
    const char *name = read_small_file("/proc", "cpuinfo", info, sizeof info)
                           ? strstr(info, "model name\t: ")
                           : NULL;
    name = name ? strchr(name, ':') + 2 : "CPU";
    snprintf(text, capacity,
             "%.*s with %s, %d thread%s, %" PRId64 " KiB L1 and %" PRId64 " KiB L2 a core",
             (int)strcspn(name, "\n"), name, isa_name, this_machine.threads,
             this_machine.threads == 1 ? "" : "s", this_machine.l1 / KIB, this_machine.l2 / KIB);
}
