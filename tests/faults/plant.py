#!/usr/bin/env python3
"""Shows that the tests can fail: plants each fault of faults.toml in a copy of the sources, builds
it, and expects the test that the fault names to fail. If that passes, the whole suite gets a turn.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# A test that hangs has noticed the fault too.
TIME_LIMIT = ["timeout", "600"]


def copy_sources(tree):
    """Leaves unchanged files alone, so that a second run builds little."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        source, copy = ROOT / name, tree / name
        if source.is_file() and (not copy.exists() or copy.read_bytes() != source.read_bytes()):
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(source.read_bytes())
            copy.chmod(source.stat().st_mode)


def build(folder, *targets):
    command = ["cmake", "--build", folder, "--target", *targets]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def passes(folder, test):
    """Builds a test program and runs it up to its first failure."""
    program, *arguments = shlex.split(test)
    build(folder, program, *(["weft_xe"] if "xe" in arguments else []))
    command = [*TIME_LIMIT, folder / "bin" / program, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as run:
        if any(line.startswith(b"FAILED") for line in run.stdout):
            run.terminate()
            return False
    return run.returncode == 0


def suite_passes(folder):
    build(folder, "all")
    command = ["ctest", "--test-dir", folder, "--stop-on-failure", "--timeout", TIME_LIMIT[1]]
    return subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode == 0


def verdict(tree, fault, only_named_test):
    path, folder = tree / fault["file"], tree / "build"
    original = path.read_text()
    path.write_text(original.replace(fault["right"], fault["wrong"]))
    try:
        if not passes(folder, fault["test"]):
            return "caught"
        return "SURVIVED" if only_named_test or suite_passes(folder) else "elsewhere"
    finally:
        path.write_text(original)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only faults with one of these in name or file")
    parser.add_argument("--check", action="store_true", help="only see that each still applies")
    parser.add_argument("--quick", action="store_true", help="run no test but a fault's own")
    parser.add_argument("--folder", type=Path, default=ROOT / "build-faults", help="for the copy")
    options = parser.parse_args()

    listed = tomllib.loads((ROOT / "tests/faults/faults.toml").read_text())
    words = options.words or [""]
    faults = {n: f for n, f in listed.items() if any(w in n or w in f["file"] for w in words)}
    stale = [n for n, f in faults.items() if (ROOT / f["file"]).read_text().count(f["right"]) != 1]
    if stale or not faults:
        sys.exit(f"these no longer apply in just one place: {stale}" if stale else "no such fault")
    if options.check:
        return

    tree = options.folder.resolve()
    copy_sources(tree)
    with_xe = any("xe" in re.split("[ _]", fault["test"]) for fault in faults.values())
    flags = ["-DWEFT_CUDA=OFF", f"-DWEFT_XE={'ON' if with_xe else 'OFF'}"]
    subprocess.run(
        ["cmake", "-S", tree, "-B", tree / "build", "--log-level=ERROR", *flags], check=True
    )
    os.environ.setdefault("POCL_CACHE_DIR", str(tree / "pocl"))
    for test in dict.fromkeys(fault["test"] for fault in faults.values()):
        if not passes(tree / "build", test):
            sys.exit(f"`{test}` fails without any fault")

    survivors = 0
    for name, fault in faults.items():
        outcome = verdict(tree, fault, options.quick)
        print(f"{outcome:9} {name}", flush=True)
        survivors += outcome == "SURVIVED"
    print(f"{survivors} of {len(faults)} survived")
    sys.exit(survivors > 0)


if __name__ == "__main__":
    main()
