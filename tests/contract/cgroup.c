/* The CPU quota, read from made-up file trees. */
#include "cpu/cgroup.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "support/harness.h"

typedef struct file {
    const char *path, *text;
} file;

#define MEMBERSHIP "proc/self/cgroup"
#define MOUNTS "proc/self/mountinfo"
#define GROUPS "sys/fs/cgroup/"
#define LIMIT_OF(...) limit_of((const file[]){__VA_ARGS__, {NULL, NULL}})

static const file usual_mounts = {
    MOUNTS, "22 1 0:20 / /sys rw shared:2 - sysfs sysfs rw\n"
            "31 22 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
            "32 22 0:28 / /sys/fs/cgroup/cpu rw shared:9 master:3 - cgroup cgroup rw,cpu,cpuacct\n"
            "33 22 0:29 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"};

static void write_file(const char *root, const file *f) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, f->path);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *stream = fopen(path, "w");
    CHECK(stream && fputs(f->text, stream) >= 0 && fclose(stream) == 0);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind, (void)place;
    return remove(path);
}

static int32_t limit_of(const file *files) {
    char root[] = P_tmpdir "/weft-cgroup-XXXXXX";
    CHECK(mkdtemp(root));
    write_file(root, &usual_mounts);
    for (; files->path; files++)
        write_file(root, files);
    const int32_t limit = cgroup_cpu_limit(root);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return limit;
}

static int32_t limit_from_v2(const char *cpu_max) {
    return LIMIT_OF({MEMBERSHIP, "0::/\n"}, {GROUPS "cpu.max", cpu_max});
}

TEST(a_quota_is_rounded_up_to_whole_cpus) {
    CHECK_EQUAL(limit_from_v2("200000 100000\n"), 2);
    CHECK_EQUAL(limit_from_v2("250000 100000\n"), 3);
    CHECK_EQUAL(limit_from_v2("1000 100000\n"), 1);
    CHECK_EQUAL(limit_from_v2("200000 50000\n"), 4);
}

TEST(no_quota_is_zero) {
    CHECK_EQUAL(limit_from_v2("max 100000\n"), 0);
    CHECK_EQUAL(LIMIT_OF({MEMBERSHIP, "0::/job\n"}), 0);
    CHECK_EQUAL(LIMIT_OF({"unrelated", ""}), 0);
}

TEST(nonsense_is_no_quota) {
    CHECK_EQUAL(limit_from_v2(""), 0);
    CHECK_EQUAL(limit_from_v2("plenty\n"), 0);
    CHECK_EQUAL(limit_from_v2("200000 0\n"), 0);
    CHECK_EQUAL(limit_from_v2("9000000000000000 1000\n"), 0);
    CHECK_EQUAL(LIMIT_OF({MEMBERSHIP, "no colons here"}), 0);
    CHECK_EQUAL(LIMIT_OF({MEMBERSHIP, "0::/\n"}, {MOUNTS, " - cgroup2 \n"}), 0);
}

TEST(the_smallest_quota_among_ancestors_counts) {
    CHECK_EQUAL(LIMIT_OF({MEMBERSHIP, "0::/pods/pod/job\n"},
                         {GROUPS "pods/cpu.max", "800000 100000\n"},
                         {GROUPS "pods/pod/cpu.max", "200000 100000\n"},
                         {GROUPS "pods/pod/job/cpu.max", "400000 100000\n"},
                         {GROUPS "pods/sibling/cpu.max", "100000 100000\n"}),
                2);
    CHECK_EQUAL(LIMIT_OF({MEMBERSHIP, "0::/pod/job\n"}, {GROUPS "pod/cpu.max", "300000 100000\n"},
                         {GROUPS "pod/job/cpu.max", "max 100000\n"}),
                3);
}

TEST(version_1_is_read_too) {
    const file membership = {MEMBERSHIP, "5:cpuset:/other\n4:cpu,cpuacct:/job\n0::/\n"};
    const file period = {GROUPS "cpu/job/cpu.cfs_period_us", "100000\n"};
    CHECK_EQUAL(LIMIT_OF(membership, period, {GROUPS "cpu/job/cpu.cfs_quota_us", "150000\n"},
                         {GROUPS "cpu/other/cpu.cfs_quota_us", "100000\n"},
                         {GROUPS "cpu/other/cpu.cfs_period_us", "100000\n"}),
                2);
    CHECK_EQUAL(LIMIT_OF(membership, period, {GROUPS "cpu/job/cpu.cfs_quota_us", "-1\n"}), 0);
}

/* Without a cgroup namespace, a container sees the host's path but has its own group mounted. */
TEST(a_mount_may_show_part_of_the_hierarchy) {
    const file mounts = {MOUNTS,
                         "8 7 0:9 /docker/01 /elsewhere ro - cgroup none rw,cpuacct,cpu\n"
                         "9 7 0:9 /docker/0123 /sys/fs/cgroup/cpu ro - cgroup none rw,cpu\n"};
    const file quota = {GROUPS "cpu/cpu.cfs_quota_us", "400000\n"};
    const file period = {GROUPS "cpu/cpu.cfs_period_us", "100000\n"};
    CHECK_EQUAL(LIMIT_OF({MEMBERSHIP, "3:cpuacct,cpu:/docker/0123\n"}, mounts, quota, period), 4);
    CHECK_EQUAL(LIMIT_OF({MEMBERSHIP, "3:cpuacct,cpu:/docker/0123/job\n"}, mounts, quota, period,
                         {GROUPS "cpu/job/cpu.cfs_quota_us", "200000\n"},
                         {GROUPS "cpu/job/cpu.cfs_period_us", "100000\n"}),
                2);
}

TEST(a_hierarchy_may_be_mounted_anywhere) {
    CHECK_EQUAL(
        LIMIT_OF({MEMBERSHIP, "0::/a\\x2db.slice/c:d\n"},
                 {MOUNTS, "9 7 0:9 /a\\134x2db.slice /my\\040groups rw - cgroup2 none rw\n"},
                 {"my groups/c:d/cpu.max", "300000 100000\n"}),
        3);
}

TEST(a_namespaces_quota_does_not_bind_a_process_outside_it) {
    const file quota = {GROUPS "cpu.max", "100000 100000\n"};
    CHECK_EQUAL(LIMIT_OF({MEMBERSHIP, "0::/../sibling\n"}, quota), 0);
    CHECK_EQUAL(LIMIT_OF({MEMBERSHIP, "0::/..\n"}, quota), 0);
    CHECK_EQUAL(LIMIT_OF({MEMBERSHIP, "0::/..dots\n"}, quota), 1);
}

TEST(the_list_of_groups_may_be_long) {
    static char groups[8192];
    snprintf(groups, sizeof groups, "2:memory:/%06000d\n0::/\n", 0);
    CHECK_EQUAL(LIMIT_OF({MEMBERSHIP, groups}, {GROUPS "cpu.max", "200000 100000\n"}), 2);
}
