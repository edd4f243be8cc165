#include "cpu/cgroup.h"

#include "core/arithmetic.h"
#include "cpu/small_file.h"

#include <stdlib.h>
#include <string.h>

enum { UNLIMITED = INT32_MAX };

/* The process's place in the hierarchy that has the cpu controller. */
typedef struct membership {
    bool is_version_1;
    char path[SMALL_PATH];
} membership;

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

/* The least limit from a group up to the top of its mount. */
static int64_t limit_of_ancestors(const char *root, const char *mount_point, const char *below) {
    char folder[SMALL_PATH];
    const int length = snprintf(folder, sizeof folder, "%s%s%s", root, mount_point, below);
    if (length >= SMALL_PATH)
        return UNLIMITED;
    char *const end_of_mount = folder + length - strlen(below);
    int64_t limit = folder_limit(folder);
    for (char *slash; (slash = strrchr(end_of_mount, '/'));) {
        *slash = '\0';
        limit = min_i64(limit, folder_limit(folder));
    }
    return limit;
}

static bool lists_cpu(char *names) {
    for (const char *name; (name = strsep(&names, ",\n"));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* Stops at the first line for which `visit` returns true. */
static void read_lines(const char *root, const char *name, bool (*visit)(char *line, void *state),
                       void *state) {
    char path[SMALL_PATH], *line = NULL;
    snprintf(path, sizeof path, "%s/%s", root, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0 && !visit(line, state);)
        continue;
    free(line);
    fclose(file);
}

/* ID:CONTROLLERS:PATH. v2 names no controllers, and has those that no hierarchy of v1 has. */
static bool read_membership(char *line, void *state) {
    membership *own = state;
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (!line || (*controllers && !lists_cpu(controllers)))
        return false;
    own->is_version_1 = *controllers != '\0';
    snprintf(own->path, sizeof own->path, "%s", strsep(&line, "\n"));
    return own->is_version_1;
}

/* mountinfo writes a space, a backslash and the like as \ and three octal digits. */
static char *unescaped(char *text) {
    char *to = text;
    for (const char *from = text; *from; to++) {
        const bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = *from++;
        if (is_escape) {
            *to = (char)strtol((char[]){from[0], from[1], from[2], '\0'}, NULL, 8);
            from += 3;
        }
    }
    *to = '\0';
    return text;
}

/* The rest of a path that lies within `top`, or NULL. One that leaves the process's cgroup
 * namespace begins with "/..". */
static const char *path_below(const char *top, const char *path) {
    const size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (strncmp(path, top, length) != 0)
        return NULL;
    const char *rest = path + length;
    const bool climbs = strcmp(rest, "/..") == 0 || strncmp(rest, "/../", 4) == 0;
    return (*rest == '/' || *rest == '\0') && !climbs ? rest : NULL;
}

typedef struct search {
    const char *root;
    membership own;
    int64_t limit;
} search;

/* ID PARENT DEVICE TOP MOUNT_POINT OPTIONS... - TYPE SOURCE OPTIONS, where TOP is the group that
 * the mount shows: a container's own, unless it has a cgroup namespace. */
static bool read_mount(char *line, void *state) {
    search *s = state;
    char *options = strstr(line, s->own.is_version_1 ? " - cgroup " : " - cgroup2 ");
    if (!options || (s->own.is_version_1 && !lists_cpu(strrchr(options, ' ') + 1)))
        return false;
    for (int field = 0; field < 3; field++)
        strsep(&line, " ");
    char *top = strsep(&line, " "), *mount_point = strsep(&line, " ");
    const char *below = mount_point ? path_below(unescaped(top), s->own.path) : NULL;
    if (below)
        s->limit = limit_of_ancestors(s->root, unescaped(mount_point), below);
    return below != NULL;
}

int32_t cgroup_cpu_limit(const char *root) {
    search s = {.root = root, .limit = UNLIMITED};
    read_lines(root, "proc/self/cgroup", read_membership, &s.own);
    if (*s.own.path)
        read_lines(root, "proc/self/mountinfo", read_mount, &s);
    return s.limit >= UNLIMITED ? 0 : (int32_t)s.limit;
}
