#!/usr/bin/env python3
"""Draws every ratio in the tables of docs/performance.md into docs/performance.svg.

A ratio is written like 1.25x, and in bold if it is a mean. Each heading's ratios share one line.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

PAGE = Path(__file__).resolve().parents[1] / "docs/performance.md"
RATIO = re.compile(r"(\*\*)?(\d+\.\d+)x\b")
WIN, LOSS = "#2166ac", "#b2182b"


@dataclass
class Line:
    title: str
    ratios: list[float] = field(default_factory=list)
    means: list[float] = field(default_factory=list)


def read_lines(page: str) -> list[Line]:
    lines: list[Line] = []
    chapter = ""
    for text in page.splitlines():
        if text.startswith("## "):
            chapter = text[3:]
            lines.append(Line(chapter))
        elif text.startswith("### "):
            lines.append(Line(f"{chapter}: {text[4:]}"))
        elif text.startswith("|") and lines:
            for bold, ratio in RATIO.findall(text):
                (lines[-1].means if bold else lines[-1].ratios).append(float(ratio))
    return [line for line in lines if line.ratios or line.means]


def draw(lines: list[Line], path: Path) -> None:
    figure = Figure(figsize=(11, 1.2 + 0.28 * len(lines)), layout="constrained")
    axes = figure.subplots()
    for row, line in enumerate(lines):
        for ratios, marker, size in ((line.ratios, "|", 60), (line.means, "o", 30)):
            colours = [WIN if ratio >= 1 else LOSS for ratio in ratios]
            axes.scatter(ratios, [row] * len(ratios), size, colours, marker=marker)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:g}x"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_yticks(range(len(lines)), [line.title.replace("`", "") for line in lines])
    axes.set_ylim(len(lines) - 0.5, -0.5)
    axes.grid(alpha=0.25)
    axes.set_xlabel("weft's speed over its rival's: bars are single cases, and dots are means")
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "weft"}):
        figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    draw(read_lines(PAGE.read_text()), PAGE.with_suffix(".svg"))
