#!/usr/bin/env python3
"""Models the f32 outer kernel's main loop with llvm-mca, as it was compiled into a libweft.so.

Each figure is the loop's rate as a share of a loop of the same FMAs alone. A model knows a core's
pipelines, but not its caches or memory: these are not timings.
"""

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

MAIN_TILE = "6x4"
SKETCH_STEPS = 6  # of k in one pass, as in the compiled tiles
ITERATIONS = 100


@dataclass(frozen=True)
class Architecture:
    triple: str
    features: str
    cores: tuple[str, ...]  # those that --require applies to
    other_cores: tuple[str, ...]
    other_tiles: tuple[str, ...]
    f32_mark: str  # tells a tile from its f64 namesake
    fma: str
    branch: str
    spill: str  # of a vector register


RISCV = Architecture(
    triple="riscv64",
    features="+m,+f,+d,+c,+v,+zicbop",
    cores=("spacemit-x60", "sifive-x280", "sifive-p670"),
    other_cores=(),
    other_tiles=("4x4", "8x2", "8x1"),
    f32_mark=r"vle32\.v",
    fma=r"vfmacc\.vf",
    branch=r"b(eq|ne|lt|le|gt|ge)[uz]?|j",
    spill=r"v[ls]\dr",
)
ARM = Architecture(
    triple="aarch64",
    features="+neon",
    cores=("neoverse-n1", "neoverse-v2"),
    other_cores=("cortex-a55", "cortex-a510"),
    other_tiles=("4x4", "8x2"),
    f32_mark=r"fmla .*\.4s",
    fma=r"fmla",
    branch=r"b|b\.\w+|[ct]bn?z",
    spill=r"(ld|st)u?[rp] q.*\[sp",
)
BY_ELF_MACHINE = {243: RISCV, 183: ARM}

Listing = dict[int, str]  # instructions by address


@dataclass(frozen=True)
class Loop:
    name: str
    body: list[str]
    lmul: int  # of RVV; 1 for NEON
    spills: int  # anywhere in its tile


def run(command: list[str], text: str = "") -> str:
    try:
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        sys.exit(f"{command[0]} is not installed")
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


def architecture_of(library: Path) -> Architecture:
    try:
        machine = int.from_bytes(library.read_bytes()[18:20], "little")
    except OSError as error:
        sys.exit(f"{library}: {error.strerror}")
    if machine not in BY_ELF_MACHINE:
        sys.exit(f"{library} is a library for neither RISC-V nor AArch64")
    return BY_ELF_MACHINE[machine]


def disassemble(library: Path, arch: Architecture, tile: str, llvm: str) -> Listing:
    options = ["--no-show-raw-insn", f"--mattr={arch.features}"]
    symbol = f"--disassemble-symbols=outer_{tile}"
    text = run([f"llvm-objdump{llvm}", *options, symbol, str(library)])
    for function in text.split(">:\n")[1:]:
        lines = re.findall(r"^ *([0-9a-f]+):\s+(.*?)(?: <.*| +//.*)?$", function, re.MULTILINE)
        listing = {int(address, 16): " ".join(words.split()) for address, words in lines}
        if any(re.match(arch.f32_mark, line) for line in listing.values()):
            return listing
    sys.exit(f"{library} has no vector tile named outer_{tile}: is it stripped, or portable only?")


def fmas_of(body: list[str], arch: Architecture) -> list[str]:
    return [line for line in body if re.match(arch.fma, line)]


def main_loop(listing: Listing, arch: Architecture) -> list[str]:
    """The branch-free loop that has the most FMAs, with its closing branch."""
    branches = [at for at, line in listing.items() if re.fullmatch(arch.branch, line.split()[0])]
    loops = []
    for previous, end in zip([-1, *branches], branches, strict=False):
        start = int(listing[end].split()[-1], 16)
        if previous < start < end:
            body = [line for at, line in listing.items() if start <= at < end]
            loops.append([*body, listing[end].rsplit(" ", 1)[0] + " loop"])
    return max(loops, key=lambda body: len(fmas_of(body, arch)))


def compiled_loop(library: Path, arch: Architecture, tile: str, llvm: str) -> Loop:
    listing = disassemble(library, arch, tile, llvm)
    rows, width = map(int, tile.split("x"))
    name = f"{rows} rows, LMUL {width}" if arch is RISCV else f"{rows}x{4 * width}"
    spills = sum(bool(re.match(arch.spill, line)) for line in listing.values())
    return Loop(name, main_loop(listing, arch), width if arch is RISCV else 1, spills)


def sketched_loop(rows: int, lmul: int) -> Loop:
    """An RVV tile that weft does not have: so many sums that b gets a single group."""
    body = []
    for step in range(1, SKETCH_STEPS + 1):
        for row in range(rows):
            pointer = f"x{row + 18}"
            body += [f"vfmacc.vf v{(row + 1) * lmul}, f{row}, v0"]
            body += ["vle32.v v0, (a0)"] * (row == rows - 1)
            body += [f"flw f{row}, {4 * step}({pointer})"]
            body += ["add a0, a0, a1"] * (row == 0)
            body += [f"addi {pointer}, {pointer}, {4 * step}"] * (step == SKETCH_STEPS)
    return Loop(f"{rows} rows, LMUL {lmul} (a sketch)", [*body, "bne a0, a2, loop"], lmul, 0)


def cycles(body: list[str], lmul: int, arch: Architecture, core: str, llvm: str) -> float:
    """For one pass in the steady state: the difference of two runs leaves out filling the pipes."""
    notes = [f"# LLVM-MCA-RISCV-LMUL M{lmul}", "# LLVM-MCA-RISCV-SEW E32"] if arch is RISCV else []
    totals = []
    for iterations in ITERATIONS, 2 * ITERATIONS:
        options = [f"-mtriple={arch.triple}", f"-mcpu={core}", f"-iterations={iterations}"]
        report = run([f"llvm-mca{llvm}", *options], "\n".join([*notes, "loop:", *body, ""]))
        totals.append(int(re.findall(r"Total Cycles: +(\d+)", report)[0]))
    return (totals[1] - totals[0]) / ITERATIONS


def registers_per_cycle(
    body: list[str], lmul: int, arch: Architecture, core: str, llvm: str
) -> float:
    return len(fmas_of(body, arch)) * lmul / cycles(body, lmul, arch, core, llvm)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("library", type=Path, help="a libweft.so for RISC-V or AArch64")
    add("--compare", action="store_true", help="other tiles too, against the main one's FMAs")
    add("--require", type=float, metavar="PERCENT", help="fail below this, or on any spill")
    add("--llvm", default="-22", metavar="SUFFIX", help="of LLVM's tools (%(default)s)")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    library, llvm = arguments.library, arguments.llvm
    arch = architecture_of(library)
    cores = arch.cores + arch.other_cores
    chosen = compiled_loop(library, arch, MAIN_TILE, llvm)
    loops = [chosen]
    if arguments.compare:
        loops += [compiled_loop(library, arch, tile, llvm) for tile in arch.other_tiles]
        loops += [sketched_loop(7, 4), sketched_loop(3, 8)] if arch is RISCV else []

    fmas = fmas_of(chosen.body, arch)
    peak = {core: registers_per_cycle(fmas, chosen.lmul, arch, core, llvm) for core in cores}
    shares = [
        {c: 100 * registers_per_cycle(x.body, x.lmul, arch, c, llvm) / peak[c] for c in cores}
        for x in loops
    ]
    print(f"| Tile (llvm-mca model) | Instructions per FMA | Spills | {' | '.join(cores)} |")
    print("|---" * (3 + len(cores)) + "|")
    for loop, share in zip(loops, shares, strict=True):
        density = len(loop.body) / len(fmas_of(loop.body, arch))
        figures = " | ".join(f"{share[core]:.1f}%" for core in cores)
        print(f"| {loop.name} | {density:.2f} | {loop.spills} | {figures} |")

    if arguments.require is not None:
        if chosen.spills or any(re.search(r"\bsp\b", line) for line in chosen.body):
            sys.exit("the main tile spills")
        if slow := [core for core in arch.cores if shares[0][core] < arguments.require]:
            sys.exit(f"the main loop is below {arguments.require:g}% on {', '.join(slow)}")


if __name__ == "__main__":
    main()
