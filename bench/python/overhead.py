#!/usr/bin/env python3
"""What the binding costs: importing it, a tiny product, and the host's time for a CUDA one."""

import importlib.util
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
from timing import race, report, wall_time

import weft

IMPORT = "import time; t = time.perf_counter(); import weft; print(time.perf_counter() - t)"
# Few enough that the GPU's queue never fills, which would make the host wait.
LAUNCHES = 200


def time_import() -> None:
    seconds = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(9)]
    print(f"import weft: {median(seconds) * 1e3:.1f} ms")


def time_numpy() -> None:
    for dtype in ("float32", "float64"):
        a, b = np.ones((2, 4, 4), dtype)
        calls = {"numpy": partial(np.matmul, a, b), "weft": partial(weft.matmul, a, b)}
        rivals = {name: wall_time(call, 5000) for name, call in calls.items()}
        report(f"4x4x4 {dtype}", race(rivals, 41), "us")


def time_cuda() -> None:
    import torch

    def host_time(call: Callable[[], object]) -> float:
        torch.cuda.synchronize()
        return wall_time(call, LAUNCHES)()

    if not torch.cuda.is_available():
        return
    for dtype in (torch.float32, torch.bfloat16):
        for m, n, k in ((4, 4, 4), (128, 128, 128), (1, 4096, 4096), (1024, 1024, 1024)):
            a, b = (torch.randn(shape, dtype=dtype, device="cuda") for shape in ((m, k), (k, n)))
            calls = {"torch": partial(torch.matmul, a, b), "weft": partial(weft.matmul, a, b)}
            rivals = {name: partial(host_time, call) for name, call in calls.items()}
            report(f"host time, {m}x{n}x{k} {dtype}", race(rivals, 11), "us")


if __name__ == "__main__":
    time_import()
    time_numpy()
    if importlib.util.find_spec("torch"):
        time_cuda()
