"""Every contestant's speed over the fastest peer's, shape by shape. Needs matplotlib."""

from itertools import cycle
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from .paired import Result
from .report import Report


def draw_panel(axes: Axes, results: list[Result], report: Report) -> None:
    rows = {result.shape.label: row for row, result in enumerate(results)}
    for label, marker in zip(report.ours + report.peers, cycle("os^vDP*X"), strict=False):
        ratios = report.ratios(results, label)
        is_ours = label in report.ours
        axes.plot(
            list(ratios.values()),
            [rows[shape] for shape in ratios],
            marker=marker,
            linestyle="none",
            markersize=7 if is_ours else 4,
            alpha=1 if is_ours else 0.6,
            label=label,
        )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:.2g}x"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_yticks(list(rows.values()), list(rows))
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.grid(alpha=0.25)
    axes.set_xlabel(f"{results[0].number_type}: speed over the fastest peer's")


def draw(path: Path, title: str, panels: list[list[Result]], report: Report) -> None:
    size = (3 + 4.5 * len(panels), 1.8 + 0.22 * len(panels[0]))
    figure = Figure(figsize=size, layout="constrained")
    row_of_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, results in zip(row_of_axes, panels, strict=True):
        draw_panel(axes, results, report)
    row_of_axes[-1].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    figure.suptitle(title)
    figure.savefig(path)
