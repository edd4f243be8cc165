#!/usr/bin/env python3
"""Counts the instructions that one whole f32 weft_matmul executes on RISC-V, under QEMU.

The count runs from validation to the last store, packing included. It says nothing of time.
"""

import argparse
import subprocess
import sys
from pathlib import Path

QEMU = "qemu-riscv64"


def count_executed(command: list[str], root: Path, vlen: int) -> int:
    """With one instruction in each of QEMU's blocks, its log has a line for each one executed."""
    usage = subprocess.run([QEMU, "--help"], capture_output=True, text=True, check=False).stdout
    one_by_one = "-one-insn-per-tb" if "-one-insn-per-tb" in usage else "-singlestep"
    options = ["-L", str(root), "-cpu", f"rv64,v=true,vext_spec=v1.0,vlen={vlen}", one_by_one]
    executed = 0
    with subprocess.Popen(
        [QEMU, *options, "-d", "exec,nochain", *command], stderr=subprocess.PIPE
    ) as qemu:
        for line in qemu.stderr or ():
            if line.startswith(b"Trace"):
                executed += 1
            else:
                sys.stderr.buffer.write(line)
    if qemu.returncode or not executed:
        sys.exit(f"{' '.join(command)} failed under {QEMU}")
    return executed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("program", type=Path, help="weft_one_call, built for RISC-V")
    add("--shape", type=int, nargs=3, default=[256, 256, 256], metavar=("M", "N", "K"))
    add("--vlen", type=int, default=256, choices=[128, 256, 512, 1024])
    add("--root", type=Path, default=Path("/usr/riscv64-linux-gnu"), help="of the target's libc")
    add("--at-most", type=int, metavar="COUNT", help="fail above this")
    arguments = parser.parse_args()

    m, n, k = arguments.shape
    command = [str(part) for part in (arguments.program, m, n, k)]
    try:
        without, with_one = (
            count_executed([*command, calls], arguments.root, arguments.vlen) for calls in "01"
        )
    except FileNotFoundError:
        sys.exit(f"{QEMU} is not installed")
    executed = with_one - without
    print(f"{m}x{n}x{k} f32 at VLEN {arguments.vlen}: {executed:,} instructions (emulated)")
    if arguments.at_most is not None and executed > arguments.at_most:
        sys.exit(f"that is more than {arguments.at_most:,}")


if __name__ == "__main__":
    main()
