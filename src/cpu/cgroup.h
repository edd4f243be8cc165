/* The CPU quota of a container, which the affinity mask does not show. */
#ifndef WEFT_CPU_CGROUP_H
#define WEFT_CPU_CGROUP_H

#include <stdint.h>

/* The smallest quota of this process's cgroups (v1 or v2) and their ancestors, in CPUs rounded up,
 * or 0 if there is none. `root` is put before every path: "" for the real ones. */
int32_t cgroup_cpu_limit(const char *root);

#endif
