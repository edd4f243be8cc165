#!/usr/bin/env python3
"""Compiles the kernels with Intel's compiler for Ponte Vecchio and Battlemage, and reads the code.

usage: disassembly.py LIBWEFT_XE_PROGRAMS OCLOC [WORD]

With a WORD, only the checks whose titles contain it are run. Spills and counts of instructions
depend on the compiler's release, so with ANY_COMPILER=1 a shortfall in those is only a warning.
"""

import ctypes
import itertools
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

CHIPS = ("pvc", "bmg")
TYPES = {"f32": 1, "f16": 3, "bf16": 4, "s8": 5, "u8": 6}
# How DPAS spells the types of b and a.
OPERANDS = {"f16": ("hf", "hf"), "bf16": ("bf", "bf"), "s8": ("b", "b"), "u8": ("b", "ub")}
KINDS = ("load", "load_transposed", "load_vnni", "prefetch", "store")
IADD, FADD, FMAX = 12, 19, 22
CACHED, STREAMING = 4, 6

library = ctypes.CDLL(os.path.abspath(sys.argv[1]))
for function in library.test_kernel_name, library.test_program, library.test_messages:
    function.restype = ctypes.c_char_p


class Message(NamedTuple):
    kind: str
    bits: int
    block: tuple
    cache: int = 0

    def word(self):
        kind = KINDS.index(self.kind)
        return library.test_block_word(kind, self.bits // 8, self.cache, *self.block)


def require(condition, complaint):
    if not condition:
        raise AssertionError(complaint)


class Shortfall(AssertionError):
    """The code is right, but slower than it should be."""


def expect(condition, complaint):
    if not condition:
        raise Shortfall(complaint)


def program(index, type_name, b_transposed=False):
    options = ctypes.create_string_buffer(1024)
    source = library.test_program(index, TYPES[type_name], b_transposed, options)
    return source, options.value.decode()


def compile_for(chip, source, options):
    """Returns the lines of each kernel by name, and the program's metadata."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "k.cl").write_bytes(source)
        compile_ = ["compile", "-file", "k.cl", "-device", chip, "-options", options]
        disassemble = ["disasm", "-file", "k.bin", "-dump", "k"]
        for arguments in [*compile_, "-output", "k", "-output_no_suffix"], disassemble:
            command = [os.path.abspath(sys.argv[2]), *arguments]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
            require(done.returncode == 0, done.stdout + done.stderr)
        files = folder.glob("k/.text.*.asm")
        kernels = {f.name.split(".")[2]: f.read_text().splitlines() for f in files}
        return kernels, (folder / "k/.ze_info").read_text()


def words(lines, mnemonic):
    """Counts the message words of the sends that the disassembler describes so."""
    sends = (line for line in lines if mnemonic in line.partition("//")[2])
    return Counter(int(re.search(r"send\.ugm .* (0x[0-9A-F]{8}) ", s)[1], 16) for s in sends)


def require_words(found, expected):
    def spell(counts):
        return sorted((hex(word), count) for word, count in Counter(counts).items())

    require(spell(found) == spell(expected), f"the words are {spell(found)}, not {spell(expected)}")


def require_dword_7(lines, message):
    """The compiler merges a prefetch's blocks into one, so those are left out."""
    moves = re.findall(r"mov \(1\|M0\) +r\d+\.7<1>:\w+ +(\d[\w.-]*):", "\n".join(lines))
    # Some are moved as floats, and printed as the subnormals that their bits make.
    found = {round(float(x) * 2**149) if "." in x else int(x, 0) for x in moves}
    expected = library.test_dword_7(*message.block)
    require(message.kind == "prefetch" or expected in found, f"no dword 7 is that of {message}")


def innermost_loop_with_dpas(lines):
    first = next(i for i, line in enumerate(lines) if "dpas" in line)
    labels = {line.rstrip(":"): i for i, line in enumerate(lines[:first]) if line.endswith(":")}
    for end in range(first, len(lines)):
        jump = re.search(r"(?:jmpi|while|goto).* (L\d+)", lines[end])
        if jump and jump[1] in labels:
            return [line for line in lines[labels[jump[1]] : end + 1] if not line.endswith(":")]
    raise AssertionError("DPAS is in no loop")


def registers(name, count):
    return range(int(name), int(name) + count)


def require_operands_straight_from_loads(loop):
    """If no instruction comes between, the loads' layout is the one that DPAS gets."""
    loaded, used = set(), set()
    for line in loop:
        if load := re.search(r"send\.ugm \(1\|M0\) +r(\d+) .*rd:(\d+); load_block2d", line):
            loaded.update(registers(load[1], 32 if load[2] == "31" else int(load[2])))
        elif dpas := re.search(r"dpas.* r(\d+):\w+ +r(\d+)\.0:", line):
            used.update(registers(dpas[1], 8), registers(dpas[2], 4))
        elif written := re.search(r"\(\d+\|M\d+\) +r(\d+)\.", line):
            require(int(written[1]) not in loaded - used, f"an operand is rewritten: {line}")
    require(used == loaded, "DPAS does not read exactly the registers that the loads fill")


def messages_of_one_step(rows, type_name, b_transposed):
    large = rows == 32
    b_cache, b_pieces = (CACHED, 1) if large else (STREAMING, 8)
    if b_transposed:
        b_loads = [Message("load_transposed", 32, (16, 8, 1))] * 8
        b_prefetch = Message("prefetch", 32, (8, 16, 1), b_cache)
    elif type_name.endswith("8"):
        b_loads = [Message("load_vnni", 8, (32, 16, 2))] * 4
        b_prefetch = Message("prefetch", 8, (16, 32, 1), b_cache)
    else:
        b_loads = [Message("load_vnni", 16, (32, 16, 2))] * 2
        b_prefetch = Message("prefetch", 16, (8, 16, 2), b_cache)
    loads = [Message("load", 16, (rows, 16, 2)), *b_loads]
    return loads, [Message("prefetch", 16, (rows // 4, 16, 2), CACHED)] + [b_prefetch] * b_pieces


def check_dpas_kernel(chip, index, rows, type_name, b_transposed):
    kernels, metadata = compile_for(chip, *program(index, type_name, b_transposed))
    lines = kernels["multiply"]

    loads, prefetches = messages_of_one_step(rows, type_name, b_transposed)
    stores = [Message("store", bits, (8, 16, 1)) for bits in (16, 32)]
    require_words(set(words(lines, "block2d")), {m.word() for m in loads + prefetches + stores})
    for message in loads + stores:
        require_dword_7(lines, message)
    atomic = library.test_atomic_word(IADD if type_name.endswith("8") else FADD, 0)
    require_words(set(words(lines, "atomic")), {atomic})

    loop = innermost_loop_with_dpas(lines)
    require_words(words(loop, "block2d"), [m.word() for m in loads + prefetches])
    b_type, a_type = OPERANDS[type_name]
    dpas = sum(bool(re.search(rf"dpas\.8x8 .*:{b_type} +r\d+\.0:{a_type} ", line)) for line in loop)
    require(dpas == rows, f"the loop has {dpas} DPAS of its types")

    expect(not re.search("spill_size|private_size|scratch", metadata), "it uses scratch memory")
    require_operands_straight_from_loads(loop)
    per_load, others = dpas / len(loads), (len(loop) - dpas) / dpas
    figures = f"{per_load:.2f} DPAS a load, {others:.2f} other instructions a DPAS"
    expect(rows < 32 or (per_load >= 3 and others <= 2), figures)
    return figures


def check_header(chip, cache):
    """Every function of <weft/xe_messages.clh>, with one cache code."""
    prefetch_cache = cache if 1 <= cache <= 6 else CACHED
    options = f"-DCACHE={cache} -DPREFETCH_CACHE={prefetch_cache}"
    kernels, _ = compile_for(chip, library.test_messages(), options)
    count = 0
    for name, lines in kernels.items():
        if parts := re.fullmatch(r"test_(\w+)_(\d+)b_(\d+)x(\d+)x(\d+)", name):
            bits, *block = map(int, parts.groups()[1:])
            code = prefetch_cache if parts[1] == "prefetch" else cache
            message = Message(parts[1], bits, tuple(block), code)
            require_words(words(lines, "block2d"), [message.word()])
            require_dword_7(lines, message)
            count += 1
    atomics = [library.test_atomic_word(op, cache % 3) for op in (IADD, FADD, FMAX)]
    require_words(words(kernels["test_atomics"], "atomic"), atomics)
    require(count, "no message was found")
    return f"{count} block messages and 3 atomics"


def check_without_hints(chip, index):
    source, options = program(index, "bf16")
    kernels, _ = compile_for(chip, source, options + " -DWEFT_XE_NO_HINTS")
    caches = {word >> 17 & 7 for word in words(kernels["multiply"], "block2d")}
    require(caches == {0, CACHED}, f"the cache codes are {caches}")
    return "only the standard functions"


def check_peak(chip):
    kernels, _ = compile_for(chip, *program(-1, "bf16"))
    return f"{len(innermost_loop_with_dpas(kernels['spin']))} instructions in the loop"


def check_portable_kernel(chip, index):
    _, metadata = compile_for(chip, *program(index, "f32"))
    spilled = re.search(r"spill_size: +(\d+)", metadata)
    expect(not spilled or chip == "dg2", "it spills")  # Alchemist's registers are half as wide
    return f"{spilled[1] if spilled else 0} bytes spilled"


def all_checks():
    names = itertools.takewhile(bool, map(library.test_kernel_name, itertools.count()))
    indices = {name.decode(): index for index, name in enumerate(names)}
    for chip, (name, index) in itertools.product(CHIPS, indices.items()):
        if tile := re.fullmatch(r"dpas_(\d+)x64", name):
            for type_name, transposed in itertools.product(OPERANDS, (False, True)):
                check = partial(check_dpas_kernel, chip, index, int(tile[1]), type_name, transposed)
                yield f"{chip} {name} {type_name} {'NxK' if transposed else 'KxN'}", check
    for cache in range(8):
        chip = CHIPS[cache % 2]
        yield f"{chip} header, cache code {cache}", partial(check_header, chip, cache)
    yield "bmg without hints", partial(check_without_hints, "bmg", indices["dpas_8x64"])
    yield "pvc peak", partial(check_peak, "pvc")
    yield "bmg portable_general", partial(check_portable_kernel, "bmg", indices["portable_general"])
    for chip in "dg2", "bmg":
        yield (
            f"{chip} portable_64x64",
            partial(check_portable_kernel, chip, indices["portable_64x64"]),
        )


def run(titled_check):
    title, check = titled_check
    try:
        return True, f"ok      {title}: {check()}"
    except AssertionError as error:
        if isinstance(error, Shortfall) and os.environ.get("ANY_COMPILER") == "1":
            return True, f"warning {title}: {error}"
        return False, f"FAILED  {title}: {error}"


def main():
    wanted = sys.argv[3] if len(sys.argv) > 3 else ""
    checks = [check for check in all_checks() if wanted in check[0]]
    failed = 0
    with ThreadPoolExecutor(int(os.environ.get("JOBS", len(os.sched_getaffinity(0))))) as pool:
        for passed, line in pool.map(run, checks):
            print(line, flush=True)
            failed += not passed
    print(f"{failed} of {len(checks)} failed")
    return 1 if failed or not checks else 0


if __name__ == "__main__":
    sys.exit(main())
