#!/usr/bin/env python3
"""Holds weft to its recorded interface, which may only grow. See docs/compatibility.md.

check.py native BUILD    the headers, the libraries, the command and the variables
check.py python          the weft package that this Python imports; it needs PyTorch
"""

import argparse
import importlib
import re
import sys
from pathlib import Path

import headers
import programs
import signatures

HERE = Path(__file__).resolve().parent
TABLE = re.compile(r"the private table number (\d+) has the digest (\w+)")


def header_facts(root):
    number, digest = headers.backend_table(root)
    return [
        *headers.public_facts(root),
        f"the private table number {number} has the digest {digest}",
    ]


def native_facts(root, build):
    facts = [*header_facts(root), *programs.variable_facts(root)]
    return [*facts, *programs.command_facts(build), *programs.library_facts(build)]


def python_facts():
    modules = map(importlib.import_module, ("weft", "weft.torch"))
    return [fact for module in modules for fact in signatures.module_facts(module)]


def read_record(part):
    return (HERE / f"{part}.txt").read_text().splitlines()


def table_number(facts):
    return max((int(match[1]) for match in map(TABLE.fullmatch, facts) if match), default=0)


def broken(recorded, current):
    """The recorded facts that no longer hold. The private table may change under a new number."""
    renumbered = table_number(current) > table_number(recorded)
    return [f for f in recorded if f not in current and not (renumbered and TABLE.fullmatch(f))]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=["native", "python"])
    parser.add_argument("build", nargs="?", default="build")
    parser.add_argument("--update", action="store_true", help="record what has been added")
    given = parser.parse_args()

    record = HERE / f"{given.part}.txt"
    recorded = read_record(given.part)
    current = (
        native_facts(HERE.parents[1], given.build) if given.part == "native" else python_facts()
    )
    added = [fact for fact in current if fact not in recorded]
    lost = broken(recorded, current)
    for fact in lost:
        advice = ": raise BACKEND_INTERFACE in core/backend.h" if TABLE.fullmatch(fact) else ""
        print(f"no longer true: {fact}{advice}")
    for fact in added:
        print(f"new: {fact}")
    if lost:
        sys.exit(f"{record.name}: {len(lost)} of {len(recorded)} recorded facts are broken")
    if given.update:
        record.write_text("".join(f"{fact}\n" for fact in current))
    reminder = "; --update records the new ones" if added and not given.update else ""
    print(f"{record.name}: all {len(recorded)} recorded facts hold{reminder}")


if __name__ == "__main__":
    main()
