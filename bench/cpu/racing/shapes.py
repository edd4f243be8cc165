"""The shapes to race on: chosen from a workload file, or spelled out."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from . import RaceError

ROUTINE = "(gemv|syrk|dot|lu|qr)"
LITERAL = re.compile(rf"(?:{ROUTINE}:)?([1-9]\d*)x([1-9]\d*)x([1-9]\d*)(?::(kn|nk))?")
LINE = re.compile(
    rf"(\S+)\s+(\S+)\s+([1-9]\d*)\s+([1-9]\d*)\s+([1-9]\d*)\s+(kn|nk)(?:\s+{ROUTINE})?"
)


@dataclass(frozen=True)
class Shape:
    suite: str
    name: str
    m: int
    n: int
    k: int
    b_storage: str  # "kn": K rows of N; "nk": N rows of K
    routine: str = "gemm"

    def __post_init__(self) -> None:
        rule, is_kept = {
            "gemm": ("", True),
            "gemv": ("M = 1", self.m == 1),
            "syrk": ("M = N", self.m == self.n),
            "dot": ("M = N = 1", self.m == self.n == 1),
        }.get(self.routine, ("M = N = K", self.m == self.n == self.k))
        if not is_kept:
            raise RaceError(f"{self.label}: {self.routine} needs {rule}")

    @property
    def label(self) -> str:
        return f"{self.suite}/{self.name}"

    @property
    def sizes(self) -> str:
        return f"{self.m}x{self.n}x{self.k}:{self.b_storage}"

    @property
    def operations(self) -> int:
        share = {"syrk": 1 / 2, "lu": 1 / 3, "qr": 2 / 3}.get(self.routine, 1)
        return round(2 * self.m * self.n * self.k * share)

    def matches(self, pattern: str) -> bool:
        return any(fnmatchcase(text, pattern) for text in (self.suite, self.name, self.label))


def read_workload(path: Path) -> list[Shape]:
    shapes = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if not (text := line.partition("#")[0].strip()):
            continue
        if not (match := LINE.fullmatch(text)):
            raise RaceError(f"{path}, line {number}: expected SUITE NAME M N K kn|nk [ROUTINE]")
        suite, name, m, n, k, b_storage, routine = match.groups("gemm")
        shapes.append(Shape(suite, name, int(m), int(n), int(k), b_storage, routine))
    return shapes


def find(pattern: str, workload: list[Shape]) -> list[Shape]:
    if match := LITERAL.fullmatch(pattern):
        routine, m, n, k, b_storage = match.groups()
        return [
            Shape("other", pattern, int(m), int(n), int(k), b_storage or "kn", routine or "gemm")
        ]
    if found := [shape for shape in workload if shape.matches(pattern)]:
        return found
    raise RaceError(f"'{pattern}' is no suite or shape of the workload, nor MxNxK[:kn|:nk]")


def select(workload: list[Shape], wanted: list[str], skipped: list[str]) -> list[Shape]:
    chosen = [shape for pattern in wanted or ["*"] for shape in find(pattern, workload)]
    unwanted = {shape for pattern in skipped for shape in find(pattern, workload)}
    if shapes := [shape for shape in dict.fromkeys(chosen) if shape not in unwanted]:
        return shapes
    raise RaceError("every shape is skipped")
