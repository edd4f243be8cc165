#include "cpu/cgroup.h"

#include "core/arithmetic.h"
#include "cpu/small_file.h"

#include <stdlib.h>
#include <string.h>

enum { UNLIMITED = INT32_MAX };

/* v2 writes "QUOTA PERIOD" or "max PERIOD"; v1 has a file for each, and -1 for no quota. */
static int64_t folder_limit(const char *folder) {
    char text[64], *rest;
    long long quota, period = 0;
    if (read_small_file(folder, "cpu.max", text, sizeof text)) {
        quota = strtoll(text, &rest, 10);
        period = strtoll(rest, NULL, 10);
    } else if (read_small_file(folder, "cpu.cfs_quota_us", text, sizeof text)) {
        quota = strtoll(text, NULL, 10);
        if (read_small_file(folder, "cpu.cfs_period_us", text, sizeof text))
            period = strtoll(text, NULL, 10);
    } else {
        return UNLIMITED;
    }
    return quota > 0 && period > 0 ? (quota - 1) / period + 1 : UNLIMITED;
}

/* A container often sees its own cgroup at the mount's top while its path still names the host's
 * folders, so missing folders are passed over. */
static int64_t hierarchy_limit(const char *root, const char *mount, const char *path) {
    char folder[SMALL_PATH];
    const int length = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, mount, path);
    if (length >= SMALL_PATH)
        return UNLIMITED;
    char *const below_mount = folder + length - strlen(path);
    int64_t limit = folder_limit(folder);
    for (char *slash; (slash = strrchr(below_mount, '/'));) {
        *slash = '\0';
        limit = min_i64(limit, folder_limit(folder));
    }
    return limit;
}

static bool limits_cpu(const char *controllers) {
    char padded[128];
    snprintf(padded, sizeof padded, ",%s,", controllers);
    return !*controllers || strstr(padded, ",cpu,");
}

int32_t cgroup_cpu_limit(const char *root) {
    char text[4096], *position;
    if (!read_small_file(root, "proc/self/cgroup", text, sizeof text))
        return 0;
    int64_t limit = UNLIMITED;
    /* Lines read ID:CONTROLLERS:PATH. v2 has no controllers; v1 is mounted under their names. */
    for (char *line = strtok_r(text, "\n", &position); line;
         line = strtok_r(NULL, "\n", &position)) {
        char *controllers = strchr(line, ':');
        char *path = controllers ? strchr(++controllers, ':') : NULL;
        if (!path)
            continue;
        *path++ = '\0';
        if (!limits_cpu(controllers))
            continue;
        limit = min_i64(limit, hierarchy_limit(root, controllers, path));
        if (*controllers)
            limit = min_i64(limit, hierarchy_limit(root, "cpu", path));
    }
    return limit == UNLIMITED ? 0 : (int32_t)limit;
}
