"""Results as Markdown tables that also line up in a terminal."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import geometric_mean

from .paired import PEAK, Result

ABSENT = "-"


@dataclass(frozen=True)
class Table:
    """Its widths are fixed beforehand, so that rows can be printed as they are measured."""

    titles: list[str]
    widths: list[int]  # negative for a column of text, which goes on the left

    def row(self, cells: list[str]) -> str:
        padded = (
            cell.ljust(max(-width, len(title))) if width < 0 else cell.rjust(max(width, len(title)))
            for cell, title, width in zip(cells, self.titles, self.widths, strict=True)
        )
        return f"| {' | '.join(padded)} |"

    def heading(self) -> str:
        rules = [
            "-" * (max(abs(width), len(title)) - 1) + ("-" if width < 0 else ":")
            for title, width in zip(self.titles, self.widths, strict=True)
        ]
        return f"{self.row(self.titles)}\n{self.row(rules)}"


def make_table(columns: list[tuple[str, int]]) -> Table:
    return Table([title for title, _ in columns], [width for _, width in columns])


@dataclass(frozen=True)
class Report:
    ours: list[str]
    peers: list[str]
    with_peak: bool
    in_nanoseconds: bool
    with_details: bool

    def shape_table(self, results: list[Result]) -> Table:
        columns = [
            ("shape", -max(len(result.shape.label) for result in results)),
            ("MxNxK:b", -max(len(result.shape.sizes) for result in results)),
            *((label, 12 if self.in_nanoseconds else 6) for label in self.peers + self.ours),
            *(("ratio", 5) for _ in self.ours),
            *(("of peak", 5) for _ in self.ours if self.with_peak),
            ("fastest peer", -max(map(len, self.peers))),
            ("kernel", -24),
        ]
        return make_table(columns)

    def shape_row(self, result: Result) -> list[str]:
        verdicts = [result.against_fastest(label, self.peers) for label in self.ours]
        kernels = [result.kernels[label] for label in self.ours if result.ran(label)]
        if not self.with_details:
            kernels = [kernel.partition(":")[0] for kernel in kernels]
        return [
            result.shape.label,
            result.shape.sizes,
            *(self.speed(result, label) for label in self.peers + self.ours),
            *(f"{verdict[0]:.2f}" if verdict else ABSENT for verdict in verdicts),
            *(share_of_peak(result, label) for label in self.ours if self.with_peak),
            next((verdict[1] for verdict in verdicts if verdict), ABSENT),
            "; ".join(dict.fromkeys(kernels)),
        ]

    def speed(self, result: Result, label: str) -> str:
        if not result.ran(label):
            return ABSENT
        value = result.seconds(label) * 1e9 if self.in_nanoseconds else result.gflops(label)
        return f"{value:.1f}"

    def summary(self, results: list[Result]) -> Iterator[str]:
        """Each suite's geometric mean of the ratios, and its worst shape."""
        suites: dict[str, list[Result]] = {}
        for result in results:
            suites.setdefault(result.shape.suite, []).append(result)
        if len(suites) > 1:
            suites["all"] = results
        table = make_table(
            [
                ("contestant", -max(map(len, self.ours))),
                ("suite", -max(map(len, suites))),
                ("shapes", 3),
                ("geometric mean", 5),
                ("worst", 5),
                ("at", -max(len(result.shape.label) for result in results)),
            ]
        )
        yield table.heading()
        for label in self.ours:
            for suite, members in suites.items():
                if ratios := self.ratios(members, label):
                    worst = min(ratios, key=ratios.__getitem__)
                    figures = [f"{geometric_mean(ratios.values()):.3f}", f"{ratios[worst]:.2f}"]
                    yield table.row([label, suite, str(len(ratios)), *figures, worst])

    def ratios(self, results: list[Result], label: str) -> dict[str, float]:
        return {
            result.shape.label: verdict[0]
            for result in results
            if (verdict := result.against_fastest(label, self.peers))
        }


def share_of_peak(result: Result, label: str) -> str:
    return f"{result.speedup(label, PEAK):.0%}" if result.ran(label) else ABSENT


def refusals(results: list[Result]) -> list[str]:
    pairs = (pair for result in results for pair in result.refusals.items())
    return [f"{label} sat out: {reason}" for label, reason in dict.fromkeys(pairs)]
