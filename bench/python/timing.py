"""Times rivals in alternating slices, since a machine drifts by more than they differ."""

import random
import time
from collections.abc import Callable, Mapping
from statistics import median

Samples = dict[str, list[float]]


def wall_time(call: Callable[[], object], repeats: int = 1) -> Callable[[], float]:
    def measure() -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        return (time.perf_counter() - start) / repeats

    return measure


def race(rivals: Mapping[str, Callable[[], float]], rounds: int) -> Samples:
    """Each rival returns the seconds of one slice. The first round only warms up."""
    samples: Samples = {name: [] for name in rivals}
    for _ in range(rounds + 1):
        for name in random.sample(list(rivals), len(rivals)):
            samples[name].append(rivals[name]())
    return {name: seconds[1:] for name, seconds in samples.items()}


def speedup(samples: Samples, name: str, over: str) -> float:
    return median(theirs / ours for theirs, ours in zip(samples[over], samples[name], strict=True))


def report(label: str, samples: Samples, unit: str) -> None:
    """Each rival's median time, and after the first, its speed against the first."""
    per_second = {"ms": 1e3, "us": 1e6}[unit]
    baseline = next(iter(samples))
    cells = [
        f"{name} {median(seconds) * per_second:.2f} {unit}"
        + ("" if name == baseline else f" ({speedup(samples, name, baseline):.2f}x)")
        for name, seconds in samples.items()
    ]
    print(f"{label:44}", "   ".join(cells), flush=True)
