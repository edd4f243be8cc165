"""Which CPUs to race on."""

import os
import platform
import re
from collections import Counter
from pathlib import Path

from . import RaceError

ZEN5_FAMILY = 26


def core_of(cpu: int) -> str:
    siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
    return siblings.read_text() if siblings.exists() else str(cpu)


def choose_cpus(threads: int) -> list[int]:
    """Whole cores before their second threads, and the last first: CPU 0 takes most interrupts."""
    allowed = sorted(os.sched_getaffinity(0), reverse=True)
    if threads > len(allowed):
        raise RaceError(f"{threads} threads need as many CPUs, and there are {len(allowed)}")
    seen: Counter[str] = Counter()
    rank_in_core = {}
    for cpu in allowed:
        core = core_of(cpu)
        rank_in_core[cpu] = seen[core]
        seen[core] += 1
    return sorted(sorted(allowed, key=rank_in_core.__getitem__)[:threads])


def cpu_model() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def is_zen5_or_later() -> bool:
    found = re.search(r"AuthenticAMD\s+cpu family\s*: (\d+)", Path("/proc/cpuinfo").read_text())
    return found is not None and int(found[1]) >= ZEN5_FAMILY
