#!/usr/bin/env python3
"""Races weft against other CPU libraries, and checks every result that it times."""

import argparse
import importlib.util
import json
import os
import sys
from dataclasses import asdict, replace
from pathlib import Path

from racing import RaceError, contestants, machine, paired, shapes
from racing.contestants import Contestant
from racing.paired import PEAK, Effort, Result
from racing.report import Report, refusals
from racing.worker import Track, Worker

ROOT = Path(__file__).resolve().parents[2]
EPILOG = f"""\
A contestant or peer is NAME[,OPTION...]. The names:
  {", ".join(contestants.KINDS)}
The options:
  lib=PATH       this library: another build of weft, or with `blas` any BLAS
  label=TEXT     its name in the tables
  VARIABLE=TEXT  an environment variable for it alone
  type=TYPE      its own type, whatever --type says
and for weft:
  plan, packed, reproducible, kernel=NAME, gelu (with a bias)
  weights=ENCODING  quantised: int4, int8, mxfp4, or gguf_q4_0 and the like
  precision=int8    with them, int8 activations
and for ggml:
  weights=ENCODING  one of GGUF's
  plain             without repacking
and for onednn-matmul and torch:
  packed

f16 and bf16 give an output of their own type. s8 and u8 meet s8 weights and give s32; u7 is u8
below 128, for peers whose integer sums saturate.

examples:
  race.py --peers ~/peers --type f32 --type f64 --chart race.svg
  race.py --peers ~/peers --quick small 100x200x300:nk
  race.py --peers ~/peers -c weft-blas --type c64 syrk:500x500x90 gemv:1x300x300:nk dot:1x1x999
  race.py bert-up -c weft,gelu -p weft
  race.py layers -p weft,lib=old/libweft.so
  race.py --peers ~/peers --self-race openblas
"""


def positive(text: str) -> int:
    if (value := int(text)) < 1:
        raise ValueError
    return value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=EPILOG, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument_group("what to multiply").add_argument
    add("shapes", nargs="*", metavar="SHAPE", help="SUITE, NAME, SUITE/NAME, a glob, MxNxK[:nk]")
    add("--skip", action="append", default=[], metavar="SHAPE", help="leave these shapes out")
    add("--workload", type=Path, default=ROOT / "bench/workloads/shapes.txt", metavar="FILE")
    add("--type", action="append", choices=contestants.TYPES, help="repeatable; default: f32")
    add("-t", "--threads", type=positive, default=1, metavar="N", help="default: 1")
    add("--huge-pages", action="store_true", help="for large operands, as NumPy asks for")
    add("--rotate", type=positive, default=0, metavar="MB", help="of copies of packed weights")

    add = parser.add_argument_group("who races").add_argument
    add("-c", "--contestant", action="append", metavar="WHO", help="repeatable; default: weft")
    default_peers = ", ".join(contestants.DEFAULT_PEERS)
    add("-p", "--peer", action="append", metavar="WHO", help=f"default: {default_peers}")
    add("--self-race", metavar="WHO", help="race it against itself: every ratio should be 1")
    build, peers = os.getenv("WEFT_BUILD", ROOT / "build"), os.getenv("WEFT_PEERS")
    add("--build", type=Path, default=build, metavar="DIR", help="default: $WEFT_BUILD or build/")
    add("--peers", type=Path, default=peers, metavar="DIR", help="prefix; default: $WEFT_PEERS")

    add = parser.add_argument_group("how long").add_argument
    add("-q", "--quick", action="store_true", help="one set of processes and fewer rounds")
    add("--sets", type=positive, metavar="N", help="fresh sets of processes; default: 3")
    add("--rounds", type=positive, metavar="N", help="slices for each contestant, shape and set")

    add = parser.add_argument_group("what to show").add_argument
    add("--peak", action="store_true", help="the share of the type's peak, measured in the rounds")
    add("--ns", action="store_true", help="nanoseconds a call instead of GFLOP/s")
    add("--details", action="store_true", help="weft's tiles and threads beside its kernel")
    add("--json", type=Path, metavar="FILE", help="save every measurement")
    add("--chart", type=Path, metavar="FILE", help="draw a .svg or .png; needs matplotlib")
    return parser.parse_intermixed_args()


def choose_field(arguments: argparse.Namespace) -> tuple[list[Contestant], list[Contestant]]:
    """The contestants and the peers, each with a label of its own."""
    ours = arguments.contestant or ["weft"]
    named = arguments.peer or contestants.DEFAULT_PEERS
    peers = [form for peer in named for form in contestants.at_its_best(peer)]
    if arguments.self_race:
        ours = peers = [arguments.self_race]
    field: list[Contestant] = []
    for text in ours + peers:
        contestant = contestants.parse(text, arguments.build, arguments.peers)
        while any(other.label == contestant.label for other in field):
            contestant = replace(contestant, label=f"{contestant.label}'")
        field.append(contestant)
    return field[: len(ours)], field[len(ours) :]


def choose_effort(arguments: argparse.Namespace) -> Effort:
    effort = paired.QUICK if arguments.quick else paired.THOROUGH
    if arguments.rounds:
        effort = replace(effort, fewest_rounds=arguments.rounds, most_rounds=arguments.rounds)
    return replace(effort, sets=arguments.sets or effort.sets)


def choose_track(arguments: argparse.Namespace) -> Track:
    program = arguments.build.absolute() / "bin/weft_race_worker"
    if not program.exists():
        raise RaceError(f"{program} is missing: build weft, or say where it is with --build")
    return Track(program, arguments.threads, arguments.huge_pages, arguments.rotate)


def print_versions(workers: list[Worker]) -> None:
    for worker in workers:
        if worker.contestant.label != PEAK:
            print(f"- {worker.contestant.label}: {worker.version or worker.contestant.library}")


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\033[K{text}", end="\r", file=sys.stderr, flush=True)


def race(
    results: list[Result], field: list[Contestant], track: Track, effort: Effort, report: Report
) -> None:
    """Fills in the results, printing each as the last set of processes finishes it."""
    table = report.shape_table(results)
    for number in range(1, effort.sets + 1):
        with paired.fresh_set(field, track) as workers:
            if number == 1:
                print_versions(workers)
                print(f"\n{table.heading()}", flush=True)
            for result in results:
                show_progress(f"set {number} of {effort.sets}: {result.shape.label}")
                paired.run_heat(workers, result, effort)
                show_progress("")
                if number == effort.sets:
                    print(table.row(report.shape_row(result)), flush=True)
    print("", *report.summary(results), "", *refusals(results), sep="\n")


def main() -> None:
    arguments = parse_arguments()
    if arguments.chart and not importlib.util.find_spec("matplotlib"):
        raise RaceError("--chart needs matplotlib")
    for path in filter(None, (arguments.json, arguments.chart)):
        if not path.parent.is_dir():
            raise RaceError(f"cannot write {path}: its folder does not exist")
    workload = shapes.read_workload(arguments.workload)
    chosen = shapes.select(workload, arguments.shapes, arguments.skip)
    track, effort = choose_track(arguments), choose_effort(arguments)
    ours, peers = choose_field(arguments)
    field = ours + peers
    if arguments.peak:
        field.append(contestants.parse(f"weft,label={PEAK}", arguments.build, None))
    report = Report(
        ours=[each.label for each in ours],
        peers=[each.label for each in peers],
        with_peak=arguments.peak,
        in_nanoseconds=arguments.ns,
        with_details=arguments.details,
    )

    os.sched_setaffinity(0, machine.choose_cpus(arguments.threads))  # the workers inherit it
    title = f"{machine.cpu_model()}, {arguments.threads} thread{'s' * (arguments.threads > 1)}"
    unit = "nanoseconds a call" if arguments.ns else "GFLOP/s"
    panels = [[Result(shape, each) for shape in chosen] for each in arguments.type or ["f32"]]
    for results in panels:
        print(f"{title}, {results[0].number_type}: {unit}, and paired ratios to the fastest peer\n")
        race(results, field, track, effort, report)

    if arguments.json:
        records = [asdict(result) for results in panels for result in results]
        arguments.json.write_text(json.dumps({"machine": title, "results": records}))
    if arguments.chart:
        from racing import chart

        chart.draw(arguments.chart, title, panels, report)


if __name__ == "__main__":
    try:
        main()
    except (RaceError, OSError) as error:
        sys.exit(f"race.py: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
