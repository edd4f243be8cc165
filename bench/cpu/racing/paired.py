"""The paired method.

A shared machine's speed drifts by more than libraries differ, so times are compared only with those
taken moments before or after. A round gives every contestant one short slice, in shuffled order. A
heat is the rounds of one set of processes on one shape, and its ratio is the median of the rounds'.
Where a process's pages landed biases all its rounds, so the figure is the median over fresh sets.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from statistics import median

from .contestants import Contestant
from .shapes import Shape
from .worker import Track, Worker

SLICE_SECONDS = 0.006
PEAK = "FMA peak"
PEAK_ROUNDS = 3  # measuring the peak takes as long as dozens of slices

Heat = dict[str, list[float]]  # for each label, the seconds that a call took in each round


@dataclass(frozen=True)
class Effort:
    sets: int
    most_rounds: int
    fewest_rounds: int
    seconds: float  # for a contestant in a heat; long calls get fewer rounds

    def wants_round(self, rounds_done: int, seconds_each: float) -> bool:
        return rounds_done < self.fewest_rounds or (
            rounds_done < self.most_rounds and seconds_each < self.seconds
        )


THOROUGH = Effort(sets=3, most_rounds=21, fewest_rounds=3, seconds=0.6)
QUICK = Effort(sets=1, most_rounds=11, fewest_rounds=2, seconds=0.15)


@dataclass
class Result:
    shape: Shape
    number_type: str
    heats: list[Heat] = field(default_factory=list)
    kernels: dict[str, str] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)

    @property
    def operations(self) -> int:
        """A complex multiplication and addition take four real ones of each."""
        return self.shape.operations * (4 if self.number_type.startswith("c") else 1)

    def ran(self, label: str) -> bool:
        return label in self.heats[0]

    def seconds(self, label: str) -> float:
        return median(median(heat[label]) for heat in self.heats)

    def gflops(self, label: str) -> float:
        return self.operations / self.seconds(label) / 1e9

    def speedup(self, label: str, over: str) -> float:
        return median(
            median(theirs / ours for ours, theirs in zip(heat[label], heat[over], strict=False))
            for heat in self.heats
        )

    def against_fastest(self, label: str, peers: list[str]) -> tuple[float, str] | None:
        """The speedup over the peer that is hardest to beat, and that peer."""
        if not self.ran(label):
            return None
        ratios = [(self.speedup(label, peer), peer) for peer in peers if self.ran(peer)]
        return min(ratios, default=None)


@contextmanager
def fresh_set(contestants: list[Contestant], track: Track) -> Iterator[list[Worker]]:
    with ExitStack() as stack:
        yield [stack.enter_context(closing(Worker(each, track))) for each in contestants]


def load(worker: Worker, result: Result) -> Callable[[], float] | None:
    """Readies a worker for the result's shape, and returns what takes its turn if it has one."""
    label = worker.contestant.label
    if label == PEAK:
        return lambda: result.operations / worker.peak(result.number_type)
    accepted, note = worker.load(result.shape, result.number_type)
    (result.kernels if accepted else result.refusals)[label] = note
    return (lambda: worker.seconds_per_call(SLICE_SECONDS)) if accepted else None


def run_heat(workers: list[Worker], result: Result, effort: Effort) -> None:
    turns = {
        worker.contestant.label: turn
        for worker in random.sample(workers, len(workers))
        if (turn := load(worker, result))
    }
    heat: Heat = {label: [] for label in turns}
    rounds = 0
    while heat and effort.wants_round(rounds, median(sum(times) for times in heat.values())):
        for label in random.sample(list(turns), len(turns)):
            if label != PEAK or rounds < PEAK_ROUNDS:
                heat[label].append(turns[label]())
        rounds += 1
    result.heats.append(heat)
