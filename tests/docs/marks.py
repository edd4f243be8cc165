"""Decides how each code block is tested. One that fits no way is an error."""

import re

MOST_UNRUN = 12

# For each way, the languages and marks that it takes.
WAYS = {
    "excerpt": ({"c", "cuda", "opencl", "python", "sh"}, {"from"}),
    "file": ({"c", "cmake", "python"}, {"file"}),
    "unrun": ({"sh"}, {"unrun"}),
    "c": ({"c"}, {"context", "needs"}),
    "python": ({"python"}, {"context", "needs"}),
    "sh": ({"sh"}, {"context"}),
    "cmake": ({"cmake"}, set()),
    "text": ({"text"}, {"printed"}),
}
VALUES = {"needs": {"cuda", "xe"}, "unrun": {"ci", "download", "slow", "benchmark"}}
LOOKS_LIKE_CODE = re.compile(r"^\s*(\$|weft|make|cmake|pip|import|#include) |;$", re.MULTILINE)


def way_of(block):
    named = {"from": "excerpt", "file": "file", "unrun": "unrun"}
    return next((way for mark, way in named.items() if mark in block.marks), block.language)


def is_of_figures(page):
    return str(page) == "docs/performance.md" or page.parts[0] == "bench"


def objection(block):
    """Why no test would run the block, or None."""
    languages, marks = WAYS.get(way_of(block), ((), ()))
    if block.language not in languages:
        return f"no test takes this block in '{block.language}': see docs/testing.md"
    for mark, value in block.marks.items():
        if mark not in marks or value not in VALUES.get(mark, [value]):
            return f"{mark}={value} does not go with this block"
    if block.marks.get("unrun") == "benchmark" and not is_of_figures(block.page):
        return "benchmarks belong on the performance page"
    if block.language == "text" and LOOKS_LIKE_CODE.search(block.code):
        return "this text looks like code"
    return None
